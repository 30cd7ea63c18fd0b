"""Cropping, straightening and shrinking upright pixels of any depth."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PIL import Image

from uie_unfold.image.orientation import Region as Region
from uie_unfold.kernels.layouts import peak

Box = tuple[float, float, float, float]  # left, top, right and bottom, as shares of the frame
Size = tuple[int, int]  # width and height
MOST_DEGREES = 45
_BICUBIC_MARGIN = 3  # pixels


def with_pillow(pixels: np.ndarray, change: Callable[[Image.Image], Image.Image]) -> np.ndarray:
    """Pillow resamples deep colour only as one plane of floats at a time."""
    if pixels.dtype == np.uint8:
        return np.array(change(Image.fromarray(pixels)))
    top, planes = peak(pixels.dtype), []
    for plane in pixels.transpose(2, 0, 1):
        changed = np.asarray(change(Image.fromarray(plane.astype(np.float32)))).clip(0, top)
        planes.append((changed + 0.5 * (top > 1)).astype(pixels.dtype))
    return np.dstack(planes)


def fitted(size: Size, longest: int | None) -> Size:
    """No larger than `longest` a side, and never enlarged."""
    scale = min((longest or math.inf) / max(size), 1)
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


@dataclass(frozen=True)
class Framing:
    """The picture is turned clockwise, and cut to the largest rectangle of its own shape that has
    no empty corner. `crop` is a part of that.
    """

    crop: Box = (0.0, 0.0, 1.0, 1.0)
    degrees: float = 0.0

    def __post_init__(self) -> None:
        left, top, right, bottom = crop = tuple(map(float, self.crop))
        if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
            raise ValueError(f"A crop is left, top, right and bottom from 0 to 1, got {crop}.")
        if not abs(self.degrees) <= MOST_DEGREES:
            raise ValueError(f"The angle must be within {MOST_DEGREES}°, got {self.degrees}.")
        self.__dict__.update(crop=crop, degrees=float(self.degrees))

    def placement(self, whole: Size) -> tuple[np.ndarray, Size]:
        """The 2×3 matrix from (x, y, 1) in the result to pixels of the whole, and the size."""
        sine, cosine = math.sin(math.radians(self.degrees)), math.cos(math.radians(self.degrees))
        inner = np.floor(np.array(whole) / (cosine + abs(sine) * max(whole) / min(whole))).clip(1)
        start, stop = np.rint(np.reshape(self.crop, (2, 2)) * inner)
        start = np.minimum(start, inner - 1)
        turn = np.array([[cosine, sine], [-sine, cosine]])
        width, height = np.maximum(stop - start, 1).astype(int).tolist()
        return np.c_[turn, turn @ (start - inner / 2) + np.array(whole) / 2], (width, height)

    def shares(self, whole: Size) -> np.ndarray:
        """The same matrix, from shares of the result to shares of the whole."""
        matrix, size = self.placement(whole)
        return matrix * [*size, 1] / np.array(whole)[:, None]

    def reach(self, whole: Size, region: Region) -> Region:
        """The part of the whole that a region of the result is made from."""
        left, top, right, bottom = region
        corners = [[left, right, left, right], [top, top, bottom, bottom], [1, 1, 1, 1]]
        reached = self.placement(whole)[0] @ corners
        margin = _BICUBIC_MARGIN if self.degrees else 0
        left, top = np.rint(reached.min(1) - margin).clip(0).astype(int).tolist()
        right, bottom = np.minimum(np.rint(reached.max(1) + margin), whole).astype(int).tolist()
        return left, top, right, bottom

    def cut(self, part: np.ndarray, whole: Size, region: Region) -> np.ndarray:
        """A region of the result, from the part of the whole that is in its `reach`."""
        if not self.degrees:
            return part
        matrix, size = self.placement(whole)[0], (region[2] - region[0], region[3] - region[1])
        matrix[:, 2] += matrix[:, :2] @ region[:2] - self.reach(whole, region)[:2]
        numbers, smooth = matrix.ravel().tolist(), Image.Resampling.BICUBIC
        return with_pillow(
            part, lambda plane: plane.transform(size, Image.Transform.AFFINE, numbers, smooth)
        )


UNFRAMED = Framing()
