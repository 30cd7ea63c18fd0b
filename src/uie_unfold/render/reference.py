"""What the sharpening pass does, in plain NumPy. Its kernel is tested against this."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from uie_unfold.color.spaces import LUMA
from uie_unfold.render.sharpen import BLUR, GAIN, GRAIN_SPANS, MARGIN


def sharpened(colors: np.ndarray, amount: float, grain: float) -> np.ndarray:
    """Of (height, width, 3) RGB in [0, 1]."""
    luma = colors @ LUMA
    around = sliding_window_view(np.pad(luma, MARGIN, "edge"), (len(BLUR), len(BLUR)))
    blur, near = around @ BLUR @ BLUR, around[..., 1:-1, 1:-1]
    low, high = near.min((2, 3)), near.max((2, 3))
    share = ((high - low) / (GRAIN_SPANS * grain) - 1).clip(0, 1)
    wanted = (luma + GAIN * amount * share * (luma - blur)).clip(low, high)
    return (colors + (wanted - luma)[..., None]).clip(0, 1)
