"""Enhancing frames one at a time, with no look-ahead."""

import math
import os
from time import monotonic

import numpy as np

from uie_unfold.correction.thumbnail import Picture
from uie_unfold.correction.value import Correction, check_pixels
from uie_unfold.jobs.steady import Tracker
from uie_unfold.models.model import Model, load_model

_INTERVAL = 0.1  # seconds between estimates: with nothing to look ahead to, they go stale sooner
_GLIDE = 0.05  # seconds over which each new estimate is eased in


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
        return self.follow(Picture.of(frame), monotonic() if time is None else time).apply(frame)

    def follow(self, picture: Picture, time: float) -> Correction:
        """The Correction for the next frame."""
        cut = self._tracker.is_cut(picture) or time < self._time
        if cut or time - self._estimated >= _INTERVAL - 1e-3:
            self._target = self._tracker.update(picture, time, restart=cut)
            self._estimated = time
        if cut:
            self._shown = self._target
        else:
            self._shown = self._shown.blend(
                self._target, 1 - math.exp((self._time - time) / _GLIDE)
            )
        self._time = time
        return self._shown.for_exposure(self._tracker.flicker).adjusted(strength=self.strength)
