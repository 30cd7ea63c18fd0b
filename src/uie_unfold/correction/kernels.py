"""The per-pixel code: one loop over a band of the grid, and the two layouts of pixels in memory."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial, reduce
from itertools import islice
from typing import Protocol

import numpy as np
from llvmlite import ir

from uie_unfold.correction.colorspace import TABLE_SIZE, linear_to_srgb, srgb_to_linear
from uie_unfold.correction.jit import INDEX, Code, Vector, dot
from uie_unfold.correction.step import BLOWN, MATRIX, TINY, Form

LANES = 16
_MOST_LIGHT = 4.0  # a linear step's result is followed this far past white, for the shoulder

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

    @property
    def size(self) -> int:
        """Of a pixel, in bytes."""
        return self.channels * self.dtype.itemsize

    @property
    def peak(self) -> int:
        return 1 if self.dtype.kind == "f" else int(np.iinfo(self.dtype).max)

    def emit(
        self, code: Code, source: Row, result: Row, x: ir.Value, lanes: int, correct: Correct
    ) -> None:
        size, peak = self.size, self.peak
        samples = code.load([code.offset(source(0)[0], x, size)], self.dtype, self.channels, lanes)
        if self.dtype.kind == "f":
            samples[:3] = [sample.clip() for sample in samples[:3]]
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

    @cached_property
    def to_rgb(self) -> np.ndarray:
        return np.linalg.inv(self.from_rgb())

    def emit(
        self, code: Code, source: Row, result: Row, x: ir.Value, lanes: int, correct: Correct
    ) -> None:
        # The way leads through RGB because clipping must happen there: clipped luma under
        # unclipped chroma turns highlights pink.
        to_yuv, to_rgb = self.from_rgb(), self.to_rgb
        dtype, across = self.dtype, self.block_width
        size = dtype.itemsize
        chroma = [code.load([code.offset(p, x, size)], dtype, 1, lanes)[0] for p in source(0)[1:]]
        tints = [dot(row[1:], chroma) for row in to_rgb[:3]]
        block: list[list[Vector]] = []
        for y in range(self.block_height):
            lumas = code.load([code.offset(source(y)[0], x, across * size)], dtype, across, lanes)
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


def cell_size(form: Form) -> int:
    """How many numbers a step has in each cell: its matrix, then its slopes."""
    return MATRIX + 3 * form.curved


def _limit(value: Vector, before: Vector, softness: Vector) -> Vector:
    toe = before * softness + TINY
    shoulder = toe + (softness * -1 + (1 - 2 * TINY))
    straight = value.at_least(toe).at_most(shoulder)
    excess = value - straight
    room = excess.by_sign(toe, shoulder * -1 + 1)
    return straight + excess * (room / (abs(excess) + room))


@cache
def _transfer_polynomials() -> tuple[np.ndarray, np.ndarray]:
    """sRGB's curve above its straight part, to within a 16-bit level: from the signal to light,
    and from light's fourth root to the signal. They are quicker than tables."""
    signal, root = np.linspace(0.04, 1, 200), np.linspace(0.236, _MOST_LIGHT**0.25, 200)
    light = srgb_to_linear(signal)
    return np.polyfit(signal, light, 8, w=light**-0.6), np.polyfit(root, linear_to_srgb(root**4), 7)


def _polynomial(coefficients: np.ndarray, x: Vector) -> Vector:
    first, second, *rest = coefficients
    return reduce(lambda total, term: total * x + term, rest, x * first + second)


def _in_linear_light(matrix: list[Vector], color: list[Vector]) -> list[Vector]:
    decoding, encoding = _transfer_polynomials()
    light = [(x - 0.04045).by_sign(x * (1 / 12.92), _polynomial(decoding, x)) for x in color]
    result = []
    for v in _times(matrix, light):
        curved = _polynomial(encoding, v.at_least(0).at_most(_MOST_LIGHT).sqrt().sqrt())
        result.append((v - 0.0031308).by_sign(v * 12.92, curved))
    # Or else a white pipe whose green was clipped would turn pink.
    top = result[0].at_least(result[1]).at_least(result[2])
    return [
        v + ((x - BLOWN) * (1 / (1 - BLOWN))).at_least(0) * (top.at_most(x) - v).at_least(0)
        for x, v in zip(color, result, strict=True)
    ]


