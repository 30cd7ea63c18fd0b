"""Resize to 256×256, enhance, round to 8 bits, score each picture, average."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from uie_unfold.datasets.pairs import Pair, read_picture
from uie_unfold.errors import UserError
from uie_unfold.evaluation import metrics, no_reference
from uie_unfold.evaluation.methods import Method, Saved

SIZE = 256
RESAMPLES = 2000
_SMALLEST = 16  # SSIM's window, and LPIPS's four halvings

Metric = Callable[[np.ndarray, np.ndarray], float]
WITH_REFERENCE: dict[str, Metric] = {
    "psnr": metrics.psnr,
    "ssim": metrics.ssim,
    "delta_e": metrics.delta_e,
}
WITHOUT_REFERENCE = {"uiqm": no_reference.uiqm, "uciqe": no_reference.uciqe}
LABELS = {
    "psnr": "PSNR ↑",
    "ssim": "SSIM ↑",
    "delta_e": "ΔE ↓",
    "lpips_vgg": "LPIPS (VGG) ↓",
    "lpips_alex": "LPIPS (AlexNet) ↓",
    "uiqm": "UIQM ↑",
    "uciqe": "UCIQE ↑",
}


class Shown(NamedTuple):
    """One picture of a report or a figure."""

    name: str
    pixels: np.ndarray
    scores: dict[str, float]


@dataclass(frozen=True, kw_only=True)
class Protocol:
    size: int | None = SIZE  # None for each picture's own
    lpips: tuple[str, Metric] | None = None  # its key in `LABELS`, and the metric
    no_reference: bool = False  # also score UIQM and UCIQE where there is a reference

    def pictures(self, pair: Pair) -> tuple[np.ndarray, np.ndarray | None]:
        observed = np.asarray(read_picture(pair.input, self.size))
        target = np.asarray(read_picture(pair.target, self.size)) if pair.target else None
        if target is not None and target.shape != observed.shape:
            raise UserError(f"{pair.input}: its size is not {pair.target}'s. Leave out --native.")
        if min(observed.shape[:2]) < _SMALLEST:
            raise UserError(
                f"{pair.input}: is under {_SMALLEST} pixels a side, too small to score."
            )
        return observed, target

    def result(self, method: Method | Saved, pair: Pair, observed: np.ndarray) -> np.ndarray:
        if not isinstance(method, Saved):
            return method(observed)
        result = np.asarray(read_picture(method.paths[pair], self.size))
        if pair.target and result.shape != observed.shape:
            raise UserError(f"{method.paths[pair]}: has another size. Leave out --native.")
        return result

    def side_by_side(
        self, pair: Pair, evaluations: "Sequence[Evaluation]", *, show_input: bool
    ) -> list[Shown]:
        """The input, each method's result and the reference."""
        observed, target = self.pictures(pair)
        shown = [Shown("input", observed, {})] if show_input else []
        for one in evaluations:
            shown.append(Shown(one.name, self.result(one.method, pair, observed), one.scores[pair]))
        return shown if target is None else [*shown, Shown("reference", target, {})]

    def score(self, result: np.ndarray, target: np.ndarray | None) -> dict[str, float]:
        scores: dict[str, float] = {}
        if target is not None:
            chosen = [*WITH_REFERENCE.items(), *filter(None, [self.lpips])]
            scores |= {key: metric(result, target) for key, metric in chosen}
        if target is None or self.no_reference:
            scores |= {key: metric(result) for key, metric in WITHOUT_REFERENCE.items()}
        return scores


@dataclass(frozen=True)
class Scores:
    """Each picture's, by metric."""

    scores: dict[Pair, dict[str, float]]

    @staticmethod
    def averaged(runs: "Sequence[Scores]") -> "Scores":
        """Of runs on the same pictures."""
        return Scores(
            {
                pair: {m: float(np.mean([run.scores[pair][m] for run in runs])) for m in own}
                for pair, own in runs[0].scores.items()
            }
        )

    def less(self, other: "Scores") -> "Scores":
        """Picture by picture, so that its intervals are paired ones."""
        return Scores(
            {
                pair: {m: score - other.scores[pair][m] for m, score in own.items()}
                for pair, own in self.scores.items()
            }
        )

    @property
    def metrics(self) -> list[str]:
        return list(next(iter(self.scores.values())))

    def ranked(self) -> list[Pair]:
        """From worst to best, by the first metric."""
        return sorted(self.scores, key=lambda pair: self.scores[pair][self.metrics[0]])

    def _values(self, metric: str) -> np.ndarray:
        return np.array([scores[metric] for scores in self.scores.values()])

    def mean(self, metric: str) -> float:
        return float(self._values(metric).mean())

    def interval(self, metric: str) -> tuple[float, float]:
        """The mean's 95% percentile bootstrap interval, over pictures."""
        values, rng = self._values(metric), np.random.default_rng(0)
        means = [rng.choice(values, len(values)).mean() for _ in range(RESAMPLES)]
        low, high = np.percentile(means, [2.5, 97.5])
        return float(low), float(high)

    def summary(self) -> dict[str, object]:
        return {
            "count": len(self.scores),
            "mean": {metric: self.mean(metric) for metric in self.metrics},
            "interval": {metric: self.interval(metric) for metric in self.metrics},
        }


@dataclass(frozen=True)
class Evaluation(Scores):
    """One method's scores."""

    name: str
    method: Method | Saved


Results = Mapping[str, list[Evaluation]]  # by dataset


def evaluate(
    methods: Mapping[str, Method | Saved],
    pairs: Iterable[Pair],
    protocol: Protocol,
    keep: Callable[[str, Pair, np.ndarray], None] | None = None,
) -> list[Evaluation]:
    """`keep` is given each method's name, and its result for each pair."""
    evaluations = [Evaluation({}, name, method) for name, method in methods.items()]
    for pair in pairs:
        observed, target = protocol.pictures(pair)
        for evaluation in evaluations:
            result = protocol.result(evaluation.method, pair, observed)
            if keep:
                keep(evaluation.name, pair, result)
            evaluation.scores[pair] = protocol.score(result, target)
    return evaluations
