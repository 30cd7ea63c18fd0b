"""A file's picture track, and its clock."""

from fractions import Fraction
from pathlib import Path

import av
from av.stream import Disposition

from uie_unfold.errors import UserError
from uie_unfold.media.video import demux
from uie_unfold.media.video.demux import exact

_MAX_PIXELS = 8192 * 8192


class Timeline:
    """What the header says. Times are seconds from the file's start."""

    def __init__(self, path: Path, container: av.container.InputContainer) -> None:
        self.path, self.container = path, container
        pictures = [
            s for s in container.streams.video if not s.disposition & Disposition.attached_pic
        ]
        if not pictures or pictures[0].codec_context is None:
            raise UserError("has no video track that can be decoded.")
        self.video = pictures[0]
        width, height = self.video.codec_context.width, self.video.codec_context.height
        if width * height > _MAX_PIXELS:
            raise UserError(f"is {width}×{height}, over 8192×8192 pixels.")
        self.size = width, height
        self.kind = container.format.name.split(",")[0]
        self.streamed = self.kind in demux.UNINDEXED
        # A stream's clock starts below zero if it is about to wrap.
        began = container.start_time or 0
        self.origin = Fraction(began if self.streamed else max(began, 0), av.time_base)
        self.rate = exact(self.video.guessed_rate) or exact(self.video.average_rate) or Fraction(30)
        self.time_base = exact(self.video.time_base)
        self.promised = (container.duration or 0) / av.time_base  # by its header

    def time(self, frame: av.VideoFrame) -> float:
        return float((frame.pts or 0) * self.time_base - self.origin)

    def when(self, packet: av.Packet) -> float | None:
        time = demux.seconds(packet)
        return None if time is None else time - float(self.origin)
