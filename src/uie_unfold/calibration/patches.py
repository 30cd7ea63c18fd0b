"""Reading a chart's patches, given roughly where its corners are."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from uie_unfold.estimation.scene import find_scene
from uie_unfold.jobs.still import Still
from uie_unfold.kernels.layouts import peak

_HALF = 0.22  # of the square that is read, as a share of the distance between patches
_POINTS = 12  # along its side
_SHIFTS = np.array(list(product(np.linspace(-0.24, 0.24, 5), repeat=2)))  # a chart may be bent
# How far outside the corner patches' centres the four points may be: on them, at the patches'
# outer corners, or at the card's.
_MARGINS = (0.0, 0.5, 0.8)
_SPOILT = 1 / 6  # of the patches may be under glare or fingers
LIKE_A_CHART = 0.8  # the least `Patches.likeness`


@dataclass(frozen=True)
class Surface:
    """A still's colours as float sRGB, at points (x, y) in its pixels."""

    still: Still

    @cached_property
    def gain(self) -> float:
        return find_scene(self.still.picture, 64).gain

    @property
    def size(self) -> np.ndarray:
        return np.array(self.still.pixels.shape[1::-1])

    def at(self, points: np.ndarray) -> np.ndarray:
        pixels, space = self.still.pixels, self.still.space
        whole = points.clip(0, self.size - 1).astype(int)
        colors = np.nan_to_num(pixels[whole[..., 1], whole[..., 0], :3] / peak(pixels.dtype))
        return ((space.as_srgb(colors) if space else colors) * self.gain).clip(0, 1)


@dataclass(frozen=True)
class Patches:
    """In the reference's order."""

    outlines: np.ndarray  # (patch, 4, 2): the corners of what was read
    colors: np.ndarray  # (patch, 3)
    corners: np.ndarray  # (4, 2): the centres of the corner patches, in order around the chart
    likeness: float  # the share of the colours' variation that the reference explains

    @property
    def area(self) -> float:
        return float(abs(np.linalg.det(self.corners[2:] - self.corners[:2])) / 2)


def square(half: float, count: int = _POINTS) -> np.ndarray:
    """(count², 2) points."""
    return np.array(list(product(np.linspace(-half, half, count), repeat=2)))


def outline(half: float) -> np.ndarray:
    return square(half, 2)[[0, 2, 3, 1]]


def typical(samples: np.ndarray) -> np.ndarray:
    """The mean of the middle half along the last axis but one, which specks do not move."""
    quarter = samples.shape[-2] // 4
    return np.sort(samples, axis=-2)[..., quarter:-quarter, :].mean(-2)


def _homography(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    rows = []
    for (x, y), (u, v) in zip(source, target, strict=True):
        rows += [[x, y, 1, 0, 0, 0, -u * x, -u * y], [0, 0, 0, x, y, 1, -v * x, -v * y]]
    return np.append(np.linalg.solve(rows, target.ravel()), 1).reshape(3, 3)


def _projected(points: np.ndarray, homography: np.ndarray) -> np.ndarray:
    moved = points @ homography[:, :2].T + homography[:, 2]
    return np.nan_to_num(moved[..., :2] / moved[..., 2:])


def _likeness(colors: np.ndarray, reference: np.ndarray) -> float:
    known, kept = np.c_[reference, np.ones(len(reference))], np.arange(len(colors))
    for _ in range(3):
        weights = np.linalg.lstsq(known[kept], colors[kept])[0]
        errors = ((known @ weights - colors) ** 2).sum(1)
        kept = errors.argsort()[: round((1 - _SPOILT) * len(errors))]
    rising = weights[:3].sum() > 0  # what is lighter on the chart is lighter in the picture
    return float(rising * (1 - (errors[kept].mean() + 1e-5) / (colors[kept].var(0).sum() + 1e-5)))


def _layouts(
    corners: np.ndarray, count: int
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Each way that the chart may lie: its patches' places, its corners', and the homography.

    Values that are listed column by column describe the chart's mirror image.
    """
    offsets = corners - corners.mean(0)
    around = corners[np.arctan2(offsets[:, 1], offsets[:, 0]).argsort()]
    shapes = [(count // rows, rows) for rows in range(2, count) if count % rows == 0]
    for (columns, rows), margin, turn, way in product(shapes, _MARGINS, range(4), (1, -1)):
        places = np.indices((rows, columns)).reshape(2, -1).T[:, ::-1]
        ends = places[[0, columns - 1, -1, -columns]]
        seen = np.roll(around[::way], turn, axis=0)
        yield places, ends, _homography(ends + outline(margin), seen)


def read_patches(surface: Surface, corners: np.ndarray, reference: np.ndarray) -> Patches | None:
    """From four points in any order. None unless what is there looks like the reference."""

    def merit(layout: tuple[np.ndarray, ...]) -> float:
        samples = surface.at(_projected(layout[0][:, None] + square(0.3, 4), layout[2]))
        colors = typical(samples)
        uneven = samples.std(1).mean() / (colors.std(0).mean() + 1e-3)
        return _likeness(colors, reference) - uneven / 4

    try:
        with np.errstate(divide="ignore", invalid="ignore"):
            best = max(_layouts(corners, len(reference)), key=merit, default=None)
    except np.linalg.LinAlgError:  # three of the points are in a line
        return None
    if best is None:
        return None
    places, ends, homography = best
    tried = places[:, None] + _SHIFTS
    samples = surface.at(_projected(tried[:, :, None] + square(_HALF + 0.06, 8), homography))
    uneven = abs(samples - typical(samples)[:, :, None]).mean((2, 3)) + 0.003
    chosen = (uneven * (1 + 16 * (_SHIFTS**2).sum(1))).argmin(1)
    centers = (places + _SHIFTS[chosen])[:, None]
    colors = typical(surface.at(_projected(centers + square(_HALF), homography)))
    outlines = _projected(centers + outline(_HALF), homography)
    patches = Patches(outlines, colors, _projected(ends, homography), _likeness(colors, reference))
    seen = ((outlines.mean(1) >= 0) & (outlines.mean(1) < surface.size)).all()
    return patches if seen and patches.likeness >= LIKE_A_CHART else None
