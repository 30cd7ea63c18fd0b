"""Rules that turn a photo, and its dataset's timid reference if it has one, into a target.

No rule depends on the photo's exposure, and none clips. Amounts were set on contact sheets of
training photos.
"""

import numpy as np

from uie_unfold.training.pictures import (
    Floats,
    blurred,
    cell_means,
    luma,
    ramp,
    resized,
    saturate,
    tinted,
)
from uie_unfold.training.regions import Regions

_USUAL_LEVEL = 0.42  # the mean that a photo is scaled to before any rule
_BLACK, _WHITE = 0.035, 0.98  # where the darkest and the brightest 0.5% begin
_TOE, _SHOULDER = 0.11, 0.14  # the parts of the range in which values are eased
_DIMMEST, _BRIGHTEST = 0.45, 0.57  # for a finished picture's mean brightness, and its mean luma
_MOST_LIFT = 5.0  # a curve's slope at black
_REFERENCE_SHARE = 0.7
_SHADING_EVENED, _LOCAL_CONTRAST = 0.3, 0.3
_SAND = np.array([0.055, 0, -0.115], np.float32)  # each channel less green, over luma
_SAND_PULL, _CAST_PULL = 0.85, 0.75
_VIVIDNESS = 1.4  # on colour differences within a region
_WATER_KEPT, _BESIDE_REFERENCE = 0.85, 0.55  # of the photo's own water
_SATURATION = 1.19
_PUNCH = 0.22  # the spread of brightness that a flatter picture is pushed toward


