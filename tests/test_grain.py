"""Grain and blocks in photos' brightness."""

import io

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter
from skimage import data

from benchmarks import grain as benchmark
from tests.support import difference, needs_shared, stretch
from uie_unfold import Correction
from uie_unfold.color.spaces import LUMA, coded_space, srgb_to_linear
from uie_unfold.correction.step import IDENTITY, TWELVE_BITS
from uie_unfold.image.orientation import as_stored
from uie_unfold.image.picture import Picture
from uie_unfold.jobs.still import Still
from uie_unfold.render import grain, noise
from uie_unfold.render.pipeline import Room, render
from uie_unfold.render.recipe import Recipe


def grainy(scene, levels, blur=0.5):
    added = gaussian_filter(np.random.default_rng(0).normal(size=scene.shape[:2]), blur)
    return (scene + (levels * added / added.std())[..., None]).round().clip(0, 255).astype("u1")


def flat(height=200, width=240):
    return np.full((height, width, 3), (110.3, 128.3, 140.3))


def sand_beside_water():
    scene = flat(256, 512)
    scene[:, 256:] += 0.25 * (data.gravel()[:256, :256, None] - 126.0)
    return scene


@pytest.mark.parametrize("levels", [1, 3, 8])
def test_noise_is_measured_beside_texture_black_bars_and_blown_light(levels):
    luma = grainy(sand_beside_water(), levels) @ LUMA / 255
    luma[:48], luma[-48:] = 0, 1
    assert 255 * noise.measure(luma).level == pytest.approx(levels, rel=0.15)


@pytest.mark.parametrize("levels", [0.5, 1.5, 5])
@pytest.mark.parametrize("gain", [2, 4])
def test_grain_ends_little_stronger_than_it_began(gain, levels):
    picture = grainy(flat(700, 900), levels)
    results = [stretch(gain, amount).apply(picture) for amount in (0, 1, 2)]
    plain, usual, strong = benchmark.grain_ratios(picture, results)
    assert plain > 0.9 * gain
    assert strong < usual < 1.3


def test_fine_texture_stays():
    scene = sand_beside_water()
    result = (stretch(2.5).apply(grainy(scene, 2)) @ LUMA)[:, 264:]
    wanted = 2.5 * (scene @ LUMA)[:, 264:]
    found, true = (luma - gaussian_filter(luma, 1.5) for luma in (result, wanted))
    assert (found * true).sum() / (true * true).sum() > 0.75


def test_a_small_picture_that_is_all_sand_keeps_it():
    sand = grainy(flat(256, 256), 8, blur=0.6)
    assert stretch(3).apply(sand)[..., 1].std() > 1.5 * 8


def test_a_jpegs_blocks_fade_from_open_water():
    ramp = flat() + np.linspace(-8, 8, 240)[:, None] + np.linspace(-5, 5, 200)[:, None, None]
    Image.fromarray(grainy(ramp, 1)).save(file := io.BytesIO(), "JPEG", quality=70)
    picture = np.asarray(Image.open(file))
    plain, result = (np.diff(stretch(4, amount).apply(picture) @ LUMA) for amount in (0, 1))
    assert np.square(result[:, 7::8]).mean() < 0.3 * np.square(plain[:, 7::8]).mean()


@pytest.mark.parametrize("size", [(1, 1), (3, 50), (17, 9), (150, 203)])
def test_tiles_and_threads_leave_no_seam(size, monkeypatch):
    picture = grainy(sand_beside_water(), 3)[: size[0], 150 : 150 + size[1]]
    expected = stretch(3).apply(picture, threads=1)
    monkeypatch.setattr(grain, "_TILE", (40, 56))
    assert np.array_equal(stretch(3).apply(picture, threads=3), expected)


def test_the_network_runs_only_where_there_is_gain(monkeypatch):
    runs, run = [], grain.run_network
    monkeypatch.setattr(grain, "run_network", lambda *given: runs.append(1) or run(*given))
    monkeypatch.setattr(grain, "_TILE", (256, 64))
    right_end = Correction([[IDENTITY] * 7 + [3 * IDENTITY]]).adjusted(denoise=1)
    right_end.apply(grainy(flat(256, 512) / 3, 3))
    assert len(runs) == 2
    stretch(1.5).apply((flat() + np.linspace(0, 30, 240)[:, None]).astype("u1"))
    assert len(runs) == 2


def test_twelve_bits_in_sixteen_are_cleaned_like_any_others():
    picture = grainy(sand_beside_water(), 2)
    deep = np.rint(picture * (4095 / 255)).astype("u2")
    result = stretch(3).after_gain(TWELVE_BITS).apply(deep)
    assert difference(result / 257, stretch(3).apply(picture)) < 0.4


def test_a_linear_files_shadows_are_not_taken_for_rounding():
    scene = 30 + 0.08 * (gaussian_filter(data.gravel()[:192, :192], 0.7)[..., None] - 126.0)
    light = srgb_to_linear(scene.repeat(3, 2) / 255).astype("f")
    lift = Correction.uniform(3 * IDENTITY)
    plain, result = (
        lift.adjusted(denoise=amount).apply(light, space=coded_space(1, 8)) for amount in (0, 1)
    )
    assert (result - plain).std() < 0.25 * plain.std()


@pytest.mark.parametrize("orientation", [3, 6, 8])
def test_a_turned_photos_view_at_full_size_is_its_export(orientation):
    upright, recipe = grainy(sand_beside_water(), 3)[:133, 170:341], Recipe(stretch(3))
    stored = Picture([as_stored(upright, orientation).copy()], orientation=orientation)
    exported = render(stored, recipe, room=Room(reuse=True)).upright_pixels
    shown = Still(upright, None, stored=orientation).rendered(recipe, (30, 21, 140, 99))
    assert np.array_equal(shown.pixels, exported[21:99, 30:140])


@needs_shared
def test_real_camera_noise_goes_and_clean_scenes_stay():
    plain, noisy, clean = np.mean([benchmark.scene_scores(*two) for two in benchmark.scenes()], 0)
    assert noisy > plain + 2.8  # what BM3D gains
    assert clean > 45
