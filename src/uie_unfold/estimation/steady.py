"""Steady colour over time.

A Correction's average over the frame follows the light, slowly, so that nothing flickers or pumps.
Its variation over the frame follows the picture, as fast as that moves, so that a pan has no ghost.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import numpy as np

from uie_unfold.correction.value import Correction
from uie_unfold.estimation.model import Model
from uie_unfold.image.picture import Picture

INTERVAL = 0.2  # seconds between estimates
_GLANCE = 16  # side of the thumbnails that light, motion and cuts are judged on
_MEMORY = 8.0  # seconds for which an estimate lasts while nothing changes
_DRIFT = 0.015  # a change in the light of this size is followed in a second, a larger one faster
_MOVED = 0.05  # the same for a change of the picture, as a share of its contrast
_PASSING = 0.35  # of the frame may change without that counting as a move
_CUT = 0.04  # the least mean difference between two frames that can be a cut
_CUT_OVER_MOTION = 3.5
_STILL = 0.006  # a frame whose parts brighten this evenly has only changed its exposure
_MOST_FLICKER, _FADING = 0.02, 0.8  # the largest that is evened out, and what a frame keeps of it

Frame = TypeVar("Frame")


@dataclass(frozen=True)
class _Memory:
    """A running mean of Corrections, and of the pictures that they were for."""

    correction: Correction
    glance: np.ndarray

    def toward(self, newest: "_Memory", share: float) -> "_Memory":
        glance = self.glance + share * (newest.glance - self.glance)
        return _Memory(self.correction.blend(newest.correction, share), glance)


class Tracker:
    """Follows a scene, looking only backward.

    Light and motion are judged by quantiles over the frame, which a passing fish does not move.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        self._previous: np.ndarray | None = None
        self._motion = _CUT / 2
        self.flicker = 1.0  # the newest frame's exposure over that of the last few
        self._time, self._gain = 0.0, 1.0
        self._memories: tuple[_Memory, _Memory] | None = None  # of the light, and of the layout

    def is_cut(self, picture: Picture) -> bool:
        """Call with every frame. The first counts as a cut."""
        glance = picture.thumbnail(_GLANCE)
        previous, self._previous = self._previous, glance
        if previous is None:
            return True
        change = float(abs(glance - previous).mean())
        cut = change > max(_CUT, _CUT_OVER_MOTION * self._motion)
        self._motion += 0.2 * (min(change, 2 * max(self._motion, _CUT)) - self._motion)
        rises = np.log((glance.sum(2) + 0.05) / (previous.sum(2) + 0.05))
        rise = float(np.median(rises))
        even = 1 / (1 + (float(np.median(abs(rises - rise))) / _STILL) ** 4)
        flicker = _FADING * (math.log(self.flicker) + even * rise)
        self.flicker = 1.0 if cut else math.exp(min(max(flicker, -_MOST_FLICKER), _MOST_FLICKER))
        return cut

    def update(self, picture: Picture, time: float, *, restart: bool) -> Correction:
        scene = self.model.scene(picture)
        glance = Picture.of(scene.thumbnail).thumbnail(_GLANCE).reshape(-1, 3)
        light = layout = newest = _Memory(self.model.estimate_scene(scene), glance)
        restart, self._gain = restart or scene.gain != self._gain, scene.gain
        if self._memories and not restart:
            (light, layout), elapsed = self._memories, max(time - self._time, 0)
            drift = abs(np.median(glance - light.glance, axis=0)).max()
            change = glance - layout.glance
            moved = np.quantile(abs(change - np.median(change, axis=0)).mean(1), 1 - _PASSING)
            slow = 1 / _MEMORY + (drift / _DRIFT) ** 2
            fast = slow + (moved / (_MOVED * (glance.std(0).mean() + 0.01))) ** 2
            light = light.toward(newest, 1 - math.exp(-slow * elapsed))
            layout = layout.toward(newest, 1 - math.exp(-fast * elapsed))
        self._time, self._memories = time, (light, layout)
        return layout.correction.recentered(light.correction)


@dataclass
class _Stretch(Generic[Frame]):
    """The frames from one estimate up to the next."""

    correction: Correction
    frames: list[tuple[float, Frame, float]] = field(default_factory=list)  # and their flicker

    @property
    def time(self) -> float:
        return self.frames[0][0]


def steady(
    frames: Iterable[tuple[float, Frame, Picture]], model: Model, *, most_held: int
) -> Iterator[tuple[Frame, Correction]]:
    """Give each (time, frame, picture) its Correction, holding back at most `most_held`."""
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
            at, frame, flicker = stretch.frames.pop(0)
            yield (
                frame,
                begin.blend(end, (at - time) / span if at > time else 0).for_exposure(flicker),
            )
        begin = end

    for time, frame, picture in frames:
        cut = tracker.is_cut(picture)
        while cut and held:
            yield from release()
        if cut or time - held[-1].time >= INTERVAL - 1e-3 or len(held[-1].frames) >= most_held // 2:
            held.append(_Stretch(tracker.update(picture, time, restart=cut)))
        if cut:
            begin = held[0].correction
        held[-1].frames.append((time, frame, tracker.flicker))
        if len(held) > 2:
            yield from release()
    while held:
        yield from release()
