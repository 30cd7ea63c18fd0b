"""How each part of a frame has moved since the one before, by phase correlation."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

TILES = 4, 6  # along the shorter side, and the longer
_SIDE = 48  # of the patch in each tile that is compared
_COHERENT = 0.3  # patches that agree less than this hold only noise

_ENOUGH = 3  # patches
_REACH = 20  # pixels
_FINE = np.linspace(-0.6, 0.6, 13)
# Only slow waves are compared, as they hold less noise. So few are quicker without an FFT.
_DOWN, _ACROSS = np.arange(-12, 13) / _SIDE, np.arange(13) / _SIDE  # cycles a pixel
_SLOW = np.exp(-np.add.outer(_DOWN**2, _ACROSS**2) / 0.04).astype(np.float32)
_SLOW[:, 0] /= 2  # these come twice


def _waves(places: np.ndarray) -> list[np.ndarray]:
    """Down and across: each one's value at these places."""
    return [np.exp(2j * np.pi * places[..., None] * one).astype("F") for one in (_DOWN, _ACROSS)]


_TAPER = np.hanning(_SIDE + 2)[1:-1, None].astype(np.float32)
_FORWARD = [_TAPER * waves.conj() for waves in _waves(np.arange(_SIDE))]
_SHIFTS = np.arange(-_REACH, _REACH + 1)
_AT_WHOLES, _NEAR_WHOLES = _waves(_SHIFTS), _waves(np.add.outer(_SHIFTS, _FINE))


def tile_edges(shape: tuple[int, ...]) -> list[np.ndarray]:
    """Of the rows of tiles, and of their columns."""
    counts = TILES if shape[0] <= shape[1] else TILES[::-1]
    return [np.arange(n + 1) * length // n for n, length in zip(counts, shape, strict=True)]


def middle(values: np.ndarray) -> np.ndarray:
    """A median along the first axis. NumPy's own takes far longer on so few."""
    return np.sort(values, 0)[len(values) // 2]


def _spectra(plane: np.ndarray, corners: np.ndarray) -> np.ndarray:
    patches = sliding_window_view(plane, (_SIDE, _SIDE))[tuple(corners.T)]
    patches -= patches.mean((1, 2), keepdims=True)
    return _FORWARD[0].T @ (patches @ _FORWARD[1].view(np.float32)).view(np.complex64)


def _highest(down: np.ndarray, spectra: np.ndarray, across: np.ndarray) -> tuple[np.ndarray, ...]:
    """The (row, column) and the height of each correlation's peak, among these waves' places."""
    heights = (down @ spectra @ across.swapaxes(-1, -2)).real
    flat = heights.reshape(len(spectra), -1)
    return np.column_stack(np.divmod(flat.argmax(1), heights.shape[2])), flat.max(1)


def _peaks(spectra: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each correlation is highest, to a tenth of a pixel, and its height from 0 to 1."""
    whole, _ = _highest(_AT_WHOLES[0], spectra, _AT_WHOLES[1])
    fine, height = _highest(_NEAR_WHOLES[0][whole[:, 0]], spectra, _NEAR_WHOLES[1][whole[:, 1]])
    return _SHIFTS[whole] + _FINE[fine], height / (abs(spectra).sum((1, 2)) + 1e-12)


def shifts(before: np.ndarray, now: np.ndarray, expected: np.ndarray) -> np.ndarray | None:
    """(rows, columns, 2): how far down and right of each tile its content lay `before`.

    It is found within `_REACH` of the `expected` shift. Bare water moves with the rest. It is
    None if nothing can be followed.
    """
    if min(now.shape) < _SIDE:
        return None
    middles = [(edges[1:] + edges[:-1]) // 2 for edges in tile_edges(now.shape)]
    grid = np.dstack(np.meshgrid(*middles, indexing="ij"))
    last = np.subtract(now.shape, _SIDE)
    corners = (grid.reshape(-1, 2) - _SIDE // 2).clip(0, last)
    earlier = (corners + np.rint(expected).astype(int)).clip(0, last)
    product = _spectra(before, earlier) * _spectra(now, corners).conj()
    found, heights = _peaks(product * _SLOW / (np.sqrt(abs(product)) + 1e-9))
    found += earlier - corners
    is_known = heights > _COHERENT
    if is_known.sum() < _ENOUGH:
        return None
    found[~is_known] = middle(found[is_known])
    # A fish in one patch must not take its whole tile along.
    rows, columns = ((np.arange(n) + np.c_[-1:2]).clip(0, n - 1) for n in grid.shape[:2])
    near = found.reshape(grid.shape)[rows[:, None, :, None], columns[:, None]]
    return middle(near.reshape(9, *grid.shape))
