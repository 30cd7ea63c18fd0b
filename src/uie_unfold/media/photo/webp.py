"""WebP, through Pillow."""

import io
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.WebPImagePlugin import WebPImageFile

from uie_unfold.errors import UserError
from uie_unfold.media import xmp
from uie_unfold.media.faults import ANIMATED
from uie_unfold.media.photo import exif
from uie_unfold.media.photo.value import Admit, Photo, rescale

QUALITY = 95
MAX_SIDE = 16383
_ALPHA, _HAS_XMP = 0x10, 0x04  # flags of VP8X


def _chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    at = 12
    while at + 8 <= len(data):
        length = int.from_bytes(data[at + 4 : at + 8], "little")
        yield data[at : at + 4], data[at + 8 : at + 8 + length]
        at += 8 + length + length % 2


def read(data: bytes, admit: Admit) -> Photo:
    if data[12:16] == b"VP8X":  # only this header can claim more than MAX_SIDE
        admit(*(int.from_bytes(data[at : at + 3], "little") + 1 for at in (24, 27)))
    with WebPImageFile(io.BytesIO(data)) as image:
        admit(*image.size)
        if image.n_frames > 1:
            raise UserError(ANIMATED)
        return Photo(
            pixels=np.asarray(image),
            format="webp",
            icc=image.info.get("icc_profile"),
            exif=image.info.get("exif", b"").removeprefix(exif.PREFIX) or None,
            xmp=image.info.get("xmp"),
            lossless=b"VP8L" in dict(_chunks(data)),
        )


def with_stamp(data: bytes, stamp: Mapping[str, str]) -> bytes:
    """The same picture in the extended container, with a longer XMP chunk."""
    chunks = dict(_chunks(data))
    with WebPImageFile(io.BytesIO(data)) as image:
        sides = b"".join((side - 1).to_bytes(3, "little") for side in image.size)
        header = chunks.pop(b"VP8X", bytes([_ALPHA * (image.mode == "RGBA"), 0, 0, 0]) + sides)
    chunks[b"XMP "] = xmp.stamped(chunks.pop(b"XMP ", None), stamp)
    chunks = {b"VP8X": bytes([header[0] | _HAS_XMP]) + header[1:], **chunks}
    body = b"".join(
        k + len(p).to_bytes(4, "little") + p + bytes(len(p) % 2) for k, p in chunks.items()
    )
    return b"RIFF" + (len(body) + 4).to_bytes(4, "little") + b"WEBP" + body


def write(photo: Photo, path: Path, quality: int | None) -> None:
    Image.fromarray(rescale(photo.pixels, 8)).save(
        path,
        "WEBP",
        quality=quality or QUALITY,
        lossless=photo.lossless and quality is None,
        exact=True,
        icc_profile=None if photo.grey else photo.icc,
        exif=photo.exif or b"",
        xmp=photo.xmp or b"",
    )
