"""Painting specks over with the water around them. Only the cells that hold one are touched."""

from functools import cache

import numpy as np

from uie_unfold.correction.step import interpolation
from uie_unfold.render.cells import Cells

_RADII = np.array([1, 2, 3, 4, 6, 8, 11])  # cells away, at which the water beside a speck is sought
_WAYS = np.array([(0, 1), (1, 0), (1, 1), (1, -1)])  # and their opposites
REACH = int(_RADII[-1]) + 1
_UNSURE, _SURE = 0.3, 0.6  # chances of a speck: painting begins at one, and is whole at the other
_AGREEMENT = 0.04  # two sides that differ by this share of their brightness may span an edge
_AROUND = np.indices((3, 3)).reshape(2, -1).T - 1
_BAYER = np.array([[0, 8, 2, 10], [12, 4, 14, 6], [3, 11, 1, 9], [15, 7, 13, 5]])


@cache
def _spread(height: int, width: int) -> np.ndarray:
    """(9, pixels): the share of each of `_AROUND` in a cell's pixels."""
    down, across = (interpolation(3, 3 * side)[side:-side] for side in (height, width))
    return np.einsum("ya,xb->abyx", down, across).reshape(len(_AROUND), -1)


def _water(means: np.ndarray, is_clear: np.ndarray, places: np.ndarray, stride: int) -> np.ndarray:
    """(3, places): between the first clear cells to either side, the ways in which those agree.

    The first two are flattened, with a margin of `REACH`.
    """
    ways = np.outer((1, -1), _WAYS @ (stride, 1))[..., None]
    radii = np.full((2, len(_WAYS), len(places)), _RADII[-1], np.int8)
    for radius in _RADII[-2::-1]:
        np.putmask(radii, is_clear.take(places + radius * ways), radius)
    ends, own = places + radii * ways, means[:, places]
    one, other = (means.take(side, 1) for side in ends)
    length = radii.sum(0, dtype=np.float32)
    between = one + (other - one) * (radii[0] / length)
    apart = np.square(one - other).sum(0) / np.square(_AGREEMENT * own.max(0) + 1e-6)
    weights = (is_clear.take(ends).all(0) + np.float32(1e-3)) / np.square(length * (1 + apart))
    return (between * weights).sum(1) / np.maximum(weights.sum(0), 1e-30)


def fill(cells: Cells, chances: np.ndarray, shares: np.ndarray) -> None:
    """In place. Each cell has its chance of a speck, and the share of that speck to remove."""
    rows, columns = np.nonzero((chances > _UNSURE) & (shares > 0))
    if not len(rows):
        return
    stride = chances.shape[1] + 2 * REACH
    places = (rows + REACH) * stride + columns + REACH
    means = np.pad(cells.means, ((0, 0), (REACH, REACH), (REACH, REACH)), "edge").reshape(3, -1)
    chances = np.pad(chances, REACH, "edge").ravel()
    means[:, places] = _water(means, chances <= _UNSURE, places, stride)
    around = places[:, None] + _AROUND @ (stride, 1)
    cover = ((chances.take(around) - _UNSURE) / (_SURE - _UNSURE)).clip(0, 1)
    whole, water = cover.max(1, keepdims=True), iter(means.take(around, 1))
    for view in cells.views:
        _, height, _, width, _ = view.shape
        spread = _spread(height, width)
        # Doubled, so that a speck at the corner of its one cell still goes.
        gone = np.minimum(2 * cover @ spread, whole) * shares[rows, columns, None]
        dither = (np.tile(_BAYER, (4, 4))[:height, :width].ravel() + 0.5) / _BAYER.size
        pixels = np.ascontiguousarray(view[rows, :, columns])
        for plane in np.moveaxis(pixels.reshape(len(rows), height * width, -1), 2, 0)[:3]:
            painted = plane + gone * (next(water) @ spread - plane)
            if view.dtype.kind != "f":  # or the gain would show each patch's rounding
                painted += dither.astype(np.float32)
            plane[...] = painted
        view[rows, :, columns] = pixels
