"""Take back the colour noise that a correction's gain amplifies. Brightness is not touched.

Around each 4×4 block, chroma is fitted as a straight line in luma over the nearby blocks of a like
colour (a guided filter: He, Sun and Tang, 2013). What a pixel's chroma differs from that by is
divided by the gain if it is as small as noise, and is kept if it is larger.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from llvmlite import ir

from uie_unfold.correction.colorspace import LUMA
from uie_unfold.correction.jit import FLOAT32, INDEX, Code, Vector, dot
from uie_unfold.correction.kernels import LANES, Packed
from uie_unfold.correction.step import interpolation
from uie_unfold.correction.threads import share_rows

BLOCK = 4
_REACH = 2  # blocks
_TAPS = [(y, x) for y in range(-2, 3) for x in range(-2, 3) if (x + y) % 2 == 0]
_STRIP = 16  # rows of blocks whose fits are held at once
_FIT = 5  # planes: each chroma's slope and offset, and the share of noise that is kept
_NOISE = 0.028  # chroma of this size, before the gain, is as likely noise as not
_MOST_NOISE = 0.16  # after the gain. Anything larger is some thing's colour.
_FLAT = 0.07  # a spread of luma under this says nothing about chroma
_POWER = 1.7  # the fit holds some noise too, so the rest is divided by more than the gain

_TO_CHROMA = np.eye(3)[[0, 2]] - LUMA  # R − Y and B − Y
_TO_GREEN = -LUMA[[0, 2]] / LUMA[1]  # the change of green that keeps luma as it is


def kept_noise(gains: np.ndarray, amount: float) -> np.ndarray:
    """For (..., 3, 3) gains on colour: the share of the chroma noise after them to keep."""
    gain = np.linalg.norm(_TO_CHROMA @ gains, axis=(-2, -1)) / np.linalg.norm(_TO_CHROMA)
    return (np.maximum(gain, 1) ** (-_POWER * amount)).astype(np.float32)


def _opponents(color: list[Vector]) -> list[Vector]:
    luma = dot(LUMA.tolist(), color[:3])
    return [luma, color[0] - luma, color[2] - luma]


def _closeness(kept: Vector) -> Vector:
    """1 / the square of the largest chroma that is taken for noise."""
    return (kept * (kept * (0.7 / _NOISE**2) + 0.3 / _NOISE**2)).at_least(1 / _MOST_NOISE**2)


@cache
def _means_kernel(layout: Packed) -> Callable[..., None]:
    """`kernel(rows, width, pixels, stride, means, stride, plane)`, counting in blocks."""
    code = Code(7)
    rows, width, pixels, stride, means, means_stride, plane = code.arguments
    channels, scale = layout.channels, 1 / (BLOCK**2 * layout.peak)
    with code.loop(INDEX(0), rows) as y:
        lines = [code.offset(pixels, code.offset(INDEX(n), y, BLOCK), stride) for n in range(BLOCK)]
        for x, lanes in code.across(width, LANES // 2):
            starts = [code.offset(line, x, BLOCK * layout.size) for line in lines]
            sums = code.load(starts, layout.dtype, BLOCK * channels, lanes)
            color = [dot([scale] * BLOCK, sums[channel::channels]) for channel in range(3)]
            first = code.offset(code.offset(means, y, means_stride), x, 4)
            for index, mean in enumerate(_opponents(color)):
                code.store(code.offset(first, index, plane), FLOAT32, [mean])
    return code.compile()


@cache
def _fit_kernel() -> Callable[..., None]:
    """`kernel(rows, width, means, means' plane, fits, fits' plane, stride)`. Rows are padded."""
    code = Code(7)
    rows, width, means, means_plane, fits, fits_plane, stride = code.arguments
    lanes = LANES // 2
    with code.loop(INDEX(0), rows) as y, code.loop(INDEX(0), width, lanes) as x:
        place = code.offset(code.offset(INDEX(0), y, stride), x, 4)

        def block(down: int, right: int) -> list[Vector]:
            first = code.offset(code.offset(code.offset(means, place, 1), down, stride), right, 4)
            planes = (code.offset(first, index, means_plane) for index in range(3))
            return [code.load([at], FLOAT32, 1, lanes)[0] for at in planes]

        fit = [code.offset(code.offset(fits, place, 1), n, fits_plane) for n in range(_FIT)]
        closeness = _closeness(code.load(fit[-1:], FLOAT32, 1, lanes)[0]) * 0.5
        center, sums = block(0, 0), list[Vector]()
        for tap in _TAPS:
            luma, *chroma = (one - other for one, other in zip(block(*tap), center, strict=True))
            weight = (dot(chroma, chroma) * closeness * -1 + 1).at_least(0)
            weighted = weight * luma
            terms = [weight, weighted, weighted * luma]
            terms += [factor * c for c in chroma for factor in (weight, weighted)]
            sums = [one + other for one, other in zip(sums, terms, strict=True)] if sums else terms
        luma, square, *moments = (total / sums[0] for total in sums[1:])
        for index in range(2):
            mean, product = moments[2 * index : 2 * index + 2]
            slope = (product - luma * mean) / (square - luma * luma + _FLAT**2)
            offset = center[index + 1] + mean - slope * (center[0] + luma)
            code.store(fit[2 * index], FLOAT32, [slope])
            code.store(fit[2 * index + 1], FLOAT32, [offset])
    return code.compile()


def _cleaned(samples: list[Vector], fit: list[Vector], peak: int) -> list[Vector]:
    luma, *chroma = (v * (1 / peak) for v in _opponents(samples))
    errors = [fit[2 * n] * luma + fit[2 * n + 1] - chroma[n] for n in range(2)]
    size = dot(errors, errors) * _closeness(fit[-1])
    room = (luma.at_most(luma * -1 + 1) * 32).at_most(1)  # black and white have none for colour
    share = (fit[-1] * -peak + peak) * room / (size * size + 1)
    red, blue = (error * share for error in errors)
    changes = red, dot(_TO_GREEN.tolist(), [red, blue]), blue
    return [(samples[n] + changes[n]).at_least(0).at_most(peak) for n in range(3)] + samples[3:]


@cache
def _shrink_kernel(layout: Packed) -> Callable[..., None]:
    """`kernel(rows, width, pixels, stride, fits, stride, plane)`. Fits start a block before."""
    code = Code(7)
    rows, width, pixels, stride, fits, fits_stride, plane = code.arguments

    half = BLOCK // 2

    def widened(line: ir.Value, x: ir.Value, lanes: int) -> list[Vector]:
        """A row of fits, interpolated at pixels from `x`, which starts a block if they are many."""
        shifted, steps = code.offset(x, 1, half), np.arange(lanes) + half * (lanes > 1)
        past = code.spread(code.builder.urem(shifted, INDEX(BLOCK)), 1)
        along = ((code.constant(steps % BLOCK) if lanes > 1 else past) + 0.5) * (1 / BLOCK)
        first, fit = code.offset(line, code.builder.udiv(shifted, INDEX(BLOCK)), 4), []
        for index in range(_FIT):
            (held,) = code.load([code.offset(first, index, plane)], FLOAT32, 1, LANES // 2)
            left, right = (held.lanes(steps // BLOCK + n) for n in (0, 1))
            fit.append(left + (right - left) * along)
        return fit

    # A band is the rows between the centres of two rows of blocks.
    with code.loop(INDEX(-half), rows, BLOCK) as top:
        line = code.offset(
            fits, code.builder.udiv(code.offset(top, 1, half), INDEX(BLOCK)), fits_stride
        )
        first = code.builder.neg(code.minimum(code.builder.neg(top), INDEX(0)))
        for x, lanes in code.across(width, LANES):
            upper, lower = (widened(code.offset(line, n, fits_stride), x, lanes) for n in (0, 1))
            changes = [below - above for above, below in zip(upper, lower, strict=True)]
            with code.loop(first, code.minimum(code.offset(top, 1, BLOCK), rows)) as y:
                down = (code.spread(code.builder.sub(y, top), lanes) + 0.5) * (1 / BLOCK)
                fit = [above + change * down for above, change in zip(upper, changes, strict=True)]
                address = code.offset(code.offset(pixels, y, stride), x, layout.size)
                samples = code.load([address], layout.dtype, layout.channels, lanes)
                code.store(address, layout.dtype, _cleaned(samples, fit, layout.peak))
    return code.compile()


def denoise(pixels: np.ndarray, kept: np.ndarray, threads: int | None = None) -> None:
    """In place. `kept` is a grid of `kept_noise`; `pixels` is native, with contiguous rows."""
    height, width, channels = pixels.shape
    rows, columns = height // BLOCK, width // BLOCK
    if not rows or not columns or kept.min() >= 1:
        return
    layout, stride = Packed(pixels.dtype, channels), pixels.strides[0]
    find_means, find_fits, shrink = _means_kernel(layout), _fit_kernel(), _shrink_kernel(layout)
    # Fits are needed a block beyond each edge, and two beyond where pixels are left over.
    margin = _REACH + 1
    means = np.empty((3, rows + 2 * margin + 1, columns + 2 * margin + LANES), np.float32)
    plane, line = means.strides[:2]

    def average(top: int, bottom: int) -> None:
        source, result = pixels[BLOCK * top :], means[:, margin + top :, margin:]
        find_means(
            bottom - top, columns, source.ctypes.data, stride, result.ctypes.data, line, plane
        )

    share_rows(average, rows, BLOCK * width, threads)
    for planes, length in ((means, rows), (means.swapaxes(1, 2), columns)):
        planes[:, :margin] = planes[:, margin, None]
        planes[:, margin + length :] = planes[:, margin + length - 1, None]
    down = np.pad(interpolation(len(kept), rows), ((1, 2), (0, 0)), "edge")
    beside = 1, means.shape[2] - columns - 1
    across = np.pad(kept @ interpolation(kept.shape[1], columns).T, ((0, 0), beside), "edge")

    def clean(top: int, bottom: int) -> None:
        fits = np.zeros((_FIT, _STRIP + 2, means.shape[2]), np.float32)
        for start in range(top, bottom, _STRIP):
            count = min(_STRIP, bottom - start)
            np.matmul(down[start : start + count + 2], across, out=fits[-1, : count + 2])
            first, held = means[:, _REACH + start :, _REACH:], (fits.ctypes.data, fits.strides[0])
            find_fits(count + 2, columns + 3, first.ctypes.data, plane, *held, line)
            strip = pixels[BLOCK * start : BLOCK * (start + count)]
            shrink(len(strip), width, strip.ctypes.data, stride, held[0], line, held[1])

    share_rows(clean, -(-height // BLOCK), BLOCK * width, threads)
