"""Keeping a map's no-data pixels out of the passes, and as they were."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from uie_unfold.image.framing import Region, Size
from uie_unfold.render.parts import Part, Pass, needed, run_all


@dataclass(frozen=True)
class SparingHoles:
    passes: Sequence[Pass]  # that move no pixel

    @property
    def size(self) -> Size:
        return self.passes[-1].size

    def needs(self, region: Region) -> Region:
        return needed(self.passes, region)[0]

    def run(self, part: Part, region: Region) -> Part:
        if not part.is_spare:
            part = part.with_pixels(part.picture.pixels.copy())
        inner = part.within(region).picture
        assert inner.empty is not None
        held = inner.pixels[inner.empty]
        part.picture.pixels[part.picture.empty] = 0  # they may be −9999, or NaN
        result = run_all(self.passes, part, region)
        pixels = np.asarray(result.picture.pixels, held.dtype)
        pixels[inner.empty] = held
        return result.with_pixels(pixels)
