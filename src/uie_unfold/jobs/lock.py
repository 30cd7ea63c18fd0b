"""One Correction for a whole survey."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from uie_unfold.correction.colorspace import ColorSpace
from uie_unfold.correction.cube import cube_text
from uie_unfold.correction.scene import Scene
from uie_unfold.correction.value import Correction
from uie_unfold.errors import UserError, explain
from uie_unfold.jobs.settings import Settings
from uie_unfold.media.formats import is_video
from uie_unfold.media.photo.files import read_photo
from uie_unfold.models.model import Model

SAMPLES = 32


@dataclass(frozen=True)
class Lock:
    correction: Correction
    spaces: frozenset[ColorSpace | None]  # of the pictures that were sampled


def _sample(
    source: Path, count: int, model: Model, settings: Settings
) -> list[tuple[Scene, ColorSpace | None]]:
    if not is_video(source):
        photo = read_photo(source)
        return [(model.look(photo.picture), photo.space)]

    from uie_unfold.media.video.frames import FrameFormat
    from uie_unfold.media.video.reader import open_clip

    samples = []
    with open_clip(source) as clip:
        start, length = settings.start, min(settings.end, clip.duration) - settings.start
        count = max(1, min(count, math.ceil(length)))
    for index in range(count):
        with open_clip(source) as clip:
            frame = clip.frame_near(start + length * (index + 0.5) / count, exact=False)
            form = FrameFormat.of(frame)
            samples.append((model.look(form.picture(frame)), form.space))
    return samples


def estimate_lock(sources: Sequence[Path], settings: Settings) -> Lock:
    """From up to `SAMPLES` pictures, spread evenly. Unreadable files are passed over."""
    if not sources:
        raise UserError("There are no photos or clips to estimate a correction from.")
    model, ordered = settings.load_model(), sorted(sources)
    groups = np.array_split(np.arange(len(ordered)), min(SAMPLES, len(ordered)))
    samples, fault = [], ""
    for group in groups:
        for index in group:
            try:
                samples += _sample(ordered[index], SAMPLES // len(groups), model, settings)
                break
            except (UserError, OSError) as error:
                fault = f" {ordered[index]}: {explain(error)}"
    if not samples:
        raise UserError(f"No input could be read to estimate a correction from.{fault}")
    scenes, spaces = zip(*samples, strict=True)
    return Lock(model.estimate_uniform(scenes), frozenset(spaces))


def lut_text(sources: Sequence[Path], settings: Settings) -> str:
    """What `--lock` would apply, as a `.cube` for the inputs' own colour space."""
    lock = estimate_lock(sources, settings)
    if len(lock.spaces) > 1:
        raise UserError("These inputs have different colour spaces. Make one LUT for each camera.")
    return cube_text((settings.correction or lock.correction).adjusted(settings.edit), *lock.spaces)
