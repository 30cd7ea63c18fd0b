"""A picture as small square cells, which is how specks are looked for."""

from functools import reduce

import numpy as np

from uie_unfold.image.picture import Picture
from uie_unfold.kernels.code import FLOAT32, INDEX, Code, Vector, dot
from uie_unfold.kernels.compiled import compiled
from uie_unfold.kernels.layouts import LANES, Packed, addressed, block_rows, readable
from uie_unfold.kernels.threads import share_rows

FEATURES = 5  # mean R, G and B, and how far the brightest and the darkest pixel are from the mean
GROUP = 8  # the network takes cells in squares of this side
_STRIP = 32  # rows of cells, which bounds the copy that a strided or float64 picture needs


@compiled
def _kernel(layout: Packed, width: int, height: int, spans: bool) -> Code:
    """`kernel(rows, columns, *source, *means, *spans, plane)`. Spans are of luma, or of green."""
    code = Code(9)
    rows, columns, source, stride, means, line, extremes, _, plane = code.arguments
    channels, bright = layout.channels, int(layout.channels > 1)
    with code.loop(INDEX(0), rows) as y:
        row = block_rows(code, [source, stride], [height], y)
        for x, lanes in code.across(columns, 2 * LANES // max(width, 4)):
            starts = [code.offset(row(down)[0], x, width * layout.size) for down in range(height)]
            shape = layout.dtype, width * channels, lanes
            sums, shares = code.load(starts, *shape), [1 / (width * height)] * width
            found = [dot(shares, sums[n::channels]) for n in range(min(channels, 3))]
            outputs = [(means, found)]
            if spans:
                high = reduce(Vector.at_least, code.load(starts, *shape, "max")[bright::channels])
                low = reduce(Vector.at_most, code.load(starts, *shape, "min")[bright::channels])
                outputs.append((extremes, [high - found[bright], found[bright] - low]))
            for address, vectors in outputs:
                at = code.offset(code.offset(address, y, line), x, 4)
                for index, vector in enumerate(vectors):
                    code.store(code.offset(at, index, plane), FLOAT32, [vector])
    return code


class Cells:
    """The pixels past the last whole cell are left out."""

    def __init__(self, picture: Picture, side: int, threads: int | None = None) -> None:
        self._picture = picture
        columns, rows = (length // side for length in picture.size)
        shared = (picture.yuv.block_width, picture.yuv.block_height) if picture.yuv else (1, 1)
        self.views = []  # of each array: (rows, height, columns, width, channels)
        for index, array in enumerate(picture.arrays):
            width, height = (side // (pixels if index else 1) for pixels in shared)
            whole = np.atleast_3d(array)[: rows * height, : columns * width]
            self.views.append(whole.reshape(rows, height, columns, width, -1))
        self._measured = np.empty((FEATURES, rows, columns), np.float32)
        self.means = self._measured[:3]  # in the picture's own channels and units
        share_rows(self._measure, rows, columns * side**2, threads)
        if picture.pixels.dtype.kind == "f":
            np.nan_to_num(self._measured, copy=False).clip(0, 1, out=self._measured)

    def _measure(self, top: int, bottom: int) -> None:
        dtype, measured = self._picture.layout.dtype, self._measured
        for index, view in enumerate(self.views):
            _, height, columns, width, channels = view.shape
            kernel = _kernel(Packed(dtype, channels), width, height, index == 0)
            for start in range(top, bottom, _STRIP):
                strip = view[start : min(start + _STRIP, bottom)]
                source = readable(strip.reshape(-1, columns * width, channels), dtype)
                planes = addressed([source, measured[index, start:], measured[3, start:]])
                kernel(len(strip), columns, *planes, measured.strides[0])

    def features(self, white: float) -> np.ndarray:
        """(FEATURES, 8m + 2, 8n + 2), with the cells at the edges repeated to fill it."""
        picture, (_, rows, columns) = self._picture, self.means.shape
        found = self._measured * np.float32(1 / white)
        if picture.yuv:
            to_rgb = picture.yuv.to_rgb[:3].astype(np.float32)
            colors = np.tensordot(to_rgb[:, :3], self.means, 1) + to_rgb[:, 3:, None]
            colors.clip(0, 1, out=found[:3])
        elif picture.bgr:
            found[:3] = found[2::-1]
        return np.pad(found, ((0, 0), (1, 1 + -rows % GROUP), (1, 1 + -columns % GROUP)), "edge")
