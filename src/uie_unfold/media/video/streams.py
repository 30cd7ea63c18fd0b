"""Live sources and sinks: cameras and stream URLs."""

import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from threading import Event
from time import monotonic

import av

from uie_unfold.errors import UserError
from uie_unfold.media.video.demux import LENIENT
from uie_unfold.media.video.encoder import Encoding, open_encoder
from uie_unfold.media.video.frames import FrameFormat
from uie_unfold.media.video.reader import open_clip

_TIMEOUTS = (8.0, 3.0)  # seconds to connect, and of silence before a source counts as lost
_SOURCE_SCHEMES = ("rtsp", "rtsps", "udp", "rtp", "tcp", "srt", "rtmp", "rtmps", "http", "https")
_MUXERS = {"udp": "mpegts", "tcp": "mpegts", "srt": "mpegts", "rtp": "rtp_mpegts", "rtsp": "rtsp"}
_MUXERS |= {"rtmp": "flv", "rtmps": "flv"}
_CAMERA = re.compile(r"\d+|/dev/video\d+|video=.+")
_TICK = Fraction(1, 90000)


def _scheme(address: str) -> str:
    scheme, found, _ = address.partition("://")
    return scheme.lower() if found else ""


def is_file(address: str) -> bool:
    return not _scheme(address) and not _CAMERA.fullmatch(address)


def public_name(address: str) -> str:
    """Safe to show: of a URL, only the scheme and host, since paths and queries hold keys too."""
    if not _scheme(address):
        return "the source" if "@" in address or "?" in address else address
    authority, *rest = re.split(r"[/?#]", address.partition("://")[2], maxsplit=1)
    # With an @ further on, what looks like the host may be part of a password.
    host = "…" if "@" in "".join(rest) else authority.rpartition("@")[2]
    return f"{_scheme(address)}://{host}"


def check_source(address: str) -> None:
    if is_file(address) and not Path(address).is_file():
        raise UserError(f"{public_name(address)}: not a file, a camera or a stream URL.")
    if is_file(address):
        try:
            with open_clip(Path(address)):
                pass
        except UserError as error:
            raise UserError(f"{public_name(address)}: {error}") from error
    if _scheme(address) not in ("", *_SOURCE_SCHEMES):
        raise UserError(f"A source URL must start with one of {', '.join(_SOURCE_SCHEMES)}.")


def open_live(address: str) -> av.container.InputContainer:
    """A camera or a URL."""
    if scheme := _scheme(address):
        options = {"fflags": "nobuffer", "analyzeduration": "500000", "overrun_nonfatal": "1"}
        if scheme.startswith("rtsp"):
            options["rtsp_flags"] = "prefer_tcp"
        url = scheme + address[len(scheme) :]
        return av.open(url, "r", container_options=options, timeout=_TIMEOUTS, **LENIENT)
    if sys.platform == "darwin":
        return av.open(address, format="avfoundation", container_options={"framerate": "30"})
    if sys.platform == "win32":
        if address.isdigit():
            raise UserError('On Windows, name the camera: uie live "video=Integrated Camera".')
        return av.open(address, format="dshow")
    return av.open(f"/dev/video{address}" if address.isdigit() else address, format="v4l2")


def live_packets(container: av.container.InputContainer, stop: Event) -> Iterator[av.Packet]:
    """AVFoundation answers "try again" between frames, which is no loss unless it lasts."""
    heard = monotonic()
    while not stop.is_set():
        try:
            for packet in container.demux(*container.streams.video[:1]):
                heard = monotonic()
                yield packet
            return
        except av.BlockingIOError:
            if monotonic() > heard + _TIMEOUTS[1]:
                raise
            stop.wait(0.002)


class StreamSink:
    """Sends frames to a URL as low-delay H.264, or HEVC for 10 bits."""

    def __init__(self, address: str) -> None:
        scheme = _scheme(address)
        if scheme not in _MUXERS:
            raise UserError(f"--to must start with one of {', '.join(_MUXERS)}.")
        self._address, self._muxer = scheme + address[len(scheme) :], _MUXERS[scheme]
        self._open: tuple[av.container.OutputContainer, av.VideoStream, FrameFormat] | None = None
        self._began = 0.0

    def send(self, frame: av.VideoFrame, form: FrameFormat, time: float) -> None:
        """Connects when it has to. After an error, the next call connects afresh."""
        try:
            if self._open is None or self._open[2] != form:
                self.close()
                self._connect(form)
                self._began = time
            assert self._open is not None
            output, stream, _ = self._open
            frame.pts, frame.time_base = round((time - self._began) / _TICK), _TICK
            output.mux(stream.encode(frame))
        except av.FFmpegError:
            self.close()
            raise

    def _connect(self, form: FrameFormat) -> None:
        options = {"flush_packets": "1", "rw_timeout": "3000000", "omit_video_pes_length": "0"}
        if self._address.startswith("udp"):
            options["pkt_size"] = "1316"  # seven transport packets, within one Ethernet frame
        output = av.open(self._address, "w", self._muxer, container_options=options)
        encoding = Encoding(quality=75)
        stream = encoding.add_stream(output, form, Fraction(30), _TICK, tune="zerolatency", g="30")
        stream.codec_context.thread_type = "SLICE"  # frame threads add delay
        self._open = output, stream, form
        open_encoder(stream)

    def close(self) -> None:
        opened, self._open = self._open, None
        if opened:
            with suppress(av.FFmpegError):  # the other end is gone
                opened[0].close()
