"""H.264 and H.265 over bare RTP (RFC 6184 and RFC 7798), as GStreamer's payloaders send them.

FFmpeg needs a description of such a stream, takes the next port too, and holds each picture back
until the next begins. Here the codec is told from the stream, and a picture leaves at its marker.
"""

import struct
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import av

_MPEG_TS, _RTCP = 33, range(72, 77)  # payload types
_LATE = 200  # packets; a number further behind than this means that the sender began again


class Packet(NamedTuple):
    sender: int
    number: int
    time: int
    is_last: bool  # of its picture
    kind: int
    payload: bytes


def parse(data: bytes) -> Packet | None:
    """None if it is not RTP."""
    if len(data) <= 12 or data[0] >> 6 != 2:
        return None
    flags, kind, number, time, sender = struct.unpack_from(">BBHII", data)
    start = 12 + 4 * (flags & 15)
    if flags & 16:  # an extension
        start += 4 + 4 * int.from_bytes(data[start + 2 : start + 4])
    end = len(data) - (data[-1] if flags & 32 else 0)
    return Packet(sender, number, time, kind > 127, kind & 127, data[start:end])


def is_transport(data: bytes) -> bool:
    """Whether it holds MPEG-TS, in RTP or not."""
    packet = parse(data)
    return packet.kind == _MPEG_TS if packet else data.startswith(b"G") and not len(data) % 188


def _ahead(number: int, of: int) -> int:
    return (number - of + 32768) % 65536 - 32768


def _pictures(packets: Iterable[Packet]) -> Iterator[list[Packet]]:
    """Each picture's packets in order, as soon as they are all here or the next picture begins."""
    held: dict[int, Packet] = {}  # by how far each is ahead of `last`
    last: Packet | None = None  # the newest that was passed on

    def release() -> list[Packet]:
        return [held.pop(ahead) for ahead in sorted(held)]

    for packet in packets:
        first = next(iter(held.values()), packet)
        if (first.sender, first.time) != (packet.sender, packet.time):
            if first.sender == packet.sender and -_LATE < _ahead(packet.number, first.number) < 0:
                continue
            yield (picture := release())
            last = picture[-1]
        if not last or last.sender != packet.sender or _ahead(packet.number, last.number) < -_LATE:
            last = packet._replace(number=packet.number - 1)
        if (ahead := _ahead(packet.number, last.number)) > 0:
            held[ahead] = packet
            if len(held) in held and held[len(held)].is_last and max(held) == len(held):
                yield (picture := release())
                last = picture[-1]


def _units(picture: list[Packet], codec: str) -> list[bytes]:
    """Its NAL units. One with a fragment missing is left out."""
    size, joined, split = (2, 48, 49) if codec == "hevc" else (1, 24, 28)
    units, parts, expected = [], list[bytes](), -1
    for _, number, _, _, _, data in (packet for packet in picture if len(packet.payload) > size):
        kind = data[0] >> 1 & 63 if codec == "hevc" else data[0] & 31
        if kind == joined:
            at = size
            while length := int.from_bytes(data[at : at + 2]):
                units.append(data[at + 2 : at + 2 + length])
                at += 2 + length
        elif kind != split:
            units.append(data)
        elif (flags := data[size]) & 128 or (parts and number == expected):
            if flags & 128:
                own = (
                    data[0] & 129 | (flags & 63) << 1
                    if codec == "hevc"
                    else data[0] & 224 | flags & 31
                )
                parts = [bytes([own]) + data[1:size]]
            parts.append(data[size + 1 :])
            expected = (number + 1) % 65536
            if flags & 64:
                units.append(b"".join(parts))
    return units


def _codec(picture: list[Packet]) -> str | None:
    """Known by its parameter sets, before which nothing could be decoded anyway."""
    if any(unit[:2] == b"\x40\x01" for unit in _units(picture, "hevc")):
        return "hevc"
    return "h264" if any(unit[:1] in b"\x27\x47\x67" for unit in _units(picture, "h264")) else None


def rtp_frames(datagrams: Iterable[bytes]) -> Iterator[av.VideoFrame | None]:
    """None for a picture that gives no frame, as before the first key frame."""
    packets = (packet for packet in map(parse, datagrams) if packet and packet.kind not in _RTCP)
    decoder, sender = None, None
    for picture in _pictures(packets):
        if picture[0].sender != sender:
            decoder, sender = None, picture[0].sender
        if decoder is None and (codec := _codec(picture)):
            decoder = av.CodecContext.create(codec, "r")
            decoder.thread_type = "SLICE"  # frame threads add delay
        frames: Sequence[av.VideoFrame | None] = ()
        if isinstance(decoder, av.VideoCodecContext) and (units := _units(picture, decoder.name)):
            try:
                frames = decoder.decode(av.Packet(b"".join(b"\0\0\0\1" + unit for unit in units)))
            except av.FFmpegError:  # lost packets heal at a key frame
                decoder = decoder if _codec(picture) in (None, decoder.name) else None
        yield from frames or [None]
