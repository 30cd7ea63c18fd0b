"""What a live source delivers: its packets, and the frames that they decode to."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import groupby, takewhile
from operator import itemgetter
from pathlib import Path
from threading import Event
from time import monotonic

import av
from av.container import InputContainer
from av.stream import Stream

from uie_unfold.media.video import payloads, rtp, streams, udp
from uie_unfold.media.video.demux import LENIENT, exact, open_container, read
from uie_unfold.media.video.programs import by_program
from uie_unfold.media.video.streams import SILENCE

TICK = Fraction(1, 90000)  # of video's clock in RTP and MPEG-TS
_FIRST_PICTURE = 12.0  # seconds to wait for it; x264's key frames are 10 s apart by default
_STALL, _UNUSUAL = 0.5, 4  # seconds without a packet, and times the longest recent wait
_HELD_BACK = 2  # pictures: FFmpeg's demuxer and its parser each hold one until the next begins


@dataclass(frozen=True, eq=False)
class Origin:
    """One connection, or one sender in one codec."""

    decoder: av.VideoCodecContext
    video: av.VideoStream | None = None  # where there is a container
    sound: Sequence[Stream] = ()


@dataclass(frozen=True)
class Arrival:
    origin: Origin
    packet: av.Packet
    frames: Sequence[av.VideoFrame] = ()
    pixel: Fraction = Fraction(1)  # its width over its height
    is_sound: bool = False


def _decoded(decoder: av.VideoCodecContext, packet: av.Packet) -> list[av.VideoFrame]:
    with suppress(av.FFmpegError):  # lost packets heal at a key frame
        return decoder.decode(packet)
    return []


def _from_rtp(packets: Iterable[rtp.Packet]) -> Iterator[Arrival | None]:
    origin = None
    for picture in payloads.pictures(packets):
        if picture is None:
            yield None
            continue
        if origin is None or origin.decoder.name != picture.codec.name:
            decoder = av.CodecContext.create(picture.codec.name, "r")
            assert isinstance(decoder, av.VideoCodecContext)
            decoder.thread_type = "SLICE"  # frame threads add delay
            origin = Origin(decoder)
        packet = av.Packet(picture.data)
        packet.pts, packet.time_base, packet.is_keyframe = picture.time, TICK, picture.is_key
        frames = _decoded(origin.decoder, packet)
        pixel = exact(origin.decoder.sample_aspect_ratio) or Fraction(1)
        yield Arrival(origin, packet, frames, pixel)


class _Watchdog:
    """A decoder that gives no picture for long is the wrong one: its sender has changed codec."""

    def __init__(self) -> None:
        self._deadline = monotonic() + _FIRST_PICTURE

    def feed(self) -> None:
        self._deadline = monotonic() + SILENCE

    @property
    def expired(self) -> bool:
        return monotonic() > self._deadline


class _Stalls:
    """When a stream stalls and then ends, FFmpeg lets go of pictures that are old by then."""

    def __init__(self) -> None:
        self._waits = deque([0.0], maxlen=8)
        self._old = 0

    def is_old(self, waited: float) -> bool:
        """Of the next picture, for which we have waited so many seconds."""
        if waited > min(max(_STALL, _UNUSUAL * max(self._waits)), SILENCE - _STALL):
            self._old = _HELD_BACK
        self._waits.append(waited)
        old, self._old = self._old > 0, max(self._old - 1, 0)
        return old


def _from_container(
    container: InputContainer, stop: Event, watchdog: _Watchdog
) -> Iterator[Arrival | None]:
    if not container.streams.video or container.streams.video[0].codec_context is None:
        yield None
        return
    video, stalls = container.streams.video[0], _Stalls()
    origin = Origin(video.codec_context, video, container.streams.audio)
    opening_pixel, asked = exact(origin.decoder.sample_aspect_ratio), monotonic()
    for packet in streams.live_packets(container, stop):
        # An empty one would flush the decoder, whose last frames are as old as the silence.
        if not packet.size:
            return
        if packet.stream.type == "audio":
            yield Arrival(origin, packet, is_sound=True)
        elif packet.stream_index == video.index:
            is_old = stalls.is_old(monotonic() - asked)
            if frames := _decoded(origin.decoder, packet):
                watchdog.feed()
            pixel = exact(origin.decoder.sample_aspect_ratio)
            if pixel == opening_pixel:  # the container's word counts, until the stream changes
                pixel = exact(video.sample_aspect_ratio)
            yield Arrival(origin, packet, () if is_old else frames, pixel or Fraction(1))
            asked = monotonic()
        if watchdog.expired:
            return


class _Pipe:
    """Pieces of a stream, as a file for FFmpeg."""

    def __init__(self, pieces: Iterator[bytes], watchdog: _Watchdog) -> None:
        self._pieces, self._watchdog, self._rest = filter(None, pieces), watchdog, b""
        self.dry = False

    def read(self, size: int) -> bytes:
        if self._watchdog.expired:
            return b""
        data = self._rest or next(self._pieces, b"")
        self._rest, self.dry = data[size:], not data
        return data[:size]


def _from_pieces(pieces: Iterator[bytes], stop: Event) -> Iterator[Arrival | None]:
    """MPEG-TS, or whatever else FFmpeg knows by its content."""
    # A playlist would have FFmpeg open other files or URLs.
    options = streams.QUICK_START | {"protocol_whitelist": "none"}
    while not stop.is_set():
        watchdog = _Watchdog()
        pipe = _Pipe(pieces, watchdog)
        with (
            suppress(av.FFmpegError),
            av.open(pipe, "r", container_options=options, **LENIENT) as container,
        ):
            for arrival in _from_container(container, stop, watchdog):
                yield replace(arrival, frames=()) if arrival and pipe.dry else arrival
        if pipe.dry:
            return
        yield None


def _from_programs(pieces: Iterator[bytes], stop: Event) -> Iterator[Arrival | None]:
    for _, group in groupby(by_program(pieces), itemgetter(0)):
        yield from _from_pieces(map(itemgetter(1), group), stop)


def from_datagrams(datagrams: Iterable[bytes], stop: Event) -> Iterator[Arrival | None]:
    for sender, group in groupby(rtp.by_sender(datagrams), itemgetter(0)):
        own = map(itemgetter(1), group)
        if sender is None:
            yield from _from_programs(own, stop)
        elif sender.kind == rtp.MPEG_TS:
            yield from _from_programs((packet.payload for packet in rtp.in_order(own)), stop)
        else:
            yield from _from_rtp(rtp.in_order(own))


def from_file(path: Path, track: int) -> Iterator[Arrival]:
    """The packets of a file's sound and of that video track, not decoded."""
    with open_container(path) as container:
        video = container.streams[track]
        assert isinstance(video, av.VideoStream)
        origin = Origin(video.codec_context, video, container.streams.audio)
        pixel = exact(video.sample_aspect_ratio) or Fraction(1)
        for packet in filter(None, read(container)):
            if packet.stream_index == track or packet.stream.type == "audio":
                yield Arrival(origin, packet, (), pixel, is_sound=packet.stream_index != track)


def arrivals(address: str, stop: Event) -> Iterator[Arrival | None]:
    """Until the source is lost. None stands for data that can't be read yet."""
    if streams.scheme_of(address) in streams.DATAGRAMS:
        with udp.datagrams(address, SILENCE) as arriving:
            yield from from_datagrams(takewhile(lambda _: not stop.is_set(), arriving), stop)
    else:
        with streams.open_live(address) as container:
            yield from _from_container(container, stop, _Watchdog())
