"""Clips that test steady colour, and their measures."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import accumulate, islice, pairwise

import av
import numpy as np
from PIL import Image
from skimage import data

from benchmarks import SAMPLES
from uie_unfold import Correction, Edit, StreamEnhancer
from uie_unfold.cli.output import show_table
from uie_unfold.estimation.model import load_model
from uie_unfold.estimation.steady import steady
from uie_unfold.image.orientation import Sensor
from uie_unfold.image.picture import Picture
from uie_unfold.render.pipeline import render
from uie_unfold.render.recipe import Recipe
from uie_unfold.training.water import Dive, submerge

RATE, SIDE = 30, 128

Follow = Callable[[Sequence[np.ndarray]], list[Correction]]


def _shown(correction: Correction, frame: np.ndarray) -> np.ndarray:
    return render(Picture([frame]), Recipe(correction, Edit(denoise=0))).pixels


def with_look_ahead(frames: Sequence[np.ndarray]) -> list[Correction]:
    timed = ((index / RATE, index, Picture.of(f)) for index, f in enumerate(frames))
    return [correction for _, correction in steady(timed, load_model(), most_held=60)]


def causal(frames: Sequence[np.ndarray]) -> list[Correction]:
    enhancer = StreamEnhancer()
    return [enhancer.follow(Picture.of(f), Sensor(""), i / RATE) for i, f in enumerate(frames)]


def each_alone(frames: Sequence[np.ndarray]) -> list[Correction]:
    model = load_model()
    return [model.estimate(Picture.of(frame)) for frame in frames]


def one_cell(frames: Sequence[np.ndarray]) -> list[Correction]:
    """What there is to gain: the best uniform Correction for each frame."""
    model = load_model()
    return [model.estimate_uniform([model.scene(Picture.of(f))]) for f in frames]


def slow_grid(frames: Sequence[np.ndarray]) -> list[Correction]:
    """What a ghost looks like: the whole grid, smoothed over two seconds."""
    return list(accumulate(each_alone(frames), lambda old, new: old.blend(new, 0.5 / RATE)))


@cache
def scene(
    depth: float = 6, *, name: str = "coffee", water: str = "II", side: int = SIDE
) -> np.ndarray:
    clean = (
        np.asarray(Image.fromarray(getattr(data, name)()).resize((side, side)), np.float32) / 255
    )
    dive = Dive(water=water, depth=depth, distance=2.5, haze=0.12)
    return submerge(clean, dive, np.random.default_rng(0))


def filmed(pictures: Sequence[np.ndarray]) -> list[np.ndarray]:
    """With sensor noise and a little flicker."""
    rng = np.random.default_rng(0)
    noisy = (p * rng.normal(1, 0.002) + rng.normal(0, 0.006, p.shape) for p in pictures)
    return [(255 * p.clip(0, 1)).astype(np.uint8) for p in noisy]


def flicker(frames: Sequence[np.ndarray]) -> float:
    """Frame-to-frame change of mean colour, relative to contrast."""
    means = np.array([frame.mean((0, 1)) for frame in frames])
    return abs(np.diff(means, axis=0)).mean() / np.mean([f.std((0, 1)) for f in frames])


def flicker_ratio(follow: Follow, frames: Sequence[np.ndarray] | None = None) -> float:
    frames = frames or filmed([scene()] * 2 * RATE)
    return flicker([_shown(c, f) for c, f in zip(follow(frames), frames, strict=True)]) / flicker(
        frames
    )


def pumping(follow: Follow, frames: Sequence[np.ndarray]) -> float:
    """For a moving scene: how far the Correction alone moves the mean colour a frame, in levels."""
    steps = zip(pairwise(follow(frames)), frames[1:], strict=True)
    means = np.array(
        [[_shown(c, frame[::4, ::4]).mean((0, 1)) for c in pair] for pair, frame in steps]
    )
    return float(abs(means[:, 1] - means[:, 0]).mean())


def _levels(first: Correction, second: Correction, picture: np.ndarray) -> float:
    return 255 * float(abs(_shown(first, picture) - _shown(second, picture)).mean())


def fish_pumping(follow: Follow) -> float:
    """The most that the background changes, in levels, as a fish a sixth its size swims by."""
    y, x = np.indices((SIDE, SIDE)) / SIDE
    places = np.linspace(-0.9, 1.9, 3 * RATE)
    fish = (np.hypot((x - place) / 0.3, (y - 0.5) / 0.18)[..., None] < 1 for place in places)
    found = follow(filmed([np.where(body, [0.8, 0.7, 0.1], scene()) for body in fish]))
    return max(_levels(correction, found[0], scene()) for correction in found)


def settling_time(follow: Follow, after: np.ndarray, seconds: float) -> float:
    """From the end of a change that takes `seconds`, until 85% of it has been followed."""
    before, steps = scene(1), max(1, round(seconds * RATE))
    change = [before + (after - before) * (step + 1) / steps for step in range(steps)]
    frames = filmed([before] * RATE + change + [after] * 3 * RATE)
    found, goal = follow(frames), each_alone(frames[-1:])[0]
    errors = np.array([_levels(c, goal, after) for c in found[RATE + steps - 1 :]])
    return int((errors > 0.15 * _levels(found[0], goal, after)).sum()) / RATE


def descent(follow: Follow) -> float:
    return settling_time(follow, scene(16), 3)


def lamp(follow: Follow) -> float:
    beam = np.exp(-(np.hypot(*(np.indices((SIDE, SIDE)) / SIDE - 0.5)) ** 2) / 0.15)[..., None]
    return settling_time(
        follow, (scene(1) * (1 + beam * [0.9, 0.5, 0.4])).clip(0, 1).astype("f"), 0.1
    )


def cut(follow: Follow) -> float:
    return settling_time(follow, scene(name="chelsea", water="5C"), 0)


def ghost(follow: Follow, frames: Sequence[np.ndarray]) -> float:
    """How far results are from each frame's own, in levels, beyond one change of colour for all."""
    errors = []
    chosen = list(zip(frames, follow(frames), strict=True))[RATE // 2 :: 3]
    for (frame, found), own in zip(chosen, each_alone([f for f, _ in chosen]), strict=True):
        result, wanted = (_shown(c, frame)[::2, ::2].reshape(-1, 3) / 255 for c in (found, own))
        terms = np.c_[result, result**2, np.ones(len(result))]
        errors.append(abs(terms @ np.linalg.lstsq(terms, wanted)[0] - wanted).mean())
    return 255 * float(np.mean(errors))


def pan_ghost(follow: Follow) -> float:
    """At half a frame's width a second."""
    wide = scene(side=2 * SIDE)
    top = SIDE // 2
    return ghost(follow, filmed([wide[top : top + SIDE, x : x + SIDE] for x in range(0, SIDE, 2)]))


@cache
def real_clip(name: str) -> list[np.ndarray]:
    with av.open(str(SAMPLES / name)) as container:
        frames = islice(container.decode(video=0), 4 * RATE)
        return [frame.to_ndarray(format="rgb24", width=256, height=192) for frame in frames]


MEASURES = {
    "Steady scene: flicker, as a multiple of the input's": flicker_ratio,
    "A fish crosses: change of the background, levels": fish_pumping,
    "Descent: seconds to settle": descent,
    "A lamp comes on: seconds to settle": lamp,
    "Cut: seconds to settle": cut,
    "Pan: ghost, levels": pan_ghost,
}
REAL_CLIPS = "video/uve_dive.mp4", "video/uve_shark.mp4", "survey/sparus_snippet.mp4"


def report() -> None:
    ways, measures = (with_look_ahead, causal, each_alone, one_cell, slow_grid), dict(MEASURES)
    for name in REAL_CLIPS:
        measures[f"{name}: pumping"] = partial(pumping, frames=real_clip(name))
        measures[f"{name}: ghost"] = partial(ghost, frames=real_clip(name))
    rows = ([name, *(f"{measure(way):.2f}" for way in ways)] for name, measure in measures.items())
    show_table(["Clip", "Files", "Live", "Each frame alone", "One cell", "Slow grid"], rows)
