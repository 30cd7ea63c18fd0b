"""RTP's packets (RFC 3550): reading them, telling senders apart, and putting them in order.

FFmpeg needs a description of such a stream, takes the next port too, and holds each picture back
until the next begins. Here nothing waits unless a packet is missing.
"""

import struct
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

# RFC 3550, section 5.1.
_HEADER = struct.Struct(">BBHII")
_VERSION_BITS, _VERSION_2, _PADDED, _EXTENDED, _CONTRIBUTORS = 0xC0, 0x80, 0x20, 0x10, 0x0F
_MARKER, _KIND_BITS = 0x80, 0x7F
_SOURCE = slice(8, 12)
_WORD = 4  # bytes
_NUMBERS = 1 << 16
MPEG_TS, _RTCP = 33, range(72, 77)  # payload types (RFC 3551, table 5)

_TAKEOVER = 8  # datagrams in a row from elsewhere, after which a sender counts as gone
_PATIENCE = 32  # packets that wait for a missing one, or come late before that means a restart


class Sender(NamedTuple):
    source: bytes  # its SSRC
    kind: int  # its payload type


class Packet(NamedTuple):
    sender: Sender
    number: int
    time: int
    is_last: bool  # of its picture
    payload: bytes


def parse(data: bytes) -> Packet | None:
    """None if it is not RTP."""
    if not (sender := _sender(data)):
        return None
    flags, kind, number, time, _ = _HEADER.unpack_from(data)
    start = _HEADER.size + _WORD * (flags & _CONTRIBUTORS)
    if flags & _EXTENDED:
        start += _WORD + _WORD * int.from_bytes(data[start + 2 : start + _WORD])
    end = len(data) - (data[-1] if flags & _PADDED else 0)
    if start > end:
        return None
    return Packet(sender, number, time, bool(kind & _MARKER), data[start:end])


def _sender(data: bytes) -> Sender | None:
    if len(data) < _HEADER.size or data[0] & _VERSION_BITS != _VERSION_2:
        return None
    kind = data[1] & _KIND_BITS
    return None if kind in _RTCP else Sender(data[_SOURCE], kind)


def by_sender(datagrams: Iterable[bytes]) -> Iterator[tuple[Sender | None, bytes]]:
    """The datagrams of one sender at a time, which is None while they are not RTP.

    It takes two to know a sender: one may be a stray, or a piece of MPEG-TS that looks like RTP.
    """
    current: Sender | None = None
    doubtful: list[bytes] = []
    for data in datagrams:
        sender = _sender(data)
        if current and sender == current:
            doubtful.clear()
            yield current, data
            continue
        if sender and doubtful[-1:] == [data]:  # a repeat proves nothing
            continue
        doubtful.append(data)
        if current and len(doubtful) < _TAKEOVER:
            continue
        senders = Counter(filter(None, map(_sender, doubtful)))
        current = next((one for one, count in senders.most_common(1) if count > 1), None)
        # The newest may yet prove to be a sender's first.
        kept = [doubtful.pop()] if sender and not current else []
        yield from ((current, one) for one in doubtful if current in (None, _sender(one)))
        doubtful = kept


def follows(packet: Packet, earlier: Packet) -> bool:
    return packet.number == (earlier.number + 1) % _NUMBERS


class Order:
    """One sender's packets in their order, each once. No timestamp has to advance for that."""

    def __init__(self) -> None:
        self._next: int | None = None  # the number that is due, counted on past 65535
        self._early: dict[int, Packet] = {}
        self._late: list[Packet] = []  # in a row
        self._punctual = 0  # in a row

    def push(self, packet: Packet) -> list[Packet]:
        """Those that can be passed on now."""
        due = packet.number if self._next is None else self._next
        ahead = (packet.number - due + _NUMBERS // 2) % _NUMBERS - _NUMBERS // 2
        if ahead < 0:
            self._late.append(packet)
            return self._begin_again() if len(self._late) >= _PATIENCE else []
        self._late.clear()
        self._punctual = 0 if ahead else self._punctual + 1
        if self._punctual == _PATIENCE:  # whatever still waits had a damaged number
            self._early.clear()
        self._early[due + ahead] = packet
        ready = []
        while due in self._early or (self._early and self._has_waited_enough()):
            due = min(self._early)
            ready.append(self._early.pop(due))
            due += 1
        self._next = due
        return ready

    def _has_waited_enough(self) -> bool:
        """A missing packet may be overtaken by the end of one picture, but not of two."""
        waiting = [self._early[number] for number in sorted(self._early)]
        ends = sum(packet.is_last for packet in waiting)
        ends += sum(one.time != other.time and not one.is_last for one, other in pairwise(waiting))
        return ends >= 2 or len(waiting) >= _PATIENCE

    def _begin_again(self) -> list[Packet]:
        """The sender has restarted with lower numbers."""
        late, self._late, self._early, self._next = self._late, [], {}, None
        return [ready for packet in late for ready in self.push(packet)]


def in_order(datagrams: Iterable[bytes]) -> Iterator[Packet]:
    order = Order()
    for packet in filter(None, map(parse, datagrams)):
        yield from order.push(packet)
