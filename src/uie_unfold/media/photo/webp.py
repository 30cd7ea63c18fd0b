"""WebP, through Pillow."""

import io
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.WebPImagePlugin import WebPImageFile

from uie_unfold.errors import UserError
from uie_unfold.media.faults import ANIMATED
from uie_unfold.media.photo import exif
from uie_unfold.media.photo.value import Admit, Photo, rescale

QUALITY = 95
MAX_SIDE = 16383


def _is_lossless(data: bytes) -> bool:
    at = 12
    while at < len(data) and data[at : at + 4] not in (b"VP8 ", b"VP8L"):
        at += 8 + (int.from_bytes(data[at + 4 : at + 8], "little") + 1) // 2 * 2
    return data[at : at + 4] == b"VP8L"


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
            lossless=_is_lossless(data),
        )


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
