"""Small square pictures of large ones, at a cost that does not grow with the picture."""

from functools import lru_cache

import numpy as np
from llvmlite import ir

from uie_unfold.kernels.code import FLOAT32, INDEX, Code
from uie_unfold.kernels.compiled import compiled

Window = tuple[float, float, float, float]  # top, bottom, left and right, as shares of the frame
WHOLE: Window = (0, 1, 0, 1)

SAMPLES = 4  # along each side of a thumbnail's pixel
_NATIVE = (np.uint8, np.uint16, np.float32)


@lru_cache(maxsize=64)
def _lattice(length: int, count: int, start: float, stop: float) -> np.ndarray:
    """Evenly spread indices, symmetric so that a mirrored picture gives the mirrored result."""
    first = min(round(start * length), length - 1)
    span = max(round(stop * length) - first, 1)
    half = ((np.arange(count // 2) + 0.5) * span / count).astype(np.int64)
    return first + np.concatenate([half, span - 1 - half[::-1]])


@compiled
def _kernel(dtype: np.dtype, samples: int) -> Code:
    """`kernel(plane, side, row offsets, column offsets, result)`: sums of samples × samples."""
    code = Code(5)
    plane, side, rows, columns, result = code.arguments

    def offsets(table: ir.Value, index: ir.Value) -> list[ir.Value]:
        first = code.offset(table, index, 8 * samples)
        return [code.read(code.offset(first, n, 8), INDEX) for n in range(samples)]

    with code.loop(INDEX(0), side) as y:
        lines = [code.offset(plane, offset, 1) for offset in offsets(rows, y)]
        with code.loop(INDEX(0), side) as x:
            points = [code.offset(line, at, 1) for at in offsets(columns, x) for line in lines]
            total = code.load(points, dtype, 1, 1)
            code.store(code.offset(result, code.offset(x, y, side), 4), FLOAT32, total)
    return code


def shrink(plane: np.ndarray, window: Window, samples: int, result: np.ndarray) -> None:
    """Fill the square `result` with sums of evenly spread samples."""
    count = len(result) * samples
    rows = _lattice(plane.shape[0], count, *window[:2])
    columns = _lattice(plane.shape[1], count, *window[2:])
    if plane.dtype not in _NATIVE:
        plane = plane[rows[:, None], columns].astype(np.float32)
        rows = columns = np.arange(count, dtype=np.int64)
    rows, columns = rows * plane.strides[0], columns * plane.strides[1]
    tables = rows.ctypes.data, columns.ctypes.data
    _kernel(plane.dtype, samples)(plane.ctypes.data, len(result), *tables, result.ctypes.data)
