"""The gain on 12-bit samples is kept apart from a user's own."""

import numpy as np
import pytest
import tifffile

import uie_unfold
from tests.support import difference, dive_picture
from tests.test_survey import results, transect
from uie_unfold import Correction
from uie_unfold.correction.step import IDENTITY, TWELVE_BITS

GREY = np.full((1, 1, 3), 100, np.uint8)
LOOKS = {
    "none": Correction.identity(),
    "exposure": Correction.identity().adjusted(exposure=1),
    "exposure and shadows": Correction.identity().adjusted(exposure=1, shadows=0.01),
    "two gains": Correction.uniform(2 * IDENTITY).then(Correction.uniform(0.6 * IDENTITY)),
}


@pytest.mark.parametrize("look", LOOKS.values(), ids=LOOKS)
@pytest.mark.parametrize("sliders", [{}, {"strength": 0.5}, {"exposure": -0.5}], ids=str)
def test_only_the_12_bit_gain_is_left_out_at_full_range(look, sliders):
    expected = look.adjusted(**sliders).apply(GREY)
    for correction in (look, look.after_gain(TWELVE_BITS)):
        assert np.array_equal(correction.adjusted(**sliders).at_full_range().apply(GREY), expected)


def test_strength_on_12_bit_samples_is_as_on_any_others_until_it_is_zero():
    scene = dive_picture()
    narrow = np.rint(scene * (4095 / 255)).astype("u2")
    half = uie_unfold.enhance(narrow, strength=0.5) / 257
    assert difference(half, uie_unfold.enhance(scene, strength=0.5)) < 0.5
    assert np.array_equal(uie_unfold.enhance(narrow, strength=0), narrow)


def test_a_survey_keeps_the_exposure_of_its_correction_at_either_depth(uie):
    for index, picture in enumerate(transect(10)):
        tifffile.imwrite(f"{index:02}.tif", np.rint(picture * (4095 / 255)).astype("u2"))
    LOOKS["exposure"].save("plain.json")
    LOOKS["exposure and shadows"].save("toned.json")
    LOOKS["none"].after_gain(TWELVE_BITS).adjusted(exposure=1).save("narrow.json")
    narrow = [f"{index:02}.tif" for index in range(10)]
    for name, inputs in (("plain", ["dive"]), ("toned", ["dive"]), ("narrow", narrow)):
        options = "--survey", "--correction", f"{name}.json", "--format", "png", "-o", name
        uie("enhance", *inputs, *options)
    assert difference(results("toned"), results("plain")) < 1
    assert difference(results("narrow"), results("plain")) < 2
