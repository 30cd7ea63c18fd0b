"""GeoTIFF's tags (OGC 19-008r4), which say where on a map the pixels lie."""

import struct
from collections.abc import Mapping

import numpy as np

from uie_unfold.media.photo.ifd import DOUBLE, Field, Tiff

_SCALE, _TIE_POINTS, _TRANSFORMATION, _KEYS = 33550, 33922, 34264, 34735
_SYSTEM = {_KEYS, 34736, 34737}  # the coordinate system
PLACING = {_SCALE, _TIE_POINTS, _TRANSFORMATION, 50844}  # and rational polynomial coefficients
TAGS = {*PLACING, *_SYSTEM, 42112, 42113}  # and GDAL's notes and no-data value
_PIXEL_IS_POINT = [1025, 0, 1, 2]  # the key that counts from a pixel's centre, and not its corner


def moved(tiff: Tiff, fields: Mapping[int, Field], placement: np.ndarray) -> dict[int, Field]:
    """The tags that place a copy, whose pixels the 3×3 `placement` takes to the original's."""

    def numbers(tag: int) -> list[float]:
        return tiff.numbers(fields[tag]) if tag in fields else []

    keys, scale, ties, given = map(numbers, (_KEYS, _SCALE, _TIE_POINTS, _TRANSFORMATION))
    if any(keys[at : at + 4] == _PIXEL_IS_POINT for at in range(4, len(keys), 4)):
        to_corner = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
        placement = np.linalg.inv(to_corner) @ placement @ to_corner
    if len(scale) >= 2 and len(ties) >= 6:
        column, row, _, east, north, _ = ties[:6]
        given = [scale[0], 0, 0, east - column * scale[0], 0, -scale[1], 0, north + row * scale[1]]
        given += [0, 0, 0, 0, 0, 0, 0, 1]
    if len(given) == 16:
        matrix = np.reshape(given, (4, 4)).astype(float)
        matrix[:, [0, 1, 3]] = matrix[:, [0, 1, 3]] @ placement
        (across, skew, _, east), (shear, down, _, north) = matrix[:2]
        found = {_TRANSFORMATION: matrix.ravel().tolist()}
        if not (skew or shear) and down < 0 < across:  # the form that every reader knows
            found = {_SCALE: [across, -down, 0], _TIE_POINTS: [0, 0, 0, east, north, 0]}
    elif ties and len(ties) % 6 == 0:  # control points
        points, back = np.reshape(ties, (-1, 6)).astype(float), np.linalg.inv(placement)
        points[:, :2] = points[:, :2] @ back[:2, :2].T + back[:2, 2]
        found = {_TIE_POINTS: points.ravel().tolist()}
    else:
        return {}
    return {tag: field for tag, field in fields.items() if tag in _SYSTEM} | {
        tag: Field(DOUBLE, len(values), struct.pack(f"{tiff.order}{len(values)}d", *values))
        for tag, values in found.items()
    }
