"""Carrying a clip's other tracks to the output."""

import io
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

import av
from av.container import OutputContainer
from av.filter import Graph
from av.stream import Disposition, Stream

from uie_unfold.media.location import has_coordinates
from uie_unfold.media.video.demux import exact
from uie_unfold.media.video.movie import Trak

# Cameras' data tracks: GoPro's, DJI's two, Sony's, Apple's, and Google's for 360° cameras.
_GOPRO = b"gpmd"
_CAMERA_DATA = (_GOPRO, b"djmd", b"dbgi", b"rtmd", b"mebx", b"camm")
# FFmpeg puts other sound in MP4 too, but phones and editors don't play it.
_MP4_SOUND = ("aac", "mp3", "ac3", "eac3", "alac", "flac", "opus")
_BLANK = "".join(map(chr, range(33)))  # a name may start with its length
_AAC_BITS_PER_CHANNEL = 128_000


def describe(stream: Stream, form: bytes) -> str:
    """`form` is its format's code in an MP4 or MOV file, or empty."""
    names = [
        stream.metadata.get("handler_name", "").strip(_BLANK),
        form.decode("latin-1") or getattr(stream.codec_context or stream, "name", ""),
    ]
    name = ", ".join(filter(None, names)) or "unknown"
    return f"track {stream.index} ({stream.type}, {name})"


def is_rebuilt(stream: Stream, form: bytes, *, chapters: bool) -> bool:
    """Timecode and chapter tracks are written anew from their tags."""
    if stream.type != "data":
        return False
    handler = stream.metadata.get("handler_name", "")
    return form == b"tmcd" or (chapters and handler == "SubtitleHandler")


def has_sound(stream: Stream) -> bool:
    """A stream may announce an audio track and never send it."""
    context = stream.codec_context
    return isinstance(context, av.AudioCodecContext) and context.sample_rate > 0


def is_lasting(stream: Stream, form: bytes) -> bool:
    """Whether each packet holds until the next, so that an excerpt may have a part of its time.

    One of GoPro's is a second of readings, whose own times would be thrown out.
    """
    return stream.type == "subtitle" or (stream.type == "data" and form != _GOPRO)


def header_has_coordinates(stream: Stream) -> bool:
    """Vorbis keeps tags of its own, with what its decoder needs."""
    header = (stream.codec_context and stream.codec_context.extradata) or b""
    return any(has_coordinates(text.decode()) for text in re.findall(rb"[ -~]{8,}", header))


def can_copy(stream: Stream, trak: Trak, muxer: str) -> bool:
    """Ask the muxer itself, by writing a header to memory."""
    if stream.type == "data":
        return muxer != "matroska" and trak.format in _CAMERA_DATA and not trak.changes_description
    if stream.type == "video":
        return False  # it would still show the old colours
    if stream.type == "attachment":
        return muxer == "matroska"
    if stream.codec_context is None or (stream.type == "audio" and not has_sound(stream)):
        return False
    if (stream.type, muxer) == (
        "audio",
        "mp4",
    ) and stream.codec_context.codec.canonical_name not in _MP4_SOUND:
        return False
    try:
        with av.open(io.BytesIO(), "w", format=muxer) as trial:
            trial.add_stream_from_template(stream)
            trial.start_encoding()
    except (av.FFmpegError, ValueError):
        return False
    return True


class Track:
    """Copies a track's packets untouched."""

    def __init__(self, source: Stream, output: OutputContainer) -> None:
        self.stream = self._add(source, output)
        self.stream.disposition = Disposition(source.disposition)
        self.is_empty = True
        self._last = -math.inf

    def _is_late(self, time: int | None) -> bool:
        """Recordings overlap a little where they are joined."""
        late = time is not None and time <= self._last
        self._last = self._last if time is None or late else time
        return late

    def _add(self, source: Stream, output: OutputContainer) -> Stream:
        return output.add_stream_from_template(source)

    def carry(self, packet: av.Packet, shift: Fraction) -> Iterator[av.Packet]:
        """Packets to write, `shift` seconds earlier."""
        if self.stream.type == "audio" and self._is_late(packet.dts):
            return
        ticks = round(shift / exact(packet.time_base))
        packet.pts, packet.dts = (t if t is None else t - ticks for t in (packet.pts, packet.dts))
        packet.stream, self.is_empty = self.stream, False
        yield packet

    def finish(self) -> list[av.Packet]:
        return []


class DataTrack(Track):
    """FFmpeg can label no camera's data but GoPro's, so `amend_movie` does that afterwards."""

    def _add(self, source: Stream, output: OutputContainer) -> Stream:
        if output.format.name == "mov":
            return super()._add(source, output)
        stream = output.add_data_stream("bin_data")  # the only kind that FFmpeg puts in MP4
        stream.time_base = exact(source.time_base)
        return stream


def trim(packet: av.Packet, start: float, end: float) -> None:
    """Shorten its time to what lies between those seconds."""
    if packet.pts is None or not packet.duration:
        return
    unit = exact(packet.time_base)
    first = round(max(packet.pts, start / unit))
    last = round(min(packet.pts + packet.duration, end / unit))
    packet.pts, packet.dts, packet.duration = first, first, max(last - first, 1)


class ConvertedAudio(Track):
    """Sound that the container can't hold as it is. AAC is better than silence."""

    stream: av.AudioStream

    def _add(self, source: Stream, output: OutputContainer) -> Stream:
        assert isinstance(source, av.AudioStream)
        channels = source.codec_context.layout.nb_channels
        stream = output.add_stream("aac", 48000, layout=f"{channels}c")
        stream.codec_context.bit_rate = _AAC_BITS_PER_CHANNEL * channels
        self._graph: tuple[object, Graph] | None = None
        return stream

    def carry(self, packet: av.Packet, shift: Fraction) -> Iterator[av.Packet]:
        for frame in packet.decode():
            assert isinstance(frame, av.AudioFrame)
            if frame.pts is not None:
                frame.pts -= round(shift / exact(packet.time_base))
            form = frame.format.name, frame.layout.name, frame.sample_rate
            if self._graph and self._graph[0] != form:
                yield from self._encoded(None)
            self._graph = self._graph or (form, self._filters(frame))
            yield from self._encoded(frame)

    def _filters(self, frame: av.AudioFrame) -> Graph:
        """Gaps are filled with silence, which keeps what follows them in step with the picture."""
        graph = Graph()
        source = graph.add_abuffer(
            sample_rate=frame.sample_rate,
            format=frame.format.name,
            layout=frame.layout.name,
            time_base=frame.time_base,
        )
        resample = graph.add("aresample", "48000:async=1:min_hard_comp=0.015")
        layout = self.stream.codec_context.layout.name
        form = graph.add("aformat", f"sample_fmts=fltp:channel_layouts={layout}")
        graph.link_nodes(source, resample, form, graph.add("abuffersink")).configure()
        return graph

    def _encoded(self, frame: av.AudioFrame | None) -> Iterator[av.Packet]:
        """None ends the current graph."""
        assert self._graph is not None
        graph = self._graph[1]
        self._graph = self._graph if frame else None
        graph.push(frame)
        with suppress(av.BlockingIOError, av.EOFError):
            while isinstance(ready := graph.pull(), av.AudioFrame):
                yield from (p for p in self.stream.encode(ready) if not self._is_late(p.dts))

    def finish(self) -> list[av.Packet]:
        return [*(self._encoded(None) if self._graph else ()), *self.stream.encode(None)]
