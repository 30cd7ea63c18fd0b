"""A picture's brightness as a plane of floats, in which white is 1."""

from dataclasses import replace
from typing import Literal

import numpy as np

from uie_unfold.color.spaces import LUMA
from uie_unfold.image.framing import Region
from uie_unfold.image.picture import Picture
from uie_unfold.kernels.code import FLOAT32, INDEX, Code, dot
from uie_unfold.kernels.compiled import compiled
from uie_unfold.kernels.layouts import LANES, Packed, addressed, readable
from uie_unfold.render.parts import all_of


def first_layout(picture: Picture) -> Packed:
    """Of its first array. A video frame's luma is a picture of one channel."""
    layout = picture.layout
    return layout if isinstance(layout, Packed) else Packed(layout.dtype, 1)


@compiled
def _kernel(layout: Packed, white: int) -> Code:
    """`kernel(rows, width, *source, *luma)`."""
    code = Code(6)
    rows, width, source, source_stride, luma, stride = code.arguments
    weights = ((LUMA if layout.channels > 1 else np.ones(1)) / white).tolist()
    with code.loop(INDEX(0), rows) as y:
        for x, lanes in code.across(width, LANES):
            at = code.offset(code.offset(source, y, source_stride), x, layout.size)
            samples = code.load([at], layout.dtype, layout.channels, lanes)[:3]
            if layout.dtype.kind == "f":
                samples = [sample.clip() for sample in samples]
            mixed = dot(weights, samples[::-1] if layout.bgr else samples)
            code.store(code.offset(code.offset(luma, y, stride), x, 4), FLOAT32, [mixed])
    return code


def luma_of(
    picture: Picture,
    region: Region | None = None,
    beyond: Literal["edge", "reflect"] = "edge",
    around: int | None = None,
) -> np.ndarray:
    """The region may pass the picture's edges. The two ends of the axis `around` are neighbours."""
    left, top, right, bottom = region or all_of(picture.size)
    spans = (top, bottom), (left, right)
    inside = [slice(max(start, 0), stop) for start, stop in spans]
    if around is not None:
        inside[around] = slice(None)
        joined = picture.pixels[tuple(inside)].take(range(*spans[around]), around, mode="wrap")
        rest = [(min(start, 0), stop - max(start, 0)) for start, stop in spans]
        rest[around] = 0, joined.shape[around]
        (top, bottom), (left, right) = rest
        return luma_of(replace(picture, arrays=[joined]), (left, top, right, bottom), beyond)
    layout = first_layout(picture)
    source = readable(picture.pixels[tuple(inside)], layout.dtype)
    luma = np.empty((bottom - top, right - left), np.float32)
    first = max(-top, 0), max(-left, 0)
    known = luma[first[0] :, first[1] :]
    _kernel(layout, picture.white)(*source.shape[:2], *addressed([source, known]))
    for lines, start, length in zip((luma, luma.T), first, source.shape, strict=False):
        outside = np.r_[:start, start + length : len(lines)]
        if outside.size:
            padding = start, len(lines) - start - length
            lines[outside] = lines[start + np.pad(np.arange(length), padding, beyond)[outside]]
    return luma
