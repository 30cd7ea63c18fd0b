"""Float RGB pictures in [0, 1], and the coarse maps that targets are made with."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image
from scipy.ndimage import gaussian_filter1d

from uie_unfold.color.spaces import LUMA

Floats = NDArray[np.float32]
Shape = int | tuple[int, ...]  # a square's side, or a height and a width

CELLS = 16  # along each side of a coarse map


def to_picture(image: Image.Image) -> Floats:
    """(height, width, 3), but planar in memory: arithmetic by channel is far faster that way."""
    planes = np.asarray(image).transpose(2, 0, 1).astype(np.float32, order="C")
    return (planes * np.float32(1 / 255)).transpose(1, 2, 0)


def to_image(picture: Floats) -> Image.Image:
    return Image.fromarray((picture.clip(0, 1) * 255 + 0.5).astype(np.uint8))


def luma(picture: Floats) -> Floats:
    """BT.601 brightness, keeping the channel axis."""
    red, green, blue = LUMA.tolist()
    return red * picture[..., :1] + green * picture[..., 1:2] + blue * picture[..., 2:]


def tinted(plane: Floats, color: ArrayLike) -> Floats:
    """(height, width, 1) times a colour, planar as `to_picture`'s result is."""
    return np.multiply.outer(np.asarray(color, np.float32), plane[..., 0]).transpose(1, 2, 0)


def saturate(picture: Floats, gain: float) -> Floats:
    grey = luma(picture)
    return grey + np.float32(gain) * (picture - grey)


def _along_both_axes(down: np.ndarray, across: np.ndarray, picture: np.ndarray) -> Floats:
    planes = np.ascontiguousarray(np.atleast_3d(picture).transpose(2, 0, 1), np.float32)
    return (down @ planes @ across.T).transpose(1, 2, 0)


def sides(shape: Shape) -> tuple[int, int]:
    return (shape, shape) if isinstance(shape, int) else (shape[0], shape[1])


@cache
def _resampling(before: int, after: int) -> np.ndarray:
    method = Image.Resampling.BICUBIC if after > before else Image.Resampling.BOX
    identity = Image.fromarray(np.eye(before, dtype=np.float32))
    return np.asarray(identity.resize((before, after), method))


@cache
def _blurring(side: int, sigma: float) -> np.ndarray:
    return gaussian_filter1d(np.eye(side, dtype=np.float32), sigma, axis=0, mode="nearest")


def resized(picture: np.ndarray, shape: Shape) -> Floats:
    """(height, width, channels): smoothly enlarged, or shrunk to means."""
    down, across = map(_resampling, picture.shape, sides(shape))
    return _along_both_axes(down, across, picture)


def cell_means(picture: np.ndarray) -> Floats:
    return resized(picture, CELLS)


def blurred(picture: np.ndarray, sigma: float) -> Floats:
    weights = _blurring(len(picture), sigma)
    return _along_both_axes(weights, weights, picture)


def ramp(values: np.ndarray, zero: float, one: float) -> Floats:
    """0 at `zero` and 1 at `one`, and level beyond them."""
    return np.clip((values - zero) / (one - zero), 0, 1, dtype=np.float32)


def smooth_field(rng: np.random.Generator, shape: Shape) -> Floats:
    """Smooth noise of about unit spread."""
    return resized(rng.normal(size=(3, 3)), shape)
