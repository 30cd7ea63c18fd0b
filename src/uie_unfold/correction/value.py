"""The Correction."""

import json
import math
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from uie_unfold.correction.apply import apply_planes
from uie_unfold.correction.colorspace import ColorSpace
from uie_unfold.correction.kernels import Packed
from uie_unfold.errors import UserError
from uie_unfold.files import atomic

FORMAT = "uie-unfold correction"
FORMAT_VERSION = 1
IDENTITY = np.eye(3, 4, dtype=np.float32)
MAX_STRENGTH = 2.0
_GAMMA = 2.2  # turns a gain on light into a gain on sRGB values
_WARMTH_STOPS = np.array([0.5, 0.0, -0.5])


def check_pixels(pixels: np.ndarray) -> None:
    """Raise unless this is an array that a Correction applies to."""
    if pixels.ndim != 3 or pixels.shape[2] not in (3, 4) or not pixels.size:
        raise ValueError(f"Expected height × width × 3 (RGB) or × 4 (RGBA), got {pixels.shape}.")
    if pixels.dtype.kind != "f" and pixels.dtype.str[1:] not in ("u1", "u2"):
        raise TypeError(f"Expected uint8, uint16 or floats in [0, 1], got {pixels.dtype}.")


@dataclass(frozen=True, eq=False)
class Correction:
    """A coarse grid of 3×4 colour matrices, interpolated over the frame.

    `grid` is (rows, columns, 3, 4). Each matrix sits at the centre of its cell and maps
    (R, G, B, 1), sRGB-encoded in [0, 1], to the corrected R, G, B.

    >>> brighter = Correction.identity().adjusted(exposure=1)
    >>> brighter.apply(np.full((1, 1, 3), 100, np.uint8)).tolist()
    [[[137, 137, 137]]]
    """

    grid: np.ndarray

    def __post_init__(self) -> None:
        grid = np.array(self.grid, np.float32, order="C")
        if grid.shape[2:] != (3, 4) or not grid.size or not np.isfinite(grid).all():
            raise ValueError(f"Expected a finite rows × columns × 3 × 4 grid, got {grid.shape}.")
        grid.flags.writeable = False
        object.__setattr__(self, "grid", grid)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Correction) and np.array_equal(self.grid, other.grid)

    def __hash__(self) -> int:
        return hash(self.grid.shape)

    @classmethod
    def uniform(cls, matrix: np.ndarray) -> "Correction":
        """One 3×4 matrix for the whole frame."""
        return cls(np.asarray(matrix)[None, None])

    @classmethod
    def identity(cls) -> "Correction":
        return cls.uniform(IDENTITY)

    @property
    def is_identity(self) -> bool:
        return bool((self.grid == IDENTITY).all())

    def blend(self, other: "Correction", share: float) -> "Correction":
        """This one at 0 and `other` at 1. The grids must match, or one must be uniform."""
        return Correction((1 - share) * self.grid + share * other.grid)

    def adjusted(
        self, *, strength: float = 1.0, warmth: float = 0.0, exposure: float = 0.0
    ) -> "Correction":
        """Scale the change by `strength`, then warm it (−1 to 1) and expose it (in stops)."""
        if not 0 <= strength <= MAX_STRENGTH:
            raise ValueError(f"strength must be from 0 to {MAX_STRENGTH:g}, got {strength}.")
        if not math.isfinite(warmth + exposure):
            raise ValueError("warmth and exposure must be finite.")
        gains = 2 ** ((exposure + warmth * _WARMTH_STOPS) / _GAMMA)
        return Correction(gains[:, None] * Correction.identity().blend(self, strength).grid)

    def apply(
        self,
        pixels: np.ndarray,
        *,
        space: ColorSpace | None = None,
        threads: int | None = None,
        in_place: bool = False,
    ) -> np.ndarray:
        """A corrected copy of RGB or RGBA pixels: uint8, uint16, or floats in [0, 1].

        Alpha is untouched. `space` is the pixels' colour space if it is not sRGB. With
        `in_place`, `pixels` is changed and returned.
        """
        check_pixels(pixels)
        if self.is_identity:
            return pixels if in_place else pixels.copy()
        dtype = np.dtype(np.float32) if pixels.dtype.kind == "f" else pixels.dtype.newbyteorder("=")
        result = pixels if in_place else np.empty(pixels.shape, pixels.dtype)
        # float64 alpha would lose digits in the kernel
        alpha = pixels[..., 3:].copy() if pixels.dtype != dtype else None
        layout = Packed(dtype, pixels.shape[2])
        apply_planes(self.grid, layout, [pixels], [result], space=space, threads=threads)
        if alpha is not None:
            result[..., 3:] = alpha
        return result

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write versioned JSON that `load` reads back exactly."""
        stored = {"format": FORMAT, "version": FORMAT_VERSION, "grid": self.grid.tolist()}
        with atomic(Path(path)) as partial:
            partial.write_text(json.dumps(stored) + "\n")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Correction":
        try:
            stored = json.loads(Path(path).read_bytes())
            if stored["format"] != FORMAT:
                raise ValueError(stored["format"])
            if stored["version"] > FORMAT_VERSION:
                raise UserError(f"{path}: was saved by a newer uie-unfold. Upgrade to open it.")
            return cls(stored["grid"])
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(f"{path}: not a saved correction.") from error
