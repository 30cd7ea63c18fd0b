"""Backscatter and marine snow."""

import av
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter
from skimage import data

import uie_unfold
from benchmarks import SAMPLES, photos
from benchmarks import specks as benchmark
from tests.support import difference, ffmpeg, needs_shared, pixels, stretch
from uie_unfold import Correction, Edit
from uie_unfold.image.picture import Picture
from uie_unfold.render.pipeline import render
from uie_unfold.render.recipe import Recipe


def water(shape=None, count=0, size=(480, 360)):
    """With things that `shape(pen, x, y)` draws, at twice the size."""
    ramp = np.linspace(1.1, 0.85, 2 * size[1])[:, None, None] * np.ones((2 * size[0], 1))
    picture = Image.fromarray((ramp * (85, 125, 140)).astype("u1"))
    pen = ImageDraw.Draw(picture, "RGBA")
    for x, y in np.random.default_rng(0).uniform(0.05, 0.95, (count, 2)) * picture.size:
        shape(pen, x, y)
    scene = np.asarray(picture.filter(ImageFilter.GaussianBlur(1.4)).reduce(2))
    return (scene + np.random.default_rng(1).normal(0, 0.7, (*size[::-1], 1))).round().astype("u1")


def point(pen, x, y):
    pen.circle((x, y), 2.5, (190, 205, 210))


def disc(pen, x, y):
    pen.circle((x, y), 18, (190, 205, 210, 45))


def fish(color):
    def draw(pen, x, y):
        pen.ellipse((x - 20, y - 7, x + 20, y + 7), color)
        pen.polygon([(x + 16, y), (x + 30, y - 7), (x + 30, y + 7)], color)

    return draw


def left(picture, **sliders):
    """The share of what was drawn that is still there."""
    drawn = picture.astype(float) - water(size=picture.shape[1::-1])
    result = uie_unfold.enhance(picture, strength=0, **sliders) - (picture - drawn)
    return (result * drawn).sum() / (drawn * drawn).sum()


@pytest.mark.parametrize(("shape", "count"), [(point, 150), (disc, 25)])
def test_points_and_discs_go(shape, count):
    picture = water(shape, count)
    assert left(picture, specks=1) < 0.2
    assert left(picture, specks=0.5) == pytest.approx(0.55, abs=0.1)
    assert left(picture) == 1


@pytest.mark.parametrize("color", [(30, 50, 70), (170, 190, 200), (220, 150, 70)])
def test_a_school_of_small_fish_stays(color):
    assert left(water(fish(color), 60), specks=1) > 0.9


def test_a_lamp_stays():
    assert left(water(lambda pen, x, y: pen.circle((x, y), 14, "white"), 2), specks=1) > 0.99


def test_sand_stays():
    sand = (0.35 * data.gravel()[..., None] + (70, 90, 80)).astype("u1")
    assert difference(uie_unfold.enhance(sand, strength=0, specks=1), sand) < 0.02


def test_by_default_specks_end_as_strong_as_they_began():
    picture, clean = water(disc, 25), water()
    drawn = picture.astype(float) - clean
    for amount, expected in ((0, 2), (1, 1)):
        shown = stretch(2, amount).apply(picture).astype(float) - stretch(2, amount).apply(clean)
        assert (shown * drawn).sum() / (drawn * drawn).sum() == pytest.approx(expected, abs=0.3)


def test_a_region_far_from_the_edges_gets_the_pixels_that_it_has_in_the_whole():
    picture, recipe = Picture.of(water(disc, 300, (901, 803))), Recipe(stretch(2), Edit(specks=1))
    whole = render(picture, recipe).pixels
    assert np.array_equal(
        render(picture, recipe, (333, 351, 500, 470)).pixels, whole[351:470, 333:500]
    )


@pytest.mark.parametrize("scale", [np.uint16(257), 1 / 255])
def test_depth_and_alpha_change_nothing(scale):
    picture = np.dstack([water(point, 150), np.full((360, 480), 9, "u1")])
    expected = uie_unfold.enhance(picture, strength=0, specks=1)
    result = uie_unfold.enhance(picture * scale, strength=0, specks=1) / scale
    assert abs(result - expected).max() < 1.01
    assert (expected[..., 3] == 9).all()


def test_the_command_takes_specks_from_photos_and_clips(uie):
    Image.fromarray(water(point, 150)).save("a.png")
    ffmpeg("-loop", 1, "-i", "a.png", "-frames:v", 3, "-crf", 8, "-pix_fmt", "yuv420p", "a.mp4")
    Correction.identity().save("c.json")
    uie("enhance", "a.png", "a.mp4", "-o", "out", "--correction", "c.json", "--specks", 1)
    with av.open("out/a.mp4") as clip:
        frame = next(clip.decode(video=0)).to_ndarray(format="rgb24")
    counts = [benchmark.speckle(p, [(0, 0, 480, 360)])[0] for p in (pixels("out/a.png"), frame)]
    assert max(counts) < 20 < 120 < benchmark.speckle(pixels("a.png"), [(0, 0, 480, 360)])[0]


@needs_shared
@pytest.mark.parametrize("name", ["photos/P1000370.JPG", "specks/sea_pen.jpg"])
def test_real_specks_go(name):
    photo = np.asarray(photos.full_size(SAMPLES / name))
    plain, usual, result = (
        benchmark.speckle(uie_unfold.enhance(photo, **sliders), benchmark.WATER[name])
        for sliders in ({"denoise": 0}, {}, {"specks": 1})
    )
    assert usual[0] < benchmark.speckle(photo, benchmark.WATER[name])[0]
    assert (np.divide(result, plain) < 0.25).all()
