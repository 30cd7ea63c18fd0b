"""What the passes' kernels do, in plain NumPy. They are tested against this."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from uie_unfold.color.spaces import LUMA
from uie_unfold.correction.step import interpolation
from uie_unfold.render import chroma_kernels as chroma
from uie_unfold.render.sharpen import BLUR, GAIN, GRAIN_SPANS, MARGIN
from uie_unfold.render.temporal import Limits
from uie_unfold.render.temporal_kernel import BLOCK


def sharpened(colors: np.ndarray, amount: float, grain: float) -> np.ndarray:
    """Of (height, width, 3) RGB in [0, 1]."""
    luma = colors @ LUMA
    around = sliding_window_view(np.pad(luma, MARGIN, "edge"), (len(BLUR), len(BLUR)))
    blur, near = around @ BLUR @ BLUR, around[..., 1:-1, 1:-1]
    low, high = near.min((2, 3)), near.max((2, 3))
    share = ((high - low) / (GRAIN_SPANS * grain) - 1).clip(0, 1)
    wanted = (luma + GAIN * amount * share * (luma - blur)).clip(low, high)
    return (colors + (wanted - luma)[..., None]).clip(0, 1)


def frame_grain(luma: np.ndarray, past: np.ndarray, limits: Limits) -> np.ndarray:
    """Of a frame's luma, whose sides are whole blocks. The past is already moved."""

    def block_means(plane: np.ndarray) -> np.ndarray:
        means = plane.reshape(len(plane) // BLOCK, BLOCK, -1, BLOCK).mean((1, 3))
        return means.repeat(BLOCK, 0).repeat(BLOCK, 1)

    drift, spread = block_means(past - luma), np.sqrt(block_means((past - luma) ** 2))
    change = (drift / limits.drift) ** 2 + (spread / limits.spread) ** 2
    weight = limits.memory / (1 + change**2)
    blur = sliding_window_view(np.pad(luma, 1, "edge"), (3, 3)).mean((2, 3))
    flat = limits.smoothing / (block_means((blur - luma) ** 2) + limits.smoothing)
    return luma - (weight * past + (1 - weight) * (luma + flat * (blur - luma)))


def with_less_chroma_noise(colors: np.ndarray, kept: float) -> np.ndarray:
    """Of (height, width, 3) RGB in [0, 1], whose sides are whole blocks."""
    luma = colors @ LUMA
    opponents = np.dstack([luma, colors[..., ::2] - luma[..., None]])
    rows, columns = (length // chroma.BLOCK for length in luma.shape)
    means = opponents.reshape(rows, chroma.BLOCK, columns, chroma.BLOCK, 3).mean((1, 3))
    closeness = max(kept * (0.7 * kept + 0.3) / chroma.NOISE**2, 1 / chroma.MOST_NOISE**2)

    # Around each block, and one more at each edge: chroma as a line in luma, over like colours.
    padded = np.pad(means, [(chroma.MARGIN,) * 2] * 2 + [(0, 0)], "edge")
    down, across = np.transpose([(0, 0), *chroma.TAPS]) + chroma.MARGIN - 1
    near = sliding_window_view(padded, (2 * chroma.MARGIN - 1,) * 2, (0, 1))[..., down, across]
    x, y = near[:, :, :1], near[:, :, 1:]
    weights = (1 - closeness / 2 * np.square(y - y[..., :1]).sum(2, keepdims=True)).clip(0)

    def mean(values: np.ndarray) -> np.ndarray:
        return (values * weights).sum(3) / weights.sum(3)

    slopes = (mean(x * y) - mean(x) * mean(y)) / (mean(x * x) - mean(x) ** 2 + chroma.FLAT**2)
    tall, wide = (
        interpolation(blocks + 2, chroma.BLOCK * (blocks + 2))[chroma.BLOCK : -chroma.BLOCK]
        for blocks in (rows, columns)
    )
    slope, offset = (
        np.einsum("ya,abc,xb->yxc", tall, fit, wide, optimize=True)
        for fit in (slopes, mean(y) - slopes * mean(x))
    )
    errors = slope * luma[..., None] + offset - opponents[..., 1:]
    room = (32 * np.minimum(luma, 1 - luma)).clip(0, 1)
    share = (1 - kept) * room / (1 + (closeness * np.square(errors).sum(2)) ** 2)
    red, blue = np.moveaxis(errors * share[..., None], 2, 0)
    green = -(LUMA[0] * red + LUMA[2] * blue) / LUMA[1]
    return (colors + np.dstack([red, green, blue])).clip(0, 1)
