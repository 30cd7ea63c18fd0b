"""Local contrast, as one more step on a fine grid."""

from functools import cache

import numpy as np

from uie_unfold.color.spaces import LUMA
from uie_unfold.correction.step import IDENTITY, SOFTNESS, Step

CELLS = 40  # an odd multiple of the models' grids, so that theirs fit in it exactly
SIDE = 4 * CELLS  # of the thumbnail
_RADIUS, _SMOOTHING = 1.5, 0.5  # in cells: of the local mean, and of the gain
_EDGE = 0.11  # a spread of brightness beyond this is an edge, and would give a halo
_MOST = 0.9  # extra gain at the slider's end


@cache
def _blurring(sigma: float, wraps: bool) -> np.ndarray:
    distances = abs(np.subtract.outer(*[np.arange(CELLS)] * 2))
    if wraps:
        distances = np.minimum(distances, CELLS - distances)
    weights = np.exp(-0.5 * (distances / sigma) ** 2)
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)


def detail_step(thumbnail: np.ndarray, amount: float, *, wraps: bool = False) -> Step:
    """Push brightness away from its local mean, except across edges.

    This is a guided filter (He, Sun and Tang, 2013) whose gain falls off faster. It is affine in
    each pixel, so it needs no pass of its own. `wraps` is for an upright 360° picture.
    """

    def blurred(plane: np.ndarray, sigma: float = _SMOOTHING) -> np.ndarray:
        return _blurring(sigma, False) @ plane @ _blurring(sigma, wraps).T

    cells = (thumbnail @ LUMA).reshape(CELLS, -1, CELLS, SIDE // CELLS)
    mean, square = (blurred(power.mean((1, 3)), _RADIUS) for power in (cells, cells * cells))
    gain = _MOST * amount * np.exp(-(square - mean * mean) / _EDGE**2)
    row = np.dstack([blurred(gain)[..., None] * LUMA, -blurred(gain * mean)])
    step = Step(IDENTITY + row[:, :, None], softness=SOFTNESS)
    return step.joined() if wraps else step
