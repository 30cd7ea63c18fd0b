"""The passes that crop and straighten, and that shrink. Both work on the upright picture."""

from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from uie_unfold.image.framing import Framing, Region, Size, with_pillow
from uie_unfold.image.orientation import as_stored, stored_region, turned_size, upright_region
from uie_unfold.render.parts import Part, all_of


def _moved(part: Part, shown: np.ndarray, corner: tuple[int, int], *, is_spare: bool) -> Part:
    pixels = as_stored(shown, part.picture.orientation)
    picture = replace(part.picture, arrays=[pixels], empty=None, wraps=False)
    return Part(picture, corner, is_spare)


@dataclass(frozen=True)
class FramingPass:
    framing: Framing
    whole: Size  # of its input
    orientation: int

    @property
    def _shown_whole(self) -> Size:
        return turned_size(self.whole, self.orientation)

    @property
    def size(self) -> Size:
        return turned_size(self.framing.placement(self._shown_whole)[1], self.orientation)

    def needs(self, region: Region) -> Region:
        shown = upright_region(region, self.size, self.orientation)
        reached = self.framing.reach(self._shown_whole, shown)
        return stored_region(reached, self._shown_whole, self.orientation)

    def run(self, part: Part, region: Region) -> Part:
        shown = upright_region(region, self.size, self.orientation)
        cut = self.framing.cut(part.picture.upright_pixels, self._shown_whole, shown)
        return _moved(part, cut, region[:2], is_spare=part.is_spare or bool(self.framing.degrees))


@dataclass(frozen=True)
class ShrinkPass:
    whole: Size  # of its input
    size: Size

    def needs(self, region: Region) -> Region:
        return all_of(self.whole)

    def run(self, part: Part, region: Region) -> Part:
        size = turned_size(self.size, part.picture.orientation)
        small = with_pillow(
            part.picture.upright_pixels, lambda plane: plane.resize(size, Image.Resampling.LANCZOS)
        )
        return _moved(part, small, (0, 0), is_spare=True)
