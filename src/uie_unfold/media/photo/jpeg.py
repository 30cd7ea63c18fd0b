"""JPEG and MPO. The metadata segments are copied as they are.

Pillow reads the header. simplejpeg decodes, since it alone passes on libjpeg's warnings, and
encodes planes. imagecodecs does the rest. Both work on arrays without a copy.
"""

import hashlib
import io
import re
import struct
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import simplejpeg
from imagecodecs import jpeg8_decode, jpeg8_encode
from PIL.JpegImagePlugin import JpegImageFile

from uie_unfold.errors import UserError
from uie_unfold.media import xmp
from uie_unfold.media.faults import CUT_OFF
from uie_unfold.media.photo import exif, icc
from uie_unfold.media.photo.ifd import Tiff
from uie_unfold.media.photo.value import Admit, Photo, as_rgb, rescale

QUALITY = 95
MAX_SIDE = 65500
END = b"\xff\xd9"
_APP0, _APP1, _APP2, _COMMENT, _SCAN = b"\xe0", b"\xe1", b"\xe2", b"\xfe", b"\xda"
_XMP, _ICC = b"http://ns.adobe.com/xap/1.0/\0", b"ICC_PROFILE\0"
_MORE_XMP = b"http://ns.adobe.com/xmp/extension/\0"
_SEGMENT_ROOM = 65533
_XMP_ROOM = _SEGMENT_ROOM - len(_XMP) - 512  # which leaves room to name an extension
_SUBSAMPLINGS = {(2, 1): "422", (1, 2): "440", (4, 1): "411"}  # luma samples to one of chroma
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


def size(path: Path) -> tuple[int, int]:
    with JpegImageFile(path) as image:
        return image.size


def _decoded(data: bytes, colors: str, in_blocks: bool) -> tuple[np.ndarray | None, str]:
    """The samples if TurboJPEG has no complaint, and what it finds corrupt."""
    try:
        return simplejpeg.decode_jpeg(data, colors, fastupsample=in_blocks, strict=True), ""
    except ValueError as error:
        corrupt = str(error).startswith(("Corrupt JPEG data", "Premature end"))
        return None, str(error).removeprefix("Corrupt JPEG data: ").lower() * corrupt


def _chroma(image: JpegImageFile) -> str:
    factors = [(across, down) for _, across, down, _ in image.layer]
    ratio = factors[0][0] // factors[-1][0], factors[0][1] // factors[-1][1]
    return _SUBSAMPLINGS.get(ratio, "420" if max(ratio) > 1 else "444")


def _extension(segments: list[tuple[bytes, bytes]]) -> bytes | None:
    """Each part has the whole's digest and length, and then its own offset."""
    parts = [p[len(_MORE_XMP) + 36 :] for _, p in segments if p.startswith(_MORE_XMP)]
    return b"".join(part[4:] for part in sorted(parts)) or None


def _left_behind(data: bytes, scan: int, segments: list[tuple[bytes, bytes]]) -> list[str]:
    end = re.compile(END).search(data, scan)  # twice as quick as `find`
    notes, trailer = [], data[end.end() :] if end else b""
    if trailer.endswith(b"SEFT"):
        notes.append("Samsung's trailer (motion clip, depth map and other data) was left out")
    elif trailer.strip(b"\0\xff\r\n ") or any(p.startswith(b"MPF\0") for _, p in segments):
        notes.append(
            "extras after the main picture (preview, gain map, clip, second view) were left out"
        )
    if any(payload.startswith(b"JP\0") for _, payload in segments):
        notes.append("its content credentials were left out, as they sign the old pixels")
    if any(payload.startswith((b"FPXR", b"JFXX")) for _, payload in segments):
        notes.append("a preview in its header was left out")
    return notes


def read(data: bytes, admit: Admit, *, in_blocks: bool = False) -> Photo:
    segments, scan = split_header(data)
    with JpegImageFile(io.BytesIO(data)) as image:
        admit(*image.size)
        if data.rfind(END, scan) < 0:  # the decoder would fill in the rest with grey
            raise UserError(CUT_OFF)
        profile, notes = image.info.get("icc_profile"), _left_behind(data, scan, segments)
        pixels, corruption = _decoded(data, "CMYK" if image.mode == "CMYK" else "RGB", in_blocks)
        if image.mode == "CMYK":
            notes.append("CMYK was converted to sRGB")
            if profile:
                pixels = icc.to_srgb(np.asarray(image), profile, colorspace="cmyk")
            else:
                pixels = np.asarray(image.convert("RGB"))
            profile = icc.named_profile("srgb")
        elif pixels is None:
            pixels = as_rgb(jpeg8_decode(data))

    def take(prefix: bytes) -> bytes | None:
        found = next((s for s in segments if s[0] == _APP1 and s[1].startswith(prefix)), None)
        if found:
            segments.remove(found)
        return found[1][len(prefix) :] if found else None

    block, packet = take(exif.PREFIX), take(_XMP)
    return Photo(
        pixels=pixels,
        format="jpeg",
        grey=image.mode == "L",
        icc=profile,
        exif=exif.without_outside_preview(block) if block else None,
        xmp=packet,
        more_xmp=_extension(segments),
        chunks=tuple(
            (marker, payload)
            for marker, payload in segments
            if marker == _COMMENT or not payload.startswith((*_OUTDATED, _ICC, _MORE_XMP))
        ),
        dpi=image.info.get("dpi") if image.info.get("jfif_unit") else None,
        chroma=_chroma(image),
        notes=tuple(notes),
        damage=corruption and f"is damaged ({corruption}). What could be decoded was written.",
    )