def _step(form: Form, numbers: list[Vector], color: list[Vector]) -> list[Vector]:
    """`Step`'s formula. `numbers` is its cell, then its softness, shadows and highlights."""
    softness, shadows, highlights = numbers[-3:]
    result = []
    for index, v in enumerate(
        (_in_linear_light if form.linear else _times)(numbers[:MATRIX], color)
    ):
        v = _limit(v, color[index], softness) if form.soft else v.clip()
        if form.curved:
            lifted = v * numbers[MATRIX + index]
            v = lifted / (lifted + (v * -1 + 1))
        if form.toned:
            rest = v * -1 + 1
            v = (v + v * rest * (shadows * rest * rest + highlights * v * v)).clip()
        result.append(v)
    return result


def _chain(steps: list[tuple[Form, list[Vector]]], color: list[Vector]) -> list[Vector]:
    for form, numbers in steps:
        color = _step(form, numbers, color)
    return color


def _managed(
    code: Code, tables: ir.Value, lanes: int, correct: Correct, color: list[Vector]
) -> list[Vector]:
    """Correct the pixel's sRGB twin, and come back (see `ColorSpace`).

    Colour that sRGB cannot hold is set aside. It returns to a channel to the extent that the
    correction left that channel alone.
    """

    def curve(index: int, position: Vector) -> Vector:
        return code.look_up(code.offset(tables, index, 4 * TABLE_SIZE), TABLE_SIZE, position)

    *matrices, squeeze = code.floats(code.offset(tables, 4, 4 * TABLE_SIZE), 19, lanes)
    own = [curve(0, channel) for channel in color]
    brightest = own[0].at_least(own[1]).at_least(own[2])
    headroom = (brightest * brightest * squeeze + 1).sqrt()
    light = [channel / headroom for channel in _times(matrices[:9], own)]
    twin = [curve(1, channel.clip().sqrt()) for channel in light]
    restored = []
    for whole, before, after in zip(light, twin, correct(twin), strict=True):
        kept = (abs(after - before) * -4 + 1).at_least(0)
        restored.append((curve(2, after) + (whole - whole.clip()) * kept) * headroom)
    return [curve(3, channel.clip().sqrt()) for channel in _times(matrices[9:], restored)]


@cache
def band_kernel(layout: Layout, forms: tuple[Form, ...], *, managed: bool) -> Callable[..., None]:
    """Compile `kernel(rows, first_row, width, segments, edges, patches, fixed, tables, *planes)`.

    Between two rows and two columns of the grid, each number of the steps that vary is
    a + b·x + (c + d·x)·y. `patches` holds a, b, c, d for each such segment, and `edges` the
    segments' bounds. `fixed` holds the steps' other numbers, in order. `planes` is an address and
    a stride for each source plane, then for each result plane. The two must not overlap.
    """
    heights = layout.rows_per_block
    count = sum(cell_size(form) for form in forms if form.varies)
    code = Code(8 + 4 * len(heights))
    rows, first_row, width, segments, edges, patches, fixed, tables, *planes = code.arguments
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
            patch = code.floats(code.offset(patches, segment, 16 * count), 4 * count, lanes)
            down = code.spread(code.offset(first_row, y, 1), lanes)
            line = [patch[i] + patch[2 * count + i] * down for i in range(2 * count)]
            constants = code.floats(
                fixed, sum(map(cell_size, forms)) + 3 * len(forms) - count, lanes
            )
            with code.loop(x, code.minimum(end, code.offset(width, 1, 1 - lanes)), lanes) as x:
                along = code.ramp(x, lanes)
                varying = (line[i] + line[count + i] * along for i in range(count))
                still, steps = iter(constants), []
                for form in forms:
                    cell = islice(varying if form.varies else still, cell_size(form))
                    steps.append((form, [*cell, *islice(still, 3)]))
                correct: Correct = partial(_chain, steps)
                if managed:
                    correct = partial(_managed, code, tables, lanes, correct)
                layout.emit(code, source, result, x, lanes, correct)
    return code.compile()
