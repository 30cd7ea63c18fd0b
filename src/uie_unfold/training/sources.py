"""The kinds of training pair. Each maps a stored (input, reference) to the pair to learn."""

from collections.abc import Callable

import numpy as np

from uie_unfold.training import water
from uie_unfold.training.config import Kind
from uie_unfold.training.grading import Picture, grade, luma

Recipe = Callable[[Picture, Picture, np.random.Generator], tuple[Picture, Picture]]


def published(observed: Picture, reference: Picture, _: object) -> tuple[Picture, Picture]:
    """The pair as it is."""
    return observed, reference


def graded(
    observed: Picture, reference: Picture, rng: np.random.Generator
) -> tuple[Picture, Picture]:
    """A real photo, as other cameras might have exposed it, and its graded reference."""
    target = grade(reference, observed)
    if rng.random() < 0.2:  # a camera's underwater mode did part of the work
        observed = observed + np.float32(rng.uniform(0.2, 0.65)) * (target - observed)
    if rng.random() < 0.6:
        gain = np.exp(rng.normal(0.03, 0.18) + rng.normal(0, 0.06, 3)).astype(np.float32)
        # A stronger colour matrix clips weak red; a weaker one leaves more.
        grey = luma(observed)
        saturation = np.float32(np.exp(rng.normal(0, 0.22)))
        observed = np.clip(gain * (grey + saturation * (observed - grey)), 0, 1)
    return observed, _whiten_blown(observed, target)


def simulated(_: Picture, reference: Picture, rng: np.random.Generator) -> tuple[Picture, Picture]:
    """A clean scene under simulated water."""
    scene = grade(reference)
    observed = water.submerge(scene, water.Dive.random(rng), rng)
    return observed, _whiten_blown(observed, scene)


def hazy(
    observed: Picture, reference: Picture, rng: np.random.Generator
) -> tuple[Picture, Picture]:
    """A scene whose colours the camera got right, behind haze."""
    scene = grade(reference, observed if rng.random() < 0.5 else None)
    return water.mist(scene, rng), scene


def finished(
    observed: Picture, reference: Picture, rng: np.random.Generator
) -> tuple[Picture, Picture]:
    """A graded underwater picture, which needs nothing more."""
    picture = _restyle(grade(reference, observed if rng.random() < 0.6 else None), rng)
    return picture, picture


def unchanged(_: Picture, reference: Picture, rng: np.random.Generator) -> tuple[Picture, Picture]:
    """A photo taken in air, under varied light."""
    gain = np.exp(rng.normal(-0.03, 0.12) + rng.normal(0, 0.04, 3)).astype(np.float32)
    grey = luma(reference)
    picture = gain * (grey + np.float32(rng.uniform(0.75, 1.3)) * (reference - grey))
    picture = _restyle(np.clip(picture, 1e-6, 1) ** np.float32(rng.uniform(0.8, 1.25)), rng)
    return picture, picture


def featureless(observed: Picture, _: Picture, rng: np.random.Generator) -> tuple[Picture, Picture]:
    """Frames with no colour to restore: open water, or a real photo in monochrome."""
    picture = water.open_water(rng, len(observed)) if rng.random() < 0.6 else _monochrome(observed)
    return picture, picture


def _monochrome(picture: Picture) -> Picture:
    return np.repeat(luma(picture), 3, axis=2)


def _restyle(picture: Picture, rng: np.random.Generator) -> Picture:
    """Now and then, the same scene in monochrome or by lamplight in black water."""
    chance = rng.random()
    if chance < 0.05:
        return _monochrome(picture)
    if chance < 0.2:
        black = rng.uniform(0, 0.05, 3).astype(np.float32)
        lit = (picture - black * picture) * water.spotlight(rng, len(picture))
        return np.add(black, lit, dtype=np.float32)
    return picture


def _whiten_blown(observed: Picture, target: Picture) -> Picture:
    """Where green and blue both clipped, the right colour is white."""
    blown = np.clip((np.minimum(observed[..., 1:2], observed[..., 2:]) - 0.93) / 0.06, 0, 1)
    return np.add(target, blown * (1 - target), dtype=np.float32)


RECIPES: dict[Kind, Recipe] = {
    "published": published,
    "graded": graded,
    "simulated": simulated,
    "hazy": hazy,
    "finished": finished,
    "unchanged": unchanged,
    "featureless": featureless,
}
