"""Pixels of any depth, layout and colour space, with what it takes to read them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from uie_unfold.color.spaces import ColorSpace
from uie_unfold.image.orientation import upright
from uie_unfold.image.thumbnail import SAMPLES, WHOLE, Window, shrink
from uie_unfold.kernels.code import FLOAT32
from uie_unfold.kernels.layouts import Packed, Yuv, peak

_PATCHES, _PATCH = 12, 16  # along each side of a picture, and pixels along each of theirs
_FLOAT_HEADROOM = 1.5  # resampling overshoots 1 a little; 0–255 floats are a mistake


def check_pixels(pixels: object) -> None:
    """Raise unless this is an array that a Picture can hold."""
    if not isinstance(pixels, np.ndarray):
        raise TypeError(f"Expected a NumPy array, got {type(pixels).__name__}. Use numpy.asarray.")
    if pixels.ndim != 3 or pixels.shape[2] not in (3, 4) or not pixels.size:
        raise ValueError(f"Expected height × width × 3 (RGB) or × 4 (RGBA), got {pixels.shape}.")
    if pixels.dtype.kind != "f" and pixels.dtype.str[1:] not in ("u1", "u2"):
        raise TypeError(f"Expected uint8, uint16 or floats in [0, 1], got {pixels.dtype}.")
    if pixels.dtype.kind == "f" and (pixels[::8, ::8] > _FLOAT_HEADROOM).any():
        raise ValueError("Float pixels must be in [0, 1]. Divide by 255 first.")


@dataclass(frozen=True)
class Picture:
    """Its arrays are as they are stored. Its planes and thumbnails are upright."""

    arrays: Sequence[np.ndarray]  # one of interleaved RGB or RGBA; or Y′, Cb and Cr
    space: ColorSpace | None = None  # None for sRGB
    yuv: Yuv | None = None
    empty: np.ndarray | None = None  # true where a map has no data
    orientation: int = 1  # EXIF's
    wraps: bool = False  # it is a 360° picture
    bgr: bool = False  # blue comes first, as in OpenCV
    grain: np.ndarray | None = None  # for the colour pass to take from its luma (see `NO_GRAIN`)

    @classmethod
    def of(cls, pixels: np.ndarray, space: ColorSpace | None = None) -> "Picture":
        return cls([pixels], space)

    @property
    def pixels(self) -> np.ndarray:
        """The interleaved samples, or else the luma."""
        return self.arrays[0]

    @property
    def upright_pixels(self) -> np.ndarray:
        return upright(self.pixels, self.orientation)

    @property
    def size(self) -> tuple[int, int]:
        """Width and height, as stored."""
        return self.pixels.shape[1], self.pixels.shape[0]

    @property
    def white(self) -> int:
        """The largest sample."""
        return 2**self.yuv.bits - 1 if self.yuv else peak(self.pixels.dtype)

    @property
    def layout(self) -> Packed | Yuv:
        """As a kernel takes it."""
        if self.yuv:
            return self.yuv
        dtype = self.pixels.dtype
        native = FLOAT32 if dtype.kind == "f" else dtype.newbyteorder("=")
        return Packed(native, self.pixels.shape[2], self.bgr)

    @property
    def planes(self) -> list[np.ndarray]:
        """R, G, B and perhaps alpha; or Y′, Cb and Cr."""
        if self.yuv:
            return [upright(plane, self.orientation) for plane in self.arrays]
        pixels, order = self.upright_pixels, (2, 1, 0, 3) if self.bgr else (0, 1, 2, 3)
        return [pixels[..., channel] for channel in order[: pixels.shape[2]]]

    def patches(self) -> "Picture":
        """Evenly spread squares at full resolution, side by side, for measuring grain."""
        across, down = (self.yuv.block_width, self.yuv.block_height) if self.yuv else (1, 1)

        def lines(length: int) -> np.ndarray:
            if length <= _PATCHES * _PATCH:
                return np.arange(length)
            starts = np.linspace(0, length - _PATCH, _PATCHES).astype(int) // _PATCH * _PATCH
            return (starts[:, None] + np.arange(_PATCH)).ravel()

        columns, rows = map(lines, self.size)
        own, shared = (rows, columns), (rows[::down] // down, columns[::across] // across)

        def picked(array: np.ndarray, where: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
            return array[where[0]].take(where[1], 1)

        arrays = [picked(self.pixels, own), *(picked(plane, shared) for plane in self.arrays[1:])]
        empty = None if self.empty is None else picked(self.empty, own)
        return replace(self, arrays=arrays, empty=empty)

    def sample(self, side: int, window: Window = WHOLE, samples: int = SAMPLES) -> np.ndarray:
        """(side, side, 3 or 4) float sRGB and alpha, planar in memory."""
        planes = self.planes
        small = np.zeros((len(planes) if self.empty is None else 4, side, side), np.float32)
        for plane, result in zip(planes, small, strict=False):
            shrink(plane, window, samples, result)
        small /= samples**2
        dtype = self.pixels.dtype
        if self.yuv:
            to_rgb = self.yuv.to_rgb[:3].astype(np.float32)
            small = (to_rgb[:, :3] @ small.reshape(3, -1) + to_rgb[:, 3:]).reshape(small.shape)
        elif dtype.kind == "f":
            np.nan_to_num(small, copy=False)
        else:
            small /= np.iinfo(dtype).max
        if self.empty is not None:
            holes = np.empty((side, side), np.float32)
            shrink(upright(self.empty, self.orientation).view(np.uint8), window, samples, holes)
            small[len(planes) :] = 1
            small *= holes == 0
        colors = small.clip(0, 1, out=small).transpose(1, 2, 0)
        if self.space:
            colors[..., :3] = self.space.as_srgb(colors[..., :3])
        return colors

    def thumbnail(self, side: int) -> np.ndarray:
        """(side, side, 3) of the whole frame. What is transparent gets the rest's mean colour."""
        small = self.sample(side)
        colors = small[..., :3]
        if small.shape[2] == 4 and (seen := small[..., 3] > 0.5).any():
            colors[~seen] = colors[seen].mean(0)
        return colors
