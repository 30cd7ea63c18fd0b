"""The bytes of a photo's file that code its pixels, without the metadata around them.

Stored keys are digests of these bytes, so what is taken from a format must never change.
"""

import io
import re
from collections.abc import Callable, Iterator
from itertools import takewhile
from typing import BinaryIO, NamedTuple

from uie_unfold.image.orientation import OF_QUARTER_TURNS
from uie_unfold.media.boxes import boxes, inside, places
from uie_unfold.media.photo import exif
from uie_unfold.media.photo.ifd import Field, Tiff

_PIECE = 1 << 16  # bytes

# JPEG's markers (ITU-T T.81, table B.1). Within a scan, FF 00 and the restart markers are data.
_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
_END_OF_IMAGE, _START_OF_SCAN, _APP1 = 0xD9, 0xDA, 0xE1
_JPEG_METADATA = {*range(0xE0, 0xF0), 0xFE}  # APPn and COM

_PNG_PIXELS = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"fdAT")
_WEBP_PIXELS = (b"VP8 ", b"VP8L", b"ALPH", b"ANMF")

# TIFF's tags (TIFF 6.0, appendix A), DNG's, and where Panasonic's RAW data starts.
_SUBFILE_TYPE, _CHILDREN, _DNG_VERSION, _PANASONIC_DATA = 254, 330, 50706, 0x118
_XMP = 700
_IS_REDUCED = 1  # a bit of the subfile type: a preview or an overview
_PLACES = ((273, 279), (324, 325))  # the offsets and lengths of strips, and of tiles
_LAYOUT = (256, 257, 258, 259, 262, 266, 277, 278, 284, 317, 320, 322, 323, 338, 339, 347, 530)
_MOST_DIRECTORIES = 256

# HEIF's items and properties (ISO/IEC 23008-12).
_METADATA_ITEMS = (b"Exif", b"mime", b"uri ", b"iptc")
_PIXEL_PROPERTIES = (b"ispe", b"clap", b"hvcC", b"av1C")
_IN_IDAT = 1  # a construction method
# By imir's axis: each EXIF orientation of OF_QUARTER_TURNS, after that mirroring.
_MIRRORED = ({1: 4, 8: 5, 3: 2, 6: 7}, {1: 2, 8: 7, 3: 4, 6: 5})

_RAF_PREVIEW, _RAF_DATA = 84, 100  # where its header has their offsets and lengths


class UnknownLayout(Exception):
    """The pixels can't be told from the rest of this file."""


class FileBytes:
    """An open file that is read only where it is sliced."""

    def __init__(self, stream: BinaryIO) -> None:
        self.stream, self._length = stream, stream.seek(0, io.SEEK_END)

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, part: slice, /) -> bytes:
        start, stop, _ = part.indices(self._length)
        self.stream.seek(start)
        return self.stream.read(max(stop - start, 0))

    def pieces(self, start: int, end: int) -> Iterator[bytes]:
        for at in range(start, min(end, self._length), _PIECE):
            yield self[at : min(at + _PIECE, end)]


class Part(NamedTuple):
    kind: bytes
    start: int  # of what it holds
    end: int


def _jpeg_segments(data: FileBytes, at: int = 0) -> Iterator[Part]:
    """A scan's data comes in pieces of no kind. What follows the picture's end is left out."""
    at, in_scan = at + 2, False
    while len(window := data[at : at + (_PIECE if in_scan else 256)]) > 1:
        marker = _MARKER.search(window)
        end = at + (marker.start() if marker else len(window) - 1)
        if in_scan:
            yield Part(b"", at, end)
        at = end
        if marker:
            kind = marker[0][1]
            if kind == _END_OF_IMAGE:
                return
            at = end + 2 + int.from_bytes(data[end + 2 : end + 4])
            in_scan = in_scan or kind == _START_OF_SCAN
            yield Part(bytes([kind]), end + 4, at)
    yield Part(b"", at, len(data))


def _png_chunks(data: FileBytes) -> Iterator[Part]:
    at = 8
    while len(header := data[at : at + 8]) == 8:
        end = at + 8 + int.from_bytes(header[:4])
        yield Part(header[4:], at + 8, end)
        at = end + 4


