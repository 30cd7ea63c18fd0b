"""Knowing a picture again after it was renamed, resized or compressed."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from uie_unfold.datasets.pairs import read_picture

# Shares of bits that agree. On LSUI, copies shrunk to 100×75 at JPEG quality 60 agree in at
# least 0.89, and unrelated pictures in at most 0.67. Near frames of one clip lie between.
SAME = 0.875
SIMILAR = 0.8

_SIDE, _WAVES = 32, 16
BITS = _WAVES**2
_COSINES = np.cos(np.pi * np.outer(np.arange(_WAVES), np.arange(_SIDE) + 0.5) / _SIDE)


def fingerprint(picture: Image.Image) -> bytes:
    """The signs of the 16×16 slowest cosines in its brightness."""
    tiny = np.asarray(picture.convert("F").resize((_SIDE, _SIDE), Image.Resampling.LANCZOS))
    return np.packbits(_COSINES @ tiny @ _COSINES.T > 0).tobytes()


def fingerprints(paths: Iterable[Path]) -> list[bytes]:
    return [fingerprint(read_picture(path)) for path in paths]


def _signs(prints: Sequence[bytes]) -> np.ndarray:
    bits = np.unpackbits(np.frombuffer(b"".join(prints), np.uint8)).reshape(-1, BITS)
    return 2 * bits.astype(np.float32) - 1


def mirrored(prints: Sequence[bytes]) -> list[bytes]:
    """Those of the same pictures with left and right swapped, which negates every odd cosine."""
    odd_columns = 0b01010101
    return [bytes(byte ^ odd_columns for byte in one) for one in prints]


def similarities(first: Sequence[bytes], second: Sequence[bytes]) -> np.ndarray:
    """(first, second): the share of bits that agree, which is a half by chance."""
    return (1 + _signs(first) @ _signs(second).T / BITS) / 2
