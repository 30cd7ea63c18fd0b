"""One change of colour, which a Correction has a chain of."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from uie_unfold.correction.level import Level
from uie_unfold.image.thumbnail import WHOLE, Window

IDENTITY = np.eye(3, 4, dtype=np.float32)
MATRIX = IDENTITY.size
SOFTNESS = 0.3  # of the networks that return curves, and of edits that would clip
GAMMA = 2.2  # turns a gain on light into a gain on sRGB values
TWELVE_BITS = 65535 / 4095  # the gain on 12 bits that are stored in the low end of 16
BLOWN = 0.92  # from here to 1, a camera's channel says less and less about the light
MOST_LIGHT = 4.0  # a linear step's result is followed this far past white, for the shoulder
TINY = 1e-6  # keeps the toe and the shoulder from dividing 0 by 0
# For shadows and −highlights; the tone curve rises within them.
_LEAST_TONE, _MOST_TONE = -0.95, 2.0


class Form(NamedTuple):
    """Which parts a step has. Kernels are compiled for a chain of forms."""

    varies: bool
    soft: bool
    linear: bool
    curved: bool
    toned: bool

    @property
    def is_plain(self) -> bool:
        """Matrices and clipping alone, as in version 1."""
        return not any(self[1:])


@dataclass(frozen=True, eq=False)
class Step:
    """For each channel, from its value x before the step:

    1. v is the matrix's row times (R, G, B, 1). A `linear` step does this in linear light, and
       there a channel that is blown ends no lower than the other two, unless x is.
    2. Beyond a toe at softness · x, and a shoulder as far from 1 as softness · (1 − x), v bends
       toward 0 or 1 and never arrives. A softness of 0 is plain clipping. As the bends move
       with x, the identity matrix changes nothing.
    3. v becomes k·v / (1 + (k − 1)·v), where k is the slope.
    4. v gains v·(1 − v)·(shadows · (1 − v)² + highlights · v²).

    Matrices and slopes sit at the centres of the cells of a grid, and are interpolated. With a
    `level`, the matrices are scaled for each picture.
    """

    matrices: np.ndarray  # (rows, columns, 3, 4)
    slopes: np.ndarray = field(default_factory=lambda: np.ones(3))  # (rows, columns, 3)
    softness: float = 0.0
    shadows: float = 0.0
    highlights: float = 0.0
    linear: bool = False
    level: Level | None = None

    def __post_init__(self) -> None:
        matrices = np.array(self.matrices, np.float32, order="C")
        if matrices.shape[2:] != (3, 4) or not matrices.size or not np.isfinite(matrices).all():
            raise ValueError(
                f"Expected a finite rows × columns × 3 × 4 grid, got {matrices.shape}."
            )
        slopes = np.empty(matrices.shape[:3], np.float32)
        slopes[...] = self.slopes
        if not 0 < slopes.min() <= slopes.max() < np.inf:
            raise ValueError("Slopes must be positive and finite.")
        if not 0 <= self.softness <= 1:
            raise ValueError(f"Softness must be from 0 to 1, got {self.softness}.")
        if not all(_LEAST_TONE <= tone <= _MOST_TONE for tone in (self.shadows, -self.highlights)):
            raise ValueError(f"Shadows and −highlights must be from {_LEAST_TONE} to {_MOST_TONE}.")
        if self.level and not (self.linear and np.isfinite(self.level).all() and self.level.leeway):
            raise ValueError("A level must be finite, have leeway, and be on a linear step.")
        for name, array in (("matrices", matrices), ("slopes", slopes)):
            array.flags.writeable = False
            object.__setattr__(self, name, array)

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrices.shape[0], self.matrices.shape[1]

    @property
    def form(self) -> Form:
        curved, toned = bool((self.slopes != 1).any()), bool(self.shadows or self.highlights)
        return Form(self.shape != (1, 1), self.softness > 0, self.linear, curved, toned)

    @property
    def is_plain(self) -> bool:
        return self.form.is_plain

    @property
    def is_identity(self) -> bool:
        unbent = not (self.level or self.form.curved or self.form.toned)
        return unbent and bool((self.matrices == IDENTITY).all())

    @property
    def fills_range(self) -> bool:
        """Whether it is the gain on 12-bit samples, which is far beyond any slider's."""
        return self.is_plain and bool((self.matrices == TWELVE_BITS * IDENTITY).all())

    def map_grids(self, change: Callable[[np.ndarray], np.ndarray]) -> "Step":
        """With `change` applied to each array whose first two axes are the grid's."""
        return replace(self, matrices=change(self.matrices), slopes=change(self.slopes))

    def resampled(self, shape: tuple[int, int], window: Window = WHOLE) -> "Step":
        """On another grid, of which this step's frame is the `window`."""
        if (shape, window) == (self.shape, WHOLE):
            return self
        down = interpolation(self.shape[0], shape[0], *window[:2])
        across = interpolation(self.shape[1], shape[1], *window[2:])
        return self.map_grids(lambda g: (across @ (down @ g.T.swapaxes(-1, -2)).swapaxes(-1, -2)).T)

    def seen_through(self, matrix: np.ndarray, cells: int) -> "Step":
        """On a cells × cells grid, whose (x, y, 1) the 2×3 matrix takes to this one's. All are
        shares of their frame."""
        y, x = (np.indices((cells, cells)).reshape(2, -1) + 0.5) / cells
        across, down = map(_shares, self.shape[::-1], matrix @ [x, y, x**0])

        def sampled(grid: np.ndarray) -> np.ndarray:
            rows = (down @ grid.reshape(len(grid), -1)).reshape(cells**2, grid.shape[1], -1)
            return (across[:, None] @ rows).reshape(cells, cells, *grid.shape[2:])

        return self if self.shape == (1, 1) else self.map_grids(sampled)

    def blend(self, other: "Step", share: float) -> "Step":
        shape = common_shape(self, other)
        first, second = (s if s.shape == (1, 1) else s.resampled(shape) for s in (self, other))

        def tone(one: float, another: float) -> float:
            return min(max(one + share * (another - one), _LEAST_TONE), _MOST_TONE)

        matrices = (1 - share) * first.matrices + share * second.matrices
        matrices = np.where(first.matrices == second.matrices, first.matrices, matrices)
        # Softness does nothing to the identity, so a step keeps its own on the way there.
        softness = first.softness + min(max(share, 0), 1) * (second.softness - first.softness)
        lead, part = (second, share) if first.is_identity else (first, 1 - share)
        level = lead.level
        if first.is_identity or second.is_identity:
            softness = lead.softness
            level = level._replace(share=part * level.share) if level and part else None
        elif (first.linear, first.level) != (second.linear, second.level):
            raise ValueError("A calibration or a survey blends only with its own kind.")
        return Step(
            matrices,
            first.slopes ** (1 - share) * second.slopes**share,
            softness,
            tone(first.shadows, second.shadows),
            -tone(-first.highlights, -second.highlights) + 0.0,
            lead.linear,
            level,
        )

    def averaged(self) -> "Step":
        matrix = self.matrices.mean((0, 1), keepdims=True)
        return replace(self, matrices=matrix, slopes=np.exp(np.log(self.slopes).mean((0, 1))))

    def joined(self) -> "Step":
        """For an upright equirectangular frame: its left edge is its right, and its top and its
        bottom are one point each."""

        def join(grid: np.ndarray) -> np.ndarray:
            grid = grid.astype(float)  # so that the mean of equal cells is exact
            grid[:, [0, -1]] = grid[:, [0, -1]].mean(1, keepdims=True)
            grid[[0, -1]] = grid[[0, -1]].mean(1, keepdims=True)
            return grid

        return self.map_grids(join)

    def with_ends_of(self, *others: "Step") -> "Step":
        """Black ends no lighter, and white no darker, than the worst of `others` leaves it."""
        black = np.max([step.matrices[..., 3].max((0, 1)) for step in others], axis=0).clip(0)
        white = np.min([step.matrices.sum(3).min((0, 1)) for step in others], axis=0).clip(max=1)
        matrices = self.matrices.copy()
        matrices[..., 3] = np.minimum(matrices[..., 3], black)
        matrices += IDENTITY * np.maximum(white - matrices.sum(3), 0)[..., None]
        return replace(self, matrices=matrices)

    def gains(self) -> np.ndarray:
        """(rows, columns, 3, 3): what a small change of colour becomes, in the lower midtones."""
        level = 0.35
        steepness = (self.slopes - (self.slopes - 1) * level) ** 2 / self.slopes
        if self.linear:
            steepness *= (np.linalg.norm(self.matrices[..., :3], axis=3) + TINY) ** (1 / GAMMA - 1)
        return (1 + 0.3 * self.shadows) * steepness[..., None] * self.matrices[..., :3]


UNCHANGED = Step(IDENTITY[None, None])


def common_shape(*steps: Step) -> tuple[int, int]:
    return max(step.shape[0] for step in steps), max(step.shape[1] for step in steps)


@lru_cache(maxsize=64)
def interpolation(cells: int, count: int, start: float = 0, stop: float = 1) -> np.ndarray:
    """(count, cells): each cell's share in each of `count` points, if they span start to stop."""
    return _shares(cells, ((np.arange(count) + 0.5) / count - start) / (stop - start))


def _shares(cells: int, places: np.ndarray) -> np.ndarray:
    shares = 1 - abs((places * cells - 0.5).clip(0, cells - 1)[:, None] - np.arange(cells))
    return shares.clip(0).astype(np.float32)
