"""Enhancing frames one at a time, with no look-ahead."""

import math
import os
from time import monotonic

import numpy as np

from uie_unfold.correction.edit import UNEDITED, Edit
from uie_unfold.correction.value import Correction
from uie_unfold.estimation.model import load_model
from uie_unfold.estimation.steady import Tracker
from uie_unfold.image.orientation import Sensor
from uie_unfold.image.picture import Picture, check_pixels
from uie_unfold.media.photo.value import Photo, as_rgb, is_grey
from uie_unfold.render.pipeline import render
from uie_unfold.render.recipe import Recipe
from uie_unfold.render.temporal import History

_INTERVAL = 0.1  # seconds between estimates: with nothing to look ahead to, they go stale sooner
_GLIDE = 0.05  # seconds over which each new estimate is eased in


class StreamEnhancer:
    """Steady colour for a camera's frames. Use one for each stream, from one thread.

    `edit` may be replaced between frames. A `correction` takes the place of the model.
    """

    def __init__(
        self,
        *,
        model: str | os.PathLike[str] = "default",
        device: str = "cpu",
        edit: Edit = UNEDITED,
        correction: Correction | None = None,
        bgr: bool = False,
        **sliders: float | None,
    ) -> None:
        self.edit, self._bgr = edit.changed(**sliders), bgr
        self._source = correction or Tracker(load_model(model, device=device))
        self._shown = self._target = Correction.identity()
        self.history = History(live=True)
        self._time = self._estimated = -math.inf

    def enhance(self, frame: np.ndarray, *, time: float | None = None) -> np.ndarray:
        """A corrected frame of the same shape. `time` is in seconds, and defaults to the clock."""
        grey = isinstance(frame, np.ndarray) and frame.ndim in (2, 3) and is_grey(frame)
        pixels = as_rgb(frame) if grey else frame
        check_pixels(pixels)
        picture = Picture([pixels], bgr=self._bgr)
        sensor, now = Sensor("{}×{}".format(*picture.size)), monotonic() if time is None else time
        recipe = Recipe(self.follow(picture, sensor, now), self.edit)
        result = render(picture, recipe, history=self.history).pixels
        if np.may_share_memory(result, frame):
            result = result.copy()
        return Photo(pixels=result, format="array", grey=grey).samples().reshape(frame.shape)

    def follow(self, picture: Picture, sensor: Sensor, time: float) -> Correction:
        """The Correction for the next frame, before the edit."""
        if isinstance(tracker := self._source, Correction):
            return tracker.on(sensor)
        cut = tracker.is_cut(picture) or time < self._time
        if cut or time - self._estimated >= _INTERVAL - 1e-3:
            self._target = tracker.update(picture, time, restart=cut)
            self._estimated = time
        share = 1 - math.exp(min(self._time - time, 0) / _GLIDE)
        self._shown = self._target if cut else self._shown.blend(self._target, share)
        self._time = time
        return self._shown.for_exposure(tracker.flicker)
