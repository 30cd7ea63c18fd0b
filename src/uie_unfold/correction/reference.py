"""What a chain of steps does, in plain NumPy. It is slow, and the kernel is tested against it."""

from collections.abc import Sequence

import numpy as np

from uie_unfold.color.spaces import linear_to_srgb, srgb_to_linear
from uie_unfold.correction.step import BLOWN, MOST_LIGHT, TINY, Step


def _times(matrices: np.ndarray, colors: np.ndarray) -> np.ndarray:
    return (matrices[..., :3] @ colors[..., None])[..., 0] + matrices[..., 3]


def _in_linear_light(matrices: np.ndarray, colors: np.ndarray) -> np.ndarray:
    result = linear_to_srgb(np.minimum(_times(matrices, srgb_to_linear(colors)), MOST_LIGHT))
    blown = np.maximum((colors - BLOWN) / (1 - BLOWN), 0)
    floor = np.minimum(result.max(-1, keepdims=True), colors)
    return result + blown * np.maximum(floor - result, 0)


def soft_limit(values: np.ndarray, before: np.ndarray, softness: float) -> np.ndarray:
    """Straight between the toe and the shoulder; beyond them, bending toward 0 and 1."""
    toe, shoulder = softness * before + TINY, 1 - softness * (1 - before) - TINY
    straight = values.clip(toe, shoulder)
    excess = values - straight
    room = np.where(excess < 0, toe, 1 - shoulder)
    return straight + excess * room / (abs(excess) + room)


def curve(values: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """It has this slope at black, and holds black and white still."""
    return slopes * values / (1 + (slopes - 1) * values)


def tones(values: np.ndarray, shadows: float, highlights: float) -> np.ndarray:
    change = values * (1 - values) * (shadows * (1 - values) ** 2 + highlights * values**2)
    return (values + change).clip(0, 1)


def apply_steps(steps: Sequence[Step], colors: np.ndarray) -> np.ndarray:
    """To (height, width, 3) sRGB in [0, 1]."""
    for step in steps:
        each = step.resampled((colors.shape[0], colors.shape[1]))  # a cell for each pixel
        values = (_in_linear_light if step.linear else _times)(each.matrices, colors)
        values = soft_limit(values, colors, step.softness) if step.softness else values.clip(0, 1)
        colors = tones(curve(values, each.slopes), step.shadows, step.highlights)
    return colors
