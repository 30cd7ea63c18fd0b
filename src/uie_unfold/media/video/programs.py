"""Noticing that an MPEG-TS sender has begun again with other tracks (ITU-T H.222.0, 2.4.3–4).

FFmpeg reads on with the decoder that it has, which gives nothing or garbage.
"""

from collections.abc import Iterable, Iterator

_PACKET, _HEADER = 188, 4  # bytes
_SYNC, _STARTS_SECTION, _ADAPTED = 0x47, 0x40, 0x20  # in the header's bytes 0, 1 and 3
_PID_BITS, _LENGTH_BITS = 0x1FFF, 0x0FFF
# How a packet's first section begins: where it is, its table, and its flags.
_ASSOCIATION, _MAP = b"\0\x00\xb0", b"\0\x02\xb0"
# Places counted from there.
_LENGTH, _PROGRAM, _SECTION_NUMBER, _BODY = slice(2, 4), slice(4, 6), slice(7, 8), 9


def _tables(piece: bytes) -> Iterator[tuple[object, bytes, bytes]]:
    """Each list of programs or of tracks: its name, its entries and, for programs, its packet."""
    for at in range(0, len(piece) - _PACKET + 1, _PACKET):
        if piece[at] != _SYNC or not piece[at + 1] & _STARTS_SECTION:
            continue
        packet = piece[at : at + _PACKET]
        section = packet[_HEADER + (1 + packet[_HEADER] if packet[3] & _ADAPTED else 0) :]
        pid = int.from_bytes(packet[1:3]) & _PID_BITS
        entries = section[_BODY : int.from_bytes(section[_LENGTH]) & _LENGTH_BITS]  # no checksum
        if section.startswith(_ASSOCIATION) and not pid:
            yield section[_SECTION_NUMBER], entries, packet
        elif section.startswith(_MAP):
            yield (pid, section[_PROGRAM]), entries, b""


def by_program(pieces: Iterable[bytes]) -> Iterator[tuple[int, bytes]]:
    """Each piece of a stream, with a number that rises when its tracks change."""
    number, known, programs = 0, dict[object, bytes](), b""
    for piece in pieces:
        tables = list(_tables(piece))
        programs = next((packet for _, _, packet in tables if packet), programs)
        if any(known.get(name, entries) != entries for name, entries, _ in tables):
            number += 1
            known.clear()
            yield number, programs  # which may have come just before
        known.update((name, entries) for name, entries, _ in tables)
        yield number, piece
