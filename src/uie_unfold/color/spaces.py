"""Colour spaces other than sRGB, in which the network was trained and Corrections act."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Literal

import numpy as np

TABLE_SIZE = 65536
POSITIONS = np.linspace(0, 1, TABLE_SIZE)
LUMA = np.array([0.299, 0.587, 0.114])  # of sRGB-encoded values, as in BT.601 and JPEG
LUMINANCE = np.array([0.2126, 0.7152, 0.0722])  # of linear sRGB

Curve = Callable[[np.ndarray], np.ndarray]
Transfer = Literal["srgb", "sdr", "hdr"]

# Linear RGB to linear BT.709 (sRGB's primaries), from ITU-R BT.2407 and SMPTE EG 432-1.
FROM_BT2020 = np.array(
    [[1.6605, -0.5876, -0.0729], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1188]]
)
FROM_P3 = np.array([[1.2249, -0.2249, 0.0], [-0.0421, 1.0421, 0.0], [-0.0196, -0.0786, 1.0982]])


def srgb_to_linear(signal: np.ndarray) -> np.ndarray:
    """IEC 61966-2-1."""
    return np.where(signal <= 0.04045, signal / 12.92, ((abs(signal) + 0.055) / 1.055) ** 2.4)


def linear_to_srgb(light: np.ndarray) -> np.ndarray:
    """Straight below 0, and unbounded above 1."""
    return np.where(light <= 0.0031308, light * 12.92, 1.055 * abs(light) ** (1 / 2.4) - 0.055)


def hlg_to_linear(signal: np.ndarray) -> np.ndarray:
    """BT.2100's inverse OETF, then its system gamma of 1.2 on each channel.

    Reference white is at a signal of 0.75 (BT.2408).
    """
    a, b, c = 0.17883277, 0.28466892, 0.55991073
    scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - c) / a) + b) / 12)
    return (scene / 0.26496) ** 1.2


def pq_to_linear(signal: np.ndarray) -> np.ndarray:
    """BT.2100's EOTF, with reference white at 203 cd/m² (BT.2408)."""
    m1, m2, c1, c2, c3 = 0.1593017578125, 78.84375, 0.8359375, 18.8515625, 18.6875
    root = signal ** (1 / m2)
    return (np.maximum(root - c1, 0) / (c2 - c3 * root)) ** (1 / m1) * 10000 / 203


@dataclass(frozen=True, eq=False)
class ColorSpace:
    """A transfer curve and primaries.

    A pixel's sRGB twin is its light divided by a headroom of √(1 + squeeze · brightest channel²),
    which takes HDR's peak to white and leaves shadows alone. The corrected twin is multiplied by
    the same headroom, so highlights keep their order, and a stop is a stop at every level.
    """

    linear: np.ndarray  # light at each of `POSITIONS`, rising; SDR white is 1
    to_srgb: np.ndarray  # 3×3, between linear values

    @property
    def squeeze(self) -> float:
        """0 for SDR."""
        return 1 - 1 / self.linear[-1] ** 2 if self.linear[-1] > 1.1 else 0.0

    @cached_property
    def transfer(self) -> Transfer:
        """Kernels need no table for sRGB's curve, which Display P3 shares."""
        if abs(linear_to_srgb(self.linear[::64]) - POSITIONS[::64]).max() < 5e-4:
            return "srgb"
        return "hdr" if self.squeeze else "sdr"

    def as_srgb(self, signal: np.ndarray) -> np.ndarray:
        """Float RGB in this space → its sRGB twin."""
        light = self.linear[np.rint(signal.clip(0, 1) * (TABLE_SIZE - 1)).astype(int)]
        if self.squeeze:
            light /= np.sqrt(1 + self.squeeze * light.max(-1, keepdims=True) ** 2)
        return linear_to_srgb((light @ self.to_srgb.T).clip(0, 1)).astype(np.float32)

    @cached_property
    def tables(self) -> np.ndarray:
        """For the kernels: the curve and then the matrix, each there and back, and `squeeze`.

        The curve back is indexed by light's square root, to resolve shadows.
        """
        peak = self.linear[-1]
        curves = [self.linear, np.interp(POSITIONS**2 * peak, self.linear, POSITIONS)]
        matrices = [self.to_srgb.ravel(), np.linalg.inv(self.to_srgb).ravel() / peak]
        return np.concatenate([*curves, *matrices, [self.squeeze]]).astype(np.float32)


_PRIMARIES = {9: FROM_BT2020, 11: FROM_P3, 12: FROM_P3}
_TRANSFERS: dict[int, Curve] = {8: np.array, 16: pq_to_linear, 18: hlg_to_linear}


@cache
def coded_space(primaries: int, transfer: int) -> ColorSpace | None:
    """The space that two ITU-T H.273 codes name; None for SDR that displays like sRGB."""
    if primaries not in _PRIMARIES and transfer not in _TRANSFERS:
        return None
    curve = _TRANSFERS.get(transfer, srgb_to_linear)
    return ColorSpace(curve(POSITIONS), _PRIMARIES.get(primaries, np.eye(3)))
