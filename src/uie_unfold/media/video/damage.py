"""Where a clip is not whole. Times are seconds from its start."""

import math
import weakref
from collections.abc import Iterator
from typing import NamedTuple

import av

from uie_unfold.media.video import demux
from uie_unfold.media.video.timeline import Timeline

_SHORTFALL = 0.25  # by which a whole clip's last packet may end before its header says
_SEAM = 0.5  # around a join, where the cut itself looks like damage
_ONE_FAULT = 1.0  # faults closer than this are named together
_SKIPPED = 512  # bytes between Matroska's packets beyond which the reader has lost its place


class Excerpt(NamedTuple):
    key: float = 0.0  # the key frame before the start
    start: float = 0.0
    end: float = math.inf


class Damage:
    """What one pass over a clip's packets has found."""

    def __init__(self, clip: Timeline) -> None:
        self._clip: Timeline = weakref.proxy(clip)  # a cycle would keep its decoder's frames
        self._clock = demux.Clock()
        self.wanted, self.cut_off = Excerpt(), False
        self._faults: list[tuple[float, bool]] = []
        self._breaks: list[tuple[float, bool]] = []  # faults that only the container reports
        self._splices: list[float] = []  # key frames that follow such a break without a gap

    def add(self, time: float, *, picture: bool = True) -> None:
        self._faults.append((time, picture))

    def spans(self) -> list[tuple[float, float]]:
        """From when to when, within what was read."""
        (key, start, end), spans = self.wanted, list[tuple[float, float]]()
        joins = [join - float(self._clip.origin) for join in self._clock.joins]
        breaks = [b for b in self._breaks if all(abs(b[0] - at) > _SEAM for at in self._splices)]
        for time, picture in sorted(self._faults + breaks):
            # A damaged picture spoils those up to the next key frame.
            wanted = (key if picture else start) - 1e-3 <= time < end
            if wanted and all(abs(time - join) > _SEAM for join in joins):
                near = spans and time - spans[-1][1] < _ONE_FAULT
                spans.append((spans.pop()[0] if near else max(time, 0), max(time, 0)))
        return spans

    def watched_packets(self, end: float) -> Iterator[av.Packet]:
        """Noting what the container itself shows to be broken."""
        clip = self._clip
        packets = demux.read(clip.container)
        reached, place = 0.0, 0  # in seconds and bytes
        last, shown, own_place, since_break = None, 0.0, 0, math.inf  # of the pictures alone
        for packet in self._clock.restamp(packets) if clip.streamed else packets:
            if packet is None:
                self.add(reached)
                continue
            time = clip.when(packet)
            time = reached if time is None else time
            lost_place = 0 < place < (packet.pos or 0) - _SKIPPED and time > reached + 1e-2
            if lost_place and clip.kind == "matroska":
                self.add(reached)
            elif packet.is_corrupt:
                self._breaks.append((time, packet.stream_index == clip.video.index))
            if clip.streamed and packet.stream_index == clip.video.index:
                since_break = 0 if packet.is_corrupt else since_break + 1
                if packet.is_keyframe and 0 < since_break <= 2 and time - shown < _SHORTFALL:
                    self._splices.append(time)
            place = max(place, packet.pos or 0) + packet.size * (packet.pos is not None)
            reached = max(reached, time + demux.length(packet))
            if packet.stream_index == clip.video.index:
                last, shown = packet.dts, max(shown, time)
                own_place = (packet.pos or own_place) + packet.size
            yield packet
        if shown < end and self._is_cut_off(last, reached, own_place):
            self.cut_off = True
            self.add(shown)

    def _is_cut_off(self, last: int | None, reached: float, place: int) -> bool:
        clip = self._clip
        if clip.kind == "mpegts":
            size = clip.path.stat().st_size
            # A joined recording that numbers its tracks differently ends ours early.
            return place < 0.9 * size - 32768 or all(size % packet for packet in (188, 192, 204))
        if clip.kind == "mov" and (entries := clip.video.index_entries):
            return last is None or entries.search_timestamp(last, any_frame=True) < len(entries) - 1
        promised = clip.video.frames * clip.time_base if clip.kind == "avi" else clip.promised
        shortfall = promised - reached - float(clip.origin)
        return not clip.streamed and shortfall > _SHORTFALL + 1 / clip.rate