def _webp_chunks(data: FileBytes) -> Iterator[Part]:
    at = 12
    while len(header := data[at : at + 8]) == 8:
        end = at + 8 + int.from_bytes(header[4:], "little")
        yield Part(header[:4], at + 8, end)
        at = end + end % 2


def _contents(
    data: FileBytes, parts: Iterator[Part], wanted: Callable[[bytes], bool]
) -> Iterator[bytes]:
    for part in parts:
        if wanted(part.kind):
            yield from data.pieces(part.start, part.end)


def _integers(tiff: Tiff, field: Field | None) -> list[int]:
    if field is None:
        return []
    size = len(field.data) // field.count
    return [tiff.integer(field.data[at : at + size]) for at in range(0, len(field.data), size)]


def _full_directories(tiff: Tiff) -> Iterator[dict[int, Field]]:
    """All but those of previews and overviews, which programs redraw."""
    offsets = [tiff.first]
    for offset in offsets:
        fields = tiff.fields(offset)
        linked = [*_integers(tiff, fields.get(_CHILDREN)), tiff.following(offset)]
        offsets += [other for other in linked[:_MOST_DIRECTORIES] if other not in (0, *offsets)]
        if len(offsets) > _MOST_DIRECTORIES:
            raise UnknownLayout
        is_reduced = sum(_integers(tiff, fields.get(_SUBFILE_TYPE))) & _IS_REDUCED
        if not is_reduced or (offset == tiff.first and _DNG_VERSION not in fields):
            yield fields


def _tiff_pieces(data: FileBytes) -> Iterator[bytes]:
    tiff = Tiff(data)
    for fields in _full_directories(tiff):
        if data[2:4] == b"U\0" and _PANASONIC_DATA in fields:
            yield from data.pieces(tiff.integer(fields[_PANASONIC_DATA].data), len(data))
            return
        for tags in _PLACES:
            starts, lengths = (_integers(tiff, fields.get(tag)) for tag in tags)
            if len(starts) != len(lengths) or sum(lengths) > len(data):
                raise UnknownLayout
            if starts:
                layout = [_integers(tiff, fields.get(tag)) for tag in _LAYOUT]
                yield f"{tiff.order}{layout}".encode()
            for start, length in zip(starts, lengths, strict=True):
                yield from data.pieces(start, start + length)


def _top_boxes(data: FileBytes) -> Iterator[Part]:
    return (Part(place.kind, place.payload, place.end) for place in places(data.stream))


def _meta(data: FileBytes) -> bytes:
    return b"".join(_contents(data, _top_boxes(data), b"meta".__eq__))[4:]


def _item_kinds(iinf: bytes) -> dict[int, bytes]:
    kinds = {}
    for _, entry in boxes(iinf[6 if iinf[:1] == b"\0" else 8 :]):
        end = 8 if entry[:1] == b"\3" else 6  # of its number
        kinds[int.from_bytes(entry[4:end])] = entry[end + 2 : end + 6]
    return kinds


def _extents(iloc: bytes) -> Iterator[tuple[int, int, int, int]]:
    """The item, construction method, offset and length of each (ISO/IEC 14496-12, 8.11.3)."""
    stream = io.BytesIO(iloc)

    def number(size: int) -> int:
        if len(read := stream.read(size)) < size:
            raise UnknownLayout
        return int.from_bytes(read)

    version = number(4) >> 24
    offset_size, length_size = divmod(number(1), 16)
    base_size, index_size = divmod(number(1), 16)
    item_size = 2 if version < 2 else 4
    for _ in range(number(item_size)):
        item, method = number(item_size), number(2) % 16 if version else 0
        number(2)  # the data reference
        base = number(base_size)
        for _ in range(number(2)):
            number(index_size if version else 0)
            offset, length = base + number(offset_size), number(length_size)
            if not length:  # which means all the rest of the file
                raise UnknownLayout
            yield item, method, offset, length


