"""The pass that finds a video frame's grain, as what it differs from the frames before it by.

The cleaned past is moved to where the scene now is. Where the two still differ by more than noise,
as at a fish, the past counts for nothing. No later frame is needed, so a feed gains no delay.
"""

from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from uie_unfold.correction.step import interpolation
from uie_unfold.image.framing import Region, Size
from uie_unfold.kernels.layouts import addressed
from uie_unfold.kernels.threads import share_rows
from uie_unfold.render import motion
from uie_unfold.render.luma import luma_of
from uie_unfold.render.noise import Noise
from uie_unfold.render.parts import Part, all_of
from uie_unfold.render.temporal_kernel import BAND, WIDE, blend_kernel

_MEMORY = 0.85  # the most that the past counts for
_FARTHEST = 60  # pixels that the scene is followed from one frame to the next
_BORDER = 72  # 64 would make 1080p's rows a power of two apart, which is slow in the cache
_UNSEEN = -9.0  # the past beyond the frame, which matches nothing
_DRIFTS, _SPREADS = 4.0, 2.8  # so many times what noise gives, and the past counts half
_MOST_WHEN_LOST = 6  # noise floors: stronger grain than this may be sand that has moved
_SMOOTHING = 0.6  # of the grain's variance


class Limits(NamedTuple):
    """For one frame's blocks."""

    memory: float
    drift: float  # a mean difference from the past of this size halves its weight
    spread: float  # and so does this RMS difference
    smoothing: float  # with this mean square distance from its blur, a block moves halfway there


def _cubic(share: np.ndarray) -> np.ndarray:
    """Catmull and Rom's weights. Bilinear ones would blur the past more with every frame."""
    rest = 1 - share
    before, after = -share * rest**2 / 2, -rest * share**2 / 2
    return np.stack([before, rest - 2 * before + after, share + before - 2 * after, after], -1)


def _inner(plane: np.ndarray, border: int) -> np.ndarray:
    return plane[border:-border, border:-border]


class History:
    """What one clip or feed keeps between its frames. A `live` one has no time to spare."""

    def __init__(self, *, live: bool = False) -> None:
        self.live = live
        self._start(0, 0)

    def _start(self, height: int, width: int) -> None:
        self._frames, self._shift = 0, np.zeros(2)
        bordered = height + 2 * _BORDER, width + 2 * _BORDER
        self._past, self._next = np.full((2, *bordered), _UNSEEN, np.float32)
        # Some blocks' mean and mean square difference from the past, in the last frame
        self._differences = np.zeros((2, -(-height // BAND), width), np.float32)

    @property
    def past(self) -> np.ndarray:
        """The last frame's luma, cleaned."""
        return _inner(self._past, _BORDER)

    def limits(self, noise: Noise) -> Limits:
        """For the next frame, from how much the last one differed where nothing had changed.

        After a cut that is nowhere, so they are held to what the frame's own grain could cause.
        """
        drift, spread = most = np.array([0.5, 1.2]) * noise.level
        if self._frames > 1:
            means, squares = self._differences[:, :, ::BAND].reshape(2, -1)
            is_new = squares > (noise.floor / 4) ** 2  # not a bar, nor skipped by the encoder
            third = is_new.sum() // 3
            # For Gaussian noise, the lower third of each comes to these shares of its RMS.
            drift = np.sort(abs(means[is_new]))[third] / 0.43 if third else 0
            spread = np.sort(squares[is_new])[third] ** 0.5 / 0.91 if third else 0
            drift, spread = np.clip([drift, spread], [noise.floor / 2, noise.floor], most)
        smoothing = _SMOOTHING * min(noise.level, max(spread, 2 * noise.floor)) ** 2
        memory = min(self._frames / (self._frames + 1), _MEMORY)
        return Limits(memory, _DRIFTS * drift, _SPREADS * spread, smoothing)

    def grain(
        self, luma: np.ndarray, noise: Noise, shares: np.ndarray, threads: int | None
    ) -> np.ndarray:
        """Of the next frame, which becomes the past.

        Its `luma` has sides that are multiples of `WIDE`, and then a border of one pixel.
        """
        height, width = shape = _inner(luma, 1).shape
        if shape != self.past.shape:
            self._start(height, width)
        shifts = motion.shifts(self.past, _inner(luma, 1), self._shift)
        tiles = motion.tile_edges(shape)
        if shifts is None:  # it is bare water, or ground that moves too fast to follow
            shifts = np.zeros((len(tiles[0]) - 1, len(tiles[1]) - 1, 2))
            noise = noise._replace(level=min(noise.level, _MOST_WHEN_LOST * noise.floor))
        shifts = shifts.clip(-_FARTHEST, _FARTHEST)
        rows, columns = (
            [*(edges[:-1] // step * step).tolist(), int(edges[-1])]
            for edges, step in zip(tiles, (BAND, WIDE), strict=True)
        )
        wholes, parts = np.divmod(shifts, 1)
        corners = (wholes.astype(int) + _BORDER - 1).tolist()
        numbers = np.empty((*shifts.shape[:2], 12), np.float32)
        numbers[..., :8] = _cubic(parts).reshape(*shifts.shape[:2], 8)
        numbers[..., 8:] = self.limits(noise)
        down, across = map(interpolation, shares.shape, self._differences.shape[1:])
        shares, grain = down @ (shares @ across.T), np.empty(shape, np.uint16)
        cleaned = _inner(self._next, _BORDER)

        def blend(first: int, last: int) -> None:
            for row, column in product(range(first, last), range(len(columns) - 1)):
                (top, bottom), (left, right) = rows[row : row + 2], columns[column : column + 2]
                (y, x), tile = corners[row][column], np.s_[top:, left:]
                bands = np.s_[top // BAND :, left:]
                planes = [self._past[top + y :, left + x :], luma[tile], shares[bands]]
                planes += [cleaned[tile], grain[tile], *(one[bands] for one in self._differences)]
                own = numbers[row, column].ctypes.data
                blend_kernel()(bottom - top, right - left, own, *addressed(planes))

        share_rows(blend, len(shifts), grain.size // len(shifts), threads)
        self._past, self._next = self._next, self._past
        self._frames, self._shift = self._frames + 1, motion.middle(shifts.reshape(-1, 2))
        return grain


@dataclass(frozen=True)
class TemporalPass:
    """As `GrainPass`, for whole frames."""

    history: History
    noise: Noise
    shares: np.ndarray  # a grid: how much of the grain goes
    size: Size
    threads: int | None = None

    def needs(self, region: Region) -> Region:
        return all_of(self.size)

    def run(self, part: Part, region: Region) -> Part:
        right, bottom = (length + -length % WIDE for length in self.size)
        luma = luma_of(part.picture, (-1, -1, right + 1, bottom + 1))
        grain = self.history.grain(luma, self.noise, self.shares, self.threads)
        picture = replace(part.picture, grain=grain[: self.size[1], : self.size[0]])
        return replace(part, picture=picture)
