"""A photo made into a copy for others: cropped, smaller, or without its location."""

from dataclasses import replace

import numpy as np
from PIL import Image

from uie_unfold.image.framing import UNFRAMED, Framing, Size, fitted, with_pillow
from uie_unfold.image.orientation import as_stored, is_sideways, to_upright, upright
from uie_unfold.media import xmp
from uie_unfold.media.photo import exif, geotiff, panorama
from uie_unfold.media.photo.ifd import Tiff, structure
from uie_unfold.media.photo.value import Photo


def _with_map_tags(photo: Photo, format_name: str, placement: np.ndarray | None) -> Photo:
    """As a plain picture, with its place on a map moved to suit, or else left out."""
    if photo.format != "tiff":
        return photo
    chunks, lost = [], False
    for kind, block in photo.chunks:
        tiff = Tiff(block)
        fields = tiff.fields(tiff.first)
        kept = {tag: field for tag, field in fields.items() if tag not in geotiff.TAGS}
        place = {} if placement is None else geotiff.moved(tiff, fields, placement)
        chunks.append((kind, structure({**kept, **place}, tiff.order)))
        lost |= not place and not geotiff.PLACING.isdisjoint(fields)
    notes = (*photo.notes, "its place on the map was left out") if lost else photo.notes
    return replace(photo, chunks=tuple(chunks), notes=notes).without_raster(
        alpha=format_name != "jpeg"
    )


def _placement(photo: Photo, matrix: np.ndarray, size: Size) -> np.ndarray:
    """From pixels of a copy of this upright size to the photo's, both as stored."""
    turn = to_upright(photo.orientation)
    width, height = size[::-1] if is_sideways(photo.orientation) else size
    shares = np.linalg.inv(turn) @ np.vstack([matrix, [0, 0, 1]]) @ turn
    return np.diag([*photo.pixels.shape[1::-1], 1]) @ shares / [width, height, 1]


def reframed(photo: Photo, format_name: str, framing: Framing, longest: int | None) -> Photo:
    """For writing in that format."""
    whole = upright(photo.pixels, photo.orientation).shape[1::-1]
    if framing == UNFRAMED and fitted(whole, longest) == whole:
        return photo
    matrix, size = framing.shares(whole), fitted(framing.placement(whole)[1], longest)
    placement = _placement(photo, matrix, size)
    photo = _with_map_tags(photo, format_name, placement)
    pixels = framing.cut(upright(photo.pixels, photo.orientation))[0]
    if size != pixels.shape[1::-1]:
        pixels = with_pillow(pixels, lambda plane: plane.resize(size, Image.Resampling.LANCZOS))
    pixels = np.ascontiguousarray(as_stored(pixels, photo.orientation))
    outdated = [*xmp.SIZES, xmp.REGIONS]
    if framing.degrees:
        outdated.append((xmp.PANORAMA, "", "its panorama tags were left out, as it was turned"))
    packet, notes = xmp.without(photo.xmp or b"", outdated)
    return replace(
        photo,
        pixels=pixels,
        exif=photo.exif and exif.with_size(photo.exif, *pixels.shape[1::-1]),
        xmp=panorama.reframed(packet, matrix, whole, size),
        more_xmp=photo.more_xmp and xmp.without(photo.more_xmp, outdated)[0],
        notes=(*photo.notes, *notes),
        placement=placement,
    )


def without_location(photo: Photo, format_name: str) -> Photo:
    """Only what is known to hold no place is kept."""
    return replace(
        _with_map_tags(photo, format_name, None),
        exif=photo.exif and exif.without_location(photo.exif),
        xmp=xmp.without_location(xmp.merged(photo.xmp, photo.more_xmp or b"")),
        more_xmp=None,
        chunks=tuple(c for c in photo.chunks if c[0] in (b"pHYs", b"sRGB", b"gAMA", b"cHRM")),
        notes=(*photo.notes, xmp.NO_LOCATION),
    )
