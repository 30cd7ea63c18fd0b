"""The kinds of training pair. Each maps a stored picture to the pair to learn."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from uie_unfold.training import water
from uie_unfold.training.clutter import with_swatches
from uie_unfold.training.config import Kind
from uie_unfold.training.grading import grade, polish
from uie_unfold.training.pictures import Floats, luma, ramp, saturate
from uie_unfold.training.regions import Regions


@dataclass(frozen=True)
class Shot:
    """A picture with whatever its dataset says about it."""

    observed: Floats
    reference: Floats | None = None
    mask: np.ndarray | None = None  # SUIM's labels

    @property
    def best(self) -> Floats:
        return self.observed if self.reference is None else self.reference

    def regions(self) -> Regions:
        if self.mask is not None:
            return Regions.labelled(self.mask, self.observed)
        # Photos that come with nothing are robots' frames, which mostly look at the bottom.
        return Regions.guessed(self.observed, floor=0.55 if self.reference is None else 0.12)

    def graded(self) -> Floats:
        return grade(self.observed, self.reference, self.regions())

    def clean(self) -> Floats:
        """For datasets of clean scenes. Photos with masks are not all clean, and are graded."""
        if self.mask is not None:
            return self.graded()
        return polish(self.best, Regions.guessed(self.best, floor=0))


class Example(NamedTuple):
    observed: Floats
    target: Floats
    dimmable: bool = True  # a darker copy has the same target
    mask: np.ndarray | None = None  # SUIM's labels, where they hold for the target


Recipe = Callable[[Shot, np.random.Generator], Example]


def published(shot: Shot, _: object) -> Example:
    """The pair as it is."""
    return Example(shot.observed, shot.best)


def graded(shot: Shot, rng: np.random.Generator) -> Example:
    """A real photo, as other cameras might have exposed it, and its graded form."""
    observed, target = shot.observed, shot.graded()
    if rng.random() < 0.15:  # a camera's underwater mode did part of the work
        observed = observed + np.float32(rng.uniform(0.2, 0.65)) * (target - observed)
    if rng.random() < 0.6:
        gain = np.exp(rng.normal(0.03, 0.18) + rng.normal(0, 0.06, 3)).astype(np.float32)
        # A stronger colour matrix clips weak red; a weaker one leaves more.
        observed = np.clip(gain * saturate(observed, np.exp(rng.normal(0, 0.2))), 0, 1)
    if rng.random() < 0.05:
        observed, target = _in_black_water(rng, observed, target)
    return Example(observed, target, mask=shot.mask)


def simulated(shot: Shot, rng: np.random.Generator) -> Example:
    """A clean scene under simulated water."""
    scene = with_swatches(shot.clean(), rng) if rng.random() < 0.15 else shot.clean()
    return Example(water.submerge(scene, water.Dive.random(rng), rng), scene)


def hazy(shot: Shot, rng: np.random.Generator) -> Example:
    """A scene whose colours the camera got right, behind haze."""
    scene = shot.clean() if shot.reference is None else shot.graded()
    return Example(water.mist(scene, rng), scene)


def lamplit(shot: Shot, rng: np.random.Generator) -> Example:
    """A survey's frame: dim, tinted by its lamps, and darker toward the edges."""
    scene = shot.graded()
    falloff = 1 - np.float32(rng.uniform(0, 0.6)) * (1 - water.spotlight(rng, len(scene), 2.0))
    warmth, green = rng.normal(0.08, 0.12), rng.normal(0.02, 0.05)
    tint = np.exp([0.4 * warmth, green, -1.4 * warmth]) * rng.uniform(0.3, 0.8)
    dull = saturate(scene, rng.uniform(0.6, 1)) ** np.float32(rng.uniform(0.9, 1.6))
    observed = water.add_noise(np.clip(dull * falloff * tint.astype(np.float32), 0, 1), rng)
    return Example(observed, scene * (falloff / falloff.max()) ** 0.25)


def finished(shot: Shot, rng: np.random.Generator) -> Example:
    """A graded underwater picture, which needs nothing more."""
    picture = shot.graded()
    if rng.random() < 0.15:
        picture = _in_black_water(rng, picture)[0]
    return Example(picture, picture)


def unchanged(shot: Shot, rng: np.random.Generator) -> Example:
    """A photo taken in air, under varied light."""
    gain = np.exp(rng.normal(-0.05, 0.14) + rng.normal(0, 0.04, 3)).astype(np.float32)
    picture = gain * saturate(shot.best, rng.uniform(0.75, 1.3))
    picture = np.clip(picture, 1e-6, 1) ** np.float32(rng.uniform(0.8, 1.25))
    return Example(picture, picture, dimmable=False)


def featureless(shot: Shot, rng: np.random.Generator) -> Example:
    """Frames with no colour to restore: open water, or a real photo in monochrome."""
    if rng.random() < 0.55:
        picture = water.open_water(rng, len(shot.observed))
    else:
        picture = np.repeat(luma(shot.observed), 3, axis=2)
        picture = np.minimum(picture * np.float32(np.exp(rng.normal(-0.1, 0.3))), 1)
    return Example(picture, picture, dimmable=False)


def _in_black_water(rng: np.random.Generator, *pictures: Floats) -> tuple[Floats, ...]:
    """The same pool of lamplight on each picture."""
    black = (rng.uniform(0, 0.04) * rng.uniform(0.5, 1, 3)).astype(np.float32)
    beam = ramp(water.spotlight(rng, len(pictures[0])), 0.03, rng.uniform(0.5, 1))
    return tuple(black + (picture - black) * beam for picture in pictures)


RECIPES: dict[Kind, Recipe] = {
    "published": published,
    "graded": graded,
    "simulated": simulated,
    "hazy": hazy,
    "lamplit": lamplit,
    "finished": finished,
    "unchanged": unchanged,
    "featureless": featureless,
}
