"""A rig's pattern of light and haze over the frame, from a stack of its frames.

Over a transect, every part of the frame sees the same kinds of ground. So where its darkest
pixels are lighter there is more backscatter, and where the rest are darker there is less light.
"""

import numpy as np

from uie_unfold.color.spaces import LUMINANCE, srgb_to_linear
from uie_unfold.correction.step import SOFTNESS, Step
from uie_unfold.correction.value import Correction

CELLS = 12
SIDE = 8 * CELLS  # of the frames, whose pixels are single samples so that shadows stay dark
_DARK = 0.03  # the quantile that stands for backscatter
_HAZE = 0.7  # of its variation is taken out; ground is never quite black
_MOST_GAIN = 16.0
_BLACK = 3e-4  # light below this is a mask or a border, and says nothing
_STIFFNESS = 4.0  # against the ground of a short transect being taken for light
_ROUNDS = 4
_CENTER = (slice(CELLS // 3, -CELLS // 3),) * 2


def _smoothed(cells: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The surface that is nearest to (CELLS, CELLS, 3) values and to a parabola."""
    orders = [np.diff(np.eye(CELLS), order, axis=0) for order in range(4)]
    rough = np.vstack([np.kron(*both) for both in zip(orders, orders[::-1], strict=True)])
    weights = weights.reshape(-1, 1) + 1e-4
    gram = np.diagflat(weights) + _STIFFNESS * rough.T @ rough
    return np.linalg.solve(gram, weights * cells.reshape(-1, 3)).reshape(cells.shape)


def _by_cell(frames: np.ndarray) -> np.ndarray:
    """(frame, SIDE, SIDE, 3) → (CELLS, CELLS, sample, 3)."""
    tiles = frames.reshape(len(frames), CELLS, SIDE // CELLS, CELLS, -1, 3)
    return tiles.transpose(1, 3, 0, 2, 4, 5).reshape(CELLS, CELLS, -1, 3)


def _step(gains: np.ndarray, dark: np.ndarray) -> Step:
    """Takes each place's backscatter to the centre's."""
    gains = (gains / np.exp(np.log(gains[_CENTER]).mean((0, 1)))).clip(1 / _MOST_GAIN, _MOST_GAIN)
    offsets = dark[_CENTER].mean((0, 1)) - gains * dark
    matrices = np.concatenate([gains[..., None] * np.eye(3), offsets[..., None]], axis=3)
    return Step(matrices, softness=SOFTNESS, linear=True)


def flat_field(frames: np.ndarray) -> Step:
    """The step that makes every part of (frame, SIDE, SIDE, 3) sRGB like the centre, on average."""
    light = _by_cell(srgb_to_linear(frames))
    seen = (light.mean(2) @ LUMINANCE > _BLACK).astype(float)
    darkest = np.log(np.quantile(light, _DARK, axis=2) + _BLACK)
    dark = _HAZE * (np.exp(_smoothed(darkest, seen)) - _BLACK)
    gains = np.ones((CELLS, CELLS, 3))
    for _ in range(_ROUNDS):
        even = Correction(steps=[_step(gains, dark)])
        means = _by_cell(np.array([even.recolored(frame) for frame in frames])).mean(2)
        excess = srgb_to_linear(means) - dark[_CENTER].mean((0, 1))
        gains = np.exp(_smoothed(np.log(gains / np.maximum(excess, _BLACK)), seen))
    return _step(gains, dark)
