from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from benchmarks import SAMPLES, photos
from tests.support import needs_shared
from uie_unfold import estimate
from uie_unfold.color.spaces import FROM_P3, coded_space, linear_to_srgb, srgb_to_linear
from uie_unfold.correction import reference
from uie_unfold.correction.step import IDENTITY, Step
from uie_unfold.correction.value import Correction
from uie_unfold.image import thumbnail
from uie_unfold.image.picture import Picture
from uie_unfold.kernels import compiled
from uie_unfold.kernels.layouts import RgbToJpeg, Yuv
from uie_unfold.render.pipeline import Room, render
from uie_unfold.render.recipe import Recipe

P3 = coded_space(12, 13)


def random_correction(rows=5, columns=7, spread=0.3):
    return Correction(IDENTITY + np.random.default_rng(1).normal(0, spread, (rows, columns, 3, 4)))


def random_pixels(shape, dtype):
    values = np.random.default_rng(2).random(shape)
    return (values * peak_of(dtype)).astype(dtype)


def peak_of(dtype):
    return 1 if np.dtype(dtype).kind == "f" else np.iinfo(dtype).max


def plain_numpy(correction, image):
    return reference.apply_steps(correction.steps, image)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", ">u2", "float32", "float64"])
@pytest.mark.parametrize("size", [(1, 1), (3, 15), (2, 16), (40, 17), (61, 131), (700, 650)])
def test_kernel_matches_plain_numpy(dtype, size):
    image, correction, peak = random_pixels((*size, 3), dtype), random_correction(), peak_of(dtype)
    result = correction.apply(image)
    assert result.dtype == image.dtype
    rounding = 0 if peak == 1 else 0.5 / peak
    assert abs(result / peak - plain_numpy(correction, image / peak)).max() < rounding + 1e-5


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float64"])
def test_alpha_is_untouched(dtype):
    image = random_pixels((20, 37, 4), dtype)
    result = random_correction().apply(image)
    assert np.array_equal(result[..., 3], image[..., 3])
    assert np.array_equal(result[..., :3], random_correction().apply(image[..., :3]))


def test_views_give_the_same_as_their_copies():
    image = random_pixels((50, 70, 3), "uint8")
    for view in (image[..., ::-1], image[::-1], image[5:, 3:40], image.swapaxes(0, 1)):
        assert np.array_equal(
            random_correction().apply(view), random_correction().apply(view.copy())
        )


def test_many_threads_get_the_single_threaded_result():
    image, correction = random_pixels((800, 900, 3), "uint8"), random_correction()
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(correction.apply, [image] * 16))
    assert all(np.array_equal(result, correction.apply(image, threads=1)) for result in results)


def test_wide_gamut_result_is_its_srgb_twins():
    def to_p3(srgb):
        return linear_to_srgb((srgb_to_linear(srgb) @ np.linalg.inv(FROM_P3).T).clip(0, 1))

    twin, correction = random_pixels((30, 50, 3), "float32"), random_correction()
    result = correction.apply(to_p3(twin), space=P3)
    assert abs(result - to_p3(correction.apply(twin))).max() < 2e-3


@pytest.mark.parametrize("space", [P3, coded_space(9, 18), coded_space(9, 16)])
def test_a_tiny_correction_keeps_colours_that_srgb_cannot_hold(space):
    image = 0.2 + 0.8 * random_pixels((30, 50, 3), "float32")
    assert abs(random_correction(spread=1e-7).apply(image, space=space) - image).max() < 5e-3


@pytest.mark.parametrize(
    "layout",
    [
        Yuv(8, 2, 2, False, 0.2126, 0.0722),
        Yuv(10, 2, 1, False, 0.2627, 0.0593),
        Yuv(8, 1, 1, True, 0.299, 0.114),
    ],
)
def test_yuv_kernel_matches_correcting_in_rgb(layout):
    across, down = layout.block_width, layout.block_height

    def planes(rgb):
        yuv = rgb @ layout.from_rgb()[:3, :3].T + layout.from_rgb()[:3, 3]
        yuv = np.rint(yuv).clip(0, 2**layout.bits - 1).astype(layout.dtype)
        return [
            yuv[..., 0].repeat(down, 0).repeat(across, 1),
            yuv[..., 1].copy(),
            yuv[..., 2].copy(),
        ]

    rgb, correction = random_pixels((21, 43, 3), "float64"), random_correction(spread=0.15)
    result = render(Picture(planes(rgb), yuv=layout), Recipe(correction)).arrays
    for got, expected in zip(result, planes(plain_numpy(correction, rgb)), strict=True):
        assert abs(got.astype(int) - expected).max() <= 2


CURVED = Correction(steps=[Step([[1.5 * IDENTITY - 0.05]], [3, 1.2, 0.6], softness=0.3)])


