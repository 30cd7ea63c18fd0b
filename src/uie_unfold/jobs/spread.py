"""Pictures spread evenly over a set of photos and clips, in memory that does not grow with it."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import numpy as np

from uie_unfold.correction.orientation import Sensor
from uie_unfold.correction.threads import cores
from uie_unfold.correction.thumbnail import Picture
from uie_unfold.errors import UserError, explain
from uie_unfold.jobs.settings import Settings
from uie_unfold.media.formats import is_video
from uie_unfold.media.photo.files import read_photo

_MOST_THREADS = 4  # each holds a decoded photo
_Kept = TypeVar("_Kept")
Keep = Callable[[Path, Picture, Sensor], _Kept]  # an upright picture → the little that is needed


def _of_clip(
    source: Path, count: int, settings: Settings, keep: Keep[_Kept], rate: float
) -> list[_Kept]:
    from uie_unfold.media.video.frames import FrameFormat
    from uie_unfold.media.video.reader import open_clip

    kept = []
    with open_clip(source) as clip:
        start, length = settings.start, min(settings.end, clip.duration) - settings.start
        count = max(1, min(count, math.ceil(rate * length)))
    for index in range(count):
        with open_clip(source) as clip:
            # The nearest key frame is quick, but close samples would share one.
            exact = rate > 1 and length / count < 2
            frame = clip.frame_near(start + length * (index + 0.5) / count, exact=exact)
            form = FrameFormat.of(frame)
            kept.append(keep(source, form.picture(frame), form.sensor))
    return kept


def spread(
    sources: Sequence[Path], count: int, settings: Settings, keep: Keep[_Kept], *, rate: float = 1
) -> list[_Kept]:
    """Up to `count`, and of a clip up to `rate` a second. Unreadable files are passed over."""
    if not sources:
        raise UserError("There are no photos or clips to estimate a correction from.")
    ordered, faults = sorted(sources), [""]
    groups = np.array_split(np.arange(len(ordered)), min(count, len(ordered)))

    def first_readable(group: np.ndarray) -> list[_Kept]:
        for source in (ordered[index] for index in group):
            try:
                if is_video(source):
                    return _of_clip(source, count // len(groups), settings, keep, rate)
                photo = read_photo(source)
                return [keep(source, photo.picture, photo.sensor)]
            except (UserError, OSError) as error:
                faults[0] = f" {source}: {explain(error)}"
        return []

    with ThreadPoolExecutor(min(cores(), _MOST_THREADS)) as pool:
        kept = [one for some in pool.map(first_readable, groups) for one in some]
    if not kept:
        raise UserError(f"No input could be read to estimate a correction from.{faults[0]}")
    return kept
