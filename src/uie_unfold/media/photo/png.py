"""PNG. libpng codes the pixels, since Pillow has no 16-bit RGB; other chunks are copied."""

import struct
import zlib
from collections.abc import Iterator
from pathlib import Path

import imagecodecs
import numpy as np

from uie_unfold.errors import UserError
from uie_unfold.media.faults import ANIMATED, CUT_OFF, DAMAGED
from uie_unfold.media.photo import exif, icc
from uie_unfold.media.photo.value import Admit, Photo, as_rgb, is_grey, rescale

MAX_SIDE = 1_000_000
SIGNATURE = b"\x89PNG\r\n\x1a\n"
_XMP = b"XML:com.adobe.xmp\0"
_RAW_EXIF = (b"Raw profile type exif\0", b"Raw profile type APP1\0")  # ImageMagick's and Exiv2's
# The pixels, and chunks that describe how the old ones were stored or signed.
_OF_THE_PIXELS = {b"IHDR", b"IDAT", b"PLTE", b"tRNS", b"bKGD", b"sBIT", b"hIST", b"iDOT", b"caBX"}
_USUAL_GAMMA = 1 / 2.2
_METADATA_LIMIT = 64 << 20


def _chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    at = len(SIGNATURE)
    while (kind := data[at + 4 : at + 8]) != b"IEND":
        end = at + 8 + int.from_bytes(data[at : at + 4])
        if end + 4 > len(data):
            raise UserError(CUT_OFF)
        if kind not in _OF_THE_PIXELS:
            yield kind, data[at + 8 : end]
        at = end + 4


def _inflate(data: bytes) -> bytes:
    return zlib.decompressobj().decompress(data, _METADATA_LIMIT)


def _text(kind: bytes, payload: bytes) -> bytes:
    """What follows the keyword of a tEXt, zTXt, iTXt or iCCP chunk."""
    rest = payload.partition(b"\0")[2]
    if kind == b"iTXt":
        text = rest[2:].split(b"\0", 2)[-1]  # after the language and the translated keyword
        return _inflate(text) if any(rest[:1]) else text
    return rest if kind == b"tEXt" else _inflate(rest[1:])


def _stated_size(data: bytes) -> tuple[int, int]:
    return int.from_bytes(data[16:20]), int.from_bytes(data[20:24])


def size(path: Path) -> tuple[int, int]:
    with path.open("rb") as stream:
        return _stated_size(stream.read(24))


def _described_profile(chunks: dict[bytes, bytes]) -> bytes | None:
    """The profile that gAMA and cHRM amount to; None if that is about sRGB."""
    gamma = int.from_bytes(chunks.get(b"gAMA", b"")) / 1e5 or _USUAL_GAMMA
    points = icc.SRGB_POINTS
    if len(chunks.get(b"cHRM", b"")) == 32:
        points = tuple(value / 1e5 for value in struct.unpack(">8I", chunks[b"cHRM"]))
    usual = np.allclose([gamma, *points], [_USUAL_GAMMA, *icc.SRGB_POINTS], atol=0.012)
    if usual or b"sRGB" in chunks or not 0.1 < gamma < 10 or min(points) <= 0:
        return None
    return icc.power_profile(1 / gamma, points)


def read(data: bytes, admit: Admit) -> Photo:
    admit(*_stated_size(data))
    profile = codes = block = xmp = None
    others = []
    for kind, payload in _chunks(data):
        if kind == b"acTL":
            raise UserError(ANIMATED)
        if kind == b"iCCP":
            profile = _text(kind, payload)
        elif kind == b"cICP":
            if len(payload) < 2:
                raise UserError(DAMAGED)
            codes = payload[0], payload[1]
        elif kind == b"eXIf":
            block = payload
        elif payload.startswith(_RAW_EXIF):
            block = block or bytes.fromhex(_text(kind, payload).split(b"\n", 3)[-1].decode())
        elif payload.startswith(_XMP):
            xmp = _text(kind, payload)
        else:
            others.append((kind, payload))
    samples = imagecodecs.png_decode(data)
    profile = profile or (None if is_grey(samples) else _described_profile(dict(others)))
    return Photo(
        pixels=as_rgb(samples),
        format="png",
        bits=8 * samples.itemsize,
        grey=is_grey(samples),
        icc=None if codes else profile,  # in PNG, the codes override a profile
        color_codes=codes,
        exif=block.removeprefix(exif.PREFIX) if block else None,
        xmp=xmp,
        chunks=tuple(others),
    )


def write(photo: Photo, path: Path, quality: int | None) -> None:
    chunks = list(photo.chunks)
    if photo.icc:
        chunks.append((b"iCCP", b"ICC profile\0\0" + zlib.compress(photo.icc)))
    elif photo.color_codes:
        chunks.append((b"cICP", bytes([*photo.color_codes, 0, 1])))
    if photo.exif:
        chunks.append((b"eXIf", photo.exif))
    if photo.xmp:
        chunks.append((b"iTXt", _XMP + bytes(4) + photo.xmp))
    samples = rescale(photo.samples(), 8 if photo.bits == 8 else 16)
    encoded = memoryview(imagecodecs.png_encode(samples, level=3))
    header = len(SIGNATURE) + 25  # through IHDR
    with path.open("wb") as stream:
        stream.write(encoded[:header])
        for kind, payload in chunks:
            body = kind + payload
            stream.write(len(payload).to_bytes(4) + body + zlib.crc32(body).to_bytes(4))
        stream.write(encoded[header:])
