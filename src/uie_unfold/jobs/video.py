"""One clip, from file to file."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import av

from uie_unfold.correction.value import Correction
from uie_unfold.errors import UserError
from uie_unfold.jobs.settings import Settings
from uie_unfold.jobs.steady import steady
from uie_unfold.media.video.encoder import Encoding
from uie_unfold.media.video.frames import FrameFormat
from uie_unfold.media.video.reader import Clip, open_clip
from uie_unfold.media.video.writer import ClipWriter

_LOOK_AHEAD_BYTES = 160 << 20
_RUN_UP = 3.0  # seconds


def corrections(
    clip: Clip, frames: Iterator[av.VideoFrame], form: FrameFormat, settings: Settings
) -> Iterator[tuple[av.VideoFrame, Correction]]:
    """Each frame with its Correction, before the user's adjustments."""
    if settings.correction:
        return ((frame, settings.correction) for frame in frames)
    frame_bytes = 1.5 * form.size[0] * form.size[1] * form.layout.dtype.itemsize
    timed = ((clip.time(f), f, partial(form.thumbnail, form.planes(f))) for f in frames)
    most_held = max(4, int(_LOOK_AHEAD_BYTES / frame_bytes))
    return steady(timed, settings.load_model(), most_held=most_held)


def enhance_video(
    source: Path, path: Path, name: str, settings: Settings, report: Callable[[float], None]
) -> tuple[str, ...]:
    """Write `path` in the format `name`. `report` gets the share that is done, and may raise."""
    encoding = Encoding(codec=settings.codec, quality=settings.quality, preset=settings.preset)
    start, end = settings.start, settings.end
    with open_clip(source) as clip:
        writer = ClipWriter(clip, path, name, encoding, start, end)
        with writer.output:
            frames = clip.frames(start, end, writer.carry)
            first = next(frames, None)
            if first is None:
                where = " between --start and --end" if start or end < clip.duration else ""
                raise UserError(f"has no frames{where}; it is {clip.duration:.1f} s long.")
            form = writer.begin(first)
            length = max(min(end, clip.duration) - start, 1e-3)
            for frame, correction in corrections(clip, chain([first], frames), form, settings):
                report(min((clip.time(frame) - start) / length, 1))
                writer.write(form.corrected(frame, settings.adjust(correction)))
            writer.finish()
    return tuple(writer.notes)


def correction_at(source: Path, time: float, settings: Settings) -> Correction:
    """The Correction that a whole run reaches at `time`, from a run-up of a few seconds."""
    with open_clip(source) as clip:
        frames = clip.frames(max(time - _RUN_UP, 0))
        first = next(frames, None)
        found = Correction.identity()
        if first is not None:
            followed = corrections(clip, chain([first], frames), FrameFormat.of(first), settings)
            for frame, found in followed:  # noqa: B007
                if clip.time(frame) >= time - 1e-4:
                    break
    return found
