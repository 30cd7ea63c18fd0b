"""Training samples. Each is a pure function of the seed and its number.

So a resumed run sees the samples that it would have seen, and processes share out numbers.
"""

from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
from PIL import Image

from uie_unfold.datasets.pairs import (
    Pair,
    own_pairs,
    read_picture,
    subfolder,
    training_pairs,
    unpaired,
)
from uie_unfold.datasets.split import carve_validation
from uie_unfold.errors import UserError
from uie_unfold.training.config import Source, TrainingConfig
from uie_unfold.training.grading import Picture, to_picture
from uie_unfold.training.sources import RECIPES, Recipe

STORED_SIZE = 256

_read = lru_cache(maxsize=10_000)(read_picture)  # 2.6 GB at most


@dataclass(frozen=True)
class Pool:
    """A source's pictures."""

    recipe: Recipe
    weight: float
    train: list[Pair]
    validation: list[Pair]


def find_pool(data: Path, source: Source) -> Pool:
    """Read `train` and `val`. A test split is never opened."""
    folder = data / source.folder
    train, held_out = subfolder(folder, "train"), subfolder(folder, "val")
    if source.kind in ("simulated", "unchanged") and not subfolder(train or folder, "input"):
        pairs, validation = unpaired(train or folder), unpaired(held_out) if held_out else []
    else:
        pairs, validation = training_pairs(folder), own_pairs(held_out) if held_out else []
    if not validation:
        if len(pairs) < 2:
            raise UserError(f"{folder}: needs a val folder, or at least two pictures.")
        pairs, validation = carve_validation(pairs, np.random.default_rng(0))
    return Pool(RECIPES[source.kind], source.weight, pairs, validation)


@cache
def _order(seed: int, epoch: int, length: int) -> np.ndarray:
    return np.random.default_rng([seed, epoch, length]).permutation(length)


class Samples:
    """The endless, augmented stream of training pairs, and the fixed validation pairs."""

    def __init__(self, config: TrainingConfig, data: Path) -> None:
        self.config = config
        self.pools = [find_pool(data, source) for source in config.sources]
        self.epoch = sum(len(pool.train) for pool in self.pools)
        weights = np.array([pool.weight for pool in self.pools])
        self.shares = weights / weights.sum()

    def __getitem__(self, number: int) -> tuple[Picture, Picture]:
        """Input and target, each (3, size, size)."""
        rng = np.random.default_rng([self.config.seed, number])
        augmentation = self.config.augmentation
        pool = self.pools[rng.choice(len(self.pools), p=self.shares)]
        epoch, place = divmod(number, len(pool.train))
        pair = pool.train[_order(self.config.seed, epoch, len(pool.train))[place]]
        observed, target = self._augmented(pool, pair, rng)
        if rng.random() < augmentation.mixup:
            other = self._augmented(pool, pool.train[rng.integers(len(pool.train))], rng)
            share = np.float32(rng.beta(1.2, 1.2))
            observed = share * observed + (1 - share) * other[0]
            target = share * target + (1 - share) * other[1]
        return observed.transpose(2, 0, 1), target.transpose(2, 0, 1)

    def validation(self, pool: Pool) -> list[tuple[Picture, Picture]]:
        """The same pairs whatever the seed, so that runs can be compared."""
        return [
            pool.recipe(*self._load(pair, None, []), np.random.default_rng(number))
            for number, pair in enumerate(pool.validation)
        ]

    def _augmented(
        self, pool: Pool, pair: Pair, rng: np.random.Generator
    ) -> tuple[Picture, Picture]:
        augmentation, box = self.config.augmentation, None
        if rng.random() < augmentation.crop:
            sides = rng.uniform(augmentation.smallest_crop, 1, 2)
            corner = rng.random(2) * (1 - sides)
            box = np.concatenate([corner, corner + sides])
        turns = [Image.Transpose.FLIP_LEFT_RIGHT]
        if rng.random() < augmentation.turn:
            turns += [Image.Transpose.FLIP_TOP_BOTTOM, Image.Transpose.TRANSPOSE]
        turns = [turn for turn in turns if rng.random() < 0.5]
        return pool.recipe(*self._load(pair, box, turns), rng)

    def _load(
        self, pair: Pair, box: np.ndarray | None, turns: list[Image.Transpose]
    ) -> tuple[Picture, Picture]:
        size = self.config.size
        stored = max(size, STORED_SIZE)

        def load(path: Path) -> Picture:
            area = None if box is None else tuple(box * stored)
            picture = _read(path, stored).resize((size, size), Image.Resampling.BILINEAR, area)
            for turn in turns:
                picture = picture.transpose(turn)
            return to_picture(picture)

        return load(pair.input), load(pair.target or pair.input)
