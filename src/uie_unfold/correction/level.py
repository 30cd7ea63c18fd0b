"""Levelling a survey frame's exposure, from that frame alone."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from uie_unfold.color.spaces import LUMINANCE, srgb_to_linear

SIDE = 48  # of the thumbnails that are measured
# The quantiles that stand for shadows and for pale ground. A tape or a slate is above them.
_DARK, _BRIGHT = (0.03, 0.15), (0.75, 0.95)
_KEPT = 0.3  # of a change in the whole frame's brightness is put down to the ground itself
_MOST = 4.0  # stops
_BLACK = 1e-4


def _measure(thumbnail: np.ndarray) -> list[float]:
    """The brightness of the shadows, of the pale ground and of the frame, in stops."""
    light = srgb_to_linear(thumbnail) @ LUMINANCE
    roots = np.cbrt(np.sort(light[light > _BLACK]))  # as the eye averages; a mask is left out
    parts = (
        roots[int(a * len(roots)) : math.ceil(b * len(roots))] for a, b in (_DARK, _BRIGHT, (0, 1))
    )
    return [3 * math.log2(part.mean()) if part.size else math.log2(_BLACK) for part in parts]


class Level(NamedTuple):
    """A typical frame, in stops below white.

    Altitude moves a frame's shadows and its pale ground together, and that much is taken out.
    What is left is the ground's own darkness, which is kept, but eased to stay within `leeway`.
    """

    dark: float
    bright: float
    mean: float
    leeway: float
    share: float = 1.0  # of the gain that is applied

    @classmethod
    def of(cls, thumbnails: Iterable[np.ndarray], leeway: float) -> "Level":
        dark, bright, mean = np.median(list(map(_measure, thumbnails)), axis=0).tolist()
        return cls(dark, bright, mean, leeway)

    def gain(self, thumbnail: np.ndarray) -> float:
        """On linear light."""
        dark, bright, mean = np.subtract(_measure(thumbnail), self[:3])
        own = mean - (1 - _KEPT) * np.median([dark, bright, 0])
        stops = self.leeway * math.tanh(own / self.leeway) - mean
        return 2 ** (self.share * min(max(stops, -_MOST), _MOST))
