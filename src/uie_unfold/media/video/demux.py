"""Opening a clip's container, and putting its packets on one rising clock."""

import math
from collections import deque
from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from itertools import islice, pairwise
from pathlib import Path
from statistics import median
from typing import Any

import av
from av.container import InputContainer

from uie_unfold.errors import UserError
from uie_unfold.media.boxes import places
from uie_unfold.media.formats import VIDEO_NAMES

# A playlist renamed to .mp4 would have FFmpeg open other files or URLs.
_CONTAINERS = "mov,matroska,avi,mpegts,mpeg,mxf,asf"
UNINDEXED = ("mpegts", "mpeg")  # streams, whose clock may start anywhere and may jump
_JUMP = 10.0  # seconds; a longer gap is another recording, as it is to FFmpeg
_NEAR_JOIN = 64  # packets
_PROBES = 64
# Before version 19, PyAV refuses a tag that is not UTF-8 unless it is told otherwise.
LENIENT: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__ < "19" else {}
TAG_ERRORS = "surrogateescape"  # how later versions put such a tag's bytes in a string


def exact(ratio: Any) -> Fraction:
    """PyAV's ratios, whose type depends on its version; 0 if it is unset."""
    return Fraction(ratio.numerator, ratio.denominator) if ratio else Fraction(0)


def open_container(path: Path) -> InputContainer:
    if not path.stat().st_size:
        raise UserError("is empty.")
    try:
        options = {"format_whitelist": _CONTAINERS}
        return av.open(str(path.absolute()), "r", container_options=options, **LENIENT)
    except PermissionError:
        raise
    except av.FFmpegError as error:
        with path.open("rb") as stream:
            top = {place.kind: place for place in islice(places(stream), 64)}
            cut = b"moov" not in top or top[b"moov"].end > path.stat().st_size
        if b"mdat" in top and cut:
            raise UserError(
                "is cut off before its index, as when a camera loses power. The free tool untrunc "
                "can rebuild that, given a whole clip from the same camera."
            ) from error
        raise UserError(f"is cut off, or is not an {VIDEO_NAMES} clip.") from error


def seconds(packet: av.Packet) -> float | None:
    """When it is shown or, failing that, decoded."""
    stamp = packet.dts if packet.pts is None else packet.pts
    return None if stamp is None else float(stamp * exact(packet.time_base))


def length(packet: av.Packet) -> float:
    return float((packet.duration or 0) * exact(packet.time_base))


def read(container: InputContainer) -> Iterator[av.Packet | None]:
    """Every packet that holds something, and None where the container is broken."""
    failures = 0
    while failures < 3:
        try:
            for packet in container.demux():
                if packet.size:
                    failures = 0
                    yield packet
            return
        except (av.InvalidDataError, av.EOFError, av.error.PatchWelcomeError):
            failures += 1
            yield None
        except IndexError:  # PyAV, flushing a track that appeared after the start
            return


class Clock:
    """Makes each recording in a joined stream follow the one before, its tracks still in step."""

    def __init__(self) -> None:
        self.joins: list[float] = []
        self._offsets = [0.0]  # for each recording
        self._tracks: dict[int, tuple[int, float]] = {}  # its recording, and its last decoding time
        self._reached = -math.inf

    def restamp(self, packets: Iterator[av.Packet | None]) -> Iterator[av.Packet | None]:
        """A join is only seen after the packets that it marks as corrupt, so some are held back."""
        held = deque[av.Packet | None]()
        for packet in packets:
            held.append(packet and self._moved(packet))
            if len(held) > _NEAR_JOIN:
                yield held.popleft()
        yield from held

    def _moved(self, packet: av.Packet) -> av.Packet:
        unit = exact(packet.time_base)
        if packet.pts is not None and abs(packet.pts - (packet.dts or 0)) * unit > _JUMP:
            packet.dts = None  # FFmpeg guessed it from the recording before
        stamp = packet.pts if packet.dts is None else packet.dts
        if stamp is None:
            return packet
        time, newest = float(stamp * unit), len(self._offsets) - 1
        recording, last = self._tracks.get(packet.stream_index, (newest, time))
        steady = packet.stream.type in ("video", "audio")
        if not steady:
            recording = newest
        elif not -0.5 < time - last < _JUMP:
            recording += 1
            if recording > newest:
                self.joins.append(self._reached)
                self._offsets.append(self._reached - time)
        self._tracks[packet.stream_index] = recording, time
        if ticks := round(self._offsets[recording] / unit):
            packet.pts, packet.dts = (
                t if t is None else t + ticks for t in (packet.pts, packet.dts)
            )
        if steady:
            self._reached = max(self._reached, (seconds(packet) or 0) + length(packet))
        return packet


def _identity(path: Path) -> tuple[Path, int, int]:
    return path.absolute(), path.stat().st_size, path.stat().st_mtime_ns


def is_joined(path: Path, track: int) -> bool:
    """Whether a stream's clock jumps, so that seeking by it would go astray."""
    return _is_joined(*_identity(path), track)


@lru_cache(maxsize=256)
def _is_joined(path: Path, size: int, _modified: int, track: int) -> bool:
    times = []
    with open_container(path) as container:
        for probe in range(_PROBES):
            container.seek(size * probe // _PROBES, unsupported_byte_offset=True)
            own = (p for p in islice(read(container), 500) if p and p.stream_index == track)
            times += list(islice((float(p.dts * exact(p.time_base)) for p in own if p.dts), 1))
    steps = [later - earlier for earlier, later in pairwise(times)] or [0.0]
    return min(steps) < -0.5 or max(steps) > _JUMP + 4 * median(steps)


def measured_end(path: Path) -> float:
    """Where the last packet ends, for a file whose header doesn't say."""
    return _measured_end(*_identity(path))


@lru_cache(maxsize=256)
def _measured_end(path: Path, _size: int, _modified: int) -> float:
    with open_container(path) as container:
        packets = read(container)
        if container.format.name in UNINDEXED:
            packets = Clock().restamp(packets)
        return max(((seconds(p) or 0) + length(p) for p in packets if p), default=0.0)
