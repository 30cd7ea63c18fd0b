"""How pixels lie in memory, and the code that reads and writes them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple, Protocol

import numpy as np
from llvmlite import ir

from uie_unfold.color.spaces import LUMA
from uie_unfold.kernels.code import INDEX, Code, Vector, dot

LANES = 16  # of a kernel's vectors
BLOCKS = {"420": (2, 2), "422": (2, 1), "444": (1, 1)}  # pixels across and down to a chroma sample
# A plane of grain is uint16. This value is none, and each one more is this share of white.
NO_GRAIN, GRAIN_UNIT = 1 << 15, 2.0**-17

Color = list[Vector]  # RGB in [0, 1]
Correct = Callable[[Color], Color]
Row = Callable[[int], list[ir.Value]]  # a row of each plane → the address where it starts


def peak(dtype: np.dtype) -> int:
    """The sample that stands for 1."""
    return 1 if dtype.kind == "f" else int(np.iinfo(dtype).max)


def block_rows(code: Code, planes: Sequence[ir.Value], heights: Sequence[int], y: ir.Value) -> Row:
    """Within row `y` of blocks. `planes` is an address and a stride for each of `heights`."""
    return lambda row: [
        code.offset(address, code.offset(INDEX(row), y, height), stride)
        for address, stride, height in zip(planes[::2], planes[1::2], heights, strict=True)
    ]


def addressed(planes: Sequence[np.ndarray]) -> list[int]:
    """As a kernel's arguments, for `block_rows`."""
    return [number for plane in planes for number in (plane.ctypes.data, plane.strides[0])]


def as_grain(units: Vector) -> Vector:
    """Ready to store in a plane of grain."""
    return (units + NO_GRAIN).at_least(0).at_most(2 * NO_GRAIN - 1)


