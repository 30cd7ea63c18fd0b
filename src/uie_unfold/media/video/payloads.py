"""H.264 and H.265 pictures out of RTP's payloads (RFC 6184 and RFC 7798).

The codec is told from the stream, and a picture leaves at its marker.
"""

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from uie_unfold.media.video.rtp import Packet, follows

START_CODE = b"\0\0\0\1"  # before each NAL unit (Annex B of both standards)
_FIRST_FRAGMENT, _LAST_FRAGMENT = 0x80, 0x40  # in a fragment's own header
_FIRST_SLICE = 0x80  # after a slice's header: it starts at the picture's first block
_LENGTH = 2  # bytes before each unit of an aggregate
_LARGEST = 32 << 20  # bytes that are held for one picture


@dataclass(frozen=True)
class Codec:
    """The layout of a NAL unit's header, and the types of unit that matter here."""

    name: str  # FFmpeg's
    header: int  # bytes
    type_bits: int  # of the first byte, after the shift
    type_shift: int
    aggregate: int
    fragment: int
    slices: Container[int]
    key_slices: Container[int]
    openings: tuple[bytes, ...]  # how the first of its parameter sets begins

    def type_of(self, unit: bytes) -> int:
        return unit[0] >> self.type_shift & self.type_bits

    def units(self, payload: bytes) -> list[bytes]:
        """The units that start in a payload. Of a fragmented one, that is only its start."""
        if len(payload) <= self.header:
            return []
        if self.type_of(payload) == self.fragment:
            flags = payload[self.header]
            if not flags & _FIRST_FRAGMENT:
                return []
            first = payload[0] & ~(self.type_bits << self.type_shift)
            first |= (flags & self.type_bits) << self.type_shift
            return [bytes([first]) + payload[1 : self.header] + payload[self.header + 1 :]]
        if self.type_of(payload) != self.aggregate:
            return [payload]
        units, at = [], self.header
        while length := int.from_bytes(payload[at : at + _LENGTH]):
            at += _LENGTH + length
            if at <= len(payload):
                units.append(payload[at - length : at])
        return units

    def begins_picture(self, unit: bytes) -> bool:
        flags = int.from_bytes(unit[self.header : self.header + 1])
        return self.type_of(unit) in self.slices and bool(flags & _FIRST_SLICE)

    def has_parameter_sets(self, data: bytes) -> bool:
        """Of units with their start codes, which may also be three bytes long."""
        return any(START_CODE[1:] + opening in data for opening in self.openings)


# Table 7-1 of each standard. Neither's opening can begin a unit of the other.
H264 = Codec("h264", 1, 0x1F, 0, 24, 28, (1, 5), (5,), (b"\x27", b"\x47", b"\x67"))
H265 = Codec("hevc", 2, 0x3F, 1, 48, 49, range(32), range(16, 24), (b"\x40\x01",))
CODECS = {codec.name: codec for codec in (H264, H265)}


class CodedPicture(NamedTuple):
    codec: Codec
    units: list[bytes]
    time: int  # RTP's

    @property
    def data(self) -> bytes:
        return b"".join(START_CODE + unit for unit in self.units)

    @property
    def is_key(self) -> bool:
        """Senders that refresh gradually have no key slices, but repeat their parameter sets."""
        codec = self.codec
        return any(
            codec.type_of(unit) in codec.key_slices or unit.startswith(codec.openings)
            for unit in self.units
        )


class _Assembly:
    """A picture ends at its marker or, if that is lost, where the next is seen to begin."""

    def __init__(self, codec: Codec) -> None:
        self.codec = codec
        self._units: list[bytes] = []
        self._sliced = 0  # how many of them lead up to the last slice
        self._partial = bytearray()  # a fragmented unit, so far
        self._previous: Packet | None = None
        self._time = self._size = 0

    def push(self, packet: Packet) -> Iterator[CodedPicture]:
        if packet.time != self._time:
            yield from self._release(len(self._units))
        self._time = packet.time
        self._size += len(packet.payload)
        if self._size > _LARGEST:
            self._units, self._partial, self._sliced, self._size = [], bytearray(), 0, 0
        for unit in self._whole_units(packet):
            if self.codec.begins_picture(unit):
                yield from self._release(self._sliced)
            self._units.append(unit)
            if self.codec.type_of(unit) in self.codec.slices:
                self._sliced = len(self._units)
        if packet.is_last:
            yield from self._release(len(self._units))

    def _whole_units(self, packet: Packet) -> list[bytes]:
        """One with a fragment missing is left out."""
        codec, payload, previous = self.codec, packet.payload, self._previous
        self._previous = packet
        if not (previous and follows(packet, previous)):
            self._partial.clear()
        units = codec.units(payload)
        if len(payload) <= codec.header or codec.type_of(payload) != codec.fragment:
            return units
        if units:
            self._partial = bytearray(units[0])
        elif self._partial:
            self._partial += payload[codec.header + 1 :]
        if not (self._partial and payload[codec.header] & _LAST_FRAGMENT):
            return []
        unit, self._partial = bytes(self._partial), bytearray()
        return [unit]

    def _release(self, count: int) -> Iterator[CodedPicture]:
        """Parameter sets that came by themselves wait for their picture."""
        if self._sliced:
            units, self._units = self._units[:count], self._units[count:]
            self._sliced = self._size = 0
            yield CodedPicture(self.codec, units, self._time)


def _announced(payload: bytes) -> Codec | None:
    """By its parameter sets, before which nothing could be decoded anyway."""
    for codec in CODECS.values():
        for unit in codec.units(payload):
            if unit.startswith(codec.openings):
                return codec
    return None


def pictures(packets: Iterable[Packet]) -> Iterator[CodedPicture | None]:
    """Of one sender's packets, in order. None for each that comes before the codec is known."""
    assembly = None
    for packet in packets:
        codec = _announced(packet.payload)
        if codec and not (assembly and assembly.codec is codec):
            assembly = _Assembly(codec)
        yield from assembly.push(packet) if assembly else [None]
