"""Camera RAW, developed by LibRaw. It is only read."""

import io
from contextlib import suppress

import rawpy

from uie_unfold.errors import UserError
from uie_unfold.media.faults import DAMAGED
from uie_unfold.media.photo import exif, icc, jpeg
from uie_unfold.media.photo.ifd import Directory, Field, Tiff, structure
from uie_unfold.media.photo.value import Admit, Photo, as_rgb

# The same lift for every frame, like a camera's tone curve; LibRaw's automatic brightness would
# differ from frame to frame in a survey.
EXPOSURE_GAIN = 2.0


def _canon_boxes(data: bytes) -> tuple[dict[int, Field | Directory], str]:
    """CR3 keeps its first, Exif and GPS directories in boxes, each as its own TIFF structure."""
    head = data[: 1 << 20]
    first, settings, gps = (Tiff(head.partition(box)[2]) for box in (b"CMT1", b"CMT2", b"CMT4"))
    tags = exif.description(first)
    tags[exif.EXIF] = exif.movable(settings.fields(settings.first))
    if position := gps.fields(gps.first):
        tags[exif.GPS] = position
    return tags, first.order


def _description(data: bytes, raw: rawpy.RawPy) -> bytes:
    tags: dict[int, Field | Directory] = {}
    order = "<"
    if data[4:12] == b"ftypcrx ":
        tags, order = _canon_boxes(data)
    elif data[:2] in (b"II", b"MM"):
        tags, order = exif.description(Tiff(data)), Tiff(data).order
    # Fujifilm and Panasonic keep the full EXIF in the preview.
    with suppress(rawpy.LibRawError, UserError):
        preview = raw.extract_thumb()
        segments = jpeg.split_header(preview.data)[0] if isinstance(preview.data, bytes) else []
        for tiff in (Tiff(p[len(exif.PREFIX) :]) for _, p in segments if p.startswith(exif.PREFIX)):
            if exif.EXIF not in tags or data[2:4] == b"U\0":
                tags, order = exif.description(tiff), tiff.order
    tags.pop(exif.ORIENTATION, None)  # LibRaw turns the pixels
    return structure(tags, order)


def read(data: bytes, admit: Admit) -> Photo:
    try:
        with rawpy.imread(io.BytesIO(data)) as raw:
            admit(raw.sizes.width, raw.sizes.height)
            pixels = raw.postprocess(
                use_camera_wb=True,
                no_auto_bright=True,
                exp_shift=EXPOSURE_GAIN,
                exp_preserve_highlights=1.0,
                output_bps=16,
                gamma=(2.4, 12.92),
            )
            block = _description(data, raw)
    except rawpy.LibRawFileUnsupportedError as error:
        raise UserError("is not a RAW that can be decoded. Convert it to DNG first.") from error
    except rawpy.LibRawError as error:
        raise UserError(DAMAGED) from error
    profile = icc.named_profile("srgb")
    return Photo(pixels=as_rgb(pixels), format="raw", bits=16, icc=profile, exif=block)