def readable(array: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """The array itself if a kernel can address it, or else a copy."""
    usable = array.dtype == dtype and array[0].flags.c_contiguous
    return array if usable else np.ascontiguousarray(array, dtype)


def strips(
    planes: Sequence[np.ndarray], heights: Sequence[int], top: int, bottom: int
) -> list[np.ndarray]:
    """These rows of blocks."""
    return [plane[top * n : bottom * n] for plane, n in zip(planes, heights, strict=True)]


class Place(NamedTuple):
    """Where code is being written for: `lanes` blocks, from block `x` of a row."""

    code: Code
    source: Row
    result: Row
    x: ir.Value
    lanes: int
    grain: Row | None = None

    def less_grain(self, samples: list[Vector], row: int, across: int, white: int) -> list[Vector]:
        """The samples of the `across` pixels in this row of each block."""
        if not self.grain:
            return samples
        address = self.code.offset(self.grain(row)[0], self.x, 2 * across)
        stored = self.code.load([address], np.dtype(np.uint16), across, self.lanes)
        grains = [(value - NO_GRAIN) * (GRAIN_UNIT * white) for value in stored]
        cleaned = []
        for index, sample in enumerate(samples):
            # Black stays black, and white white.
            room = sample.at_most(sample * -1 + white).at_least(0) * 3
            grain = grains[index * across // len(samples)]
            cleaned.append(sample - grain.at_most(room).at_least(room * -1))
        return cleaned


class Layout(Protocol):
    """How pixels lie in planes. The loop counts blocks, which share one matrix."""

    def __hash__(self) -> int: ...

    @property
    def dtype(self) -> np.dtype: ...

    @property
    def source_rows(self) -> tuple[int, ...]:
        """To a block, in each plane."""

    @property
    def result_rows(self) -> tuple[int, ...]: ...

    def emit(self, place: Place, correct: Correct, costly: bool) -> None:
        """Write the code. If `correct` is `costly`, it may be spared some of a block's pixels."""


@dataclass(frozen=True)
class Packed:
    """Interleaved RGB or RGBA."""

    dtype: np.dtype
    channels: int
    bgr: bool = False
    source_rows = result_rows = (1,)

    @property
    def size(self) -> int:
        """Of a pixel, in bytes."""
        return self.channels * self.dtype.itemsize

    @property
    def peak(self) -> int:
        return peak(self.dtype)

    def emit(self, place: Place, correct: Correct, costly: bool) -> None:
        code, source, result, x, lanes, grain = place
        size, top = self.size, self.peak
        samples = code.load([code.offset(source(0)[0], x, size)], self.dtype, self.channels, lanes)
        if self.dtype.kind == "f" or grain:
            cleaned = place.less_grain(samples[:3], 0, 1, top)
            samples[:3] = [sample.at_least(0).at_most(top) for sample in cleaned]
        order = slice(None, None, -1 if self.bgr else 1)
        corrected = correct([sample * (1 / top) for sample in samples[:3][order]])
        colors = [color * top for color in corrected[order]]
        code.store(code.offset(result(0)[0], x, size), self.dtype, colors + samples[3:])


class Block(NamedTuple):
    """Pixels that differ only in luma. The compiler drops the fields that go unused."""

    colors: list[Color]  # row by row
    darkest: Color
    brightest: Color
    rises: list[Vector]  # of each pixel over the darkest, in levels
    span: Vector  # the brightest's rise


def _mean(values: Sequence[Vector]) -> Vector:
    return reduce(Vector.__add__, values) * (1 / len(values))


def _extremes(values: Sequence[Vector]) -> tuple[Vector, Vector]:
    return reduce(Vector.at_most, values), reduce(Vector.at_least, values)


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
    def source_rows(self) -> tuple[int, ...]:
        return self.result_rows

    @property
    def result_rows(self) -> tuple[int, ...]:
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

    def load(self, place: Place) -> Block:
        code, source, _, x, lanes, _ = place
        dtype, across, to_rgb = self.dtype, self.block_width, self.to_rgb
        size = dtype.itemsize
        chroma = [code.load([code.offset(p, x, size)], dtype, 1, lanes)[0] for p in source(0)[1:]]
        tints = [dot(row[1:], chroma) for row in to_rgb[:3]]
        lumas = []
        for y in range(self.block_height):
            row = code.load([code.offset(source(y)[0], x, across * size)], dtype, across, lanes)
            lumas += place.less_grain(row, y, across, 2**self.bits - 1)
        low, high = _extremes(lumas)
        *colors, darkest, brightest = (
            [(luma * to_rgb[0, 0] + tint).clip() for tint in tints] for luma in (*lumas, low, high)
        )
        return Block(colors, darkest, brightest, [luma - low for luma in lumas], high - low)

    def emit(self, place: Place, correct: Correct, costly: bool) -> None:
        self.store(place, self.load(place), correct, costly)

    def store(self, place: Place, block: Block, correct: Correct, costly: bool) -> None:
        """The second half of `emit`, for a block that may be from another layout."""
        code, result, x = place.code, place.result, place.x
        # The way leads through RGB because clipping must happen there: clipped luma under
        # unclipped chroma turns highlights pink.
        to_yuv, dtype, size = self.from_rgb(), self.dtype, self.dtype.itemsize
        if costly and len(block.colors) > 2:
            # The pixels between the darkest and the brightest are interpolated.
            base, top = correct(block.darkest), correct(block.brightest)
            span = block.span.at_least(0.01)
            slopes = [(high - low) / span for low, high in zip(base, top, strict=True)]
            first, slope = dot(to_yuv[0], base), dot(to_yuv[0][:3], slopes)
            lumas, middle = [rise * slope + first for rise in block.rises], _mean(block.rises)
            mean = [middle * each + low for each, low in zip(slopes, base, strict=True)]
        else:
            colors = list(map(correct, block.colors))
            lumas = [dot(to_yuv[0], color) for color in colors]
            mean = list(map(_mean, zip(*colors, strict=True)))
        across, most = self.block_width, 2**self.bits - 1
        for y in range(self.block_height):
            address = code.offset(result(y)[0], x, across * size)
            code.store(address, dtype, lumas[y * across : (y + 1) * across])
        for plane, weights in zip(result(0)[1:], to_yuv[1:3], strict=True):
            # Full-range chroma reaches half a step past the largest sample.
            code.store(code.offset(plane, x, size), dtype, [dot(weights, mean).at_most(most)])


class RgbToJpeg(Yuv):
    """From interleaved 8-bit RGB, to the planes that a JPEG encoder takes."""

    def __init__(self, block_width: int, block_height: int) -> None:
        super().__init__(8, block_width, block_height, True, LUMA[0], LUMA[2])

    @property
    def source_rows(self) -> tuple[int, ...]:
        return (self.block_height,)

    def load(self, place: Place) -> Block:
        code, source, _, x, lanes, grain = place
        size, samples = 3 * self.block_width, []
        for y in range(self.block_height):
            row = code.load([code.offset(source(y)[0], x, size)], self.dtype, size, lanes)
            samples += place.less_grain(row, y, self.block_width, 255)
        if grain:
            samples = [sample.at_least(0).at_most(255) for sample in samples]
        ends = zip(*(_extremes(samples[channel::3]) for channel in range(3)), strict=True)
        pixels = [*(samples[at : at + 3] for at in range(0, len(samples), 3)), *ends]
        *levels, low, high = (red + green + blue for red, green, blue in pixels)
        *colors, darkest, brightest = ([value * (1 / 255) for value in pixel] for pixel in pixels)
        return Block(colors, darkest, brightest, [level - low for level in levels], high - low)
