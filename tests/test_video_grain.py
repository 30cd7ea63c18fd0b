"""Grain in clips and feeds."""

import av
import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter, shift
from skimage import data

from tests.support import ffmpeg, stretch
from uie_unfold import StreamEnhancer
from uie_unfold.color.spaces import LUMA
from uie_unfold.image.picture import Picture
from uie_unfold.jobs.pace import Pace
from uie_unfold.kernels.layouts import GRAIN_UNIT, NO_GRAIN
from uie_unfold.render import motion, noise, reference
from uie_unfold.render.parts import Part
from uie_unfold.render.temporal import History, TemporalPass

GROUND = 128 + 0.3 * (gaussian_filter(data.gravel().astype("f"), 0.8) - 126)


def panned(number, speed):
    return shift(GROUND[:300, :480], -number * np.array(speed), mode="reflect")[:180, :240]


def cleaned(frames, levels=3):
    """What each frame's result differs from the noiseless one by, in levels of the input."""
    enhancer, rng = StreamEnhancer(correction=stretch(2.5)), np.random.default_rng(0)
    for frame in frames:
        noisy = (frame + rng.normal(0, levels, frame.shape)).round().astype("u1")
        yield (enhancer.enhance(np.dstack([noisy] * 3)) @ LUMA - 127.5) / 2.5 + 127.5 - frame


@pytest.mark.parametrize("moved", [(0, 0), (0.5, -2.25), (-7.3, 12.6)])
def test_motion_is_found_to_a_fraction_of_a_pixel(moved):
    before, now = (shift(GROUND, by)[100:400, 50:450] / 255 for by in (moved, (0, 0)))
    first = motion.shifts(before, now, np.zeros(2))
    assert abs(first - moved).max() < 1
    assert abs(motion.shifts(before, now, first[1, 1]) - moved).max() < 0.25


@pytest.mark.parametrize("speed", [(0, 0), (0.5, 1.5), (2, 7.25)])
def test_a_pan_loses_its_grain_and_keeps_its_texture(speed):
    frames = [panned(number, speed) for number in range(12)]
    first, *_, last = (error[:150, :170] for error in cleaned(frames))
    texture = (frames[-1] - gaussian_filter(frames[-1], 2))[:150, :170]
    assert last.std() < 0.6 * min(3, first.std())
    assert (last * texture).sum() / np.square(texture).sum() > -0.2


@pytest.mark.parametrize("contrast", [-40, -8, 8])
def test_a_fish_leaves_no_trail(contrast):
    frames = np.full((12, 120, 240), 128.0)
    for number, frame in enumerate(frames):
        frame[40:70, 12 * number : 12 * number + 30] += contrast
    *_, error = cleaned(frames)
    behind, front = error[42:68, 122:130], error[42:68, 152:160]
    assert max(abs(behind.mean()), abs(front.mean())) < 0.6


def test_sand_that_moves_too_fast_to_follow_is_not_blended():
    sand = gaussian_filter(np.random.default_rng(1).normal(size=(5, 720, 1280)), (0, 0.8, 0.8))
    *_, error = cleaned(128 + 8 * sand / sand.std(), levels=0)
    assert error.std() < 8 / 3


def test_nothing_of_a_scene_outlasts_a_cut_or_a_change_of_size():
    scene, other = panned(0, (0, 0)), GROUND[300:480, 200:440]
    *_, after_cut, smaller = cleaned([scene] * 8 + [other, other[:50, :30]], levels=1)
    assert after_cut.std() < 1.2 * next(cleaned([other], levels=1)).std()
    assert smaller.std() < 1.5


def test_the_kernel_is_its_plain_formula(monkeypatch):
    monkeypatch.setattr(motion, "shifts", lambda *_: np.full((*motion.TILES, 2), (1.5, 2.25)))
    rng, size, history = np.random.default_rng(0), (240, 176), History()
    for number in range(4):
        luma = ((panned(number, (1.5, 2.25))[:176] + rng.normal(0, 2, size[::-1])) / 255).astype(
            "f"
        )
        measured = noise.measure(luma)
        # Pillow's bicubic filter is Catmull and Rom's.
        past = Image.fromarray(np.pad(history.past, 8, constant_values=-9) if number else luma)
        moved = past.resize(size, Image.BICUBIC, (10.25, 9.5, 250.25, 185.5)) if number else past
        expected = reference.frame_grain(luma, np.asarray(moved), history.limits(measured))
        one = TemporalPass(history, measured, np.full((1, 1), 0.5, "f"), size)
        grain = one.run(Part(Picture.of(np.dstack([luma] * 3))), (0, 0, *size)).picture.grain
        np.testing.assert_allclose((grain - float(NO_GRAIN)) * GRAIN_UNIT, expected / 2, atol=2e-5)
        np.testing.assert_allclose(history.past, luma - expected, atol=2e-5)


@pytest.mark.parametrize("size", [(1, 1), (2, 70), (49, 3), (131, 77)])
def test_frames_of_any_shape_are_cleaned(size):
    *_, last = cleaned([np.full(size, 128.0)] * 5)
    assert abs(last).mean() < 4


@pytest.mark.parametrize("form", ["yuv420p", "yuvj420p", "yuv420p10le"])
def test_a_clip_is_denoised_by_default_and_keeps_its_colours(uie, form):
    source = f"color=0x70808c:322x182:d=0.5,format=yuv420p,noise=alls=6:allf=t,format={form}"
    ffmpeg("-f", "lavfi", "-i", source, "-crf", 4, "-preset", "ultrafast", "a.mp4")
    stretch(2.5).save("c.json")

    def last_frame(name, *options):
        uie("enhance", "a.mp4", "-o", name, "--correction", "c.json", "--quality", 95, *options)
        with av.open(name) as clip:
            return list(clip.decode(video=0))[-1].to_ndarray(format="rgb24")

    plain, result = last_frame("plain.mp4", "--denoise", 0), last_frame("b.mp4")
    assert (result.std((0, 1)) < 0.4 * plain.std((0, 1))).all()
    assert result.mean((0, 1)) == pytest.approx(plain.mean((0, 1)), abs=1)


def test_a_feed_that_falls_behind_rests_its_denoising_for_longer_each_time():
    def resting(wait):
        pace = Pace()
        return [pace.note(n / 30 - wait(n), n / 30) or pace.is_resting for n in range(1200)]

    assert not any(resting(lambda n: 0.3 if n % 50 < 5 else 0.002))  # hiccups alone
    changes = np.flatnonzero(np.diff(resting(lambda n: 0.05))) / 30
    assert np.diff(changes)[::2] == pytest.approx([10, 20], abs=0.1)