def _xmp_segments(packet: bytes | None, more: bytes | None) -> list[tuple[bytes, bytes]]:
    """As the XMP specification's part 3 splits a packet that one segment can't hold."""
    if packet and len(packet) > _XMP_ROOM:
        packet, moved = xmp.split(packet, _XMP_ROOM)
        more = xmp.merged(moved, more or b"")
    if not more:
        return [(_APP1, _XMP + packet)] if packet else []
    digest = hashlib.md5(more, usedforsecurity=False).hexdigest().upper()
    packet = xmp.extended(
        packet, [xmp.description("xmpNote", xmp.NOTE, {"HasExtendedXMP": digest})]
    )
    header = _MORE_XMP + digest.encode() + len(more).to_bytes(4)
    room = _SEGMENT_ROOM - len(header) - 4
    parts = [header + at.to_bytes(4) + more[at : at + room] for at in range(0, len(more), room)]
    return [(_APP1, payload) for payload in (_XMP + packet, *parts)]


def _framed(segments: Iterable[tuple[bytes, bytes]]) -> bytes:
    return b"".join(b"\xff" + kind + (len(data) + 2).to_bytes(2) + data for kind, data in segments)


def _encoded(photo: Photo, quality: int) -> bytes | bytearray:
    if photo.planar:
        return simplejpeg.encode_jpeg_yuv_planes(*photo.planar, quality)
    samples = photo.samples()
    if photo.has_alpha:
        if rescale(samples[..., -1], 8).min() < 255:
            raise UserError("has transparency, which JPEG can't hold. Use --format png.")
        samples = samples[..., 0] if photo.grey else samples[..., :3]
    chroma = "444" if photo.grey else photo.chroma
    return jpeg8_encode(rescale(samples, 8), quality, subsampling=chroma)


def write(photo: Photo, path: Path, quality: int | None) -> None:
    segments = [(_APP1, exif.PREFIX + photo.exif)] if photo.exif else []
    segments += [*_xmp_segments(photo.xmp, photo.more_xmp), *photo.chunks]
    if any(len(payload) > _SEGMENT_ROOM for _, payload in segments):
        raise UserError("has more metadata than JPEG can hold. Use --format png or tiff.")
    coded = memoryview(_encoded(photo, quality or QUALITY))
    with path.open("wb") as stream:
        stream.write(coded[:2])
        stream.write(_framed([_jfif(photo.dpi), *segments, *_profile_segments(photo.icc or b"")]))
        stream.write(coded[4 + int.from_bytes(coded[4:6]) :])  # after the encoder's own JFIF


def with_stamp(data: bytes, stamp: Mapping[str, str]) -> bytes | None:
    """The same file with a longer XMP segment, and the pointers past it moved to suit."""
    segments = split_header(data)[0]
    old = [s for s in segments if s[0] == _APP1 and s[1].startswith(_XMP)][:1]
    new = _APP1, _XMP + xmp.stamped(old[0][1][len(_XMP) :] if old else None, stamp)
    if len(new[1]) > _SEGMENT_ROOM:
        return None
    leading = [s for s in segments[:2] if s[1].startswith((b"JFIF", exif.PREFIX))][-1:]
    at = data.index(_framed(old or leading)) if old or leading else 2
    end = at + len(_framed(old or leading))
    at = at if old else end
    result = bytearray(data[:at] + _framed([new]) + data[end:])
    for _, payload in segments:
        place = result.find(payload)
        if payload.startswith(exif.PREFIX):
            block = exif.without_outside_preview(payload[len(exif.PREFIX) :])
            result[place : place + len(payload)] = exif.PREFIX + block
        elif payload.startswith(b"MPF\0"):
            _grow_first_picture(result, place + 4, len(result) - len(data), after=place < at)
    return bytes(result)


def _grow_first_picture(data: bytearray, index: int, growth: int, *, after: bool) -> None:
    """In CIPA's multi-picture index, whose offsets move if the growth is `after` it."""
    tiff = Tiff(bytes(data[index : index + _SEGMENT_ROOM]))
    entries = tiff.fields(tiff.first).get(0xB002)
    for number in range(entries.count // 16 if entries else 0):
        if entries and (after or not number):
            at = index + entries.position + 16 * number + (8 if number else 4)
            moved = tiff.integer(bytes(data[at : at + 4])) + growth
            struct.pack_into(tiff.order + "I", data, at, moved % 2**32)  # a damaged one stays so


def _jfif(dpi: tuple[float, float] | None) -> tuple[bytes, bytes]:
    density = (min(max(round(value), 1), 65535) for value in dpi or (1, 1))
    return _APP0, struct.pack(">5s3B2H2x", b"JFIF", 1, 1, bool(dpi), *density)


def _profile_segments(profile: bytes) -> list[tuple[bytes, bytes]]:
    room = _SEGMENT_ROOM - len(_ICC) - 2
    parts = [profile[at : at + room] for at in range(0, len(profile), room)]
    return [(_APP2, _ICC + bytes([n, len(parts)]) + part) for n, part in enumerate(parts, 1)]
