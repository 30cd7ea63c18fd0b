import numpy as np
import pytest

from benchmarks import steadiness
from tests.support import dive_picture, needs_shared
from uie_unfold import StreamEnhancer
from uie_unfold.estimation.model import load_model
from uie_unfold.estimation.steady import steady
from uie_unfold.image.picture import Picture

both_ways = pytest.mark.parametrize("follow", [steadiness.with_look_ahead, steadiness.causal])


@both_ways
def test_a_steady_scene_flickers_no_more_than_its_input(follow):
    assert steadiness.flicker_ratio(follow) <= 1.1


@both_ways
def test_a_passing_fish_does_not_pump_the_colour(follow):
    assert steadiness.fish_pumping(follow) < steadiness.fish_pumping(steadiness.each_alone) / 4


@both_ways
@pytest.mark.parametrize("change", [steadiness.descent, steadiness.lamp])
def test_a_change_of_light_is_followed_within_a_second(follow, change):
    assert change(follow) <= 1


@both_ways
def test_a_cut_restarts_at_once(follow):
    assert steadiness.cut(follow) == 0


@both_ways
def test_a_pan_leaves_no_ghost(follow):
    """Nor is it bought by giving up the grid."""
    rivals = steadiness.slow_grid, steadiness.one_cell
    assert steadiness.pan_ghost(follow) < 0.5 * min(map(steadiness.pan_ghost, rivals))


@needs_shared
@both_ways
@pytest.mark.parametrize("name", steadiness.REAL_CLIPS[:2])
def test_real_clips_get_their_own_grid_and_pump_less_than_frames_alone(follow, name):
    frames = steadiness.real_clip(name)
    assert steadiness.ghost(follow, frames) < 0.6 * steadiness.ghost(steadiness.one_cell, frames)
    assert steadiness.pumping(follow, frames) < steadiness.pumping(steadiness.each_alone, frames)


@both_ways
def test_bars_stay_black_in_a_pan(follow):
    wide = np.pad(dive_picture(400, 100), ((14, 14), (0, 0), (0, 0)))
    frames = [wide[:, x : x + 128] for x in range(0, 200, 5)]
    assert not any(c.apply(f)[:14].any() for c, f in zip(follow(frames), frames, strict=True))


def test_look_ahead_holds_few_frames_and_returns_all_in_order():
    read = []

    def frames():
        for index in range(100):
            read.append(index)
            yield index / 240, index, Picture.of(dive_picture())

    seen = [(index, len(read) - index) for index, _ in steady(frames(), load_model(), most_held=8)]
    assert [index for index, _ in seen] == list(range(100))
    assert max(held for _, held in seen) <= 9


def test_stream_enhancer_takes_an_opencv_frames_rgb_view():
    bgr = dive_picture()[..., ::-1].copy()
    assert StreamEnhancer().enhance(bgr[..., ::-1])[..., 0].mean() > bgr[..., 2].mean() + 15
    assert np.array_equal(StreamEnhancer(strength=0).enhance(bgr), bgr)
