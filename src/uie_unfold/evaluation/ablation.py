"""The paper's Table II, with its three modules switched off in turn, and a row for one stage."""

import statistics
from dataclasses import dataclass, replace
from typing import NamedTuple

from uie_unfold.errors import UserError
from uie_unfold.evaluation.protocol import Evaluation, Scores
from uie_unfold.evaluation.table import Cell, Table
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


FULL = Row(True, True, True)
# In the paper's order. One stage has no later stage for ISF-Former to feed.
ROWS = (
    Row(False, True, True),
    Row(True, False, True),
    Row(True, True, False),
    Row(False, True, False),
    Row(False, False, True),
    Row(True, False, False),
    FULL,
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


@dataclass(frozen=True)
class Ablation:
    """Each row's test scores, once for each seed."""

    runs: dict[Row, list[Evaluation]]

    @property
    def metrics(self) -> list[str]:
        return self.runs[FULL][0].metrics

    def cell(self, row: Row, metric: str) -> Cell:
        """The mean, with the standard deviation if there are several seeds."""
        means = [run.mean(metric) for run in self.runs[row]]
        return Cell(statistics.mean(means), statistics.stdev(means) if means[1:] else None)

    def difference(self, row: Row) -> Scores:
        """From the full network, for each picture, with the seeds averaged."""
        return Scores.averaged(self.runs[row]).less(Scores.averaged(self.runs[FULL]))

    def table(self, dataset: str) -> Table:
        columns = {m: [self.cell(row, m) for row in self.runs] for m in self.metrics}
        return Table(COLUMNS, [row.cells for row in self.runs], {dataset: columns})

    def summary(self) -> list[dict[str, object]]:
        return [
            {
                **row._asdict(),
                "mean": {m: self.cell(row, m).mean for m in self.metrics},
                "deviation": {m: self.cell(row, m).deviation for m in self.metrics},
                "seeds": [run.summary() for run in runs],
                "difference": self.difference(row).summary(),
            }
            for row, runs in self.runs.items()
        ]
