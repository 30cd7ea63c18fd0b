"""The per-pixel code: one loop over a band of the grid, and the two layouts of pixels in memory."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Protocol

import numpy as np
from llvmlite import ir

from uie_unfold.correction.colorspace import TABLE_SIZE
from uie_unfold.correction.jit import INDEX, Code, Vector, dot

LANES = 16

Correct = Callable[[list[Vector]], list[Vector]]  # RGB in [0, 1] → the same, corrected
Row = Callable[[int], list[ir.Value]]  # a row of each plane → the address where it starts


class Layout(Protocol):
    """How pixels lie in planes. The loop counts blocks, which share one matrix."""

    def __hash__(self) -> int: ...

    @property
    def dtype(self) -> np.dtype: ...

    @property
    def rows_per_block(self) -> tuple[int, ...]:
        """For each plane."""

    def emit(
        self, code: Code, source: Row, result: Row, x: ir.Value, lanes: int, correct: Correct
    ) -> None:
        """Write the code for `lanes` blocks, starting at block `x` of the row."""


@dataclass(frozen=True)
class Packed:
    """Interleaved RGB or RGBA."""

    dtype: np.dtype
    channels: int
    rows_per_block = (1,)

    def emit(
        self, code: Code, source: Row, result: Row, x: ir.Value, lanes: int, correct: Correct
    ) -> None:
        size = self.channels * self.dtype.itemsize
        peak = 1 if self.dtype.kind == "f" else np.iinfo(self.dtype).max
        samples = code.load(code.offset(source(0)[0], x, size), self.dtype, self.channels, lanes)
        colors = [color * peak for color in correct([s * (1 / peak) for s in samples[:3]])]
        code.store(code.offset(result(0)[0], x, size), self.dtype, colors + samples[3:])


@dataclass(frozen=True)
class Yuv:
    """Planar Y′CbCr. A block is one chroma sample and the luma samples that share it."""

    bits: int
    block_width: int
    block_height: int
    full_range: bool
    red_weight: float  # Kr and Kb of the matrix
    blue_weight: float

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(np.uint8 if self.bits == 8 else np.uint16)

    @property
    def rows_per_block(self) -> tuple[int, ...]:
        return (self.block_height, 1, 1)

    def from_rgb(self) -> np.ndarray:
        """4×4: (R′, G′, B′, 1) → the stored (Y′, Cb, Cr, 1), by ITU-T H.273."""
        kr, kb, unit = self.red_weight, self.blue_weight, 2 ** (self.bits - 8)
        luma = np.array([kr, 1 - kr - kb, kb])
        peak = 2**self.bits - 1
        black, span, swing = (0, peak, peak) if self.full_range else np.array([16, 219, 224]) * unit
        matrix = np.eye(4)
        matrix[0] = [*span * luma, black]
        matrix[1] = [*swing * ([0, 0, 1] - luma) / (2 - 2 * kb), 128 * unit]
        matrix[2] = [*swing * ([1, 0, 0] - luma) / (2 - 2 * kr), 128 * unit]
        return matrix

    def emit(
        self, code: Code, source: Row, result: Row, x: ir.Value, lanes: int, correct: Correct
    ) -> None:
        # The way leads through RGB because clipping must happen there: clipped luma under
        # unclipped chroma turns highlights pink.
        to_yuv, to_rgb = self.from_rgb(), np.linalg.inv(self.from_rgb())
        dtype, across = self.dtype, self.block_width
        size = dtype.itemsize
        chroma = [code.load(code.offset(p, x, size), dtype, 1, lanes)[0] for p in source(0)[1:]]
        tints = [dot(row[1:], chroma) for row in to_rgb[:3]]
        block: list[list[Vector]] = []
        for y in range(self.block_height):
            lumas = code.load(code.offset(source(y)[0], x, across * size), dtype, across, lanes)
            colors = [correct([(v * to_rgb[0, 0] + t).clip() for t in tints]) for v in lumas]
            lumas = [dot(to_yuv[0], color) for color in colors]
            code.store(code.offset(result(y)[0], x, across * size), dtype, lumas)
            block += colors
        mean = [dot([1 / len(block)] * len(block), channel) for channel in zip(*block, strict=True)]
        for plane, row in zip(result(0)[1:], to_yuv[1:3], strict=True):
            peak = 2**self.bits - 1  # full-range chroma reaches half a step past it
            code.store(code.offset(plane, x, size), dtype, [dot(row / peak, mean).clip() * peak])


def _times(matrix: list[Vector], color: list[Vector]) -> list[Vector]:
    size = len(matrix) // 3
    return [dot(matrix[row * size : (row + 1) * size], color) for row in range(3)]


def _correct(matrix: list[Vector], color: list[Vector]) -> list[Vector]:
    return [channel.clip() for channel in _times(matrix, color)]


def _correct_managed(
    code: Code, tables: ir.Value, lanes: int, matrix: list[Vector], color: list[Vector]
) -> list[Vector]:
    """Correct the pixel's sRGB twin, and come back (see `ColorSpace.tables`).

    What sRGB cannot hold, wide-gamut colour and HDR highlights, is set aside. It returns to a
    channel to the extent that the correction left that channel alone.
    """

    def curve(index: int, position: Vector) -> Vector:
        return code.look_up(code.offset(tables, index, 4 * TABLE_SIZE), TABLE_SIZE, position)

    matrices = code.floats(code.offset(tables, 4, 4 * TABLE_SIZE), 18, lanes)
    light = _times(matrices[:9], [curve(0, channel) for channel in color])
    twin = [curve(1, channel.clip().sqrt()) for channel in light]
    restored = []
    for whole, before, after in zip(light, twin, _correct(matrix, twin), strict=True):
        kept = ((after - before).at_least(before - after) * -4 + 1).at_least(0)
        restored.append(curve(2, after) + (whole - whole.clip()) * kept)
    return [curve(3, channel.clip().sqrt()) for channel in _times(matrices[9:], restored)]


@cache
def band_kernel(layout: Layout, *, managed: bool) -> Callable[..., None]:
    """Compile `kernel(rows, first_row, width, segments, edges, patches, tables, *planes)`.

    Between two rows and two columns of the grid, each of the 12 coefficients is
    a + b·x + c·y + d·x·y; `patches` holds a, b, c, d for each segment of the row, and `edges` the
    segments' bounds. `planes` is an address and a stride for each source plane, then for each
    result plane. Source and result must not overlap.
    """
    heights = layout.rows_per_block
    code = Code(7 + 4 * len(heights))
    rows, first_row, width, segments, edges, patches, tables, *planes = code.arguments
    pairs = list(zip(planes[::2], planes[1::2], strict=True))

    def starts(planes: list[tuple[ir.Value, ir.Value]], row: int) -> list[ir.Value]:
        return [
            code.offset(address, code.offset(INDEX(row), y, height), stride)
            for (address, stride), height in zip(planes, heights, strict=True)
        ]

    source, result = partial(starts, pairs[: len(heights)]), partial(starts, pairs[len(heights) :])
    with code.loop(INDEX(0), rows) as y, code.loop(INDEX(0), segments) as segment:
        x = code.read(code.offset(edges, segment, 8), INDEX)
        end = code.read(code.offset(edges, code.offset(segment, 1, 1), 8), INDEX)
        # A vector may overrun its segment, since the next one writes those pixels again.
        for lanes in (LANES, 1):
            patch = code.floats(code.offset(patches, segment, 48 * 4), 48, lanes)
            down = code.spread(code.offset(first_row, y, 1), lanes)
            line = [patch[i] + patch[24 + i] * down for i in range(24)]
            with code.loop(x, code.minimum(end, code.offset(width, 1, 1 - lanes)), lanes) as x:
                along = code.ramp(x, lanes)
                matrix = [line[i] + line[12 + i] * along for i in range(12)]
                correct = partial(_correct_managed, code, tables, lanes) if managed else _correct
                layout.emit(code, source, result, x, lanes, partial(correct, matrix))
    return code.compile()
