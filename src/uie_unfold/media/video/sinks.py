"""Where a live feed's frames can go: to a stream URL, or to a file that survives a kill."""

from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import av

from uie_unfold.errors import UserError
from uie_unfold.media.video.encoder import Encoding, open_encoder
from uie_unfold.media.video.frames import FrameFormat
from uie_unfold.media.video.streams import scheme_of

_TICK = Fraction(1, 90000)
_TRANSPORT = "mpegts", {"omit_video_pes_length": "0"}
# Each muxer, with its options. Packets fit within one Ethernet frame.
_STREAMS: dict[str, tuple[str, dict[str, str]]] = {
    "udp": ("mpegts", _TRANSPORT[1] | {"pkt_size": "1316"}),
    "tcp": _TRANSPORT,
    "rtp": ("rtp", {"payload_type": "96", "rtpflags": "skip_rtcp", "pkt_size": "1200"}),
    "rtsp": ("rtsp", {}),
    "rtmp": ("flv", {}),
    "rtmps": ("flv", {}),
}
_FRAGMENTS = {"movflags": "+empty_moov+default_base_moof+frag_keyframe", "frag_duration": "500000"}
_FILES: dict[str, tuple[str, dict[str, str]]] = {
    ".mp4": ("mp4", _FRAGMENTS),
    ".mov": ("mov", _FRAGMENTS),
    ".mkv": ("matroska", {"cluster_time_limit": "500"}),
    ".ts": _TRANSPORT,
}


class Sink:
    """Low-delay H.264, or HEVC for 10 bits."""

    def __init__(self, address: str, muxer: str, options: dict[str, str], quality: int) -> None:
        self._address, self._muxer, self._options = address, muxer, options
        self._encoding = Encoding(quality=quality, preset="ultrafast")
        self._open: tuple[av.container.OutputContainer, av.VideoStream, FrameFormat] | None = None
        self._began, self._last = 0.0, -1

    @classmethod
    def stream(cls, address: str) -> "Sink":
        scheme = scheme_of(address)
        if scheme not in _STREAMS:
            raise UserError(f"--to must start with one of {', '.join(_STREAMS)}.")
        muxer, options = _STREAMS[scheme]
        return cls(scheme + address[len(scheme) :], muxer, options | {"rw_timeout": "3000000"}, 75)

    @classmethod
    def file(cls, path: Path) -> "Sink":
        if path.suffix.lower() not in _FILES:
            raise UserError(f"{path}: a recording's name must end in {', '.join(_FILES)}.")
        path.parent.mkdir(parents=True, exist_ok=True)
        return cls(f"file:{path.absolute()}", *_FILES[path.suffix.lower()], 80)

    def send(self, frame: av.VideoFrame, form: FrameFormat, time: float) -> None:
        """Connects when it has to. A file keeps its first size, since it can't begin again."""
        if self._open and self._open[2] != form and not self._address.startswith("file:"):
            self.close()
        if self._open is None:
            self._connect(form)
            self._began, self._last = time, -_TICK.denominator
        assert self._open is not None
        output, stream, _ = self._open
        self._last = max(round((time - self._began) / _TICK), self._last + 100)
        frame.pts, frame.time_base = self._last, _TICK
        output.mux(stream.encode(frame))

    def _connect(self, form: FrameFormat) -> None:
        options = self._options | {"flush_packets": "1"}
        output = av.open(self._address, "w", self._muxer, container_options=options)
        coded = replace(form, bits=8) if self._muxer == "rtp" else form  # receivers expect H.264
        stream = self._encoding.add_stream(
            output, coded, Fraction(30), _TICK, tune="zerolatency", g="30"
        )
        stream.codec_context.thread_type = "SLICE"  # frame threads add delay
        if form.quarter_turns:
            stream.set_display_rotation(90 * form.quarter_turns)
        self._open = output, stream, form
        open_encoder(stream)

    def close(self) -> None:
        opened, self._open = self._open, None
        if opened:
            with suppress(av.FFmpegError):  # the other end is gone
                opened[0].close()
