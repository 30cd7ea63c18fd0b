"""Whether a RAW file is cut off. Most of LibRaw's decoders go on past the end without a word."""

import io
import struct
from collections.abc import Iterator

import numpy as np
import rawpy

from uie_unfold.media.boxes import places
from uie_unfold.media.photo.exif import EXIF
from uie_unfold.media.photo.ifd import Tiff

CHILDREN, DNG_VERSION = 330, 50706  # tags
_PIECES = ((273, 279), (324, 325))  # the offsets and lengths of strips, and of tiles
_PANASONIC, _PANASONIC_START = b"IIU\0", 280  # it gives no length that can be trusted
_CANON_CIFF = b"HEAPCCDR"
_FUJIFILM, _FUJIFILM_PIECES = b"FUJIFILM", 84  # where three pairs of an offset and a length are
_MOST_DIRECTORIES = 32
_LEAST_PADDING, _MOST_PADDING = 16, 256 << 20
_FILLER = b"\x01"  # unlike the zeros of an empty buffer, and no JPEG marker
_PANASONIC_BLOCK = 0x4000  # bytes, whose first half is used last


def _children(tiff: Tiff) -> list[int]:
    return tiff.integers(tiff.fields(tiff.first).get(CHILDREN))[:_MOST_DIRECTORIES]


def _pieces(data: bytes) -> Iterator[tuple[int, ...]]:
    """The offset and the length of each run of pixels that the header lists."""
    if data.startswith(_FUJIFILM):
        table = data[_FUJIFILM_PIECES : _FUJIFILM_PIECES + 24].ljust(24, b"\xff")
        yield from struct.iter_unpack(">II", table)
    elif _is_tiff(data) and not data.startswith(_PANASONIC):
        tiff = Tiff(data)
        chain = [tiff.first]  # CR2's pixels are in the fourth
        while len(chain) < _MOST_DIRECTORIES and (following := tiff.following(chain[-1])):
            chain.append(following)
        for fields in map(tiff.fields, {*chain, *_children(tiff)}):
            for tags in _PIECES:
                yield from zip(*(tiff.integers(fields.get(tag)) for tag in tags), strict=False)


def _pixels_end(data: bytes) -> int:
    """0 if the header does not say."""
    return max(map(sum, _pieces(data)), default=0)


def _is_tiff(data: bytes) -> bool:
    return data[:2] in (b"II", b"MM") and data[6:14] != _CANON_CIFF


def _panasonic_start(data: bytes) -> int:
    """Where an RW2's samples start. 0 for other formats."""
    tiff = Tiff(data if data.startswith(_PANASONIC) else b"")
    return max(tiff.integers(tiff.fields(tiff.first).get(_PANASONIC_START)), default=0)


def _stated_length(data: bytes) -> int:
    """The least that the file must have, by what every writer of its format gets right."""
    if data[4:8] == b"ftyp":
        return max((p.end for p in places(io.BytesIO(data)) if p.kind.isalnum()), default=0)
    if data.startswith(_FUJIFILM):
        return max(offset for offset, _ in _pieces(data))
    if not _is_tiff(data):
        return 0
    tiff = Tiff(data)
    first, children = tiff.fields(tiff.first), _children(tiff)
    ends = [*map(tiff.end, [tiff.first, *tiff.integers(first.get(EXIF))[:1]]), *children]
    if DNG_VERSION in first:
        ends += [*map(tiff.end, children), _pixels_end(data)]
    return max(*ends, _panasonic_start(data) + 1)


def is_short(data: bytes) -> bool:
    """Whether its header alone shows that it is cut off."""
    return _stated_length(data) > len(data)


def reads_past_the_end(data: bytes, raw: rawpy.RawPy) -> bool:
    """Whether the samples depend on what follows the file.

    Some cameras state no length for their samples, and some too long a one. Those files are
    unpacked a second time, with other bytes after them.
    """
    end = _pixels_end(data)
    if 0 < end <= len(data) or data[4:8] == b"ftyp":
        return False
    length = min(max(end - len(data), _LEAST_PADDING), _MOST_PADDING)
    if _panasonic_start(data):
        length = _PANASONIC_BLOCK
    samples = raw.raw_image
    try:
        with rawpy.imread(io.BytesIO(data + _FILLER * length)) as padded:
            return not np.array_equal(padded.raw_image, samples)
    except rawpy.LibRawFileUnsupportedError:
        return False  # a format with no header, which is known by its exact length
    except rawpy.LibRawError:
        return True
