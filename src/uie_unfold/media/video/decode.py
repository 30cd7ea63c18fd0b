"""Decoding a track through damage, and noticing every frame that does not come out."""

import math
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction

import av

from uie_unfold.media.video.demux import exact

# These hide what is lost and mark the frame. Other decoders only tell if they are made to fail.
_CONCEALING = ("h264", "mpeg1video", "mpeg2video", "mpeg4")
_LATEST = 32  # frames by which one may come after its time, where a file has its times out of order


class Decoder:
    """Gives frames with rising times, and calls `damaged(ticks)` for each fault."""

    def __init__(
        self,
        stream: av.VideoStream,
        rate: Fraction,
        damaged: Callable[[int], None],
        *,
        timed: bool,
        ahead: bool = True,
    ) -> None:
        """AVI is not `timed`: it stores frames in the order of decoding, and no display times.
        Threads that work `ahead` are wasted where one frame is wanted."""
        self._stream, self._damaged, self._timed = stream, damaged, timed
        self._step = max(1, round(1 / (rate * exact(stream.time_base))))
        self._owed: set[int] = set()  # the times of packets whose frames are to come
        self._first: int | None = None
        if not stream.codec_context.is_open:
            stream.codec_context.thread_type = "AUTO" if ahead else "SLICE"
        if stream.codec_context.name not in _CONCEALING:
            stream.codec_context.options = {"err_detect": "explode"}

    def _decoded(self, packets: Iterable[av.Packet]) -> Iterator[av.VideoFrame]:
        at = 0
        for packet in packets:
            at = next((t for t in (packet.pts, packet.dts) if t is not None), at)
            self._first = at if self._first is None else self._first
            # Frames shown before the first key frame lean on one that is not there.
            needed = at >= self._first and not packet.is_discard
            if needed and self._timed and packet.pts is not None:
                self._owed.add(packet.pts)
            yield from self._attempt(packet, at if needed else None)
        yield from self._attempt(None, at)

    def _attempt(self, packet: av.Packet | None, at: int | None) -> list[av.VideoFrame]:
        try:
            return self._stream.decode(packet)
        except MemoryError:
            raise
        except av.FFmpegError:
            if at is not None:
                self._damaged(at)
            return []

    def frames(self, packets: Iterable[av.Packet]) -> Iterator[av.VideoFrame]:
        last = None
        delay = self._stream.codec_context.reorder_depth * self._step
        for frame in self._decoded(packets):
            time = frame.pts if self._timed else None
            if time is not None:  # its second field may have had a packet of its own
                field = max(frame.duration or 0, self._step) * 3 // 4
                self._owed = {owed for owed in self._owed if not time <= owed <= time + field}
            if time is None and frame.dts is not None:
                time = frame.dts - (0 if self._timed else delay)
                time = max(time, self._first or 0)
            if time is None or (last is not None and time < last):
                time = self._first or 0 if last is None else last + self._step
            time += time == last  # encoders need rising times
            self._settle(time - _LATEST * self._step)
            last, frame.pts, frame.time_base = time, time, exact(self._stream.time_base)
            frame.duration = frame.duration or self._step
            if frame.is_corrupt and time >= (self._first or 0):
                self._damaged(time)
            yield frame
        self._settle(math.inf)

    def _settle(self, before: float) -> None:
        for time in [owed for owed in self._owed if owed < before]:
            self._owed.remove(time)
            self._damaged(time)
