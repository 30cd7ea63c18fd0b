"""The paper's Table II, with its three modules switched off in turn, and a row for one stage."""

import statistics
from dataclasses import dataclass, replace
from typing import NamedTuple

from uie_unfold.errors import UserError
from uie_unfold.training.config import TrainingConfig

COLUMNS = ("CPGB", "NAGDM", "ISF-Former", "Stages")


class Row(NamedTuple):
    """The `NetworkConfig` fields that differ between rows."""

    color_prior: bool
    gradient_step: bool
    transformer: bool
    stages: int = 3

    @property
    def name(self) -> str:
        present = [name.lower() for name, on in zip(COLUMNS[:3], self[:3], strict=True) if on]
        return "+".join(present) if self.stages == 3 else "one-stage"

    @property
    def cells(self) -> list[str]:
        return [*("yes" if on else "no" for on in self[:3]), str(self.stages)]


# In the paper's order. One stage has no later stage for ISF-Former to feed.
ROWS = (
    Row(False, True, True),
    Row(True, False, True),
    Row(True, True, False),
    Row(False, True, False),
    Row(False, False, True),
    Row(True, False, False),
    Row(True, True, True),
    Row(True, True, False, stages=1),
)


@dataclass(frozen=True)
class Variant:
    row: Row
    config: TrainingConfig

    @property
    def name(self) -> str:
        return f"{self.row.name}-seed{self.config.seed}"


def variants(config: TrainingConfig, seeds: int) -> list[Variant]:
    """Every row with each of `seeds` seeds, one whole table after another."""
    if config.minutes and not config.steps:
        raise UserError("A time budget would give smaller networks more steps. Use --steps.")
    return [
        Variant(row, replace(config, network=replace(config.network, **row._asdict()), seed=seed))
        for seed in range(config.seed, config.seed + seeds)
        for row in ROWS
    ]


def over_seeds(scores: list[float]) -> str:
    """The mean, with the standard deviation if there are several seeds."""
    spread = f" ± {statistics.stdev(scores):.3f}" if len(scores) > 1 else ""
    return f"{statistics.mean(scores):.3f}{spread}"
