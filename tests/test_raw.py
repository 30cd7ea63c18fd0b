"""Small DNGs whose light is known."""

from pathlib import Path

import numpy as np
import pytest
import tifffile

from uie_unfold import UserError
from uie_unfold.correction.colorspace import srgb_to_linear
from uie_unfold.media.photo.files import read_photo

# XYZ → a camera whose channels overlap as real ones do; its primaries are BT.2020's.
TO_CAMERA = np.array(
    [[1.7167, -0.3557, -0.2534], [-0.6667, 1.6165, 0.0158], [0.0176, -0.0428, 0.9421]]
)


def rationals(values):
    return [part for value in np.ravel(values) for part in (round(value * 10000), 10000)]


def developed(folder, light, *more):
    """`light` is (64, 96, 3), in the camera's own colours."""
    mosaic = light[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = light[::2, ::2, 0], light[1::2, 1::2, 2]
    tags = [(271, "s", 0, "Acme"), (272, "s", 0, "Diver"), (50706, "B", 4, (1, 4, 0, 0))]
    tags += [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2)), (50717, "I", 1, 65535)]
    tags += [(50721, "2i", 9, rationals(TO_CAMERA)), (50728, "2I", 3, rationals([1, 1, 1]))]
    samples = np.rint(65535 * mosaic).astype("u2")
    tifffile.imwrite(folder / "a.dng", samples, photometric="cfa", extratags=[*tags, *more])
    return srgb_to_linear(read_photo(folder / "a.dng").pixels / 65535)


def flat(level):
    return np.full((64, 96, 3), level)


def test_red_far_below_srgbs_zero_still_rises(tmp_path):
    light = flat(0.2)
    light[..., 0] = np.linspace(0.002, 0.07, 96)
    red = developed(tmp_path, light)[32, 8:-8:8, 0]
    assert red[0] > 0
    assert (np.diff(red) > 0).all()


def test_a_glint_does_not_change_the_exposure(tmp_path):
    glinting = flat(0.1)
    glinting[:8, :8] = 0.85
    for light in (flat(0.1), glinting):
        assert developed(tmp_path, light)[40, 40] == pytest.approx([0.2] * 3, rel=0.01)


@pytest.mark.parametrize("stops", [-1, 3])
def test_baseline_exposure_is_applied_and_clips_nothing(tmp_path, stops):
    light = flat(0.01)
    light[:16] = np.linspace(0.3, 0.9, 96)[:, None]
    result = developed(tmp_path, light, (50730, "2i", 1, rationals(stops)))
    assert result[40, 40, 1] == pytest.approx(0.02 * 2**stops, rel=0.01)
    assert (np.diff(result[8, 8:-8:8, 1]) > 0).all()


@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (6, -1), (8, 1), (3, 2)])
def test_the_default_crop_is_applied_before_turning(tmp_path, orientation, turns):
    light = flat(0.05) + np.random.default_rng(0).uniform(0, 0.1, (64, 96, 1))
    crop = (50719, "I", 2, (10, 4)), (50720, "I", 2, (70, 50)), (274, "H", 1, orientation)
    expected = np.rot90(developed(tmp_path, light)[4:54, 10:80], turns)
    np.testing.assert_allclose(developed(tmp_path, light, *crop), expected)


def test_a_jpeg_xl_dng_is_not_told_to_become_a_dng(tmp_path):
    developed(tmp_path, flat(0.1))
    with tifffile.TiffFile(tmp_path / "a.dng", mode="r+") as file:
        file.pages.first.tags[259].overwrite(52546)
    with pytest.raises(UserError, match="JPEG XL"):
        read_photo(Path(tmp_path / "a.dng"))
