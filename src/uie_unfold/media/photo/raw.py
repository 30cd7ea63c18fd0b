"""Camera RAW, developed by LibRaw. It is only read."""

import io
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import rawpy

from uie_unfold.color.spaces import POSITIONS, linear_to_srgb
from uie_unfold.errors import UserError
from uie_unfold.image.orientation import upright
from uie_unfold.media import xmp
from uie_unfold.media.faults import CUT_OFF, DAMAGED
from uie_unfold.media.photo import exif, icc, jpeg, raw_length, shading
from uie_unfold.media.photo.ifd import Directory, Field, Tiff, structure
from uie_unfold.media.photo.value import Admit, Photo, as_rgb, in_strips

# The same lift for every frame, like a camera's tone curve; LibRaw's automatic brightness would
# differ from frame to frame in a survey.
EXPOSURE_GAIN = 2.0
_KNEE = 0.5  # in linear light
# Deep water's red is below sRGB's zero. Under this share of the strongest channel, it is squeezed.
_WEAKEST = 0.08
_TO_PROPHOTO = np.array(  # from linear sRGB, as LibRaw has it
    [[0.529317, 0.330092, 0.140588], [0.098368, 0.873465, 0.028169], [0.016879, 0.117663, 0.865457]]
)
_ORIENTATIONS = {1: 2, 2: 4, 3: 3, 4: 5, 5: 8, 6: 6, 7: 7}  # LibRaw's flip → EXIF's
_COMPRESSION, _XMP = 259, 700  # tags
_CROP_ORIGIN, _CROP_SIZE, _BASELINE_EXPOSURE = 50719, 50720, 50730
_JPEG_XL = 52546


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
    tags.pop(exif.ORIENTATION, None)  # the pixels are turned
    return structure(tags, order)


def _directories(data: bytes) -> tuple[Tiff, list[dict[int, Field]]]:
    """A DNG's first directory and its children; none for other formats."""
    tiff = Tiff(data if data[:2] in (b"II", b"MM") else b"")
    first = tiff.fields(tiff.first)
    children = tiff.integers(first.get(raw_length.CHILDREN))
    return tiff, [first, *map(tiff.fields, children)] if raw_length.DNG_VERSION in first else []


def _crop(sizes: rawpy.ImageSizes, tag: Callable[[int], list[float]]) -> tuple[slice, slice]:
    """The rows and columns that the maker means to be shown."""
    left, top, width, height = (
        sizes.crop_left_margin - sizes.left_margin,
        sizes.crop_top_margin - sizes.top_margin,
        sizes.crop_width,
        sizes.crop_height,
    )
    if len(tag(_CROP_SIZE)) == 2:
        left, top, width, height = map(
            round, (*(tag(_CROP_ORIGIN) or [0, 0])[:2], *tag(_CROP_SIZE))
        )
    fits = 0 <= left < left + width <= sizes.width and 0 <= top < top + height <= sizes.height
    return np.s_[top : top + height, left : left + width] if fits else np.s_[:, :]


def _developer(gain: float) -> Callable[[np.ndarray], np.ndarray]:
    """16-bit linear ProPhoto → 16-bit sRGB, clipping neither weak colours nor highlights."""
    light = POSITIONS * gain
    if gain > 1:  # a shoulder that joins the straight part smoothly, and ends at white
        over, bend = np.maximum(light - _KNEE, 0), 1 / (1 - _KNEE) - 1 / (gain - _KNEE)
        light += over / (1 + bend * over) - over
    tones = np.rint(65535 * linear_to_srgb(light.clip(0, 1))).astype(np.uint16)
    to_srgb = np.linalg.inv(_TO_PROPHOTO).astype(np.float32)

    def develop(strip: np.ndarray) -> np.ndarray:
        colors = to_srgb @ strip.reshape(-1, 3).T.astype(np.float32)
        toe = _WEAKEST * colors.max(0) + 1e-3
        colors = np.where(colors < toe, toe * toe / np.maximum(2 * toe - colors, toe), colors)
        return tones.take((colors + 0.5).clip(0, 65535).astype(np.uint16).T).reshape(strip.shape)

    return develop


def read(data: bytes, admit: Admit) -> Photo:
    tiff, directories = _directories(data)

    def tag(number: int) -> list[float]:
        return next((tiff.numbers(d[number]) for d in directories if number in d), [])

    if raw_length.is_short(data):
        raise UserError(CUT_OFF)
    try:
        with rawpy.imread(io.BytesIO(data)) as raw:
            admit(raw.sizes.width, raw.sizes.height)
            sizes = raw.sizes
            if raw_length.reads_past_the_end(data, raw):
                raise UserError(CUT_OFF)
            for directory in directories:
                shading.correct(raw, tiff, directory)
            linear = raw.postprocess(
                use_camera_wb=True,
                no_auto_bright=True,
                adjust_maximum_thr=0,  # or each frame is scaled by its own brightest sample
                output_color=rawpy.ColorSpace.ProPhoto,
                output_bps=16,
                gamma=(1, 1),
                user_flip=0,
            )
            block = _description(data, raw)
    except rawpy.LibRawError as error:
        if any(
            tiff.numbers(d[_COMPRESSION]) == [_JPEG_XL] for d in directories if _COMPRESSION in d
        ):
            raise UserError(
                "is a DNG compressed with JPEG XL, which can't be decoded. Save it again with "
                "Adobe's DNG Converter, compatible with Camera Raw 14 or earlier, or as a TIFF."
            ) from error
        if not isinstance(error, rawpy.LibRawFileUnsupportedError):
            raise UserError(DAMAGED) from error
        way = "Export it as a 16-bit TIFF." if directories else "Convert it to DNG first."
        raise UserError(f"is not a RAW that can be decoded. {way}") from error
    if linear.shape[:2] == (sizes.height, sizes.width):  # unless LibRaw has resampled it
        linear = linear[_crop(sizes, tag)]
    stops = float(np.clip(sum(tag(_BASELINE_EXPOSURE)[:1]), -8, 8))
    orientation = _ORIENTATIONS.get(sizes.flip, 1)
    turned = upright(as_rgb(linear), orientation)
    field = directories[0].get(_XMP) if directories else None
    outdated = xmp.SIZES if orientation == 1 else (*xmp.SIZES, xmp.REGIONS)
    return Photo(
        pixels=in_strips(turned, np.uint16, _developer(EXPOSURE_GAIN * 2**stops)),
        format="raw",
        bits=16,
        icc=icc.named_profile("srgb"),
        exif=exif.with_size(block, *turned.shape[1::-1]),
        xmp=xmp.without(field.data, outdated)[0] if field else None,
        turned=orientation,
        notes=("the RAW's MakerNote, previews and calibration were left out",),
    )