def _sample(picture: Floats) -> Floats:
    """(channel, pixel): enough pixels for percentiles."""
    step = max(1, len(picture) // 64)
    return picture[::step, ::step].transpose(2, 0, 1).reshape(picture.shape[2], -1)


def _mean(picture: Floats, weight: Floats) -> Floats:
    weights = _sample(weight)[0] + 0.02
    return _sample(picture) @ weights / weights.sum()


def _region_means(picture: Floats, weight: Floats, sigma: float) -> Floats:
    """Each cell's weighted surroundings, or the whole frame's where they have no weight."""
    sums, total = (blurred(cell_means(p), sigma) for p in (picture * weight, weight))
    return (sums + 0.08 * _mean(picture, weight)) / (total + 0.08)


def ease(picture: Floats) -> Floats:
    """Into [0, 1], by a soft toe and shoulder."""
    below, above = np.maximum(_TOE - picture, 0), np.maximum(picture - (1 - _SHOULDER), 0)
    return picture + below * below / (below + _TOE) - above * above / (above + _SHOULDER)


def stretch(picture: Floats, *, per_channel: float, most: float) -> Floats:
    """Spread the picture over the range, partly channel by channel, by a gain of at most `most`."""
    ordered = np.sort(_sample(picture))
    tail = ordered.shape[1] // 200
    low, high = ordered[:, tail], ordered[:, -1 - tail]
    low = per_channel * low + (1 - per_channel) * low.min()
    high = per_channel * high + (1 - per_channel) * high.max()
    gain = (_WHITE - _BLACK) / np.maximum(high - low, 1 / most)
    # Where the gain is capped, the unused range is shared between shadows and highlights.
    unused = _WHITE - _BLACK - gain * (high - low)
    return picture * gain + (_BLACK + np.minimum(0.45 * unused, low) - gain * low)


def balance(observed: Floats, regions: Regions) -> Floats:
    """The classical correction: rebuild red and blue from green (Ancuti's rule), then stretch."""
    red, green, blue = _mean(observed, regions.ground) + 1e-3
    no_red = max(green - red, 0)
    # A lack of blue is the water's doing only where red is lacking too. Kelp is simply brown.
    missing = np.array([no_red, 0, min(max(green - blue, 0), 1.5 * no_red)], np.float32)
    rebuilt = observed + tinted(observed[..., 1:2], 0.8 * missing / green)
    return stretch(rebuilt, per_channel=0.45 + 0.5 * min(3 * no_red / green, 1), most=2.8)


def remove_cast(picture: Floats, observed: Floats, regions: Regions) -> Floats:
    """Region by region, move sand toward a warm grey, and take cool casts off everything else.

    Nothing large ends redder than both sand and the photo. Small coloured things get more vivid.
    """
    side = len(picture)
    local, before = (_region_means(p, regions.ground, 2.0) for p in (picture, observed))
    level = np.maximum(luma(local), 0.1)
    cast = (local - local[..., 1:2]) / level
    was_red = np.maximum((before[..., :1] - before[..., 1:2]) / (luma(before) + 0.02), 0)
    blue = np.clip(cast[..., 2:], 4 * _SAND[2] - 2.5 * was_red, 0.8 * _SAND[2])
    red = np.clip(cast[..., :1], 0.6 * _SAND[0], 1.4 * was_red - 0.55 * blue)
    natural = cast + _CAST_PULL * (np.concatenate([red, 0 * red, blue], axis=2) - cast)
    floor = blurred(cell_means(regions.floor), 1.0) / (
        blurred(cell_means(regions.ground), 1) + 0.05
    )
    wanted = natural + _SAND_PULL * np.minimum(floor, 1) * (_SAND - natural)
    grey = luma(picture)
    shift = resized(wanted - _VIVIDNESS * cast, side)
    weight = np.maximum(np.minimum(grey, 2 * (1.05 - grey)), 0)
    return saturate(picture, _VIVIDNESS) + weight * (shift - luma(shift))


def keep_water(picture: Floats, observed: Floats, share: Floats) -> Floats:
    """Open water keeps the photo's own colour, but green and cyan turn toward blue."""
    cool = np.maximum(observed[..., 1:2] - observed[..., :1], 0)
    green = np.clip(observed[..., 1:2] - observed[..., 2:] + 0.35 * cool, 0, 2 * cool)
    water = observed + tinted(green, [0.12, -0.33, 0.55])
    grey, before = np.clip(luma(picture), 0, 1), luma(water)
    gain = np.minimum((grey + 0.05) / (before + 0.05), 1.1)
    gain *= np.minimum(2.8 * (1 - grey), 1)  # bright water pales toward white
    return picture + share * (grey + gain * (water - before) - picture)


def add_contrast(picture: Floats, regions: Regions) -> Floats:
    """Trade some of the brightness range across the frame for local contrast."""
    grey = luma(picture)
    cells, side = cell_means(grey), len(picture)
    shading = blurred(cells, 3.0)
    lift = resized(_SHADING_EVENED * (shading.mean() - shading), side)
    detail = _LOCAL_CONTRAST * (1 - regions.water) * (grey - resized(blurred(cells, 1.5), side))
    change = (lift + detail) * np.clip(5 * grey * (1 - grey), 0, 1)  # black and white hold still
    return picture + change * (0.5 + 0.5 * np.clip(picture / (abs(grey) + 0.05), 0, 2))


def _black_water(observed: Floats, regions: Regions) -> Floats:
    """For each cell: water that is far darker than the subject, or anything with no light on it."""
    seen = cell_means(observed).max(2, keepdims=True)
    seen /= np.sort(seen, None)[-3] + 1e-3
    return np.maximum(cell_means(regions.water) * ramp(seen, 0.45, 0.2), ramp(seen, 0.09, 0.04))


def _punch(picture: Floats) -> Floats:
    """Give back, by an S-curve around the mean, the contrast that lifting and easing cost."""
    grey = luma(picture)
    sample = _sample(grey)
    amount = np.clip(_PUNCH / (sample.std() + 1e-3) - 1, 0.06, 0.22)
    change = amount * (grey - sample.mean()) * 4 * grey * (1 - grey)
    return picture + change * 2 * picture * (1 - picture) / (2 * grey * (1 - grey) + 0.05)


def expose(picture: Floats, empty: Floats) -> Floats:
    """Bring the lit part's brightness into bounds by a curve. Black water is meant to be black."""
    small = resized(picture, 32)
    brightness = 0.65 * luma(small) + 0.35 * small.max(2, keepdims=True)
    lit, slope = 1.001 - resized(empty, 32).clip(0, 1), 1.0
    now = (brightness * lit).sum() / lit.sum()
    most = _BRIGHTEST + (brightness - luma(small)).mean()
    wanted = np.clip(now, _DIMMEST - 0.2 * empty.mean(), most)
    for _ in range(3):
        now = np.clip((_curve(brightness, slope) * lit).sum() / lit.sum(), 0.01, 0.99)
        slope = float(np.clip(slope * wanted * (1 - now) / (now * (1 - wanted)), 0.5, _MOST_LIFT))
    slopes = 1 + (slope - 1) * (1 - resized(blurred(empty, 1.0), len(picture)).clip(0, 1))
    # A curve on each channel drains colour, so half of the lift is a plain gain.
    grey = luma(picture) + 1e-4
    gained = np.minimum(picture * (_curve(grey, slopes) / grey), (1 + _curve(picture, slopes)) / 2)
    return np.clip(_punch((gained + _curve(picture, slopes)) / np.float32(2)), 0, 1)


def _curve(picture: Floats, slope: Floats | float) -> Floats:
    return slope * picture / (1 + (slope - 1) * picture)


def _leveled(picture: Floats) -> Floats:
    sample = _sample(picture)
    gain = min(_USUAL_LEVEL / (sample.mean() + 0.01), 1.3 / (np.percentile(sample, 99) + 0.01))
    return picture * np.float32(gain)


def grade(observed: Floats, reference: Floats | None, regions: Regions) -> Floats:
    """The finished picture for a real photo.

    References made by other networks have casts and shading of their own. Mixing in the classical
    correction averages those out.
    """
    observed = _leveled(observed)
    picture = balance(observed, regions)
    if reference is not None:
        picture += _REFERENCE_SHARE * (stretch(reference, per_channel=0.7, most=2.5) - picture)
    kept = np.float32(_WATER_KEPT if reference is None else _BESIDE_REFERENCE)
    picture = keep_water(remove_cast(picture, observed, regions), observed, kept * regions.water)
    picture = stretch(add_contrast(picture, regions), per_channel=0.15, most=1.25)
    return expose(ease(saturate(picture, _SATURATION)), _black_water(observed, regions))


def polish(scene: Floats, regions: Regions) -> Floats:
    """The finished picture for a scene whose colours are already right."""
    scene = _leveled(scene)
    picture = add_contrast(stretch(scene, per_channel=0.6, most=2.0), regions)
    return expose(ease(picture), _black_water(scene, regions))
