"""HEIC, through libheif."""

import io
from pathlib import Path

import numpy as np
import pillow_heif

from uie_unfold.errors import UserError
from uie_unfold.image.orientation import as_stored, upright
from uie_unfold.media import xmp
from uie_unfold.media.photo import exif, items
from uie_unfold.media.photo.value import Admit, Photo, as_rgb, is_grey, rescale

QUALITY = 80
MAX_SIDE = 30 * 1024  # libheif reads at most 1,000 tiles
_TILE, _LARGEST_UNTILED = 1024, 8192
_LOSSLESS = -1
with_stamp = items.with_stamp


def read(data: bytes, admit: Admit) -> Photo:
    file = pillow_heif.open_heif(io.BytesIO(data), convert_hdr_to_8bit=False)
    admit(*file.size)
    if len(file) > 1:
        raise UserError("holds several pictures. Save each as its own file.")
    info, samples = file.info, np.array(file)
    block = (info.get("exif") or b"").removeprefix(exif.PREFIX) or None
    codes = info.get("nclx_profile")
    extras = info.get("aux") or info.get("depth_images")
    return Photo(
        # libheif has turned the pixels. Turn them back, so that the EXIF can stay as it is.
        pixels=as_stored(as_rgb(samples), exif.orientation_of(block)),
        format="heic",
        bits=info["bit_depth"],
        grey=is_grey(samples),
        icc=info.get("icc_profile") or None,
        color_codes=(codes["color_primaries"], codes["transfer_characteristics"])
        if codes
        else None,
        exif=block,
        xmp=info.get("xmp"),
        chunks=tuple(
            (f"{item['type']}:{item['content_type']}".encode(), item["data"])
            for item in info.get("metadata", [])
        ),
        chroma=str(info.get("chroma", 420)),
        notes=items.left_behind(data, has_maps=bool(extras)),
    )


def write(photo: Photo, path: Path, quality: int | None) -> None:
    orientation = photo.stated_orientation
    packet = xmp.with_orientation(photo.xmp, orientation)
    info = {"exif": photo.exif and exif.PREFIX + photo.exif, "xmp": packet}
    # pillow-heif takes the turn that it records from EXIF or XMP.
    turn = pillow_heif.set_orientation(dict(info)) or 1
    pixels = as_stored(upright(photo.pixels, orientation), turn)
    deep = photo.bits > 8
    pixels = np.ascontiguousarray(rescale(pixels, 16 if deep else 8))
    height, width, channels = pixels.shape
    primaries, transfer = photo.color_codes or (1, 13)
    profile = {"icc_profile": photo.icc} if photo.icc and not photo.grey else {}
    others = [(*kind.decode().split(":", 1), data) for kind, data in photo.chunks]
    pillow_heif.encode(
        "RGBA"[:channels] + (";16" if deep else ""),
        (width, height),
        pixels.tobytes(),
        path,
        # Alpha is coded at the colours' quality, and must come through unchanged.
        quality=_LOSSLESS if photo.has_alpha else quality or QUALITY,
        bit_depth=min(photo.bits, 12) if photo.format in ("heic", "avif") else 10,
        chroma=photo.chroma if photo.format == "heic" else "420",
        enc_params={"preset": "ultrafast"},
        tile_size=_TILE if max(width, height) > _LARGEST_UNTILED else 0,
        color_primaries=primaries,
        transfer_characteristics=transfer,
        matrix_coefficients=9 if primaries == 9 else 6,
        full_range_flag=1,
        metadata=[{"type": t, "content_type": c, "data": data} for t, c, data in others],
        **profile,
        **{key: value for key, value in info.items() if value},
    )