def _heif_pieces(data: FileBytes) -> Iterator[bytes]:
    meta = _meta(data)
    kinds, held = _item_kinds(inside(meta, b"iinf")), inside(meta, b"idat")
    extents = sorted(_extents(inside(meta, b"iloc")), key=lambda extent: extent[0])
    if sum(length for *_, length in extents) > len(data):
        raise UnknownLayout
    yield inside(meta, b"pitm")
    yield from (p for kind, p in boxes(inside(meta, b"iprp", b"ipco")) if kind in _PIXEL_PROPERTIES)
    for item, method, offset, length in extents:
        if kinds.get(item) in _METADATA_ITEMS:
            continue
        if method == _IN_IDAT:
            yield held[offset : offset + length]
        else:
            yield from data.pieces(offset, offset + length)


def _container(data: FileBytes) -> str:
    head = data[:16]
    if head[4:8] == b"ftyp":
        return "cr3" if head[8:12] == b"crx " else "heif"
    if head[:4] == b"RIFF" and head[8:12] == b"WEBP":
        return "webp"
    if head[6:14] == b"HEAPCCDR":  # Canon's CRW, which begins as a TIFF does
        return ""
    starts = {b"\xff\xd8": "jpeg", b"\x89P": "png", b"II": "tiff", b"MM": "tiff", b"FU": "raf"}
    return starts.get(head[:2], "")


def pieces(data: FileBytes) -> Iterator[bytes]:
    """Read as they are needed. Raises `UnknownLayout`, or gives none, if they can't be found."""
    match _container(data):
        case "jpeg":
            return _contents(data, _jpeg_segments(data), _JPEG_METADATA.isdisjoint)
        case "png":
            return _contents(data, _png_chunks(data), _PNG_PIXELS.__contains__)
        case "webp":
            return _contents(data, _webp_chunks(data), _WEBP_PIXELS.__contains__)
        case "tiff":
            return _tiff_pieces(data)
        case "heif":
            return _heif_pieces(data)
        case "cr3":
            return _contents(data, _top_boxes(data), b"mdat".__eq__)
        case "raf":
            start, length = (int.from_bytes(data[at : at + 4]) for at in (_RAF_DATA, _RAF_DATA + 4))
            return data.pieces(start, start + length)
    raise UnknownLayout


def with_xmp(data: FileBytes) -> bytes:
    """The part of a PNG or a TIFF that holds its XMP, which any amount of metadata may surround."""
    match _container(data):
        case "png":
            early = takewhile(lambda chunk: chunk.kind != b"IDAT", _png_chunks(data))
            return b"".join(_contents(data, early, b"iTXt".__eq__))
        case "tiff":
            tiff = Tiff(data)
            return tiff.value(tiff.first, _XMP)
    return b""


def _jpeg_exif(data: FileBytes, at: int = 0) -> bytes:
    for kind, start, end in _jpeg_segments(data, at):
        if _START_OF_SCAN in kind:
            break
        if _APP1 in kind and data[start : start + len(exif.PREFIX)] == exif.PREFIX:
            return data[start:end]
    return b""


def _heif_orientation(data: FileBytes) -> int:
    found = dict(reversed(boxes(inside(_meta(data), b"iprp", b"ipco"))))
    turned = OF_QUARTER_TURNS[int.from_bytes(found.get(b"irot", b"")) % 4]
    return _MIRRORED[int.from_bytes(found[b"imir"]) % 2][turned] if b"imir" in found else turned


def orientation(data: FileBytes) -> int:
    """As EXIF numbers it."""
    block = b""
    match _container(data):
        case "jpeg":
            block = _jpeg_exif(data)
        case "png":
            block = b"".join(_contents(data, _png_chunks(data), b"eXIf".__eq__))
        case "webp":
            block = b"".join(_contents(data, _webp_chunks(data), b"EXIF".__eq__))
        case "cr3":
            block = data[: 1 << 20].partition(b"CMT1")[2]
        case "raf":
            block = _jpeg_exif(data, int.from_bytes(data[_RAF_PREVIEW : _RAF_PREVIEW + 4]))
        case "heif":
            return _heif_orientation(data)
        case "tiff":
            tiff = Tiff(data)
            return next(iter(_integers(tiff, tiff.fields(tiff.first).get(exif.ORIENTATION))), 1)
    return exif.orientation_of(block.removeprefix(exif.PREFIX))
