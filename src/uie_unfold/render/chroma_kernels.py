"""The kernels that shrink colour noise. Brightness is not touched.

Around each 4×4 block, chroma is fitted as a straight line in luma over the nearby blocks of a like
colour (a guided filter: He, Sun and Tang, 2013). What a pixel's chroma differs from that by is
divided by the gain if it is as small as noise, and is kept if it is larger.
"""

from collections.abc import Sequence

import numpy as np
from llvmlite import ir

from uie_unfold.color.spaces import LUMA
from uie_unfold.kernels.code import FLOAT32, INDEX, Code, Vector, dot
from uie_unfold.kernels.compiled import compiled
from uie_unfold.kernels.layouts import (
    LANES,
    Color,
    Packed,
    Row,
    Yuv,
    addressed,
    block_rows,
    strips,
)
from uie_unfold.kernels.threads import share_rows

BLOCK = 4
_REACH = 2  # blocks
MARGIN = _REACH + 1  # blocks: fits are needed a block beyond each edge
TAPS = [(y, x) for y in range(-2, 3) for x in range(-2, 3) if (x + y) % 2 == 0 and (x or y)]
_STRIP = 16  # rows of blocks whose fits are held at once
_FIT = 5  # planes: each chroma's slope and offset, and the share of noise that is kept
NOISE = 0.028  # chroma of this size, before the gain, is as likely noise as not
MOST_NOISE = 0.16  # after the gain. Anything larger is some thing's colour.
FLAT = 0.07  # a spread of luma under this says nothing about chroma

_TO_GREEN = -LUMA[[0, 2]] / LUMA[1]  # the change of green that keeps luma as it is

Layout = Packed | Yuv


def _levels(layout: Yuv) -> tuple[float, float, float, list[float]]:
    """Black, white less black, no chroma, and what one level of Cr and of Cb is as an opponent."""
    stored, to_rgb = layout.from_rgb(), layout.to_rgb
    return stored[0, 3], stored[0, :3].sum(), stored[1, 3], [to_rgb[0, 2], to_rgb[2, 1]]


def _opponents(layout: Packed, samples: list[Vector]) -> list[Vector]:
    color = samples[2::-1] if layout.bgr else samples[:3]
    luma = dot(LUMA.tolist(), color)
    return [value * (1 / layout.peak) for value in (luma, color[0] - luma, color[2] - luma)]


def _closeness(kept: Vector) -> Vector:
    """1 / the square of the largest chroma that is taken for noise."""
    return (kept * (kept * (0.7 / NOISE**2) + 0.3 / NOISE**2)).at_least(1 / MOST_NOISE**2)


def _sides(layout: Layout) -> tuple[int, int]:
    """A block's width and height, in samples of colour."""
    if isinstance(layout, Packed):
        return BLOCK, BLOCK
    return BLOCK // layout.block_width, BLOCK // layout.block_height


def _heights(layout: Layout) -> list[int]:
    """A block's, in each plane."""
    return [_sides(layout)[1] * rows for rows in layout.result_rows]


def _means(code: Code, layout: Layout, row: Row, x: ir.Value, lanes: int, *sides: int) -> Color:
    """Luma and chroma, from 0 to 1, over patches of this many samples of colour across and down."""

    def mean(plane: int, channels: int, across: int, down: int) -> list[Vector]:
        size = across * channels * layout.dtype.itemsize
        starts = [code.offset(row(y)[plane], x, size) for y in range(down)]
        sums = code.load(starts, layout.dtype, across * channels, lanes)
        return [dot([1 / (across * down)] * across, sums[n::channels]) for n in range(channels)]

    if isinstance(layout, Packed):
        return _opponents(layout, mean(0, layout.channels, *sides))
    (luma,) = mean(0, 1, sides[0] * layout.block_width, sides[1] * layout.block_height)
    chroma = (mean(plane, 1, *sides)[0] for plane in (2, 1))
    black, span, middle, swings = _levels(layout)
    opponents = (c * swing - middle * swing for c, swing in zip(chroma, swings, strict=True))
    return [luma * (1 / span) - black / span, *opponents]


