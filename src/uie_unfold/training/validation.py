"""Scoring a network during training."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from uie_unfold.network.grain import GrainNet
from uie_unfold.network.head import apply_grid
from uie_unfold.network.specks import SpeckNet
from uie_unfold.training.cleaning import without_grain, without_specks
from uie_unfold.training.loss import network_input, shrunk
from uie_unfold.training.samples import Samples
from uie_unfold.training.storage import Network

# Pairs that should stay unchanged can score without limit, and would outvote the rest.
PSNR_CEILING = 40.0
_CLEANING_CEILING = 58.0  # about what rounding to 8 bits leaves
_BATCH = 8


@dataclass(frozen=True)
class Scores:
    psnr: float  # the mean over sizes, and over sources by their weights
    by_source: list[float]
    by_size: dict[int, float]
    pictures: Tensor  # input, result and target side by side, a few rows for each source


@torch.no_grad()
def restore(network: Network, observed: Tensor) -> Tensor:
    """Its finished pictures."""
    if isinstance(network, GrainNet):
        return without_grain(network, observed)
    if isinstance(network, SpeckNet):
        return without_specks(network, observed)
    result = network(network_input(network, observed)).stage3
    return (result if network.config.head is None else apply_grid(result, observed)).clamp(0, 1)


class Validation:
    """Holds the validation pairs of every source."""

    def __init__(self, samples: Samples) -> None:
        self.shares, self.sizes = samples.shares, samples.config.sizes
        self.ceiling = PSNR_CEILING if samples.config.task == "color" else _CLEANING_CEILING
        self.sets = [
            torch.from_numpy(np.array(samples.validation(pool))).permute(0, 1, 4, 2, 3)
            for pool in samples.pools
        ]

    def score(self, network: Network, device: torch.device) -> Scores:
        table, rows = np.zeros((len(self.sets), len(self.sizes))), []
        for source, pairs in enumerate(self.sets):
            for column, side in enumerate(self.sizes):
                observed, target = (shrunk(part, side) for part in pairs.unbind(1))
                batches = observed.split(_BATCH)
                result = torch.cat([restore(network, b.to(device)).cpu() for b in batches])
                psnr = -10 * (result - target).square().mean((1, 2, 3)).log10()
                table[source, column] = psnr.clamp(max=self.ceiling).mean().item()
            rows += list(torch.cat([observed[:2], result[:2], target[:2]], dim=3))
        by_size = self.shares @ table
        return Scores(
            float(by_size.mean()),
            table.mean(1).tolist(),
            dict(zip(self.sizes, by_size.tolist(), strict=True)),
            torch.cat(rows, dim=1),
        )
