"""JPEG and MPO. The metadata segments are copied as they are.

Pillow reads the header. imagecodecs codes the pixels, since it works on arrays without a copy.
"""

import io
import struct
from pathlib import Path

import numpy as np
from imagecodecs import jpeg8_decode, jpeg8_encode
from PIL.JpegImagePlugin import JpegImageFile, get_sampling

from uie_unfold.errors import UserError
from uie_unfold.media.faults import CUT_OFF
from uie_unfold.media.photo import exif, icc
from uie_unfold.media.photo.value import Admit, Photo, as_rgb, rescale

QUALITY = 95
MAX_SIDE = 65500
END = b"\xff\xd9"
_APP0, _APP1, _APP2, _COMMENT, _SCAN = b"\xe0", b"\xe1", b"\xe2", b"\xfe", b"\xda"
_XMP, _ICC = b"http://ns.adobe.com/xap/1.0/\0", b"ICC_PROFILE\0"
_SEGMENT_ROOM = 65533
# Segments about the old encoding (JFIF, Adobe), other pictures in the old file (MPF, FlashPix,
# ISO gain maps), or a signature of the old pixels (JUMBF).
_OUTDATED = (b"JFIF", b"JFXX", b"Adobe", b"MPF\0", b"FPXR", b"urn:iso:std:iso:ts:21496", b"JP\0")


def split_header(data: bytes) -> tuple[list[tuple[bytes, bytes]], int]:
    """The metadata segments, as (marker, payload), and where the first scan starts."""
    segments, at = [], 2
    while (at := data.find(b"\xff", at)) >= 0 and (marker := data[at + 1 : at + 2]) != _SCAN:
        if marker in (b"\xff", b"\0"):  # padding
            at += 1
            continue
        end = at + 2 + int.from_bytes(data[at + 2 : at + 4])
        if b"\xe0" <= marker <= b"\xef" or marker == _COMMENT:
            segments.append((marker, data[at + 4 : end]))
        at = end
    if at < 0:
        raise UserError(CUT_OFF)
    return segments, at


def read(data: bytes, admit: Admit) -> Photo:
    segments, scan = split_header(data)
    with JpegImageFile(io.BytesIO(data)) as image:
        admit(*image.size)
        if data.rfind(END, scan) < 0:  # the decoder would fill in the rest with grey
            raise UserError(CUT_OFF)
        profile, notes = image.info.get("icc_profile"), []
        if image.mode == "CMYK":
            notes.append("CMYK was converted to sRGB")
            if profile:
                pixels = icc.to_srgb(np.asarray(image), profile, colorspace="cmyk")
            else:
                pixels = np.asarray(image.convert("RGB"))
            profile = icc.named_profile("srgb")
        else:
            pixels = as_rgb(jpeg8_decode(data))

    def take(prefix: bytes) -> bytes | None:
        found = next((s for s in segments if s[0] == _APP1 and s[1].startswith(prefix)), None)
        if found:
            segments.remove(found)
        return found[1][len(prefix) :] if found else None

    block, xmp = take(exif.PREFIX), take(_XMP)
    if "mp" in image.info or b"Camera:M" in (xmp or b""):
        notes.append("extras after the main picture (preview, gain map, second view) were left out")
    return Photo(
        pixels=pixels,
        format="jpeg",
        grey=image.mode == "L",
        icc=profile,
        exif=exif.without_outside_preview(block) if block else None,
        xmp=xmp,
        chunks=tuple(
            (marker, payload)
            for marker, payload in segments
            if marker == _COMMENT or not payload.startswith((*_OUTDATED, _ICC))
        ),
        dpi=image.info.get("dpi") if image.info.get("jfif_unit") else None,
        full_chroma=get_sampling(image) <= 0,
        notes=tuple(notes),
    )


def write(photo: Photo, path: Path, quality: int | None) -> None:
    samples = photo.samples()
    if photo.has_alpha:
        if rescale(samples[..., -1], 8).min() < 255:
            raise UserError("has transparency, which JPEG can't hold. Use --format png.")
        samples = samples[..., 0] if photo.grey else samples[..., :3]
    standard = [(exif.PREFIX, photo.exif), (_XMP, photo.xmp)]
    segments = [(_APP1, prefix + block) for prefix, block in standard if block] + [*photo.chunks]
    if any(len(payload) > _SEGMENT_ROOM for _, payload in segments):
        raise UserError("has more metadata than JPEG can hold. Use --format png or tiff.")
    chroma = "444" if photo.full_chroma or photo.grey else "420"
    coded = memoryview(jpeg8_encode(rescale(samples, 8), quality or QUALITY, subsampling=chroma))
    with path.open("wb") as stream:
        stream.write(coded[:2])
        for marker, payload in (_jfif(photo.dpi), *segments, *_profile_segments(photo.icc or b"")):
            stream.write(b"\xff" + marker + (len(payload) + 2).to_bytes(2) + payload)
        stream.write(coded[4 + int.from_bytes(coded[4:6]) :])  # after the encoder's own JFIF


def _jfif(dpi: tuple[float, float] | None) -> tuple[bytes, bytes]:
    density = (min(max(round(value), 1), 65535) for value in dpi or (1, 1))
    return _APP0, struct.pack(">5s3B2H2x", b"JFIF", 1, 1, bool(dpi), *density)


def _profile_segments(profile: bytes) -> list[tuple[bytes, bytes]]:
    room = _SEGMENT_ROOM - len(_ICC) - 2
    parts = [profile[at : at + room] for at in range(0, len(profile), room)]
    return [(_APP2, _ICC + bytes([n, len(parts)]) + part) for n, part in enumerate(parts, 1)]
