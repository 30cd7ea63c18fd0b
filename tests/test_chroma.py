"""Colour noise."""

import numpy as np
import pytest
from PIL import Image

import uie_unfold
from benchmarks.picture import color_noise
from tests.support import difference, dive_picture, pixels, save_dive, stretch
from uie_unfold import Correction
from uie_unfold.color.spaces import LUMA
from uie_unfold.image.picture import Picture
from uie_unfold.jobs.still import Still
from uie_unfold.kernels.layouts import RgbToJpeg
from uie_unfold.render import chroma_kernels, reference
from uie_unfold.render.chroma import ChromaPass
from uie_unfold.render.parts import Part
from uie_unfold.render.pipeline import Room, render
from uie_unfold.render.recipe import Recipe


def noisy(height=200, width=200, spread=0.008):
    return np.random.default_rng(0).normal(0.5, spread, (height, width, 3)).astype("f")


@pytest.mark.parametrize("gain", [1.5, 2.5, 4])
def test_colour_noise_ends_no_higher_than_it_began(gain):
    plain, result = (stretch(gain, amount).apply(noisy()) for amount in (0, 1))
    assert color_noise(255 * plain) > 0.95 * gain * color_noise(255 * noisy())
    assert color_noise(255 * result) < 1.1 * color_noise(255 * noisy())


@pytest.mark.parametrize("kept", [0.1, 0.6])
def test_the_kernels_are_their_plain_formula_and_leave_brightness_alone(kept):
    colors = (dive_picture(92, 60) / 255 + noisy(60, 92, 0.02) - 0.5).clip(0.1, 0.9).astype("f")
    part, size = Part(Picture.of(colors.copy())), (92, 60)
    result = ChromaPass(np.full((1, 1), kept, "f"), size).run(part, (0, 0, *size)).picture.pixels
    np.testing.assert_allclose(result, reference.with_less_chroma_noise(colors, kept), atol=1e-4)
    assert abs((result - colors) @ LUMA).max() < 1e-5 < abs(result - colors).mean()


def test_without_gain_nothing_is_denoised():
    shift = Correction.uniform(np.c_[np.eye(3), [0.1, 0, 0]])
    assert np.array_equal(shift.adjusted(denoise=1).apply(noisy()), shift.apply(noisy()))


@pytest.mark.parametrize("size", [1, 2, 5, 40])
def test_a_small_coloured_thing_keeps_its_colour_and_does_not_bleed(size):
    picture, thing = np.full((96, 96, 3), 0.5, "f"), np.s_[43 : 43 + size, 41 : 41 + size]
    picture[thing] = 0.6, 0.47, 0.45
    plain, result = (stretch(3, amount).apply(picture) for amount in (0, 1))
    assert np.ptp(result[thing].mean((0, 1))) > 0.85 * np.ptp(plain[thing].mean((0, 1)))
    result[thing] = plain[thing]
    assert np.quantile(abs(result - plain), 0.99) < 0.03


@pytest.mark.parametrize("size", [(3, 3), (4, 4), (7, 21), (66, 35), (701, 903)])
@pytest.mark.parametrize("channels", [3, 4])
def test_strips_threads_and_depth_leave_no_trace(size, channels, monkeypatch):
    picture = np.dstack([np.rint(255 * noisy(*size)), np.full(size, 77)])[..., :channels].astype(
        "u1"
    )
    expected = stretch(3).apply(picture, threads=1)
    assert (expected[..., 3:] == 77).all()
    assert abs(stretch(3).apply(picture * np.uint16(257)) / 257 - expected).max() < 1.3
    monkeypatch.setattr(chroma_kernels, "_STRIP", 3)
    assert np.array_equal(stretch(3).apply(picture.copy(), threads=3, in_place=True), expected)


def test_the_last_rows_and_columns_are_denoised_too():
    result = stretch(3).apply(noisy(203, 211))
    for rim in (result[-1], result[:, -1], result[0], result[:, 0]):
        assert (rim[:, 0] - rim[:, 2]).std() < 1.2 * 0.008 * 2**0.5


def test_a_reduced_preview_agrees_with_the_reduced_export():
    grain = np.random.default_rng(0).normal(0, 2, (900, 1200, 3))
    still = Still((dive_picture(1200, 900) + grain).clip(0, 255).astype("u1"), None)
    correction = uie_unfold.estimate(still.pixels).adjusted(detail=0.5)
    exported = Still(correction.apply(still.pixels), None).reduced(400)
    assert difference(still.previewed(still.reduced(400), correction).pixels, exported.pixels) < 1.3


@pytest.mark.parametrize("block", [(2, 2), (2, 1)])
@pytest.mark.parametrize("size", [(2, 2), (6, 22), (66, 38), (702, 906)])
def test_jpegs_planes_are_the_rgb_result_with_as_little_noise(size, block, monkeypatch):
    """Where colour is shared by a block, as it is in a JPEG."""
    layout, (across, down) = RgbToJpeg(*block), block
    small = size[0] // down, size[1] // across
    shared = dive_picture(*small[::-1]) + 255 * (noisy(*small) - 0.5)
    picture = shared.clip(0, 255).astype("u1").repeat(down, 0).repeat(across, 1)
    correction, to_yuv = uie_unfold.estimate(dive_picture()), layout.from_rgb()[:3]

    def planes(amount, threads=1):
        adjusted = correction.adjusted(denoise=amount)
        room = Room(threads=threads, reuse=True, jpeg_block=block)
        luma, *chroma = render(Picture.of(picture.copy()), Recipe(adjusted), room=room).arrays
        return np.dstack([luma[::down, ::across], *chroma])

    def from_rgb(amount):
        result = correction.adjusted(denoise=amount).apply(picture)
        means = result.reshape(small[0], down, small[1], across, 3).mean((1, 3))
        return means / 255 @ to_yuv[:, :3].T + to_yuv[:, 3]

    cleaned = planes(1)
    assert difference(planes(0), from_rgb(0)) < (0.4 if size[0] > 50 else 3)
    if size[0] > 50:
        assert difference(cleaned, from_rgb(1)) < 0.4 * difference(planes(0), from_rgb(1))
    monkeypatch.setattr(chroma_kernels, "_STRIP", 3)
    assert np.array_equal(planes(1, threads=3), cleaned)


@pytest.mark.parametrize("size", [(640, 480), (641, 479)])
@pytest.mark.parametrize("subsampling", ["4:2:0", "4:2:2", "4:4:4"])
def test_a_jpeg_of_any_shape_gets_what_its_array_gets(uie, tmp_path, size, subsampling):
    source = save_dive(tmp_path / "a.jpg", *size, quality=95, subsampling=subsampling)
    uie("enhance", source, "-o", "b.jpg", "--quality", 100)
    assert difference(pixels("b.jpg"), uie_unfold.enhance(pixels(source))) < 1


@pytest.mark.parametrize("size", [(2, 1), (2, 2), (4, 2), (2, 6), (18, 10)])
@pytest.mark.parametrize("subsampling", ["4:2:0", "4:2:2"])
def test_the_smallest_jpegs_keep_their_size_and_get_their_correction(uie, size, subsampling):
    Image.new("RGB", size, (110, 130, 140)).save("a.jpg", quality=100, subsampling=subsampling)
    stretch(2).save("c.json")
    uie("enhance", "a.jpg", "-o", "b.jpg", "--correction", "c.json")
    assert pixels("b.jpg") == pytest.approx(stretch(2).apply(pixels("a.jpg")).astype(int), abs=2)
