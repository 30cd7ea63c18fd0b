"""Training the two small networks that clean a picture: for grain, and for specks."""

from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, pad, pixel_shuffle

from uie_unfold.datasets.pairs import Pair, read_mask
from uie_unfold.estimation.model import STORED_SIDE
from uie_unfold.image.picture import Picture
from uie_unfold.network.grain import GrainNet
from uie_unfold.network.specks import SpeckNet
from uie_unfold.render import noise
from uie_unfold.render.cells import Cells
from uie_unfold.render.fill import fill
from uie_unfold.render.grain import BLOCK
from uie_unfold.training.grainy import grainy
from uie_unfold.training.pictures import Floats
from uie_unfold.training.samples import Pool, Samples, read_cached
from uie_unfold.training.speckled import CELL, KEPT, PLAIN, SPECK, Scene, prepared, speckled

_RIM = 8  # pixels that lack neighbours
_UNSEEN = 0.2 / 255  # a smaller error is worth little more
_LABEL_WEIGHTS = {SPECK: 2.0, PLAIN: 0.5, KEPT: 2.0}  # smoothing plain water does little harm


@lru_cache(maxsize=10_000)
def _scene(picture: Path, mask: Path | None) -> Scene:
    return prepared(read_cached(picture, STORED_SIDE), read_mask(mask) if mask else None)


class CleaningSamples(Samples):
    """The sources' pictures serve as clean scenes: their references, where they have them."""

    def __getitem__(self, number: int) -> tuple[Floats, ...]:
        rng = np.random.default_rng([self.config.seed, number])
        pool = self.pools[rng.choice(len(self.pools), p=self.shares)]
        return tuple(part.transpose(2, 0, 1) for part in self._made(pool, pool.train, rng))

    def validation(self, pool: Pool) -> list[tuple[Floats, Floats]]:
        numbers = range(len(pool.validation))
        made = (self._made(pool, pool.validation, np.random.default_rng(n)) for n in numbers)
        return [(observed, target) for observed, target, *_ in made]

    def _made(self, pool: Pool, pairs: list[Pair], rng: np.random.Generator) -> tuple[Floats, ...]:
        def draw() -> Path:
            pair = pairs[rng.integers(len(pairs))]
            return pair.target or pair.input

        if self.config.task == "grain":
            return grainy(lambda: read_cached(draw(), STORED_SIDE), self.config.size, rng)
        path = draw()
        return speckled(_scene(path, pool.masks.get(path)), self.config.size, rng)


def without_grain(network: GrainNet, observed: Tensor) -> Tensor:
    measured = [noise.measure(picture[0]) for picture in observed.cpu().numpy()]
    levels, spectra, _ = (
        observed.new_tensor(np.array(part)) for part in zip(*measured, strict=True)
    )
    levels = levels[:, None, None, None]
    padded = pad(observed, (BLOCK, 2 * BLOCK, BLOCK, 2 * BLOCK), "reflect")
    found = pixel_shuffle(network(padded / levels, spectra), BLOCK)
    return observed - levels * found[..., :-BLOCK, :-BLOCK]


def _pictures(batch: Tensor) -> list[Picture]:
    return [Picture.of(pixels.copy()) for pixels in batch.permute(0, 2, 3, 1).cpu().numpy()]


def speck_logits(network: SpeckNet, observed: Tensor) -> Tensor:
    batch = [Cells(picture, CELL).features(1) for picture in _pictures(observed)]
    return network(observed.new_tensor(np.array(batch)))


def without_specks(network: SpeckNet, observed: Tensor) -> Tensor:
    pictures, chances = _pictures(observed), speck_logits(network, observed).sigmoid().cpu().numpy()
    for picture, (chance,) in zip(pictures, chances, strict=True):
        fill(Cells(picture, CELL), chance, np.ones_like(chance))
    return observed.new_tensor(np.array([one.pixels for one in pictures])).permute(0, 3, 1, 2)


class CleaningObjective(nn.Module):
    """As `Objective`. Noise is a small part of a pixel's value, so it needs full precision."""

    def __init__(self, network: GrainNet | SpeckNet) -> None:
        super().__init__()
        self.network = network

    def forward(self, _spent: float, observed: Tensor, target: Tensor, *labels: Tensor) -> Tensor:
        with torch.autocast(observed.device.type, enabled=False):
            if isinstance(self.network, GrainNet):
                # In decibels, so that harm to a clean picture counts like noise in a grainy one.
                error = (without_grain(self.network, observed) - target)[
                    ..., _RIM:-_RIM, _RIM:-_RIM
                ]
                return 10 * (error.square().mean((1, 2, 3)) + _UNSEEN**2).log10().mean()
            weights = sum(weight * (labels[0] == label) for label, weight in _LABEL_WEIGHTS.items())
            logits, wanted = speck_logits(self.network, observed), (labels[0] == SPECK).float()
            return binary_cross_entropy_with_logits(logits, wanted, torch.as_tensor(weights))
