"""Add metadata to an AVIF file's boxes (ISO/IEC 23008-12).

No wheel that encodes more than 8 bits also writes EXIF, XMP, a profile and the orientation.
"""

import struct
from collections.abc import Iterator

# EXIF orientation → irot's quarter turns, then imir's axis (ISO/IEC 23000-22, 7.3.6.7).
_TURNS = {3: 2, 5: 1, 6: 3, 7: 3, 8: 1}
_MIRRORS = {2: 1, 4: 0, 5: 0, 7: 0}
_FULL = bytes(4)  # version 0 and no flags
_ESSENTIAL = 0x80


def boxes(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The (type, payload) of each box at the top of `data`."""
    at = 0
    while at + 8 <= len(data):
        size, kind = struct.unpack_from(">I4s", data, at)
        header = 16 if size == 1 else 8
        size = int.from_bytes(data[at + 8 : at + 16]) if size == 1 else size or len(data) - at
        yield kind, data[at + header : at + size]
        at += max(size, header)


def _box(kind: bytes, payload: bytes) -> bytes:
    return struct.pack(">I4s", len(payload) + 8, kind) + payload


def properties(data: bytes) -> list[tuple[bytes, bytes]]:
    """The properties of all of a file's items."""
    meta = dict(boxes(dict(boxes(data))[b"meta"][4:]))
    return list(boxes(dict(boxes(meta[b"iprp"]))[b"ipco"]))


def _with_properties(iprp: bytes, added: list[tuple[bytes, bytes]]) -> bytes:
    """libavif lists the primary item first in `ipma`."""
    parts = dict(boxes(iprp))
    ipma, first = parts[b"ipma"], len(list(boxes(parts[b"ipco"]))) + 1
    marks = bytes(first + i | _ESSENTIAL * (kind != b"colr") for i, (kind, _) in enumerate(added))
    end = 11 + ipma[10]
    ipma = ipma[:10] + bytes([ipma[10] + len(added)]) + ipma[11:end] + marks + ipma[end:]
    return _box(b"ipco", parts[b"ipco"] + b"".join(_box(*p) for p in added)) + _box(b"ipma", ipma)


def with_metadata(
    avif: bytes, *, exif: bytes | None, xmp: bytes | None, icc: bytes | None, orientation: int
) -> bytes:
    """Extend a still picture that libavif has just written."""
    top = dict(boxes(avif))
    meta, media = dict(boxes(top[b"meta"][4:])), top[b"mdat"]
    added = [(b"colr", b"prof" + icc)] if icc else []
    for kind, table in ((b"irot", _TURNS), (b"imir", _MIRRORS)):
        added += [(kind, bytes([table[orientation]]))] if orientation in table else []
    meta[b"iprp"] = _with_properties(meta[b"iprp"], added)

    # Each location is an item, a data reference, an extent count of 1, an offset and a length.
    entries = struct.iter_unpack(">HHHII", meta[b"iloc"][8:])
    places = [(item, at - (len(avif) - len(media)), size) for item, _, _, at, size in entries]
    items = [(b"ExifExif\0", exif and bytes(4) + exif), (b"mimeXMP\0application/rdf+xml\0", xmp)]
    for name, payload in items:
        if payload:
            item = (len(places) + 1).to_bytes(2)
            places.append((len(places) + 1, len(media), len(payload)))
            media += payload
            entry = _box(b"infe", b"\2\0\0\0" + item + bytes(2) + name)
            meta[b"iinf"] = _FULL + item + meta[b"iinf"][6:] + entry
            describes = _box(b"cdsc", item + b"\0\1" + meta[b"pitm"][4:])
            meta[b"iref"] = meta.get(b"iref", _FULL) + describes

    def header(start: int) -> bytes:
        rows = (struct.pack(">HHHII", item, 0, 1, start + at, size) for item, at, size in places)
        meta[b"iloc"] = _FULL + b"\x44\0" + len(places).to_bytes(2) + b"".join(rows)
        children = b"".join(_box(*child) for child in meta.items())
        return _box(b"ftyp", top[b"ftyp"]) + _box(b"meta", _FULL + children)

    return header(len(header(0)) + 8) + _box(b"mdat", media)
