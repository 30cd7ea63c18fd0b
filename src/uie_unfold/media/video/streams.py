"""Live sources: cameras and stream URLs."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from threading import Event
from time import monotonic

import av

from uie_unfold.errors import UserError
from uie_unfold.media.video import udp
from uie_unfold.media.video.demux import LENIENT
from uie_unfold.media.video.reader import open_clip

SILENCE = 3.0  # seconds, after which a source counts as lost
_TIMEOUTS = (8.0, SILENCE)  # to connect, and to read
QUICK_START = {"analyzeduration": "500000"}  # microseconds
DATAGRAMS = ("udp", "udp265", "rtp")  # udp265 is BlueOS's and QGroundControl's name for H.265
_SOURCE_SCHEMES = (*DATAGRAMS, "rtsp", "rtsps", "tcp", "rtmp", "rtmps", "http", "https")
_CAMERA = re.compile(r"\d+|/dev/video\d+|video=.+")


def scheme_of(address: str) -> str:
    scheme, found, _ = address.partition("://")
    return scheme.lower() if found else ""


def _is_description(address: str) -> bool:
    return not scheme_of(address) and address.lower().endswith(".sdp")


def is_file(address: str) -> bool:
    return not (scheme_of(address) or _CAMERA.fullmatch(address) or _is_description(address))


def public_name(address: str) -> str:
    """Safe to show: of a URL, only the scheme and host, since paths and queries hold keys too."""
    if not scheme_of(address):
        return "the source" if "@" in address or "?" in address else address
    authority, *rest = re.split(r"[/?#]", address.partition("://")[2], maxsplit=1)
    # With an @ further on, what looks like the host may be part of a password.
    host = "…" if "@" in "".join(rest) else authority.rpartition("@")[2]
    return f"{scheme_of(address)}://{host}"


def check_source(address: str) -> None:
    """Refuse at once what no amount of waiting would mend."""
    if scheme_of(address) not in ("", *_SOURCE_SCHEMES):
        raise UserError(f"A source URL must start with one of {', '.join(_SOURCE_SCHEMES)}.")
    try:
        if scheme_of(address) in DATAGRAMS:
            udp.bound(address).close()
        elif (
            not scheme_of(address)
            and not _CAMERA.fullmatch(address)
            and not Path(address).is_file()
        ):
            raise UserError("not a file, a camera or a stream URL.")
        elif _is_description(address) and b"m=video" not in Path(address).read_bytes():
            raise UserError("describes no video stream.")
        elif is_file(address):
            with open_clip(Path(address)):
                pass
    except UserError as error:
        raise UserError(f"{public_name(address)}: {error}") from error


def open_live(address: str) -> av.container.InputContainer:
    """A camera, a URL or a stream's description."""
    options = dict(QUICK_START)
    if _is_description(address):
        options |= {"protocol_whitelist": "file,udp,rtp", "max_delay": "100000"}
        path = f"file:{Path(address).absolute()}"
        return av.open(path, "r", "sdp", container_options=options, timeout=_TIMEOUTS, **LENIENT)
    if scheme := scheme_of(address):
        options |= {"rtsp_flags": "prefer_tcp"} if "rtsp" in scheme else {}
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
            for packet in container.demux():
                heard = monotonic()
                yield packet
            return
        except av.BlockingIOError:
            if monotonic() > heard + SILENCE:
                raise
            stop.wait(0.002)
