"""One clip, from file to file."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, repeat
from pathlib import Path

import av
import numpy as np

from uie_unfold.correction.value import Correction
from uie_unfold.errors import UserError
from uie_unfold.estimation.steady import steady
from uie_unfold.image.picture import Picture
from uie_unfold.jobs.log import developed
from uie_unfold.jobs.settings import Settings
from uie_unfold.jobs.written import Written
from uie_unfold.media.video.encoder import Encoding
from uie_unfold.media.video.frames import FrameFormat
from uie_unfold.media.video.reader import Clip, open_clip
from uie_unfold.media.video.writer import ClipWriter
from uie_unfold.render.pipeline import Room, render
from uie_unfold.render.recipe import Recipe
from uie_unfold.render.temporal import History

_LOOK_AHEAD_BYTES = 160 << 20
_MOST_NAMED = 20  # places of damage


def corrections(
    clip: Clip, frames: Iterator[av.VideoFrame], form: FrameFormat, settings: Settings
) -> Iterator[tuple[av.VideoFrame, Correction]]:
    """Each frame with its Correction, before the user's adjustments."""
    for frame, correction in _as_if_flat(clip, frames, form, settings):
        if clip.projection.is_tiled:  # both eyes, or all of a cube's faces, must agree
            correction = correction.averaged()
        yield frame, correction.wrapped() if clip.projection.wraps else correction


def _as_if_flat(
    clip: Clip, frames: Iterator[av.VideoFrame], form: FrameFormat, settings: Settings
) -> Iterator[tuple[av.VideoFrame, Correction]]:
    if settings.correction:
        sensor = replace(form, source_size=clip.size).sensor  # the frames may have been shrunk
        return zip(frames, repeat(settings.correction.on(sensor)))
    frame_bytes = 1.5 * form.size[0] * form.size[1] * form.layout.dtype.itemsize
    timed = ((clip.time(f), f, form.picture(f)) for f in frames)
    most_held = max(4, int(_LOOK_AHEAD_BYTES / frame_bytes))
    return steady(timed, settings.load_model(), most_held=most_held)


def rendered(
    frame: av.VideoFrame, form: FrameFormat, recipe: Recipe, history: History, *, keep: bool = False
) -> av.VideoFrame:
    """For the encoder. Without `keep`, `frame` may be reused."""

    def fill(picture: Picture, planes: Sequence[np.ndarray]) -> Picture:
        return render(picture, recipe, room=Room(into=planes), history=history)

    return form.refilled(frame, fill, keep=keep)


def _damage(clip: Clip) -> str:
    """Empty for a whole clip."""
    spans = [f"{a:.1f} s" if b - a < 0.1 else f"{a:.1f}–{b:.1f} s" for a, b in clip.damage.spans()]
    if not spans:
        return ""
    more = f" and {len(spans) - _MOST_NAMED} more places" if spans[_MOST_NAMED:] else ""
    what = "damaged or cut off" if clip.damage.cut_off else "damaged"
    return f"is {what} at {', '.join(spans[:_MOST_NAMED])}{more}."


def enhance_video(
    source: Path, path: Path, format_name: str, settings: Settings, report: Callable[[float], None]
) -> Written:
    """`report` gets the share that is done, and may raise."""
    encoding = Encoding(codec=settings.codec, quality=settings.quality, preset=settings.preset)
    start, end = settings.start, settings.end
    private = settings.remove_location
    with (
        open_clip(source) as clip,
        ClipWriter(
            clip, path, format_name, encoding, start, end, remove_location=private
        ) as writer,
    ):
        decoded = clip.frames(start, end, writer.carry, longest=settings.size, rows=encoding.rows)
        frames = (developed(frame, settings.input_lut) for frame in decoded)
        first = next(frames, None)
        if first is None:
            where = " between --start and --end" if start or end < clip.duration else ""
            raise UserError(
                _damage(clip) or f"has no frames{where}; it is {clip.duration:.1f} s long."
            )
        form = writer.begin(first, settings.stamp(video=True))
        length, left_alone = max(min(end, clip.duration) - start, 1e-3), True
        history = History()
        for frame, correction in corrections(clip, chain([first], frames), form, settings):
            left_alone &= correction.is_identity
            report(min((clip.time(frame) - start) / length, 1))
            writer.write(rendered(frame, form, settings.recipe(correction, video=True), history))
        writer.finish()
    notes = (*settings.notes(left_alone=left_alone), *clip.notes, *writer.notes)
    damage = _damage(clip)
    return Written(notes, damage and f"{damage} Every frame that decodes was written.")
