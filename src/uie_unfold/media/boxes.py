"""The boxes that MP4, MOV, HEIC and AVIF files are made of (ISO/IEC 14496-12)."""

import io
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

XMP_UUID = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")  # XMP specification, part 3


class Place(NamedTuple):
    kind: bytes
    start: int
    payload: int  # where it starts
    end: int


def places(stream: BinaryIO) -> Iterator[Place]:
    """The boxes at the top of a file, without reading what they hold."""
    at, length = 0, stream.seek(0, io.SEEK_END)
    while at + 8 <= length:
        stream.seek(at)
        size, kind = struct.unpack(">I4s", stream.read(8))
        header = 16 if size == 1 else 8
        size = int.from_bytes(stream.read(8)) if size == 1 else size or length - at
        yield Place(kind, at, at + header, at + max(size, header))
        at += max(size, header)


def boxes(data: bytes) -> list[tuple[bytes, bytes]]:
    """The (type, payload) of each box at the top of `data`."""
    return [(place.kind, data[place.payload : place.end]) for place in places(io.BytesIO(data))]


def inside(data: bytes, *path: bytes) -> bytes:
    """The payload that a path of types leads to; empty if there is none."""
    for kind in path:
        data = next((payload for found, payload in boxes(data) if found == kind), b"")
    return data


def box(kind: bytes, payload: bytes) -> bytes:
    return struct.pack(">I4s", len(payload) + 8, kind) + payload


def joined(children: list[tuple[bytes, bytes]]) -> bytes:
    return b"".join(box(*child) for child in children)
