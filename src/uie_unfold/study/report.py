"""Mean opinion scores, as in the paper's Table III."""

from dataclasses import dataclass

import numpy as np

from uie_unfold.study.ratings import Rating

RESAMPLES = 2000


@dataclass(frozen=True)
class Opinion:
    method: str
    mean: float
    deviation: float  # the sample standard deviation of the ratings
    low: float  # the mean's 95% interval
    high: float
    ratings: int
    participants: int


def _opinion(method: str, ratings: list[Rating]) -> Opinion:
    """One person's ratings go together, as do one picture's, so the bootstrap redraws both."""
    rng, scores = np.random.default_rng(0), np.array([rating.score for rating in ratings])
    weights = np.ones((RESAMPLES, len(scores)))
    for labels in ([r.participant for r in ratings], [r.picture for r in ratings]):
        names, groups = np.unique(labels, return_inverse=True)
        weights *= rng.multinomial(len(names), np.ones(len(names)) / len(names), RESAMPLES)[
            :, groups
        ]
    weights = weights[weights.any(1)]
    low, high = np.percentile(weights @ scores / weights.sum(1), [2.5, 97.5]).tolist()
    deviation = float(scores.std(ddof=1)) if len(scores) > 1 else 0.0
    people = len({rating.participant for rating in ratings})
    return Opinion(method, float(scores.mean()), deviation, low, high, len(scores), people)


def opinions(ratings: list[Rating]) -> list[Opinion]:
    """One for each method, worst first."""
    methods = sorted({rating.method for rating in ratings})
    found = [_opinion(method, [r for r in ratings if r.method == method]) for method in methods]
    return sorted(found, key=lambda opinion: opinion.mean)
