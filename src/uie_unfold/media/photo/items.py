"""The items of HEIC and AVIF files (ISO/IEC 23008-12).

No wheel that encodes AVIF of more than 8 bits also writes EXIF, XMP, a profile and the orientation.
"""

import io
import struct
from collections.abc import Mapping

from uie_unfold.media import xmp
from uie_unfold.media.boxes import XMP_UUID, box, boxes, inside, joined, places

# EXIF orientation → irot's quarter turns, then imir's axis (ISO/IEC 23000-22, 7.3.6.7).
_TURNS = {3: 2, 5: 1, 6: 3, 7: 3, 8: 1}
_MIRRORS = {2: 1, 4: 0, 5: 0, 7: 0}
_FULL = bytes(4)  # version 0 and no flags
_ESSENTIAL = 0x80


def left_behind(data: bytes, *, has_maps: bool = False) -> tuple[str, ...]:
    """Notes on what a HEIC or AVIF file holds beside its picture."""
    top = [place.kind for place in places(io.BytesIO(data))]
    listed = inside(inside(data, b"meta")[4:], b"iinf")
    notes = {
        "gain and depth maps were left out": has_maps or b"tmap" in listed,
        "Samsung's trailer (motion clip, depth map and other data) was left out": b"sefd" in top,
        "the motion clip was left out": b"mpvd" in top,
    }
    return tuple(note for note, holds in notes.items() if holds)


def with_stamp(data: bytes, stamp: Mapping[str, str]) -> bytes | None:
    """The same file with a box after it; None if that would hide or move something."""
    last = max(places(io.BytesIO(data)), key=lambda place: place.start, default=None)
    if (
        not last
        or last.kind == b"sefd"
        or last.end != len(data)
        or not any(data[last.start : last.start + 4])
    ):
        return None
    return data + box(b"uuid", XMP_UUID + xmp.stamped(None, stamp))


def properties(data: bytes) -> list[tuple[bytes, bytes]]:
    """The properties of all of a file's items."""
    return boxes(inside(inside(data, b"meta")[4:], b"iprp", b"ipco"))


def _with_properties(iprp: bytes, profile: bytes | None, orientation: int) -> bytes:
    """libavif lists the colours first in `ipma`, and then any alpha, which must turn with them."""
    parts = dict(boxes(iprp))
    listed = boxes(parts[b"ipco"])

    def add(kind: bytes, payload: bytes, flags: int = 0) -> bytes:
        listed.append((kind, payload))
        return bytes([len(listed) | flags])

    colors = add(b"colr", b"prof" + profile) if profile else b""
    turns = b"".join(
        add(kind, bytes([table[orientation]]), _ESSENTIAL)
        for kind, table in ((b"irot", _TURNS), (b"imir", _MIRRORS))
        if orientation in table
    )
    # Each entry is an item, a count, and that many indices of properties.
    ipma, entries = parts[b"ipma"][:8], parts[b"ipma"][8:]
    while entries:
        end = 3 + entries[2]
        marks = entries[3:end] + colors + turns
        ipma += entries[:2] + bytes([len(marks)]) + marks
        entries, colors = entries[end:], b""
    return box(b"ipco", joined(listed)) + box(b"ipma", ipma)


def with_metadata(
    avif: bytes, *, exif: bytes | None, xmp: bytes | None, icc: bytes | None, orientation: int
) -> bytes:
    """Extend a still picture that libavif has just written."""
    top = dict(boxes(avif))
    meta, media = dict(boxes(top[b"meta"][4:])), top[b"mdat"]
    meta[b"iprp"] = _with_properties(meta[b"iprp"], icc, orientation)

    # Each location is an item, a data reference, an extent count of 1, an offset and a length.
    entries = struct.iter_unpack(">HHHII", meta[b"iloc"][8:])
    spots = [(item, at - (len(avif) - len(media)), size) for item, _, _, at, size in entries]
    items = [(b"ExifExif\0", exif and bytes(4) + exif), (b"mimeXMP\0application/rdf+xml\0", xmp)]
    for name, payload in items:
        if payload:
            item = (len(spots) + 1).to_bytes(2)
            spots.append((len(spots) + 1, len(media), len(payload)))
            media += payload
            entry = box(b"infe", b"\2\0\0\0" + item + bytes(2) + name)
            meta[b"iinf"] = _FULL + item + meta[b"iinf"][6:] + entry
            describes = box(b"cdsc", item + b"\0\1" + meta[b"pitm"][4:])
            meta[b"iref"] = meta.get(b"iref", _FULL) + describes

    def header(start: int) -> bytes:
        rows = (struct.pack(">HHHII", item, 0, 1, start + at, size) for item, at, size in spots)
        meta[b"iloc"] = _FULL + b"\x44\0" + len(spots).to_bytes(2) + b"".join(rows)
        children = b"".join(box(*child) for child in meta.items())
        return box(b"ftyp", top[b"ftyp"]) + box(b"meta", _FULL + children)

    return header(len(header(0)) + 8) + box(b"mdat", media)