@compiled
def _means_kernel(layout: Layout) -> Code:
    """`kernel(rows, width, means, stride, plane, *planes)`, counting in blocks."""
    code = Code(5 + 2 * len(layout.result_rows))
    rows, width, means, stride, plane, *planes = code.arguments
    with code.loop(INDEX(0), rows) as y:
        row = block_rows(code, planes, _heights(layout), y)
        for x, lanes in code.across(width, LANES // 2):
            first = code.offset(code.offset(means, y, stride), x, 4)
            for index, mean in enumerate(_means(code, layout, row, x, lanes, *_sides(layout))):
                code.store(code.offset(first, index, plane), FLOAT32, [mean])
    return code


@compiled
def _fit_kernel() -> Code:
    """`kernel(rows, width, means, means' plane, fits, fits' plane, stride)`. Rows are padded."""
    code = Code(7)
    rows, width, means, means_plane, fits, fits_plane, stride = code.arguments
    lanes = LANES // 2
    with code.loop(INDEX(0), rows) as y, code.loop(INDEX(0), width, lanes) as x:
        place = code.offset(code.offset(INDEX(0), y, stride), x, 4)

        def block(down: int, right: int) -> list[Vector]:
            first = code.offset(code.offset(means, place, 1), down, stride)
            planes = (code.offset(first, index, means_plane) for index in range(3))
            return [code.load([code.offset(at, right, 4)], FLOAT32, 1, lanes)[0] for at in planes]

        fit = [code.offset(code.offset(fits, place, 1), n, fits_plane) for n in range(_FIT)]
        closeness = _closeness(code.load(fit[-1:], FLOAT32, 1, lanes)[0]) * -0.5
        center, sums = block(0, 0), list[Vector]()
        for tap in TAPS:
            luma, *chroma = (one - other for one, other in zip(block(*tap), center, strict=True))
            weight = (dot(chroma, chroma) * closeness + 1).at_least(0)
            weighted = weight * luma
            terms = [weight, weighted, weighted * luma]
            terms += [factor * c for c in chroma for factor in (weight, weighted)]
            sums = [one + other for one, other in zip(sums, terms, strict=True)] if sums else terms
        share = code.constant(np.ones(lanes)) / (sums[0] + 1)  # the centre adds only its weight
        luma, square, *moments = (total * share for total in sums[1:])
        for index in range(2):
            mean, product = moments[2 * index : 2 * index + 2]
            slope = (product - luma * mean) / (square - luma * luma + FLAT**2)
            offset = center[index + 1] + mean - slope * (center[0] + luma)
            code.store(fit[2 * index], FLOAT32, [slope])
            code.store(fit[2 * index + 1], FLOAT32, [offset])
    return code


def _changes(opponents: Color, fit: list[Vector]) -> list[Vector]:
    """To each chroma."""
    luma, *chroma = opponents
    errors = [fit[2 * n] * luma + fit[2 * n + 1] - chroma[n] for n in range(2)]
    size = dot(errors, errors) * _closeness(fit[-1])
    room = (luma.at_most(luma * -1 + 1) * 32).clip()  # black and white have none for colour
    share = (fit[-1] * -1 + 1) * room / (size * size + 1)
    return [error * share for error in errors]


def _clean(
    code: Code, layout: Layout, row: Row, x: ir.Value, lanes: int, fit: list[Vector]
) -> None:
    if isinstance(layout, Packed):
        address, top = code.offset(row(0)[0], x, layout.size), layout.peak
        samples = code.load([address], layout.dtype, layout.channels, lanes)
        red, blue = _changes(_opponents(layout, samples), fit)
        changes = [red, dot(_TO_GREEN.tolist(), [red, blue]), blue]
        for n, change in enumerate(changes[::-1] if layout.bgr else changes):
            samples[n] = (change * top + samples[n]).at_least(0).at_most(top)
        code.store(address, layout.dtype, samples)
        return
    opponents = _means(code, layout, row, x, lanes, 1, 1)
    _, _, middle, swings = _levels(layout)
    for n, (plane, change) in enumerate(zip(row(0)[:0:-1], _changes(opponents, fit), strict=True)):
        sample = ((opponents[n + 1] + change) * (1 / swings[n]) + middle).at_least(0)
        address = code.offset(plane, x, layout.dtype.itemsize)
        code.store(address, layout.dtype, [sample.at_most(2**layout.bits - 1)])


@compiled
def _shrink_kernel(layout: Layout) -> Code:
    """`kernel(rows, width, fits, stride, plane, *planes)`, counting in samples of colour.

    Fits start a block before.
    """
    code = Code(5 + 2 * len(layout.result_rows))
    rows, width, fits, stride, plane, *planes = code.arguments
    wide, tall = _sides(layout)

    def widened(line: ir.Value, x: ir.Value, lanes: int) -> list[Vector]:
        """A row of fits, interpolated from sample `x`, which starts a block if they are many."""
        shifted, steps = code.offset(x, 1, wide // 2), np.arange(lanes) + wide // 2 * (lanes > 1)
        past = code.spread(code.builder.urem(shifted, INDEX(wide)), 1)
        along = ((code.constant(steps % wide) if lanes > 1 else past) + 0.5) * (1 / wide)
        first, fit = code.offset(line, code.builder.udiv(shifted, INDEX(wide)), 4), []
        for index in range(_FIT):
            (held,) = code.load([code.offset(first, index, plane)], FLOAT32, 1, 2 * LANES // wide)
            left, right = (held.lanes(steps // wide + n) for n in (0, 1))
            fit.append(left + (right - left) * along)
        return fit

    # A band is the rows between the centres of two rows of blocks.
    with code.loop(INDEX(-tall // 2), rows, tall) as top:
        band = code.builder.udiv(code.offset(top, 1, tall // 2), INDEX(tall))
        line = code.offset(fits, band, stride)
        first = code.builder.neg(code.minimum(code.builder.neg(top), INDEX(0)))
        for x, lanes in code.across(width, LANES):
            upper, lower = (widened(code.offset(line, n, stride), x, lanes) for n in (0, 1))
            changes = [below - above for above, below in zip(upper, lower, strict=True)]
            with code.loop(first, code.minimum(code.offset(top, 1, tall), rows)) as y:
                down = (code.spread(code.builder.sub(y, top), lanes) + 0.5) * (1 / tall)
                fit = [above + change * down for above, change in zip(upper, changes, strict=True)]
                _clean(code, layout, block_rows(code, planes, layout.result_rows, y), x, lanes, fit)
    return code


def denoise(
    layout: Layout,
    planes: Sequence[np.ndarray],
    down: np.ndarray,
    across: np.ndarray,
    threads: int | None,
    around: int | None,
) -> None:
    """In place. `planes` are native, with contiguous rows.

    `down @ across` is the share of each block's noise to keep. The two ends of the axis `around`
    are neighbours, as in a 360° picture.
    """
    (height, width), heights = planes[0].shape[:2], _heights(layout)
    rows, columns = height // BLOCK, width // BLOCK
    if not rows or not columns:
        return
    find_means, find_fits, shrink = _means_kernel(layout), _fit_kernel(), _shrink_kernel(layout)
    margin = MARGIN  # and a row more, for where pixels are left over
    means = np.empty((3, rows + 2 * margin + 1, columns + 2 * margin + LANES), np.float32)
    plane, line = means.strides[:2]

    def average(top: int, bottom: int) -> None:
        source, result = strips(planes, heights, top, bottom), means[:, margin + top :, margin:]
        find_means(bottom - top, columns, result.ctypes.data, line, plane, *addressed(source))

    share_rows(average, rows, BLOCK * width, threads)
    for axis, (lines, length) in enumerate([(means, rows), (means.swapaxes(1, 2), columns)]):
        beyond = np.r_[-margin:0, length : lines.shape[1] - margin]
        inside = beyond % length if axis == around else beyond.clip(0, length - 1)
        lines[:, margin + beyond] = lines[:, margin + inside]
    down = np.pad(down, ((1, 2), (0, 0)), "edge")
    beside = 1, means.shape[2] - columns - 1
    across = np.pad(across, ((0, 0), beside), "edge")

    def clean(top: int, bottom: int) -> None:
        fits = np.zeros((_FIT, _STRIP + 2, means.shape[2]), np.float32)
        for start in range(top, bottom, _STRIP):
            count = min(_STRIP, bottom - start)
            np.matmul(down[start : start + count + 2], across, out=fits[-1, : count + 2])
            first, held = means[:, _REACH + start :, _REACH:], (fits.ctypes.data, fits.strides[0])
            find_fits(count + 2, columns + 3, first.ctypes.data, plane, *held, line)
            strip = strips(planes, heights, start, start + count)
            shrink(*strip[-1].shape[:2], held[0], line, held[1], *addressed(strip))

    share_rows(clean, -(-height // BLOCK), BLOCK * width, threads)
