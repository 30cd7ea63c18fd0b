"""The pass that finds a photo's grain and blocks, for the colour pass to take away.

It changes no pixel itself: grain is often finer than one level, so rounding would bring it back.
"""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from uie_unfold.image.framing import Region, Size
from uie_unfold.kernels.code import FLOAT32, INDEX, Code
from uie_unfold.kernels.compiled import compiled
from uie_unfold.kernels.layouts import GRAIN_UNIT, LANES, NO_GRAIN, addressed, as_grain, block_rows
from uie_unfold.kernels.threads import share_rows
from uie_unfold.render.luma import luma_of
from uie_unfold.render.networks import run_network
from uie_unfold.render.noise import Noise
from uie_unfold.render.parts import Part, grown, on_blocks

BLOCK = 4
_GROUP = 2 * BLOCK  # the network looks further in pairs of blocks
_BEFORE, _AFTER = 20, 24  # pixels that it reads to either side of its result
_TILE = 512, 768  # rows and columns


@compiled
def _kernel() -> Code:
    """`kernel(rows, columns, plane, *found, *scales, *grain)`: a block's channels to its pixels."""
    code = Code(9)
    rows, columns, plane, *planes = code.arguments
    with code.loop(INDEX(0), rows) as y:
        row = block_rows(code, planes, (1, 1, BLOCK), y)
        for x, lanes in code.across(columns, LANES // 2):
            found, scales = (code.offset(start, x, 4) for start in row(0)[:2])
            (scale,) = code.load([scales], FLOAT32, 1, lanes)
            for down in range(BLOCK):
                places = (code.offset(found, down * BLOCK + n, plane) for n in range(BLOCK))
                values = (code.load([place], FLOAT32, 1, lanes)[0] * scale for place in places)
                address = code.offset(row(down)[2], x, 2 * BLOCK)
                code.store(address, np.dtype(np.uint16), list(map(as_grain, values)))
    return code


@dataclass(frozen=True)
class GrainPass:
    noise: Noise
    shares: np.ndarray  # a grid: how much of the grain goes
    size: Size
    around: int | None = None  # the axis whose two ends are neighbours, in a 360° picture
    threads: int | None = None

    def needs(self, region: Region) -> Region:
        return grown(region, _AFTER, self.size, multiple=_GROUP, around=self.around)

    def run(self, part: Part, region: Region) -> Part:
        width, height = part.picture.size
        rounded_up = width + -width % _GROUP, height + -height % _GROUP
        grain = np.empty(rounded_up[::-1], np.uint16)
        left, top, right, bottom = grown(part.own(region), 0, rounded_up, multiple=_GROUP)
        tiles = [
            (x, y, min(x + _TILE[1], right), min(y + _TILE[0], bottom))
            for y, x in product(range(top, bottom, _TILE[0]), range(left, right, _TILE[1]))
        ]

        def find(first: int, last: int) -> None:
            for tile in tiles[first:last]:
                self._find(part, tile, grain[tile[1] : tile[3], tile[0] : tile[2]])

        share_rows(find, len(tiles), _TILE[0] * _TILE[1], self.threads)
        return replace(part, picture=replace(part.picture, grain=grain[:height, :width]))

    def _find(self, part: Part, tile: Region, grain: np.ndarray) -> None:
        left, top, right, bottom = tile
        corner = left + part.corner[0], top + part.corner[1]
        rows, columns = (length // BLOCK for length in grain.shape)
        shares = on_blocks(self.shares, self.size, BLOCK, corner, (rows, columns))
        if not shares.any():
            grain[...] = NO_GRAIN
            return
        reach = left - _BEFORE, top - _BEFORE, right + _AFTER, bottom + _AFTER
        luma = luma_of(part.picture, reach, "reflect", self.around)
        luma *= 1 / self.noise.level
        margin = _BEFORE // BLOCK - 1
        found = run_network("grain", luma[None], self.noise.spectrum)[:, margin:, margin:]
        scales = shares * (self.noise.level / GRAIN_UNIT)
        _kernel()(rows, columns, found.strides[0], *addressed([found[0], scales, grain]))
