"""A camera maker's LUT, on a log clip's frames. It comes before the estimate, and so before any
recipe."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from llvmlite import ir

from uie_unfold.color.lut import Lut
from uie_unfold.image.picture import Picture
from uie_unfold.kernels.code import INDEX, Code, Vector, dot
from uie_unfold.kernels.compiled import compiled
from uie_unfold.kernels.layouts import LANES, Color, Place, Yuv, addressed, block_rows, strips
from uie_unfold.kernels.threads import share_rows


def _looked_up(code: Code, table: ir.Value, points: int, color: Color) -> Color:
    """`Lut.look_up`."""
    places = [channel * (points - 1) for channel in color]
    corners = [place.floor().at_most(points - 2) for place in places]
    red, green, blue = (place - corner for place, corner in zip(places, corners, strict=True))
    most, least = red.at_least(green).at_least(blue), red.at_most(green).at_most(blue)
    middle = red + green + blue - most - least
    strides = [3.0, 3.0 * points, 3.0 * points**2]
    darkest = dot(strides, corners)
    by_red, by_green, by_blue = (darkest + stride for stride in strides)
    brightest = darkest + sum(strides)
    but_red, but_green, but_blue = (brightest - stride for stride in strides)
    second = (red - most).by_sign((green - most).by_sign(by_blue, by_green), by_red)
    third = (least - blue).by_sign((least - green).by_sign(but_red, but_green), but_blue)
    weights: list[Vector] = [most * -1 + 1, most - middle, middle - least, least]
    indices = darkest, second, third, brightest
    return [
        dot(weights, [code.gather(code.offset(table, channel, 4), at) for at in indices]).clip()
        for channel in range(3)
    ]


@compiled
def _kernel(source: Yuv, result: Yuv, points: int) -> Code:
    """`kernel(rows, width, table, *source planes, *result planes)`, counting in blocks."""
    code = Code(15)
    rows, width, table, *planes = code.arguments
    with code.loop(INDEX(0), rows) as y:
        read, written = (
            block_rows(code, p, source.source_rows, y) for p in (planes[:6], planes[6:])
        )
        for x, lanes in code.across(width, LANES // 2):
            place = Place(code, read, written, x, lanes)
            change = partial(_looked_up, code, table, points)
            result.store(place, source.load(place), change, costly=True)
    return code


def through_lut(picture: Picture, lut: Lut, layout: Yuv, into: Sequence[np.ndarray]) -> Picture:
    """Fill these planes, which differ from the picture's only in their matrix."""
    assert picture.yuv is not None
    kernel, (rows, width) = _kernel(picture.yuv, layout, len(lut.table)), into[-1].shape

    def run(top: int, bottom: int) -> None:
        both = (
            strips(planes, layout.result_rows, top, bottom) for planes in (picture.arrays, into)
        )
        kernel(bottom - top, width, lut.table.ctypes.data, *addressed([*next(both), *next(both)]))

    share_rows(run, rows, width, None)
    return replace(picture, arrays=into, yuv=layout, space=None)