def curved_blocks(rgb, source, correction=CURVED):
    """The kernel's 4:2:0 planes, and those of correcting each pixel."""
    layout = RgbToJpeg(2, 2)
    (height, width), to_yuv = rgb.shape[:2], layout.from_rgb()[:3]

    def planes(pixels):
        yuv = pixels @ to_yuv[:, :3].T + to_yuv[:, 3]
        chroma = yuv.reshape(height // 2, 2, width // 2, 2, 3).mean((1, 3))
        return [yuv[..., 0], chroma[..., 1], chroma[..., 2]]

    if source == "rgb":
        room = Room(reuse=True, jpeg_block=(2, 2))
        got = render(Picture.of(rgb.copy()), Recipe(correction), room=room).arrays
    else:
        given = [np.rint(plane).astype("u1") for plane in planes(rgb / 255)]
        frame = Picture(given, yuv=Yuv(8, 2, 2, True, 0.299, 0.114))
        got = render(frame, Recipe(correction)).arrays
    return got, planes(correction.apply(rgb / 255))


def lit_blocks(steps):
    """2×2 blocks of one tint each, whose pixels are brighter by one of `steps`."""
    rng = np.random.default_rng(3)
    tints = rng.integers(40, 100, (9, 37, 3)).repeat(2, 0).repeat(2, 1)
    return (tints + rng.choice(steps, (18, 74, 1))).astype("u1")


@pytest.mark.parametrize("source", ["rgb", "planes"])
@pytest.mark.parametrize("steps", [[0], [0, 150], range(12)], ids=["flat", "edges", "texture"])
def test_blocks_that_are_corrected_at_their_ends_match_correcting_each_pixel(source, steps):
    for got, expected in zip(*curved_blocks(lit_blocks(steps), source), strict=True):
        assert abs(got - expected).max() < (1 if source == "rgb" else 2.5)


@pytest.mark.parametrize("source", ["rgb", "planes"])
def test_the_pixels_of_a_block_keep_their_order_and_its_range(source):
    rgb = lit_blocks(range(150))
    got, expected = (planes[0] for planes in curved_blocks(rgb, source))
    before, got, expected = (
        plane.reshape(9, 2, 37, 2).swapaxes(1, 2).reshape(-1, 4).astype(float)
        for plane in (rgb[..., 1], got, expected)
    )
    got, expected = (np.take_along_axis(v, before.argsort(1), 1) for v in (got, expected))
    assert (np.diff(got) >= 0).all()
    assert abs(got - expected)[:, [0, -1]].max() < 2.5


@needs_shared
@pytest.mark.parametrize("name", ["photos/P1000389.JPG", "video/uve_dive.mp4"])
@pytest.mark.parametrize("source", ["rgb", "planes"])
def test_on_real_pictures_blocks_are_within_45_db_of_correcting_each_pixel(name, source):
    rgb = np.array(photos.full_size(SAMPLES / name))[:1080, :1080]
    got, expected = curved_blocks(rgb, source, estimate(rgb).adjusted(denoise=0))
    for one, other in zip(got, expected, strict=True):
        assert 10 * np.log10(255**2 / np.mean((one - other) ** 2)) > 45


def test_machine_code_is_kept_and_is_built_again_if_it_is_damaged(monkeypatch, tmp_path):
    written, write = [], thumbnail._kernel.__wrapped__.__wrapped__

    def counted(*arguments):
        written.append(arguments)
        return write(*arguments)

    def new_process(samples=2):
        monkeypatch.setattr(thumbnail, "_kernel", compiled.compiled(counted))
        picture = Picture.of(np.full((8, 8, 3), 51, "u1"))
        np.testing.assert_allclose(picture.sample(2, samples=samples), 0.2)
        return len(written)

    monkeypatch.setattr(compiled, "FOLDER", tmp_path)
    assert [new_process(), new_process()] == [1, 1]
    (kept,) = tmp_path.iterdir()
    kept.write_bytes(kept.read_bytes()[:-40])
    assert [new_process(), new_process(), new_process(4)] == [2, 2, 3]
    monkeypatch.setattr(compiled, "_SOURCES", b"another release")
    assert new_process() == 4
    monkeypatch.setattr(compiled, "FOLDER", kept / "no folder")
    assert [new_process(), new_process()] == [5, 6]


def test_a_curve_has_its_slope_at_black_and_holds_black_and_white():
    curved = Correction(steps=[Step([[IDENTITY]], [3, 1, 0.5])])
    result = curved.apply(np.array([[0, 1e-3, 0.5, 1]], "f")[..., None].repeat(3, 2))[0]
    expected = [[0, 0, 0], [3e-3, 1e-3, 5e-4], [0.75, 0.5, 1 / 3], [1, 1, 1]]
    np.testing.assert_allclose(result, expected, atol=1e-5)


def test_a_soft_step_keeps_apart_the_tones_that_a_plain_one_clips():
    ramp, matrix = np.linspace(0, 1, 256, dtype="f")[None, :, None].repeat(3, 2), 3 * IDENTITY
    matrix[:, 3] = -1
    plain, soft = (
        Correction(steps=[Step([[matrix]], softness=s)]).apply(ramp)[0, :, 0] for s in (0, 0.3)
    )
    assert (np.diff(plain) == 0).mean() > 0.6
    assert (np.diff(soft) > 0).all()
    np.testing.assert_allclose(
        soft[[0, *range(110, 146), 255]], plain[[0, *range(110, 146), 255]], atol=1e-5
    )


def test_bt709_red_has_the_standards_code_values():
    red = Yuv(8, 2, 2, False, 0.2126, 0.0722).from_rgb() @ [1, 0, 0, 1]
    assert np.rint(red[:3]).tolist() == [63, 102, 240]


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float64])
def test_in_place_gives_the_copys_result(dtype):
    rng = np.random.default_rng(0)
    correction = Correction(np.eye(3, 4) + rng.normal(0, 0.2, (3, 5, 3, 4)))
    peak = 1 if dtype is np.float64 else np.iinfo(dtype).max
    picture = (peak * rng.random((700, 601, 4))).astype(dtype)
    expected = correction.apply(picture)
    assert correction.apply(picture, in_place=True) is picture
    assert np.array_equal(picture, expected)
