"""UIQM and UCIQE, for 8-bit RGB pictures with no reference.

The papers leave choices open, and implementations differ severalfold. The docstrings are the
definitions used here.
"""

import numpy as np
from scipy.ndimage import sobel
from skimage.color import rgb2lab

BLOCK = 8


def _extremes(plane: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The minimum and maximum of each whole 8×8 block."""
    rows, columns = (side // BLOCK for side in plane.shape)
    blocks = plane[: rows * BLOCK, : columns * BLOCK].reshape(rows, BLOCK, columns, BLOCK)
    return blocks.min((1, 3)), blocks.max((1, 3))


def colorfulness(picture: np.ndarray) -> float:
    """UICM = −0.0268·‖μ‖ + 0.1586·‖σ‖, over R − G and (R + G)/2 − B on the 0–255 scale.

    μ is the mean without the lowest and highest 10%; σ² is all pixels' mean square about μ.
    """
    red, green, blue = picture.reshape(-1, 3).T.astype(float)
    opponents = np.sort([red - green, (red + green) / 2 - blue])
    trim = len(red) // 10
    means = opponents[:, trim : len(red) - trim].mean(1, keepdims=True)
    spread = np.sqrt(((opponents - means) ** 2).mean(1).sum())
    return float(-0.0268 * np.linalg.norm(means) + 0.1586 * spread)


def sharpness(picture: np.ndarray) -> float:
    """UISM: the luma-weighted sum over channels of 2·mean(ln(max / min)) over blocks.

    Each channel is first multiplied by its Sobel magnitude. A block whose minimum is 0 counts 0.
    """
    total = 0.0
    for weight, channel in zip((0.299, 0.587, 0.114), picture.T.astype(float), strict=True):
        low, high = _extremes(channel * np.hypot(sobel(channel, 0), sobel(channel, 1)))
        total += weight * 2 * np.log(high[low > 0] / low[low > 0]).sum() / low.size
    return total


def contrast(picture: np.ndarray) -> float:
    """UIConM = −mean(c·ln c) over blocks of (R + G + B)/3, with c = (max − min) / (max + min)."""
    low, high = _extremes(picture.mean(2))
    michelson = (high - low)[high > low] / (high + low)[high > low]
    return float(-(michelson * np.log(michelson)).sum() / low.size)


def uiqm(picture: np.ndarray) -> float:
    """0.0282·UICM + 0.2953·UISM + 3.5753·UIConM (Panetta, Gao and Agaian, 2016)."""
    return 0.0282 * colorfulness(picture) + 0.2953 * sharpness(picture) + 3.5753 * contrast(picture)


def uciqe(picture: np.ndarray) -> float:
    """0.4680·σ(C) + 0.2745·(L₉₉ − L₁) + 0.2576·mean(C / √(C² + L²)) (Yang and Sowmya, 2015).

    L and C are CIELAB's lightness and chroma divided by 100; L₉₉ and L₁ are percentiles.
    """
    lightness, a, b = rgb2lab(picture).reshape(-1, 3).T / 100
    chroma = np.hypot(a, b)
    low, high = np.percentile(lightness, [1, 99])
    saturation = chroma / np.maximum(np.hypot(chroma, lightness), 1e-9)
    return float(0.4680 * chroma.std() + 0.2745 * (high - low) + 0.2576 * saturation.mean())
