"""AVIF. Pillow reads the metadata, and libavif codes the pixels at their own depth."""

import io
import struct
from pathlib import Path

import imagecodecs
from PIL.AvifImagePlugin import AvifImageFile

from uie_unfold.errors import UserError
from uie_unfold.media.faults import ANIMATED, DAMAGED
from uie_unfold.media.photo import exif, items
from uie_unfold.media.photo.value import Admit, Photo, as_rgb, is_grey, rescale

QUALITY = 90
MAX_SIDE = 16384
_CODES = 256  # H.273 has no more, though nclx has room for them
with_stamp = items.with_stamp


def read(data: bytes, admit: Admit) -> Photo:
    properties = items.properties(data)
    for size in (payload for kind, payload in properties if kind == b"ispe"):
        admit(int.from_bytes(size[4:8]), int.from_bytes(size[8:12]))
    image = AvifImageFile(io.BytesIO(data))
    if image.n_frames > 1:
        raise UserError(ANIMATED)
    samples = imagecodecs.avif_decode(data)
    flags = next((p[2] for kind, p in properties if kind == b"av1C" and len(p) > 2), None)
    if flags is None:
        raise UserError(DAMAGED)
    bits = 8 if samples.itemsize == 1 else 12 if flags & 0x20 else 10
    codes = [struct.unpack(">HH", p[4:8]) for _, p in properties if p[:4] == b"nclx" and p[7:]]
    return Photo(
        pixels=as_rgb(rescale(samples, 8 * samples.itemsize, source_peak=2**bits - 1)),
        format="avif",
        bits=bits,
        grey=is_grey(samples),
        icc=image.info.get("icc_profile"),
        color_codes=codes[0] if codes and max(codes[0]) < _CODES else None,
        exif=image.info.get("exif", b"").removeprefix(exif.PREFIX) or None,
        xmp=image.info.get("xmp"),
        chroma="420" if flags & 0x04 else "422" if flags & 0x08 else "444",
        notes=items.left_behind(data),
    )


def write(photo: Photo, path: Path, quality: int | None) -> None:
    bits = photo.bits if photo.bits <= 12 else 10
    primaries, transfer = photo.color_codes or (1, 13)
    encoded = imagecodecs.avif_encode(
        rescale(photo.pixels, bits),
        quality or QUALITY,
        speed=8,
        bitspersample=bits,
        pixelformat="yuv" + (photo.chroma if photo.chroma in ("444", "422") else "420"),
        primaries=primaries,
        transfer=transfer,
    )
    profile = None if photo.grey else photo.icc
    path.write_bytes(
        items.with_metadata(
            bytes(encoded),
            exif=photo.exif,
            xmp=photo.xmp,
            icc=profile,
            orientation=photo.stated_orientation,
        )
    )
