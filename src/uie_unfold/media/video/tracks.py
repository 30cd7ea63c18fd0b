"""Carrying a clip's other tracks to the output."""

import io
from collections.abc import Iterator
from fractions import Fraction

import av
from av.container import OutputContainer
from av.stream import Disposition, Stream

# Data tracks that FFmpeg's MP4 and MOV writer labels correctly, by their handler's name.
_TELEMETRY = "GoPro MET"
_AAC_BITS_PER_CHANNEL = 128_000


def describe(stream: Stream) -> str:
    name = stream.metadata.get("handler_name", "").strip() or stream.name or "unknown"
    return f"track {stream.index} ({stream.type}, {name})"


def is_rebuilt(stream: Stream, *, chapters: bool) -> bool:
    """Timecode and chapter tracks are written anew from their tags."""
    if stream.type != "data":
        return False
    handler = stream.metadata.get("handler_name", "")
    return "timecode" in stream.metadata or (chapters and handler == "SubtitleHandler")


def can_copy(stream: Stream, muxer: str) -> bool:
    """Ask the muxer itself, by writing a header to memory."""
    if stream.type == "data":
        return muxer != "matroska" and _TELEMETRY in stream.metadata.get("handler_name", "")
    if stream.type == "video":
        return False  # it would still show the old colours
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
        self.stream.metadata.update(source.metadata)
        self.stream.disposition = Disposition(source.disposition)

    def _add(self, source: Stream, output: OutputContainer) -> Stream:
        return output.add_stream_from_template(source)

    def carry(self, packet: av.Packet, shift: Fraction) -> Iterator[av.Packet]:
        """Packets to write, `shift` seconds earlier."""
        ticks = round(shift / packet.time_base)
        packet.pts, packet.dts = (t if t is None else t - ticks for t in (packet.pts, packet.dts))
        packet.stream = self.stream
        yield packet

    def finish(self) -> list[av.Packet]:
        return []


class ConvertedAudio(Track):
    """Sound that the container can't hold as it is. AAC is better than silence."""

    stream: av.AudioStream

    def _add(self, source: Stream, output: OutputContainer) -> Stream:
        assert isinstance(source, av.AudioStream)
        channels = source.layout.nb_channels
        stream = output.add_stream("aac", 48000, layout=f"{channels}c")
        stream.bit_rate = _AAC_BITS_PER_CHANNEL * channels
        return stream

    def carry(self, packet: av.Packet, shift: Fraction) -> Iterator[av.Packet]:
        for frame in packet.decode():
            assert isinstance(frame, av.AudioFrame)
            if frame.pts is not None:
                frame.pts -= round(shift / packet.time_base)
            yield from self.stream.encode(frame)

    def finish(self) -> list[av.Packet]:
        return self.stream.encode(None)
