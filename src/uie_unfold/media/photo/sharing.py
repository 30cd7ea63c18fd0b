"""A photo made into a copy for others: cropped, smaller, or without its location."""

from dataclasses import replace

import numpy as np

from uie_unfold.image.framing import UNFRAMED, Framing, Size, fitted
from uie_unfold.image.orientation import to_upright, turned_size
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
    width, height = turned_size(size, photo.orientation)
    shares = np.linalg.inv(turn) @ np.vstack([matrix, [0, 0, 1]]) @ turn
    return np.diag([*photo.pixels.shape[1::-1], 1]) @ shares / [width, height, 1]


def for_reframing(photo: Photo, format_name: str, framing: Framing, longest: int | None) -> Photo:
    """With the metadata that it is to have. Its pixels have not moved, but a map's holes are
    transparent if the format allows."""
    whole = turned_size(photo.picture.size, photo.orientation)
    if framing == UNFRAMED and fitted(whole, longest) == whole:
        return photo
    matrix, size = framing.shares(whole), fitted(framing.placement(whole)[1], longest)
    placement = _placement(photo, matrix, size)
    photo = _with_map_tags(photo, format_name, placement)
    outdated = [*xmp.SIZES, xmp.REGIONS]
    if framing.degrees:
        outdated.append((xmp.PANORAMA, "", "its panorama tags were left out, as it was turned"))
    packet, notes = xmp.without(photo.xmp or b"", outdated)
    return replace(
        photo,
        exif=photo.exif and exif.with_size(photo.exif, *turned_size(size, photo.orientation)),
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
