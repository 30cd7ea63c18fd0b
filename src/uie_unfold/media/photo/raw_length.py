"""Whether a RAW file is cut off. Most of LibRaw's decoders go on past the end without a word."""

import io
import random
import struct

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
_PANASONIC_BLOCK = 0x4000  # bytes, whose first half is used last


def _directories(tiff: Tiff) -> list[int]:
    """The offsets of the first directory and of those under it."""
    first = tiff.fields(tiff.first)
    below = tiff.integers(first.get(CHILDREN)) + tiff.integers(first.get(EXIF))
    return [tiff.first, *below[:_MOST_DIRECTORIES]]


def _pixels_end(data: bytes) -> int:
    """By the directories of a format that is built on TIFF. 0 if they don't say."""
    if data[:2] not in (b"II", b"MM") or data.startswith(_PANASONIC):
        return 0
    tiff, end = Tiff(data), 0
    chain = [tiff.first]  # CR2's pixels are in the fourth
    while len(chain) < _MOST_DIRECTORIES and (following := tiff.following(chain[-1])):
        chain.append(following)
    for fields in map(tiff.fields, {*chain, *_directories(tiff)}):
        for tags in _PIECES:
            pieces = zip(*(tiff.integers(fields.get(tag)) for tag in tags), strict=False)
            end = max([end, *map(sum, pieces)])
    return end


def _panasonic_start(data: bytes) -> int:
    """Where an RW2's samples start. 0 for other formats."""
    tiff = Tiff(data if data.startswith(_PANASONIC) else b"")
    return max(tiff.integers(tiff.fields(tiff.first).get(_PANASONIC_START)), default=0)


def _stated_length(data: bytes) -> int:
    """The least that the file must have, by what every writer of its format gets right."""
    if data[4:8] == b"ftyp":
        return max((p.end for p in places(io.BytesIO(data)) if p.kind.isalnum()), default=0)
    if data.startswith(_FUJIFILM):
        table = data[_FUJIFILM_PIECES : _FUJIFILM_PIECES + 24].ljust(24, b"\xff")
        return max(map(sum, struct.iter_unpack(">II", table)))
    tiff = Tiff(data)
    if data[:2] not in (b"II", b"MM") or data[6:14] == _CANON_CIFF:
        return 0
    first = tiff.fields(tiff.first)
    ends = list(map(tiff.end, _directories(tiff)))
    return max(*ends, _panasonic_start(data) + 1, _pixels_end(data) if DNG_VERSION in first else 0)


def is_short(data: bytes) -> bool:
    """Whether its header alone shows that it is cut off."""
    return _stated_length(data) > len(data)


def reads_past_the_end(data: bytes, raw: rawpy.RawPy) -> bool:
    """Whether the samples depend on what follows the file.

    Some cameras state no length for their samples, and some too long a one. Those files are
    unpacked a second time, with noise after them.
    """
    end = _pixels_end(data)
    if 0 < end <= len(data) or data[4:8] == b"ftyp" or data.startswith(_FUJIFILM):
        return False
    length = min(max(end - len(data), _LEAST_PADDING), _MOST_PADDING)
    if _panasonic_start(data):
        length = _PANASONIC_BLOCK
    noise = random.Random(0).randbytes(length).replace(b"\xff", b"\x55")  # with no JPEG marker
    samples = raw.raw_image
    try:
        with rawpy.imread(io.BytesIO(data + noise)) as padded:
            return not np.array_equal(padded.raw_image, samples)
    except rawpy.LibRawFileUnsupportedError:
        return False  # a format with no header, which is known by its exact length
