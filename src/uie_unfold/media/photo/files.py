"""Read any photo, and write it in any format."""

import traceback
import zlib
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np

from uie_unfold.color.spaces import ColorSpace
from uie_unfold.errors import UserError
from uie_unfold.kernels.layouts import peak
from uie_unfold.media import xmp
from uie_unfold.media.formats import PHOTO_NAMES, format_of
from uie_unfold.media.photo import exif, icc, previews
from uie_unfold.media.photo.value import Admit, Photo, in_strips

MAX_PIXELS = 400_000_000
_READ_BLIND = 64 << 20  # bytes; a larger file's header is checked before the rest is read
# What decoding raises for a bad file, and the packages that may raise anything for one.
_DAMAGED = (OSError, ValueError, RuntimeError, SyntaxError, EOFError, zlib.error)
_DECODERS = ("PIL", "imagecodecs", "pillow_heif", "rawpy", "simplejpeg", "tifffile")
_STARTS: dict[str, tuple[bytes, ...]] = {
    "jpeg": (b"\xff\xd8\xff",),
    "png": (b"\x89PNG",),
    "bmp": (b"BM",),
    "tiff": (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
}
_OWN_METADATA = {"jpeg": "IPTC, comment and other JPEG", "png": "text and other PNG"}
_OWN_METADATA |= {"tiff": "map, IPTC and other TIFF"}
_INCIDENTAL = (b"pHYs", b"sRGB", b"gAMA", b"cHRM", b"tIME")  # PNG's
_HOLD_COLOR_CODES = ("png", "heic", "avif")
_TURN_THEMSELVES = ("raw", "heic", "avif")  # whatever their XMP says


def _codec(format_name: str) -> ModuleType:
    return import_module(f"{__package__}.{format_name}")


def _sniff(head: bytes) -> str | None:
    if head[4:8] == b"ftyp":
        brands = head[8 : int.from_bytes(head[:4])]
        if b"avif" in brands or b"avis" in brands:
            return "avif"
        return "heic" if b"hei" in brands or b"mif1" in brands else None
    if head[:4] == b"RIFF" and head[8:12] == b"WEBP":
        return "webp"
    return next(
        (format_name for format_name, prefixes in _STARTS.items() if head.startswith(prefixes)),
        None,
    )


def _identify(path: Path) -> str:
    with path.open("rb") as stream:
        head = stream.read(64)
    if not head:
        raise UserError("is empty.")
    if path.suffix.lower() == ".gpr":
        raise UserError("GoPro's compressed RAW can't be decoded. Convert it to DNG first.")
    found = _sniff(head)
    if format_of(path) == "raw" and found in ("tiff", None):
        return "raw"
    if found is None:
        raise UserError(f"is not a {PHOTO_NAMES} photo.")
    return found


def _is_damage(error: Exception) -> bool:
    """A wrong key or index in our own code is our fault, and must not be blamed on the file."""
    frames = traceback.extract_tb(error.__traceback__)
    folders = {Path(frame.filename).parent.name for frame in frames}
    return isinstance(error, _DAMAGED) or not folders.isdisjoint(_DECODERS)


def read_photo(
    path: Path, admit: Admit = lambda width, height: None, *, in_blocks: bool = False
) -> Photo:
    """Decode a file by its content. A `UserError`'s message reads on from the file's name.

    With `in_blocks`, a JPEG's chroma is repeated and not interpolated. That is quicker, and sharper
    where the result is subsampled in the same way.
    """

    def check(width: int, height: int) -> None:
        if width * height > MAX_PIXELS:
            raise UserError(
                f"is {width}×{height}, over the limit of {MAX_PIXELS // 10**6} megapixels. "
                "Cut it into tiles, and enhance those with --lock."
            )
        admit(width, height)

    format_name = _identify(path)
    codec = _codec(format_name)
    try:
        if path.stat().st_size > _READ_BLIND and hasattr(codec, "size"):
            check(*codec.size(path))
        read = partial(codec.read, in_blocks=in_blocks) if format_name == "jpeg" else codec.read
        photo: Photo = read(path.read_bytes(), check)
    except (UserError, PermissionError, MemoryError):
        raise
    except Exception as error:
        if not _is_damage(error):
            raise
        raise UserError(f"is damaged or cut off ({' '.join(str(error).split())}).") from error
    if format_name in _TURN_THEMSELVES:
        photo = replace(photo, xmp=xmp.with_orientation(photo.xmp, photo.orientation))
    if format_name != format_of(path):
        photo = replace(photo, notes=(*photo.notes, f"is really a {format_name.upper()} file"))
    return with_usable_profile(photo)


def with_usable_profile(photo: Photo) -> Photo:
    """Make sure that `photo.space` describes the pixels."""
    if photo.grey:
        return photo
    if photo.icc is None:
        adobe = exif.declares_adobe_rgb(photo.exif)
        return replace(photo, icc=icc.named_profile("adobergb")) if adobe else photo
    try:
        icc.icc_space(photo.icc)
    except icc.ComplexProfile:
        pixels = photo.pixels.copy()
        pixels[..., :3] = icc.to_srgb(pixels[..., :3], photo.icc, colorspace="rgb")
        return _tagged_srgb(photo, pixels, "its table-based profile was converted to sRGB")
    return photo


def _tagged_srgb(photo: Photo, pixels: np.ndarray, note: str) -> Photo:
    profile, notes = icc.named_profile("srgb"), (*photo.notes, note)
    return replace(photo, pixels=pixels, icc=profile, color_codes=None, notes=notes)


def srgb_pixels(pixels: np.ndarray, space: ColorSpace | None) -> np.ndarray:
    """The sRGB twin, at the same depth."""
    if space is None:
        return pixels
    top = peak(pixels.dtype)

    def convert(strip: np.ndarray) -> np.ndarray:
        colors = space.as_srgb(strip[..., :3] / top) * top + (0.5 if top > 1 else 0)
        return np.concatenate([colors, strip[..., 3:]], axis=2)

    return in_strips(pixels, pixels.dtype.type, convert)


def _with_current_xmp(photo: Photo, format_name: str, stamp: Mapping[str, str]) -> Photo:
    (packet, dropped), (more, also) = (
        xmp.without_stale(p or b"") for p in (photo.xmp, photo.more_xmp)
    )
    more = b"" if xmp.is_empty(more) else more
    if more and format_name != "jpeg":
        packet, more = xmp.merged(packet, more), b""
    notes = (*photo.notes, *(f"left out {what}" for what in dict.fromkeys(dropped + also)))
    return replace(photo, xmp=xmp.stamped(packet, stamp), more_xmp=more, notes=notes)


def _converted(photo: Photo, format_name: str) -> Photo:
    """Without what only the photo's own format holds."""
    notes = list(photo.notes)
    if any(kind not in _INCIDENTAL for kind, _ in photo.chunks):
        what = _OWN_METADATA.get(photo.format, "other")
        notes.append(
            f"its {what} metadata was left out; only EXIF and XMP move to {format_name.upper()}"
        )
    if format_name == "tiff" and exif.has_maker_note(photo.exif):
        notes.append(exif.NO_MAKER_NOTE)
    return replace(photo, chunks=(), notes=tuple(notes)).without_raster(alpha=format_name != "jpeg")


def write_photo(
    photo: Photo, path: Path, format_name: str, quality: int | None, stamp: Mapping[str, str]
) -> tuple[str, ...]:
    """Write in that format, with fresh previews. Returns the notes for the user."""
    codec = _codec(format_name)
    if max(photo.pixels.shape[:2]) > codec.MAX_SIDE:
        raise UserError(
            f"is over {format_name.upper()}'s {codec.MAX_SIDE} pixels a side. Use --format tiff."
        )
    if not photo.icc and photo.space and format_name not in _HOLD_COLOR_CODES:
        photo = _tagged_srgb(photo, srgb_pixels(photo.pixels, photo.space), "converted to sRGB")
    photo = _with_current_xmp(
        photo if format_name == photo.format else _converted(photo, format_name), format_name, stamp
    )
    repaint = previews.repainter(photo)
    photo = replace(
        photo,
        exif=photo.exif and repaint(photo.exif),
        chunks=tuple((kind, repaint(payload)) for kind, payload in photo.chunks),
    )
    codec.write(photo, path, quality)
    return photo.notes


def copy_photo(source: Path, path: Path, format_name: str, stamp: Mapping[str, str]) -> bool:
    """Copy and stamp a lossy file, whose pixels encoding would change. False for others."""
    if not hasattr(codec := _codec(format_name), "with_stamp"):
        return False
    data = source.read_bytes()
    path.write_bytes(codec.with_stamp(data, stamp) or data)
    return True
