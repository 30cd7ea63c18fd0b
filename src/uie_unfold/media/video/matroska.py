"""A Matroska file's projection. PyAV can't ask FFmpeg to write one, and FFmpeg reads no mesh."""

import io
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from uie_unfold.media.video.projection import Projection

# Elements' IDs, from RFC 9559.
_SEGMENT, _TRACKS, _TRACK, _NAME, _VIDEO = 0x18538067, 0x1654AE6B, 0xAE, 0x536E, 0xE0
_PROJECTION, _TYPE, _PRIVATE, _POSE = 0x7670, 0x7671, 0x7672, (0x7673, 0x7674, 0x7675)
_VOID, _CHECKSUM = 0xEC, 0xBF
_TYPES = {b"equi": 1, b"cbmp": 2, b"mshp": 3}
_MOST_READ = 64 << 20  # bytes of the tracks' descriptions
_SIZE_BYTES = 8  # of every size that is written here


def _number(stream: BinaryIO) -> bytes:
    """Its first byte starts with a zero bit for each byte that follows."""
    first = stream.read(1)
    return first + stream.read(8 - first[0].bit_length()) if first else b""


def _headers(stream: BinaryIO) -> Iterator[tuple[int, int, int]]:
    """Each element's ID, start and payload's size, with the stream at that payload."""
    start = stream.tell()
    while name := _number(stream):
        coded = _number(stream)
        size = int.from_bytes(coded) - (1 << 7 * len(coded))
        if size < 0:  # it is cut off or damaged
            return
        end = stream.tell() + size
        yield int.from_bytes(name), start, size
        start = stream.seek(end)


def _children(payload: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    """Each one's ID, its payload, and the whole of it."""
    stream = io.BytesIO(payload)
    for name, start, size in _headers(stream):
        yield name, stream.read(size), payload[start : stream.tell()]


def _child(payload: bytes, wanted: int) -> bytes:
    return next((own for name, own, _ in _children(payload) if name == wanted), b"")


def _find_tracks(stream: BinaryIO) -> int:
    """Their size, with the stream at their start."""
    next((name for name, _, _ in _headers(stream) if name == _SEGMENT), None)
    return next((size for name, _, size in _headers(stream) if name == _TRACKS), 0)


def mesh_boxes(path: Path, index: int) -> bytes:
    """The mesh of the track with this index, if it has one, as an MP4 would describe it."""
    with path.open("rb") as stream, suppress(ValueError, OSError):  # of sizes that are damaged
        tracks = _children(stream.read(min(_find_tracks(stream), _MOST_READ)))
        track = b"".join([own for name, own, _ in tracks if name == _TRACK][index : index + 1])
        shape = _child(_child(track, _VIDEO), _PROJECTION)
        if int.from_bytes(_child(shape, _TYPE)) == _TYPES[b"mshp"]:
            pose = tuple(round(_angle(_child(shape, name)) * 65536) for name in _POSE)
            return Projection(b"mshp", _child(shape, _PRIVATE), pose).boxes()
    return b""


def _angle(payload: bytes) -> float:
    code = {4: ">f", 8: ">d"}.get(len(payload))
    degrees = struct.unpack(code, payload)[0] if code else 0.0
    return degrees if abs(degrees) <= 180 else 0.0


def _element(name: int, payload: bytes) -> bytes:
    size = (1 << 7 * _SIZE_BYTES | len(payload)).to_bytes(_SIZE_BYTES)
    return name.to_bytes((name.bit_length() + 7) // 8) + size + payload


def _with_projection(track: bytes, projection: Projection) -> bytes:
    angles = (struct.pack(">d", angle / 65536) for angle in projection.pose)
    shape = _element(_TYPE, bytes([_TYPES[projection.kind]]))
    shape += _element(_PRIVATE, projection.details) + b"".join(map(_element, _POSE, angles))
    parts = []
    for name, payload, whole in _children(track):
        if name == _VIDEO:
            others = b"".join(part for kind, _, part in _children(payload) if kind != _PROJECTION)
            parts.append(_element(_VIDEO, others + _element(_PROJECTION, shape)))
        elif name != _NAME:
            parts.append(whole)
        elif title := payload.rstrip(b" "):
            parts.append(_element(_NAME, title))
    return b"".join(parts)


def add_projection(path: Path, projection: Projection) -> None:
    """To the first track, in place of the spaces at the end of its title."""
    with path.open("rb+") as stream:
        size = _find_tracks(stream)
        start = stream.tell()
        first, *others = (child for child in _children(stream.read(size)) if child[0] != _CHECKSUM)
        tracks = _element(_TRACK, _with_projection(first[1], projection))
        tracks += b"".join(whole for _, _, whole in others)
        stream.seek(start)
        stream.write(
            tracks + _element(_VOID, bytes(size - len(tracks) - len(_element(_VOID, b""))))
        )
