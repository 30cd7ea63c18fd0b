"""The pass that steepens edges. Only brightness changes.

A pixel moves away from its blur, but never past its darkest or its brightest neighbour, so no edge
gets a halo. Where those two differ by no more than the picture's grain, it stays as it is.
"""

from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from llvmlite import ir

from uie_unfold.image.framing import Region, Size
from uie_unfold.image.picture import Picture
from uie_unfold.kernels.code import FLOAT32, INDEX, Code, Vector, dot
from uie_unfold.kernels.compiled import compiled
from uie_unfold.kernels.layouts import LANES, Packed, addressed
from uie_unfold.kernels.threads import share_rows
from uie_unfold.render.luma import first_layout, luma_of
from uie_unfold.render.parts import Part, grown

BLUR = [1 / 16, 4 / 16, 6 / 16, 4 / 16, 1 / 16]  # a binomial, of σ 1
MARGIN = len(BLUR) // 2
GAIN = 1.6  # on a pixel's distance from its blur, at an amount of 1
GRAIN_SPANS = 2.0  # sharpening begins at this many of the grain's spans, and is whole at twice that
_LEAST_SPAN = 1.5 / 255  # rounding to 8 bits alone leaves this much
_MOST_SPAN = 12 / 255  # beyond this, the flattest parts hold texture, and not just grain
_FLATTEST, _MOST_RAISED = 0.25, 0.8  # quantiles over the patches
_STRIP = 64  # rows


def _spans(patches: Picture) -> np.ndarray:
    """How far apart 3×3 neighbours are, from 0 to 1: a mean for each 16×4 pixels."""
    luma = luma_of(patches)
    rows, columns = luma.shape[0] // 4, luma.shape[1] // 16
    cells = luma[: 4 * rows, : 16 * columns].reshape(rows, 4, columns, 4, 4)[:, :3, :, :, :3]
    return np.ptp(cells, axis=(1, 4)).mean(2).ravel()


def grain_of(before: Picture, after: Picture, kept: float) -> float:
    """The span of the grain, where the correction raises it most, from `Picture.patches`.

    `kept` is the share of it that is left when the picture has been shrunk.
    """
    own, raised = _spans(before), _spans(after)
    grainy = own > 0  # bars and blown highlights are not
    if not grainy.any():
        return _LEAST_SPAN
    span = min(np.quantile(own[grainy], _FLATTEST), _MOST_SPAN)
    gain = np.quantile(raised[grainy] / own[grainy], _MOST_RAISED)
    return max(float(kept * span * gain), _LEAST_SPAN)


def _change(around: list[list[Vector]], gain: Vector, floor: Vector) -> Vector:
    """To the middle of 5×5 pixels."""
    own = around[MARGIN][MARGIN]
    blur = dot(BLUR, [dot(BLUR, row) for row in around])
    near = [luma for row in around[1:-1] for luma in row[1:-1]]
    low, high = reduce(Vector.at_most, near), reduce(Vector.at_least, near)
    share = ((high - low) / floor - 1).clip()
    return ((own - blur) * gain * share + own).at_least(low).at_most(high) - own


@compiled
def _kernel(layout: Packed, white: int) -> Code:
    """`kernel(rows, width, numbers, *luma, *pixels)`. The numbers are `_change`'s."""
    code = Code(7)
    rows, width, numbers, luma, luma_stride, pixels, stride = code.arguments

    def neighbour(line: ir.Value, x: ir.Value, lanes: int, down: int, right: int) -> Vector:
        at = code.offset(code.offset(code.offset(line, down, luma_stride), x, 4), right, 4)
        return code.load([at], FLOAT32, 1, lanes)[0]

    with code.loop(INDEX(0), rows) as y:
        line, taps = code.offset(luma, y, luma_stride), range(len(BLUR))
        for x, lanes in code.across(width, LANES // 2):
            around = [[neighbour(line, x, lanes, down, right) for right in taps] for down in taps]
            change = _change(around, *code.floats(numbers, 2, lanes))
            at = code.offset(code.offset(pixels, y, stride), x, layout.size)
            samples = code.load([at], layout.dtype, layout.channels, lanes)
            samples[:3] = [(change * white + s).at_least(0).at_most(white) for s in samples[:3]]
            code.store(at, layout.dtype, samples)
    return code


@dataclass(frozen=True)
class SharpenPass:
    amount: float
    grain: float  # by `grain_of`
    size: Size
    threads: int | None = None

    def needs(self, region: Region) -> Region:
        return grown(region, MARGIN, self.size)

    def run(self, part: Part, region: Region) -> Part:
        picture, layout = part.picture, first_layout(part.picture)
        kernel = _kernel(layout, picture.white)
        numbers = np.array([GAIN * self.amount, GRAIN_SPANS * self.grain], np.float32)
        result, (width, height) = np.empty(picture.pixels.shape, layout.dtype), picture.size

        def sharpen(top: int, bottom: int) -> None:
            for start in range(top, bottom, _STRIP):
                stop = min(start + _STRIP, bottom)
                luma = luma_of(picture, (-MARGIN, start - MARGIN, width + MARGIN, stop + MARGIN))
                result[start:stop] = picture.pixels[start:stop]
                kernel(stop - start, width, numbers.ctypes.data, *addressed([luma, result[start:]]))

        share_rows(sharpen, height, width, self.threads)
        sharp = replace(picture, arrays=[result, *picture.arrays[1:]])
        return Part(sharp, part.corner, is_spare=True)
