"""Where a live feed's enhanced frames can go: to a stream URL, or to a recording."""

from contextlib import suppress
from dataclasses import dataclass, replace
from fractions import Fraction

import av
from av.container import OutputContainer

from uie_unfold.errors import UserError
from uie_unfold.media.video.arrivals import TICK
from uie_unfold.media.video.encoder import Encoding, open_encoder
from uie_unfold.media.video.frames import FrameFormat
from uie_unfold.media.video.live_frame import LiveFrame
from uie_unfold.media.video.recordings import TRANSPORT, Recording
from uie_unfold.media.video.shape import Shape
from uie_unfold.media.video.streams import scheme_of

_RTP = {"payload_type": "96", "rtpflags": "skip_rtcp", "pkt_size": "1200"}
# Each scheme's muxer, with its options. Packets fit within one Ethernet frame.
_STREAMS: dict[str, tuple[str, dict[str, str]]] = {
    "udp": ("mpegts", TRANSPORT | {"pkt_size": "1316"}),
    "tcp": ("mpegts", TRANSPORT),
    "rtp": ("rtp", _RTP),
    "udp265": ("rtp", _RTP),
    "rtsp": ("rtsp", {}),
    "rtmp": ("flv", {}),
    "rtmps": ("flv", {}),
}
_RTP_CODECS = {"rtp": "h264", "udp265": "hevc"}  # that receivers expect, in 8 bits
_STREAM_QUALITY, _RECORDING_QUALITY = 75, 80
_LEAST_STEP = 100  # ticks between frames


@dataclass
class _Encoder:
    """Low-delay H.264, or HEVC for 10 bits, timed by the frames' arrival."""

    output: OutputContainer
    stream: av.VideoStream
    first: LiveFrame
    last: int = -_LEAST_STEP

    @classmethod
    def of(
        cls, output: OutputContainer, first: LiveFrame, form: FrameFormat, encoding: Encoding
    ) -> "_Encoder":
        quick = replace(encoding, preset="ultrafast")
        stream = quick.add_stream(output, form, Fraction(30), TICK, tune="zerolatency", g="30")
        stream.codec_context.thread_type = "SLICE"  # frame threads add delay
        stream.codec_context.sample_aspect_ratio = first.pixel
        open_encoder(stream)
        return cls(output, stream, first)

    def write(self, frame: av.VideoFrame, arrived: float) -> None:
        self.last = max(round((arrived - self.first.arrived) / TICK), self.last + _LEAST_STEP)
        frame.pts, frame.time_base = self.last, TICK
        self.output.mux(self.stream.encode(frame))


class _Sink:
    """Frames are turned upright, as a stream has no tag for that."""

    _encoder: _Encoder | None = None

    def close(self) -> None:
        encoder, self._encoder = self._encoder, None
        if encoder:
            with suppress(av.FFmpegError):  # the other end is gone
                encoder.output.close()


class StreamSink(_Sink):
    def __init__(self, address: str) -> None:
        scheme = scheme_of(address)
        if scheme not in _STREAMS:
            raise UserError(f"--to must start with one of {', '.join(_STREAMS)}.")
        self._muxer, options = _STREAMS[scheme]
        self._options = options | {"rw_timeout": "3000000", "flush_packets": "1"}
        self._address = ("rtp" if self._muxer == "rtp" else scheme) + address[len(scheme) :]
        self._encoding = Encoding(codec=_RTP_CODECS.get(scheme), quality=_STREAM_QUALITY)

    def send(self, enhanced: LiveFrame) -> None:
        """Connects when it has to, which it does again if the feed changes its form."""
        shown = enhanced.upright()
        first = self._encoder.first if self._encoder else shown
        if (first.form, first.pixel) != (shown.form, shown.pixel):
            self.close()
        if self._encoder is None:
            output = av.open(self._address, "w", self._muxer, container_options=self._options)
            form = replace(shown.form, bits=8) if self._muxer == "rtp" else shown.form
            self._encoder = _Encoder.of(output, shown, form, self._encoding)
        self._encoder.write(shown.frame, shown.arrived)


class FileSink(_Sink):
    """Later frames are fitted into the first one's shape, between black bars."""

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self._shape: Shape | None = None

    def send(self, enhanced: LiveFrame) -> None:
        shown = enhanced.upright()
        if self._encoder and self._encoder.first.form.space is not shown.form.space:
            self.close()  # One file can't be both HDR and not.
        if self._encoder is None or self._shape is None:
            output, encoding = self.recording.open(), Encoding(quality=_RECORDING_QUALITY)
            self._encoder = _Encoder.of(output, shown, shown.form, encoding)
            self._shape = Shape(shown.frame, shown.pixel, None, encoding.rows(shown.frame))
            self.recording.start(output)
        frame = shown.coded_as(self._encoder.first.form)
        frame.time_base = TICK
        self._encoder.write(self._shape.fitted(frame, shown.pixel), shown.arrived)
