"""One Correction for a transect: the rig's pattern out, the exposure level, one colour response."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uie_unfold.color.lab import to_lab
from uie_unfold.correction import flat, level
from uie_unfold.correction.value import Correction
from uie_unfold.errors import UserError
from uie_unfold.estimation.scene import Scene
from uie_unfold.image.orientation import Sensor, as_stored
from uie_unfold.image.picture import Picture
from uie_unfold.jobs import lock
from uie_unfold.jobs.settings import Settings
from uie_unfold.jobs.spread import spread

FEWEST, SAMPLES = 10, 64  # frames
_RATE = 5  # frames a second, at most, of a clip
_LEEWAY = 6.5  # in L*, to each side of the typical frame


class _Frame(NamedTuple):
    """Thumbnails as the sensor saw them, at their own range."""

    source: Path
    camera: str
    points: np.ndarray  # for the flat field
    thumbnail: np.ndarray  # for the model
    gain: float


def _check(frames: list[_Frame]) -> None:
    first = frames[0]
    if other := next((frame for frame in frames if frame.camera != first.camera), None):
        raise UserError(
            f"--survey needs one camera at one size, but {first.source} is {first.camera} and "
            f"{other.source} is {other.camera}. Give each its own run."
        )
    if len(frames) < FEWEST:
        raise UserError(
            f"--survey needs at least {FEWEST} frames to tell the rig's light from the ground, "
            f"and found {len(frames)}. Use --lock, or a saved survey with --correction."
        )


def estimate_survey(sources: Sequence[Path], settings: Settings) -> Correction:
    """Its colours are those of `settings.correction`, or else the model's."""
    if settings.correction and settings.correction.camera:
        raise UserError("That --correction is already a survey, so leave out --survey.")
    model = settings.load_model()

    def keep(source: Path, picture: Picture, sensor: Sensor) -> _Frame:
        small = picture.sample(flat.SIDE, samples=1)[..., :3], model.thumbnail(picture)
        points, thumbnail = (as_stored(part, sensor.orientation) for part in small)
        return _Frame(source, sensor.camera, points, thumbnail, model.scene(picture).gain)

    frames = spread(sources, SAMPLES, settings, keep, rate=_RATE)
    _check(frames)
    gain = min(frame.gain for frame in frames)
    field = flat.flat_field(gain * np.array([frame.points for frame in frames]))
    thumbnails = [gain * frame.thumbnail for frame in frames]
    flattened = [
        Correction(steps=[field]).apply(Picture.of(t).thumbnail(level.SIDE)) for t in thumbnails
    ]
    typical = level.Level.of(flattened, leeway=0.4)  # a guess, until the colours are known
    even = Correction(steps=[replace(field, level=typical)])
    levelled = [even.apply(t) for t in thumbnails[:: -(-len(frames) // lock.SAMPLES)]]
    if settings.correction:
        colors = settings.correction.at_full_range()
    else:
        colors = model.estimate_uniform([Scene(thumbnail) for thumbnail in levelled])

    def lightness(exposure: float) -> float:
        finish = Correction.identity().adjusted(exposure=exposure).then(colors)
        return float(np.mean([to_lab(finish.apply(t[::4, ::4]))[..., 0] for t in levelled]))

    leeway = _LEEWAY / max(lightness(0.5) - lightness(-0.5), _LEEWAY)
    even = Correction(
        steps=[replace(field, level=typical._replace(leeway=leeway))], camera=frames[0].camera
    )
    return even.then(colors).after_gain(gain)
