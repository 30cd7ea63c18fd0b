"""The kernel that blends a frame's luma with the frames before it, as `reference.frame_grain` does.

It judges each 4×4 block as one, so that all it needs stays in registers.
"""

from functools import reduce

import numpy as np
from llvmlite import ir

from uie_unfold.kernels.code import FLOAT32, INDEX, Code, Vector, dot
from uie_unfold.kernels.compiled import compiled
from uie_unfold.kernels.layouts import GRAIN_UNIT, as_grain

BLOCK = 4
WIDE = 2 * BLOCK  # pixels across that it takes at once
BAND = 32  # rows that have one row of shares, and one of differences


def _block_means(rows: list[Vector], others: list[Vector] | None = None) -> Vector:
    """Of the rows, or of their products with the others. Each lane gets its block's."""
    total = dot(rows, others) if others else reduce(Vector.__add__, rows)
    for step in (1, 2):
        total += total.lanes(np.arange(WIDE) ^ step)
    return total * (1 / BLOCK**2)


@compiled
def blend_kernel() -> Code:
    """`kernel(rows, width, numbers, *past, *luma, *shares, *cleaned, *grain, *drifts, *spreads)`.

    `numbers` are the past's four weights down and four across, and then `Limits`. `past` and `luma`
    begin a pixel up and left. The last four planes are written. All but `grain` are floats.
    """
    code = Code(17)
    rows, width, address, *planes = code.arguments
    past, luma, shares, cleaned, grain, drifts, spreads = zip(
        planes[::2], planes[1::2], strict=True
    )
    *weights, memory, drift, spread, smoothing = code.floats(address, 12, WIDE)
    by_drift, by_spread = (code.constant(np.ones(WIDE)) / (one * one) for one in (drift, spread))
    with code.loop(INDEX(0), rows, BLOCK) as y, code.loop(INDEX(0), width, WIDE) as x:

        def at(plane: tuple[ir.Value, ir.Value], row: ir.Value, size: int = 4) -> ir.Value:
            return code.offset(code.offset(plane[0], row, plane[1]), x, size)

        def read(plane: tuple[ir.Value, ir.Value], row: ir.Value, count: int) -> list[Vector]:
            places = (code.offset(at(plane, row), right, 4) for right in range(count))
            return [code.load([place], FLOAT32, 1, WIDE)[0] for place in places]

        below = [code.offset(y, row, 1) for row in range(BLOCK + 3)]
        band = code.builder.udiv(y, INDEX(BAND))
        lines = [dot(weights[4:], read(past, row, 4)) for row in below]
        near = [read(luma, row, 3) for row in below[:-1]]
        own, sums = [line[1] for line in near[1:-1]], [a + b + c for a, b, c in near]
        changes = [dot(weights[:4], lines[n : n + 4]) - own[n] for n in range(BLOCK)]
        mean, square = _block_means(changes), _block_means(changes, changes)
        code.store(at(drifts, band), FLOAT32, [mean])
        code.store(at(spreads, band), FLOAT32, [square])
        change = mean * mean * by_drift + square * by_spread
        weight = memory / (change * change + 1)
        blurs = [(sums[n] + sums[n + 1] + sums[n + 2]) * (1 / 9) - own[n] for n in range(BLOCK)]
        flat = (weight * -1 + 1) * smoothing / (_block_means(blurs, blurs) + smoothing)
        scale = read(shares, band, 1)[0] * (-1 / GRAIN_UNIT)
        for n in range(BLOCK):
            moved = changes[n] * weight + blurs[n] * flat
            code.store(at(cleaned, below[n]), FLOAT32, [own[n] + moved])
            code.store(at(grain, below[n], 2), np.dtype(np.uint16), [as_grain(moved * scale)])
    return code
