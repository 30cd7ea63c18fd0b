"""Measuring a picture's own noise, on small patches of it."""

from typing import NamedTuple

import numpy as np

from uie_unfold.color.spaces import LUMA
from uie_unfold.image.picture import Picture

SIDE = 16
FLOOR = 0.4 / 255  # rounding and compression leave about this much, even where nothing shows
_BANDS = (1.5, 3, 5, 8, 12)  # where each begins, in half cycles across a patch
_QUANTILES = (0.15, 0.6)  # over the patches: nearly all noise, and the scene's usual detail
NUMBERS = len(_BANDS) * len(_QUANTILES)
_BAR, _BLOWN = 0.08, 0.98

_TO_CHROMA = ((np.eye(3)[::2] - LUMA) / (2 - 2 * LUMA[::2, None])).astype(np.float32)
_STEPS = np.arange(SIDE)
_COSINES = np.cos(np.pi * np.outer(_STEPS, _STEPS + 0.5) / SIDE)
_DCT = (_COSINES / np.linalg.norm(_COSINES, axis=1, keepdims=True)).astype(np.float32)
_BAND_OF = np.digitize(np.hypot(*np.indices((SIDE, SIDE))).ravel(), _BANDS) - 1
_IN_BAND = (_BAND_OF[:, None] == np.arange(len(_BANDS))).astype(np.float32)


class Noise(NamedTuple):
    level: float  # its RMS in the flattest patches, where white is 1
    spectrum: np.ndarray  # `NUMBERS` logarithms of the bands' strength, against that level
    floor: float  # the least that the level can be


def measure(luma: np.ndarray, floor: float = FLOOR) -> Noise:
    """From patches that lie side by side. Black bars and blown highlights don't count."""
    rows, columns = (length // SIDE for length in luma.shape)
    whole = luma[: rows * SIDE, : columns * SIDE]
    down = _DCT @ whole.reshape(rows, SIDE, columns * SIDE)
    both = (down.reshape(-1, SIDE) @ _DCT.T).reshape(rows, SIDE, columns, SIDE)
    waves = both.swapaxes(1, 2).reshape(-1, SIDE**2)
    energies = np.square(waves) @ _IN_BAND
    means, is_even = waves[:, 0] / SIDE, energies.sum(1) < floor**2
    energies = energies[(means < _BLOWN) & ~(is_even & (means < _BAR))]
    if not len(energies):
        energies = np.zeros((1, len(_BANDS)), np.float32)
    typical = np.sort(energies, 0)[[int(share * len(energies)) for share in _QUANTILES]]
    level = float(np.sqrt(typical[0].sum() / SIDE**2 + floor**2))
    strengths = np.sqrt(typical / _IN_BAND.sum(0)) / level
    return Noise(level, np.log(strengths.ravel() + 0.05).astype(np.float32), floor)


def chroma_level(patches: Picture) -> float:
    """The RMS of the finest noise in Cb and Cr, where white is 1."""
    if patches.yuv:
        chroma = np.array(patches.arrays[1:], np.float32)
    else:  # every other pixel, as a JPEG shares its colour between two
        colors = np.array([plane[::2, ::2] for plane in patches.planes[:3]], np.float32)
        chroma = np.tensordot(_TO_CHROMA, np.fmin(np.fmax(colors, 0), patches.white), 1)
    steps = abs(chroma[..., 1::2] - chroma[..., :-1:2]).ravel()
    if not steps.size:
        return 0.0
    return float(np.sort(steps)[steps.size // 2]) / (0.954 * patches.white)  # as for Gaussian noise
