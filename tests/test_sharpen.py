from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

from tests.clips import H264, first_frame
from tests.support import difference, dive_picture, ffmpeg, pixels
from uie_unfold import StreamEnhancer, enhance
from uie_unfold.image.picture import Picture
from uie_unfold.kernels.layouts import peak
from uie_unfold.render import reference
from uie_unfold.render.parts import Part
from uie_unfold.render.sharpen import SharpenPass


def edge(blur=1.2, grain=0.0, size=(240, 320)):
    """Dark water on the left, and a pale thing on the right."""
    step = gaussian_filter(np.where(np.arange(size[1]) < size[1] / 2, 60.0, 180.0), blur)
    noise = gaussian_filter(np.random.default_rng(0).normal(size=size), 0.6)
    luma = step + grain * noise / noise.std()
    return np.rint(luma[..., None] + [-20, 0, 20]).astype("u1")


def steepness(picture):
    return np.diff(picture[..., 1].mean(0)).max()


@pytest.mark.parametrize("dtype", ["u1", ">u2", "f8"])
@pytest.mark.parametrize("size", [(1, 1), (3, 2), (150, 37)])
def test_the_kernel_is_the_plain_formula(dtype, size):
    white = peak(np.dtype(dtype))
    given = (np.dstack([dive_picture(*size[::-1]), np.full(size, 77)]) / 255 * white).astype(dtype)
    whole = 0, 0, *size[::-1]
    result = SharpenPass(1.5, 0.02, size[::-1]).run(Part(Picture.of(given)), whole).picture.pixels
    expected = reference.sharpened(given[..., :3] / white, 1.5, 0.02)
    assert abs(result[..., :3] / white - expected).max() < (0.51 / white if white > 1 else 1e-5)
    assert np.allclose(result[..., 3], given[..., 3])


@pytest.mark.parametrize("blur", [0.7, 1.2, 2])
def test_an_edge_gets_steeper_with_no_halo_and_no_change_of_colour(blur):
    before = edge(blur)
    once, twice = (enhance(before, strength=0, sharpen=amount) for amount in (1, 2))
    assert steepness(twice) >= steepness(once) > 1.15 * steepness(before)
    assert (twice[..., 1].min(), twice[..., 1].max()) == (60, 180)
    assert np.array_equal(twice[..., 2] - twice[..., 0], before[..., 2] - before[..., 0])


@pytest.mark.parametrize("grain", [0.5, 1.5, 3])
@pytest.mark.parametrize("exposure", [0, 1])
def test_open_water_gains_no_grain_beside_an_edge_that_is_sharpened(grain, exposure):
    plain, sharp = (
        enhance(edge(grain=grain), strength=0, exposure=exposure, sharpen=amount)
        for amount in (0, 2)
    )
    assert sharp[:, :140, 1].std() < 1.03 * plain[:, :140, 1].std()
    assert steepness(sharp) > 1.3 * steepness(plain)


def test_a_shrunken_copy_is_sharpened_at_its_own_size(uie):
    Image.fromarray(edge(6, size=(900, 1200))).save("a.png")
    for name, amount in (("plain", 0), ("sharp", 1)):
        options = "--strength", 0, "--size", 240, "--sharpen", amount
        uie("enhance", "a.png", "-o", f"{name}.png", *options)
    assert (
        difference(pixels("sharp.png"), enhance(pixels("plain.png"), strength=0, sharpen=1)) < 0.05
    )
    assert steepness(pixels("sharp.png")) > 1.3 * steepness(pixels("plain.png"))


def test_clips_and_streams_are_sharpened_too(uie):
    Image.fromarray(edge()).save("a.png")
    ffmpeg("-loop", 1, "-i", "a.png", "-frames:v", 2, *H264.split(), "-crf", 5, "a.mp4")
    uie("enhance", "a.mp4", "-o", "b.mp4", "--strength", 0, "--sharpen", 1, "--quality", 100)
    expected = enhance(edge(), strength=0, sharpen=1)
    assert steepness(first_frame(Path("b.mp4"))) == pytest.approx(steepness(expected), rel=0.06)
    streamed = StreamEnhancer(strength=0, sharpen=1, bgr=True).enhance(edge()[..., ::-1])
    assert np.array_equal(streamed[..., ::-1], expected)
