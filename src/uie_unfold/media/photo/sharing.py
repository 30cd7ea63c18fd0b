"""A photo made into a copy for others: cropped, smaller, or without its location."""

from dataclasses import replace

import numpy as np
from PIL import Image

from uie_unfold.correction.orientation import as_stored, upright
from uie_unfold.media import xmp
from uie_unfold.media.photo import exif
from uie_unfold.media.photo.framing import UNFRAMED, Framing, fitted, with_pillow
from uie_unfold.media.photo.ifd import Tiff, structure
from uie_unfold.media.photo.value import Photo

# GeoTIFF's tags, GDAL's, and rational polynomial coefficients.
_MAP_TAGS = {33550, 33922, 34264, 34735, 34736, 34737, 42112, 42113, 50844}


def _off_the_map(photo: Photo, name: str) -> Photo:
    if photo.format != "tiff":
        return photo
    chunks, placed = [], False
    for kind, block in photo.chunks:
        tiff = Tiff(block)
        fields = tiff.fields(tiff.first)
        kept = {tag: field for tag, field in fields.items() if tag not in _MAP_TAGS}
        chunks.append((kind, structure(kept, tiff.order)))
        placed |= kept != fields
    notes = (*photo.notes, *["its place on the map was left out"] * placed)
    return replace(photo, chunks=tuple(chunks), notes=notes).without_raster(alpha=name != "jpeg")


def reframed(photo: Photo, name: str, framing: Framing, longest: int | None) -> Photo:
    """For writing in the format `name`."""
    whole = upright(photo.pixels, photo.orientation).shape[1::-1]
    if framing == UNFRAMED and fitted(whole, longest) == whole:
        return photo
    photo = _off_the_map(photo, name)
    pixels = framing.cut(upright(photo.pixels, photo.orientation))[0]
    if (size := fitted(pixels.shape[1::-1], longest)) != pixels.shape[1::-1]:
        pixels = with_pillow(pixels, lambda plane: plane.resize(size, Image.Resampling.LANCZOS))
    pixels = np.ascontiguousarray(as_stored(pixels, photo.orientation))
    return replace(
        photo,
        pixels=pixels,
        exif=photo.exif and exif.with_size(photo.exif, *pixels.shape[1::-1]),
        xmp=photo.xmp and xmp.without_geometry(photo.xmp),
    )


def without_location(photo: Photo, name: str) -> Photo:
    """Only what is known to hold no place is kept."""
    return replace(
        _off_the_map(photo, name),
        exif=photo.exif and exif.without_location(photo.exif),
        xmp=photo.xmp and xmp.without_location(photo.xmp),
        more_xmp=None,
        chunks=tuple(c for c in photo.chunks if c[0] in (b"pHYs", b"sRGB", b"gAMA", b"cHRM")),
        notes=(*photo.notes, xmp.NO_LOCATION),
    )
