"""Steady colour over time.

Video gets one matrix for the whole frame: a grid smoothed over time trails behind a pan as a
ghost, and one that is not smoothed flickers.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import numpy as np

from uie_unfold.correction.value import Correction
from uie_unfold.models.model import Model

INTERVAL = 0.2  # seconds between estimates
GLANCE = 16  # side of the thumbnail that every frame gets
_MEMORY = 8.0  # seconds for which an estimate lasts while the light stays the same
_DRIFT = 0.015  # a change in the light of this size is followed in a second, a larger one faster
_CUT = 0.04  # the least mean difference between two frames that can be a cut
_CUT_OVER_MOTION = 3.5

Frame = TypeVar("Frame")
Thumbnailer = Callable[[int], np.ndarray]  # side → a frame's thumbnail


class Tracker:
    """Follows the light of a scene, looking only backward.

    It moves toward new estimates slowly unless the light has changed. The light is judged by the
    median change over the frame, which a passing fish does not move.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        self._previous: np.ndarray | None = None
        self._motion = _CUT / 2
        self._light = np.zeros((GLANCE, GLANCE, 3))
        self._time = 0.0
        self._correction: Correction | None = None

    def is_cut(self, glance: np.ndarray) -> bool:
        """Call with every frame's `GLANCE` thumbnail. The first frame counts as a cut."""
        previous, self._previous = self._previous, glance
        if previous is None:
            return True
        change = float(abs(glance - previous).mean())
        cut = change > max(_CUT, _CUT_OVER_MOTION * self._motion)
        self._motion += 0.2 * (min(change, 2 * max(self._motion, _CUT)) - self._motion)
        return cut

    def update(self, thumbnail: Thumbnailer, time: float, *, restart: bool) -> Correction:
        estimate, glance = (
            self.model.estimate_uniform([thumbnail(self.model.side)]),
            thumbnail(GLANCE),
        )
        share = 1.0
        if self._correction is not None and not restart:
            drift = abs(np.median((glance - self._light).reshape(-1, 3), axis=0)).max()
            rate = 1 / _MEMORY + (drift / _DRIFT) ** 2
            share = 1 - math.exp(-rate * max(time - self._time, 0))
            estimate = self._correction.blend(estimate, share)
        self._light += share * (glance - self._light)
        self._time, self._correction = time, estimate
        return estimate


@dataclass
class _Stretch(Generic[Frame]):
    """The frames from one estimate up to the next."""

    correction: Correction
    frames: list[tuple[float, Frame]] = field(default_factory=list)

    @property
    def time(self) -> float:
        return self.frames[0][0]


def steady(
    frames: Iterable[tuple[float, Frame, Thumbnailer]], model: Model, *, most_held: int
) -> Iterator[tuple[Frame, Correction]]:
    """Give each (time, frame, thumbnailer) its Correction, holding back at most `most_held`."""
    tracker = Tracker(model)
    held: list[_Stretch[Frame]] = []
    begin = Correction.identity()  # where the first held stretch starts from

    def release() -> Iterator[tuple[Frame, Correction]]:
        """Glide to the next estimate, averaged with the one after it."""
        nonlocal begin
        stretch = held.pop(0)
        time, span = stretch.time, held[0].time - stretch.time if held else math.inf
        end = held[0].correction.blend(held[-1].correction, 0.5) if held else begin
        while stretch.frames:
            at, frame = stretch.frames.pop(0)
            yield frame, begin.blend(end, (at - time) / span if at > time else 0)
        begin = end

    for time, frame, thumbnail in frames:
        cut = tracker.is_cut(thumbnail(GLANCE))
        while cut and held:
            yield from release()
        if cut or time - held[-1].time >= INTERVAL - 1e-3 or len(held[-1].frames) >= most_held // 2:
            held.append(_Stretch(tracker.update(thumbnail, time, restart=cut)))
        if cut:
            begin = held[0].correction
        held[-1].frames.append((time, frame))
        if len(held) > 2:
            yield from release()
    while held:
        yield from release()
