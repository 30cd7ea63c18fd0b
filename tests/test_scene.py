"""The estimate is of the scene alone."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import uie_unfold
from benchmarks.picture import apart, moved_by, two_stops_down, with_tape, with_text
from tests.support import difference, dive_picture, pixels
from uie_unfold.correction.step import WHOLE
from uie_unfold.estimation.scene import find_scene
from uie_unfold.image.picture import Picture

SCENE = dive_picture(256, 256)
RADIUS = np.hypot(*(np.indices((256, 256)) - 127.5)) / 128


@pytest.mark.parametrize("level", [0, 16, 255])
@pytest.mark.parametrize("bars", [(0, 0, 43, 43), (30, 30, 0, 0), (0, 50, 0, 0), (20, 9, 70, 31)])
def test_bars_do_not_move_the_colours(bars, level):
    top, bottom, left, right = bars
    padded = np.pad(SCENE, ((top, bottom), (left, right), (0, 0)), constant_values=level)
    result, inside = uie_unfold.enhance(padded), np.s_[top : top + 256, left : left + 256]
    assert apart(result[inside], uie_unfold.enhance(SCENE)) < 1
    result[inside] = level
    assert level == 16 or (result == level).all()


def test_bars_with_text_and_jpeg_noise_are_still_bars_and_stay_black(uie):
    padded = with_text(np.pad(two_stops_down(SCENE), ((40, 40), (0, 0), (0, 0))))
    Image.fromarray(padded).save("a.jpg", quality=85)
    assert find_scene(Picture.of(pixels("a.jpg")), 128).window[:2] == pytest.approx(
        (0.12, 0.88), abs=0.02
    )
    uie("enhance", "a.jpg", "-o", "b.png")
    assert pixels("b.png")[-30:].max() <= 2


@pytest.mark.parametrize("radius", [0.95, 1.15])
def test_a_fisheyes_mask_is_left_out_and_stays_black(radius):
    seen = radius > RADIUS
    masked = SCENE * seen[..., None]
    assert find_scene(Picture.of(masked), 128).thumbnail.max(2).min() > 0.1
    result = uie_unfold.enhance(masked)
    assert apart(result, uie_unfold.enhance(SCENE), seen) < 3.5
    assert not result[~seen].any()


def test_a_transparent_margin_gives_the_cropped_pictures_colours():
    opaque = np.dstack([SCENE, np.full((256, 256), 255, "u1")])
    padded = np.pad(opaque, ((0, 200), (300, 0), (0, 0)))
    padded[padded[..., 3] == 0, 0] = 255
    assert apart(uie_unfold.enhance(padded)[:256, 300:, :3], uie_unfold.enhance(SCENE)) < 1


def test_black_water_around_a_lamp_is_scene_and_not_a_mask():
    lit = (SCENE * np.clip((0.8 - RADIUS) / 0.5, 0, 1)[..., None]).astype("u1")
    scene = find_scene(Picture.of(lit), 128)
    assert (scene.window, scene.thumbnail[0, 0].max()) == (WHOLE, 0)


@pytest.mark.parametrize("change", [with_tape, with_text, two_stops_down])
def test_clutter_and_exposure_hardly_move_the_result(change):
    scenes = (dive_picture(256, 256, name=name) for name in ("coffee", "chelsea", "astronaut"))
    assert np.mean([moved_by(change, uie_unfold.enhance, scene).value for scene in scenes]) < 2


def test_12_bits_in_a_16_bit_file_come_out_at_full_range():
    result = uie_unfold.enhance(np.rint(SCENE * (4095 / 255)).astype("u2"))
    assert difference(result / 257, uie_unfold.enhance(SCENE)) < 0.5


@pytest.mark.parametrize("size", [(1, 1), (2, 300), (9, 9)])
@pytest.mark.parametrize("level", [0, 255])
def test_pictures_that_are_all_border_come_back_unchanged(size, level):
    for channels in (3, 4):
        blank = np.full((*size, channels), level, "u1")
        assert np.array_equal(uie_unfold.enhance(blank), blank)


def test_the_summary_says_when_a_picture_is_left_as_it_is(uie):
    Image.fromarray(SCENE).convert("L").save("grey.jpg")
    Image.fromarray(SCENE).save("dive.jpg")
    lines = uie("enhance", "grey.jpg", "dive.jpg", "-o", "out").out.splitlines()
    assert [line[:8] for line in lines if "left as it is" in line] == ["grey.jpg"]
    assert np.array_equal(pixels(Path("out/grey.jpg")), pixels("grey.jpg"))
