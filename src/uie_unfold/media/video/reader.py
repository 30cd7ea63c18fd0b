"""Reading a clip, and noticing when it is not whole."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
from av.stream import Disposition

from uie_unfold.errors import UserError
from uie_unfold.media.faults import CUT_OFF, DAMAGED

# A playlist renamed to .mp4 would have FFmpeg open other files or URLs.
_CONTAINERS = "mov,matroska,avi,mpegts"
_MAX_PIXELS = 8192 * 8192
_SHORTFALL = 0.25  # seconds by which a whole clip's last packet may end before its header says
_READ_ON = 2.0  # seconds past the end of an excerpt, for tracks that are stored late


class Clip:
    """An open file. Times are seconds from its start."""

    def __init__(self, path: Path, container: av.container.InputContainer) -> None:
        self.path, self.container = path, container
        pictures = [
            s for s in container.streams.video if not s.disposition & Disposition.attached_pic
        ]
        if not pictures or pictures[0].codec_context is None:
            raise UserError("has no video track that can be decoded.")
        self.video = pictures[0]
        if self.video.width * self.video.height > _MAX_PIXELS:
            raise UserError(f"is {self.video.width}×{self.video.height}, over 8192×8192 pixels.")
        self.video.thread_type = "AUTO"
        self.video.codec_context.options = {"err_detect": "explode"}
        self.kind = container.format.name.split(",")[0]
        self.origin = Fraction(max(container.start_time or 0, 0), av.time_base)
        self.duration = (container.duration or 0) / av.time_base
        self.rate = self.video.guessed_rate or self.video.average_rate or Fraction(30)
        self.time_base = self.video.time_base or 1 / self.rate

    def time(self, frame: av.VideoFrame) -> float:
        return float((frame.pts or 0) * self.time_base - self.origin)

    def _seek(self, seconds: float) -> None:
        # A transport stream has no index, and lands between key frames.
        early = max(seconds - (5 if self.kind == "mpegts" else 0), 0)
        self.container.seek(
            int((self.origin + Fraction(early)) / self.time_base), stream=self.video
        )

    def frame_near(self, seconds: float, *, exact: bool = True) -> av.VideoFrame:
        """The frame on screen at that time or, more quickly, the key frame before it."""
        if self.kind != "mpegts" or seconds > 5:
            self._seek(seconds)
        found = None
        for frame in self._decode(self.container.demux(self.video)):
            if found and self.time(frame) > seconds + 1e-4:
                break
            found = frame
            if not exact and self.time(frame) > seconds - 1:
                break
        if found is None:
            raise UserError("has no frames that can be decoded.")
        return found

    def frames(
        self,
        start: float = 0.0,
        end: float = math.inf,
        other: Callable[[av.Packet], None] = lambda packet: None,
    ) -> Iterator[av.VideoFrame]:
        """Every frame from `start` to before `end`. Other tracks' packets go to `other`."""
        if start > 5:
            self._seek(start)
        for frame in self._decode(self._packets(end, whole=start <= 5, other=other)):
            if start - 1e-6 <= self.time(frame) < end - 1e-6:
                yield frame

    def _packets(
        self, end: float, *, whole: bool, other: Callable[[av.Packet], None]
    ) -> Iterator[av.Packet]:
        count, reached = 0, 0.0
        for packet in self.container.demux():
            if not packet.size:
                continue
            if packet.is_corrupt:
                raise UserError(f"is damaged or cut off at {reached:.1f} s.")
            stamp = packet.dts if packet.pts is None else packet.pts
            ends = float(((stamp or 0) + (packet.duration or 0)) * packet.time_base - self.origin)
            reached = max(reached, ends)
            if packet.stream_index != self.video.index:
                other(packet)
            elif ends > end + _READ_ON:
                return
            else:
                count += 1
                yield packet
        if self._is_cut_off(count if whole else None, reached):
            raise UserError(CUT_OFF)

    def _is_cut_off(self, packets: int | None, reached: float) -> bool:
        if self.kind == "mpegts":
            return all(self.path.stat().st_size % packet for packet in (188, 192, 204))
        if self.kind == "mov" and packets is not None:
            return packets < len(self.video.index_entries)
        promised = self.video.frames * self.time_base if self.kind == "avi" else self.duration
        return reached + float(self.origin) < promised - _SHORTFALL - 1 / self.rate

    def _decode(self, packets: Iterator[av.Packet]) -> Iterator[av.VideoFrame]:
        step, last = max(1, round(1 / (self.rate * self.time_base))), None
        # AVI stores no display times, and FFmpeg's guesses are wrong where frames are reordered.
        untimed = self.kind == "avi" and self.video.has_b_frames
        first = None

        def decoded() -> Iterator[av.VideoFrame]:
            nonlocal first
            for packet in packets:
                # A recording that is split over files can begin between key frames.
                if packet.size and (
                    first is not None or packet.is_keyframe or self.kind != "mpegts"
                ):
                    first = packet.dts or 0 if first is None else first
                    yield from self.video.decode(packet)
            yield from self.video.decode(None)

        for frame in decoded():
            if untimed or frame.pts is None or (last is not None and frame.pts < last):
                frame.pts = first if last is None else last + step
            elif frame.pts == last:  # encoders need rising times
                frame.pts += 1
            last, frame.time_base, frame.duration = (
                frame.pts,
                self.time_base,
                frame.duration or step,
            )
            if frame.is_corrupt:
                raise UserError(f"is damaged at {self.time(frame):.1f} s.")
            yield frame


@contextmanager
def open_clip(path: Path) -> Iterator[Clip]:
    """A `UserError`'s message reads on from the file's name."""
    if not path.stat().st_size:
        raise UserError("is empty.")
    try:
        container = av.open(
            str(path.absolute()),
            container_options={"format_whitelist": _CONTAINERS},
            metadata_errors="replace",
        )
    except PermissionError:
        raise
    except av.FFmpegError as error:
        raise UserError("is cut off, or is not an MP4, MOV, MKV, AVI or MTS clip.") from error
    with container:
        try:
            yield Clip(path, container)
        except av.InvalidDataError as error:
            raise UserError(DAMAGED) from error
