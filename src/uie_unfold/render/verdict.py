"""From the speck network's logits to each cell's chance of being painted over.

A mistake matters little in faint snow, and much in a bright thing, which may be a fish or a lamp.
Half of one gone is worse than all or none. So bright things are judged whole, and need more proof.
"""

import numpy as np

# Steps of `_around`: for the water's mean, and for one bright thing
_WATER, _THING = (1, 5), (1, 2)
REACH = sum(_WATER + _THING)
_VISIBLE, _UNSEEN = 2 / 255, 4.0  # under this contrast, a cell loses up to so many logits
_WHOLE = 1.5 / 255, 4 / 255  # between these strengths, cells come to share one verdict
# For amounts of 0, 1 and 2: the strength that costs a thing one logit, and what all logits gain.
_DOUBTED = 6 / 255, 10 / 255, 18 / 255
_BOLDNESS = 0.3, 0.3, 1.1


def _around(plane: np.ndarray, *steps: int, join: np.ufunc = np.add) -> np.ndarray:
    """The sum, or the like, around each cell. Each step joins 3×3 cells that are so far apart."""
    for step in steps:
        plane = join(join(plane[: -2 * step], plane[step:-step]), plane[2 * step :])
        plane = join(join(plane[:, : -2 * step], plane[:, step:-step]), plane[:, 2 * step :])
    return plane


def chances(logits: np.ndarray, features: np.ndarray, amount: float) -> np.ndarray:
    """`features` are `Cells.features`, for these cells alone."""
    green = np.pad(features[1], REACH, "edge")
    water = _around(green, *_WATER) * np.float32(1 / 9 ** len(_WATER))
    excess = np.maximum(green[sum(_WATER) : -sum(_WATER), sum(_WATER) : -sum(_WATER)] - water, 0)
    weights = excess * excess + 1e-9
    total = _around(weights, *_THING)
    strength = np.sqrt(total) / 3 ** len(_THING)
    shared = _around(weights * np.pad(logits, sum(_THING), "edge"), *_THING) / total
    beside = sum(_THING) - 1
    highest = _around(excess[beside:-beside, beside:-beside], 1, join=np.maximum)
    share = ((strength - _WHOLE[0]) / (_WHOLE[1] - _WHOLE[0])).clip(0, 1)
    is_part = highest > strength
    logits = logits + (shared - logits) * share * (is_part | (shared < logits))
    doubted, boldness = (float(np.interp(amount, (0, 1, 2), one)) for one in (_DOUBTED, _BOLDNESS))
    unseen = np.maximum(1 - (highest + features[3]) / _VISIBLE, 0)  # painting those is wasted time
    doubt = np.square(strength / doubted) + _UNSEEN * unseen
    return np.tanh((logits + boldness - doubt) / 2) / 2 + 0.5
