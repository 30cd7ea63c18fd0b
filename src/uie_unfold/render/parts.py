"""What passes hand to each other. Sizes and boxes are of pixels as they are stored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from uie_unfold.correction.step import interpolation
from uie_unfold.image.framing import Region, Size
from uie_unfold.image.picture import Picture


def all_of(size: Size) -> Region:
    return 0, 0, *size


def grown(
    region: Region, margin: int, size: Size, *, multiple: int = 1, around: int | None = None
) -> Region:
    """By at least the margin, to edges that are multiples, and no further than the picture.

    It takes all of the axis `around`, whose two ends are neighbours.
    """
    left, top = (max(edge - margin, 0) // multiple * multiple for edge in region[:2])
    right, bottom = (-(-(edge + margin) // multiple) * multiple for edge in region[2:])
    if around == 0:
        top, bottom = 0, size[1]
    if around == 1:
        left, right = 0, size[0]
    return left, top, min(right, size[0]), min(bottom, size[1])


def on_blocks(
    grid: np.ndarray, size: Size, side: int, corner: tuple[int, int], shape: tuple[int, ...]
) -> np.ndarray:
    """A grid over the whole picture, interpolated for this many square blocks from the corner."""
    down, across = (
        interpolation(cells, length // side + 2, 0, length / side / (length // side + 2))
        for cells, length in zip(grid.shape, size[::-1], strict=True)
    )
    down, across = down[corner[1] // side :][: shape[0]], across[corner[0] // side :][: shape[1]]
    return down @ (grid @ across.T)


@dataclass(frozen=True)
class Part:
    """A picture, or a piece of one."""

    picture: Picture
    corner: tuple[int, int] = (0, 0)  # left and top, within the whole
    is_spare: bool = False  # its pixels may be overwritten

    def own(self, region: Region) -> Region:
        """A region of the whole, counted from this part's corner."""
        x, y = self.corner
        return region[0] - x, region[1] - y, region[2] - x, region[3] - y

    def within(self, region: Region) -> "Part":
        """A view of this region of the whole."""
        left, top, right, bottom = self.own(region)
        picture = self.picture
        if (left, top, right, bottom) == all_of(picture.size):
            return self
        window = np.s_[top:bottom, left:right]
        empty, grain = (None if p is None else p[window] for p in (picture.empty, picture.grain))
        piece = replace(picture, arrays=[picture.pixels[window]], empty=empty, grain=grain)
        return Part(piece, region[:2], self.is_spare)

    def with_pixels(self, pixels: np.ndarray, corner: tuple[int, int] | None = None) -> "Part":
        """New ones, which later passes may overwrite."""
        return Part(replace(self.picture, arrays=[pixels]), corner or self.corner, is_spare=True)


class Pass(Protocol):
    """One change to a picture. It is made for that picture, and left out if it would do nothing."""

    @property
    def size(self) -> Size:
        """Of its whole result."""

    def needs(self, region: Region) -> Region:
        """The part of its input that this part of its result is made from."""

    def run(self, part: Part, region: Region) -> Part:
        """From what it `needs` for the region, to a part that holds the region."""


def needed(passes: Sequence[Pass], region: Region) -> list[Region]:
    """What goes into each pass, and then the region that comes out of the last."""
    regions = [region]
    for one in reversed(passes):
        regions.insert(0, one.needs(regions[0]))
    return regions


def run_all(passes: Sequence[Pass], part: Part, region: Region) -> Part:
    first, *later = needed(passes, region)
    part = part.within(first)
    for one, wanted in zip(passes, later, strict=True):
        part = one.run(part, wanted).within(wanted)
    return part
