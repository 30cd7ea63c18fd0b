"""The small square picture that Corrections are estimated from."""

from functools import lru_cache

import numpy as np

from uie_unfold.correction.colorspace import ColorSpace
from uie_unfold.correction.kernels import Yuv

SAMPLES = 4  # along each side of a thumbnail's pixel


@lru_cache(maxsize=32)
def _lattice(length: int, count: int) -> np.ndarray:
    """Evenly spread indices, symmetric so that a mirrored picture gives the mirrored result."""
    half = ((np.arange(count // 2) + 0.5) * length / count).astype(np.intp)
    return np.concatenate([half, length - 1 - half[::-1]])


def shrink(pixels: np.ndarray, side: int) -> np.ndarray:
    """Average a fixed number of samples, so that the cost does not grow with the picture."""
    rows, columns = (_lattice(length, side * SAMPLES) for length in pixels.shape[:2])
    points = pixels[rows].take(columns, axis=1)
    lines = points.reshape(side, SAMPLES, -1).sum(1, dtype=np.float32)
    groups = lines.reshape(side, side, SAMPLES, -1)
    total = np.add.reduce([groups[:, :, sample] for sample in range(SAMPLES)])
    return total / np.float32(SAMPLES**2)


def thumbnail(pixels: np.ndarray, side: int, space: ColorSpace | None = None) -> np.ndarray:
    """RGB or RGBA of any depth → (side, side, 3) float sRGB."""
    small = np.nan_to_num(shrink(pixels, side))
    if pixels.dtype.kind != "f":
        small /= np.iinfo(pixels.dtype).max
    colors = small[..., :3]
    if small.shape[2] == 4 and (seen := small[..., 3] > 0.5).any():
        colors[~seen] = colors[seen].mean(0)  # a mosaic's empty border says nothing of the water
    return space.as_srgb(colors) if space else colors.clip(0, 1)


def yuv_thumbnail(
    planes: list[np.ndarray], layout: Yuv, side: int, space: ColorSpace | None
) -> np.ndarray:
    """`thumbnail` for a video frame."""
    small = np.concatenate([shrink(plane, side) for plane in planes], axis=2)
    to_rgb = np.linalg.inv(layout.from_rgb())[:3].astype(np.float32)
    colors = small @ to_rgb[:, :3].T + to_rgb[:, 3]
    return space.as_srgb(colors) if space else colors.clip(0, 1)
