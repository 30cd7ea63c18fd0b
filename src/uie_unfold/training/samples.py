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
    euvp_subsets,
    own_pairs,
    pair_folders,
    read_mask,
    read_picture,
    subfolder,
    training_pairs,
    unpaired,
)
from uie_unfold.datasets.split import carve_validation
from uie_unfold.errors import UserError
from uie_unfold.estimation.model import STORED_SIDE
from uie_unfold.training.clutter import dimmed, with_clutter
from uie_unfold.training.config import Source, TrainingConfig
from uie_unfold.training.pictures import Floats, to_picture
from uie_unfold.training.sources import RECIPES, Example, Recipe, Shot

_UNLABELLED = -1

read_cached = lru_cache(maxsize=10_000)(read_picture)  # 2.6 GB at most
_read_mask = lru_cache(maxsize=10_000)(read_mask)


@dataclass(frozen=True)
class Pool:
    """A source's pictures."""

    recipe: Recipe
    weight: float
    train: list[Pair]
    validation: list[Pair]
    masks: dict[Path, Path]  # by input


def find_pool(data: Path, source: Source) -> Pool:
    """Read `train` and `val`. A test split is never opened."""
    folder = data / source.folder
    train, held_out = subfolder(folder, "train"), subfolder(folder, "val")
    masks: dict[Path, Path] = {}

    def without_references(part: Path) -> list[Pair]:
        inputs, labels = subfolder(part, "input") or part, subfolder(part, "mask")
        masks.update(
            {p.input: p.target for p in pair_folders(inputs, labels) if p.target} if labels else {}
        )
        return unpaired(inputs)

    if source.kind == "published" or own_pairs(train or folder) or euvp_subsets(folder):
        pairs, validation = training_pairs(folder), own_pairs(held_out) if held_out else []
    else:
        pairs = without_references(train or folder)
        validation = without_references(held_out) if held_out else []
    if not validation:
        if len(pairs) < 2:
            raise UserError(f"{folder}: needs a val folder, or at least two pictures.")
        pairs, validation = carve_validation(pairs, np.random.default_rng(0))
    return Pool(RECIPES[source.kind], source.weight, pairs, validation, masks)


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

    def __getitem__(self, number: int) -> tuple[Floats, ...]:
        """Input and target, each (3, size, size); then the twin, its clutter, and labels."""
        rng = np.random.default_rng([self.config.seed, number])
        augmentation = self.config.augmentation
        pool = self.pools[rng.choice(len(self.pools), p=self.shares)]
        epoch, place = divmod(number, len(pool.train))
        pair = pool.train[_order(self.config.seed, epoch, len(pool.train))[place]]
        observed, target, dimmable, mask = self._augmented(pool, pair, rng)
        if rng.random() < augmentation.mixup:
            other = self._augmented(pool, pool.train[rng.integers(len(pool.train))], rng)
            share = np.float32(rng.beta(1.2, 1.2))
            observed = share * observed + (1 - share) * other.observed
            target = share * target + (1 - share) * other.target
        pictures = [observed, target]
        if augmentation.has_twins:
            twin, cover = observed, np.zeros_like(observed[..., :1])
            if dimmable and rng.random() < augmentation.dim:
                twin = dimmed(twin, rng)
            if rng.random() < augmentation.clutter:
                twin, cover = with_clutter(twin, rng)
            labels = np.full(cover.shape, _UNLABELLED) if mask is None else mask[..., None]
            pictures += [twin, cover, labels.astype(np.float32)]
        return tuple(picture.transpose(2, 0, 1) for picture in pictures)

    def validation(self, pool: Pool) -> list[tuple[Floats, Floats]]:
        """The same pairs whatever the seed, so that runs can be compared."""
        return [
            pool.recipe(self._load(pool, pair, None, []), np.random.default_rng(number))[:2]
            for number, pair in enumerate(pool.validation)
        ]

    def _augmented(self, pool: Pool, pair: Pair, rng: np.random.Generator) -> Example:
        augmentation, box = self.config.augmentation, None
        if rng.random() < augmentation.crop:
            sides = rng.uniform(augmentation.smallest_crop, 1, 2)
            corner = rng.random(2) * (1 - sides)
            box = np.concatenate([corner, corner + sides])
        turns = [Image.Transpose.FLIP_LEFT_RIGHT]
        if rng.random() < augmentation.turn:
            turns += [Image.Transpose.FLIP_TOP_BOTTOM, Image.Transpose.TRANSPOSE]
        turns = [turn for turn in turns if rng.random() < 0.5]
        return pool.recipe(self._load(pool, pair, box, turns), rng)

    def _load(
        self, pool: Pool, pair: Pair, box: np.ndarray | None, turns: list[Image.Transpose]
    ) -> Shot:
        size = self.config.size

        def cut(picture: Image.Image, method: Image.Resampling) -> Image.Image:
            area = None if box is None else tuple(box * np.tile(picture.size, 2))
            picture = picture.resize((size, size), method, area)
            for turn in turns:
                picture = picture.transpose(turn)
            return picture

        def load(path: Path) -> Floats:
            return to_picture(
                cut(read_cached(path, max(size, STORED_SIDE)), Image.Resampling.BILINEAR)
            )

        mask = pool.masks.get(pair.input)
        labels = np.asarray(cut(_read_mask(mask), Image.Resampling.NEAREST)) if mask else None
        return Shot(load(pair.input), load(pair.target) if pair.target else None, labels)
