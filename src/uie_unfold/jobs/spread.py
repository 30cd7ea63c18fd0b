"""Pictures spread evenly over a set of photos and clips, in memory that does not grow with it."""

import math
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from uie_unfold.errors import UserError, explain
from uie_unfold.image.orientation import Sensor
from uie_unfold.image.picture import Picture
from uie_unfold.jobs.settings import Settings
from uie_unfold.kernels.threads import cores
from uie_unfold.media.formats import is_video
from uie_unfold.media.photo.files import read_photo

if TYPE_CHECKING:
    import av

_MOST_THREADS = 4  # each holds a decoded photo
_Kept = TypeVar("_Kept")
Keep = Callable[[Path, Picture, Sensor], _Kept]  # an upright picture → the little that is needed


def _of_clip(
    source: Path, count: int, settings: Settings, keep: Keep[_Kept], rate: float, threads: int
) -> list[_Kept]:
    from uie_unfold.jobs.log import developed
    from uie_unfold.media.video.frames import FrameFormat
    from uie_unfold.media.video.reader import open_clip

    def kept(frames: Iterable["av.VideoFrame"]) -> list[_Kept]:
        frames = (developed(frame, settings.input_lut) for frame in frames)
        formed = ((frame, FrameFormat.of(frame)) for frame in frames)
        return [keep(source, form.picture(frame), form.sensor) for frame, form in formed]

    def key_frames(times: np.ndarray) -> list[_Kept]:
        with open_clip(source) as clip:
            return kept(map(clip.key_frame, times.tolist()))

    with open_clip(source) as clip:
        start, length = settings.start, min(settings.end, clip.duration) - settings.start
        count = max(1, min(count, math.ceil(rate * length)))
        times = start + length * (np.arange(count) + 0.5) / count
        if rate > 1 and length / count < 2:  # such close samples would share key frames
            return kept(clip.frames_at(times.tolist()))
    with ThreadPoolExecutor(threads) as pool:
        return list(chain(*pool.map(key_frames, np.array_split(times, min(threads, count)))))


def spread(
    sources: Sequence[Path], count: int, settings: Settings, keep: Keep[_Kept], *, rate: float = 1
) -> list[_Kept]:
    """Up to `count`, and of a clip up to `rate` a second. Unreadable files are passed over."""
    if not sources:
        raise UserError("There are no photos or clips to estimate a correction from.")
    ordered, faults = sorted(sources), [""]
    groups = np.array_split(np.arange(len(ordered)), min(count, len(ordered)))
    threads = min(cores(), _MOST_THREADS)
    workers = min(threads, len(groups))

    def first_readable(group: np.ndarray) -> list[_Kept]:
        for source in (ordered[index] for index in group):
            try:
                if is_video(source):
                    share = count // len(groups)
                    return _of_clip(source, share, settings, keep, rate, threads // workers)
                photo = read_photo(source)
                return [keep(source, photo.picture, photo.sensor)]
            except (UserError, OSError) as error:
                faults[0] = f" {source}: {explain(error)}"
        return []

    with ThreadPoolExecutor(workers) as pool:
        kept = list(chain(*pool.map(first_readable, groups)))
    if not kept:
        raise UserError(f"No input could be read to estimate a correction from.{faults[0]}")
    return kept
