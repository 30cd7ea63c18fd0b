"""Enhancing frames one at a time, with no look-ahead."""

import math
import os
from functools import partial
from time import monotonic

import numpy as np

from uie_unfold.correction.thumbnail import thumbnail
from uie_unfold.correction.value import Correction, check_pixels
from uie_unfold.jobs.steady import GLANCE, INTERVAL, Thumbnailer, Tracker
from uie_unfold.models.model import Model, load_model

_GLIDE = 0.15  # seconds over which each new estimate is eased in


class StreamEnhancer:
    """Steady colour for a camera's frames. Use one for each stream, from one thread."""

    def __init__(
        self, *, strength: float = 1.0, model: str | os.PathLike[str] | Model = "default"
    ) -> None:
        self.strength = strength
        self._tracker = Tracker(model if isinstance(model, Model) else load_model(model))
        self._shown = self._target = Correction.identity()
        self._time = self._estimated = -math.inf

    def enhance(self, frame: np.ndarray, *, time: float | None = None) -> np.ndarray:
        """Correct an RGB frame. `time` is in seconds, and defaults to the clock."""
        check_pixels(frame)
        correction = self.follow(partial(thumbnail, frame), monotonic() if time is None else time)
        return correction.apply(frame)

    def follow(self, thumbnailer: Thumbnailer, time: float) -> Correction:
        """The Correction for the next frame, given a function that makes its thumbnails."""
        cut = self._tracker.is_cut(thumbnailer(GLANCE)) or time < self._time
        if cut or time - self._estimated >= INTERVAL - 1e-3:
            self._target = self._tracker.update(thumbnailer, time, restart=cut)
            self._estimated = time
        share = 1.0 if cut else 1 - math.exp((self._time - time) / _GLIDE)
        self._shown, self._time = self._shown.blend(self._target, share), time
        return self._shown.adjusted(strength=self.strength)
