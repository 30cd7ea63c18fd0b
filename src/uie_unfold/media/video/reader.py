"""Reading a clip's frames, from any time."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path

import av
from av.stream import Stream

from uie_unfold.errors import UserError
from uie_unfold.media.video import demux
from uie_unfold.media.video.damage import Damage, Excerpt
from uie_unfold.media.video.decode import Decoder
from uie_unfold.media.video.demux import exact
from uie_unfold.media.video.matroska import mesh_boxes
from uie_unfold.media.video.movie import Movie, Trak, read_movie
from uie_unfold.media.video.projection import XML_TAG, XML_UUID, Projection, projection_of
from uie_unfold.media.video.shape import Shape
from uie_unfold.media.video.timeline import Timeline

# In seconds:
_READ_ON = 2.0  # past the end of an excerpt, for tracks that are stored late
_RUN_IN, _SUBTITLE = 2.0, 60.0  # before an excerpt: for key frames, and for a line still showing
_MOST_HELD = 128 << 20  # bytes between key frames; beyond that, decoding begins early
_HEADERS = 8192  # bytes of a packet that hold its notes

Other = Callable[[av.Packet], None]


def _present(frame: av.VideoFrame | None) -> av.VideoFrame:
    if frame is None:
        raise UserError("has no frames that can be decoded.")
    return frame


class Clip(Timeline):
    """An open file, to be read once. Times are seconds from its start."""

    def __init__(self, path: Path, container: av.container.InputContainer) -> None:
        super().__init__(path, container)
        self.notes: list[str] = []
        self.opening = b""  # the start of the first key frame's packet
        self.opening_time = 0.0
        self.projection = Projection()  # known from the first of `frames`
        self._begun = False
        self.damage = Damage(self)

    @cached_property
    def movie(self) -> Movie | None:
        return read_movie(self.path, self.video.id) if self.kind == "mov" else None

    def trak(self, stream: Stream) -> Trak:
        return self.movie.traks.get(stream.id, Trak()) if self.movie else Trak()

    @property
    def _joined(self) -> bool:
        return self.streamed and demux.is_joined(self.path, self.video.index)

    @property
    def duration(self) -> float:
        if self.promised and not self._joined:
            return self.promised
        return demux.measured_end(self.path) - float(self.origin)

    @property
    def pixel(self) -> Fraction:
        """Its width over its height."""
        return exact(self.video.codec_context.sample_aspect_ratio) or Fraction(1)

    def frames_at(self, times: Sequence[float]) -> Iterator[av.VideoFrame]:
        """The frames on screen at these rising times, in one pass."""
        frames = self._decode(times[0], math.inf, lambda packet: None, groups=2)
        found, following = _present(next(frames, None)), next(frames, None)
        for time in times:
            while following and self.time(following) <= time + 1e-4:
                found, following = following, next(frames, None)
            yield found

    def key_frame(self, seconds: float) -> av.VideoFrame:
        """The one before that time, quickly. This alone may be called again and again."""
        decode = partial(
            self._decode, seconds, math.inf, lambda packet: None, groups=1, ahead=False
        )
        found = next(decode(most=1), None)
        if found and found.key_frame and not (found.interlaced_frame or found.is_corrupt):
            return found
        found = None  # it takes more packets: a second field, or a gradual refresh
        for frame in decode():
            if found and self.time(frame) > seconds + 1e-4:
                break
            found = frame
            if frame.key_frame:
                break
        return _present(found)

    def frames(
        self,
        start: float = 0.0,
        end: float = math.inf,
        other: Other = lambda packet: None,
        *,
        longest: int | None = None,
        rows: Callable[[av.VideoFrame], int] = lambda frame: 2,
    ) -> Iterator[av.VideoFrame]:
        """Every frame that decodes, from `start` to before `end`, all of the first one's shape.

        Other tracks' packets go to `other`. `longest` and `rows` are those of `Shape`.
        """
        shape = None
        # After a recovery point or an open group's key frame, frames still lean on earlier ones.
        for frame in self._decode(start, end, other, groups=2):
            if (start - 1e-6 if start else -math.inf) <= self.time(frame) < end - 1e-6:
                if shape is None:
                    shape = Shape(frame, self.pixel, longest, rows(frame))
                    self.projection = self._projection(frame)
                yield shape.fitted(frame, self.pixel)
        if shape and shape.padded:
            self.notes.append("was padded to {}×{}, as its codec needs".format(*shape.padded))
        if shape and shape.changed:
            self.notes.append("changes its size or shape; later parts were fitted into the first's")

    def _projection(self, frame: av.VideoFrame) -> Projection:
        trak = self.trak(self.video)
        xml = trak.extension(XML_UUID) or self.video.metadata.get(XML_TAG, "").encode(
            errors=demux.TAG_ERRORS
        )
        is_matroska = self.kind == "matroska"
        boxes = mesh_boxes(self.path, self.video.index) if is_matroska else trak.visual_boxes
        return projection_of(frame, boxes, xml)

    def _decode(
        self,
        start: float,
        end: float,
        other: Other,
        *,
        groups: int,
        ahead: bool = True,
        most: int | None = None,
    ) -> Iterator[av.VideoFrame]:
        def damaged(ticks: int) -> None:
            self.damage.add(float(ticks * self.time_base - self.origin))

        def own(packets: Iterator[av.Packet]) -> Iterator[av.Packet]:
            for packet in packets:
                if packet.stream_index != self.video.index:
                    other(packet)
                elif (self.when(packet) or 0) > end + _READ_ON:
                    return
                # A cut-off packet can't be decoded, and takes the frames in the decoder with it.
                elif not (packet.is_corrupt and self.kind == "mov"):
                    if not self.opening:
                        self.opening = bytes(packet)[:_HEADERS]
                        self.opening_time = self.when(packet) or 0.0
                    yield packet

        decoder = Decoder(self.video, self.rate, damaged, timed=self.kind != "avi", ahead=ahead)
        return decoder.frames(islice(own(self._packets_from(start, end, groups)), most))

    def _packets_from(self, start: float, end: float, groups: int) -> Iterator[av.Packet]:
        """From `groups` key frames before `start`. Seeks land anywhere, so this looks further back
        until it has found one.
        """
        run_in = _SUBTITLE if self.container.streams.subtitles else _RUN_IN
        sought, self._begun = self._begun, True
        while True:
            from_start = start <= run_in or self._joined
            if from_start and sought:
                self._rewind()
            elif not from_start:
                ticks = int((self.origin + Fraction(start - run_in)) / self.time_base)
                try:
                    self.container.seek(ticks, stream=self.video)
                except av.FFmpegError:  # as past the end of some containers
                    run_in *= 4
                    continue
                sought = True
            self.damage = Damage(self)
            packets = self.damage.watched_packets(end)
            held, keys, skipped = self._skim(packets, start, groups)
            if from_start or (keys and keys[0] <= start):
                break
            run_in *= 4
        leading = max((key for key in keys if key <= start), default=start)
        self.damage.wanted = Excerpt(leading, start, end)
        if skipped and keys and keys[0] > start + 1e-3:
            self.notes.append(f"begins between key frames, so has no picture until {keys[0]:.2f} s")
        return chain(held, packets)

    def _rewind(self) -> None:
        if self.streamed:
            self.container.seek(0, unsupported_byte_offset=True)
        else:
            self.container.seek(self.video.start_time or 0, stream=self.video)

    def _skim(
        self, packets: Iterator[av.Packet], start: float, groups: int
    ) -> tuple[list[av.Packet], list[float], bool]:
        """Read up to `start` without decoding.

        Returns the packets that are still needed, the times of their key frames, and whether
        pictures came before the first key frame.
        """
        others, kept = list[av.Packet](), list[tuple[float, list[av.Packet]]]()
        skipped, size = False, 0  # of the newest group
        for packet in packets:
            time = self.when(packet)
            if packet.stream_index != self.video.index:
                if (time or 0) + demux.length(packet) > start - _RUN_IN or not start:
                    others.append(packet)
                continue
            if packet.is_keyframe or (not kept and self.kind == "mov"):
                kept.append((time or 0, []))
                size = 0
                if (time or 0) <= start:
                    del kept[:-groups]
            skipped |= not kept
            if kept:
                kept[-1][1].append(packet)
                size += packet.size
                if (time or 0) >= start or size > _MOST_HELD:
                    break
        held = [*others, *chain.from_iterable(group for _, group in kept)]
        return held, [time for time, _ in kept], skipped


@contextmanager
def open_clip(path: Path) -> Iterator[Clip]:
    """A `UserError`'s message reads on from the file's name."""
    with demux.open_container(path) as container:
        yield Clip(path, container)
