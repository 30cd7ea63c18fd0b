"""The pass that fades backscatter and marine snow into the water around them."""

from dataclasses import dataclass, replace

import numpy as np

from uie_unfold.image.framing import Region, Size
from uie_unfold.render import verdict
from uie_unfold.render.cells import GROUP, Cells
from uie_unfold.render.fill import REACH, fill
from uie_unfold.render.networks import run_network
from uie_unfold.render.parts import Part, grown, on_blocks

_MARGIN = 3 * GROUP + verdict.REACH + REACH  # cells, for the network, its verdict and the painting
_HURRIED_CELLS = 2000
_CELLS = {5e6: 4, 24e6: 8, np.inf: 16}  # up to so many pixels, a cell's side: specks grow with them


@dataclass(frozen=True)
class SpeckPass:
    shares: np.ndarray  # a grid: how much of each speck goes
    amount: float  # beyond 1, less certain ones go too
    gain: float  # on samples that don't fill their range
    size: Size
    hurried: bool = False  # for video by default: larger cells, and only the surest of them
    threads: int | None = None

    @property
    def side(self) -> int:
        """Of a cell."""
        pixels = self.size[0] * self.size[1] * (4 if self.hurried else 1)
        return next(side for most, side in _CELLS.items() if pixels <= most)

    def needs(self, region: Region) -> Region:
        return grown(region, _MARGIN * self.side, self.size, multiple=GROUP * self.side)

    def run(self, part: Part, region: Region) -> Part:
        picture, side = part.picture, self.side
        if min(picture.size) < side:
            return part
        if not part.is_spare:
            picture = replace(picture, arrays=[array.copy() for array in picture.arrays])
        cells = Cells(picture, side, self.threads)
        rows, columns = shape = cells.means.shape[1:]
        features = cells.features(picture.white / self.gain)
        logits = run_network("specks", features)[0, :rows, :columns]
        chances = verdict.chances(logits, features[:, 1 : rows + 1, 1 : columns + 1], self.amount)
        shares = on_blocks(self.shares, self.size, side, part.corner, shape)
        if self.hurried and chances.size > _HURRIED_CELLS:
            shares[chances < np.partition(chances, -_HURRIED_CELLS, None)[-_HURRIED_CELLS]] = 0
        fill(cells, chances, shares)
        return Part(picture, part.corner, is_spare=True)
