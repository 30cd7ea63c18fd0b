"""The files beside a picture that put it on a map: a world file, a .prj and GDAL's .aux.xml.

A `placement` is the 3×3 matrix from a copy's pixels to the original's, with (0, 0) at the outer
corner of the first. It is None where they are the same.
"""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uie_unfold.errors import UserError

_TO_CENTER = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])  # of a pixel, as world files count
_PLACING = ("SRS", "GeoTransform", "GCPList")  # in an .aux.xml; the rest is of the old colours


def _numbers(text: str, count: int) -> np.ndarray:
    numbers = np.array([float(word.replace(",", ".")) for word in text.split()[:count]])
    if len(numbers) != count or not np.isfinite(numbers).all():
        raise ValueError(f"it must hold {count} numbers")
    return numbers


def _text(numbers: np.ndarray) -> list[str]:
    return [np.format_float_positional(number + 0.0, trim="0") for number in numbers.ravel()]


def _world_file(data: bytes, placement: np.ndarray | None) -> bytes:
    """Its lines are the columns of the matrix from a pixel's centre to the map."""
    matrix = _numbers(data.decode("utf-8-sig", "replace"), 6).reshape(3, 2).T
    if placement is not None:
        matrix = matrix @ np.linalg.inv(_TO_CENTER) @ placement @ _TO_CENTER
    return "".join(f"{line}\n" for line in _text(matrix.T)).encode()


def _gdal_notes(data: bytes, placement: np.ndarray | None) -> bytes:
    """Empty if they hold no place."""
    from xml.etree import ElementTree

    try:
        root = ElementTree.fromstring(data)
    except (ElementTree.ParseError, LookupError) as error:
        raise ValueError("it is not XML") from error
    # ArcGIS keeps its own account of the place, which holds only for the same pixels.
    esri = root.findall("Metadata[@domain='xml:ESRI']") if placement is None else []
    kept = [element for element in root if element.tag in _PLACING] + esri
    if not kept:
        return b""
    for band in root.findall("PAMRasterBand[NoDataValue]"):
        band[:] = band.findall("NoDataValue")
        kept.append(band)
    root[:] = kept
    if placement is not None:
        for element in root.findall("GeoTransform"):  # each row's offset comes first
            matrix = np.roll(_numbers(re.sub(",", " ", element.text or ""), 6).reshape(2, 3), -1, 1)
            element.text = ", ".join(_text(np.roll(matrix @ placement, 1, 1)))
        for point in root.findall("GCPList/GCP"):
            pixel = _numbers(f"{point.get('Pixel')} {point.get('Line')} 1", 3)
            moved = _text(np.linalg.solve(placement, pixel))
            point.attrib |= {"Pixel": moved[0], "Line": moved[1]}
    return ElementTree.tostring(root, "unicode").encode()


def _world_names(picture: Path) -> list[str]:
    """As GDAL tries them: a.tif has a.tfw, a.tifw or a.wld."""
    suffix = picture.suffix.lower()
    usual = [".jpw"] if suffix in (".jpg", ".jpeg") else []
    endings = [f"{suffix[:2]}{suffix[-1:]}w", *usual, f"{suffix}w", ".wld"]
    return [picture.stem + ending for ending in endings]


class Kind(NamedTuple):
    names: Callable[[Path], list[str]]  # that it can have beside a picture; we write the first
    convert: Callable[[bytes, np.ndarray | None], bytes]


KINDS = (
    Kind(_world_names, _world_file),
    Kind(lambda picture: [f"{picture.stem}.prj"], lambda data, placement: data),
    Kind(lambda picture: [f"{picture.name}.aux.xml"], _gdal_notes),
)


def beside(picture: Path, listing: Mapping[str, list[str]]) -> dict[Kind, Path]:
    """`listing` has the names in its folder, by their case-folded form."""
    found = {}
    for kind in KINDS:
        names = [own for name in kind.names(picture) for own in listing.get(name.casefold(), [])]
        if names:  # a.tif and A.tif may each have their own
            exact = (name for name in names if name.startswith(picture.stem))
            found[kind] = picture.with_name(next(exact, names[0]))
    return found


def carried(
    sidecars: Mapping[Kind, Path], copy: Path, placement: np.ndarray | None
) -> dict[Path, bytes]:
    """The files that put `copy` where these put its original."""
    files = {}
    for kind, path in sidecars.items():
        try:
            files[copy.with_name(kind.names(copy)[0])] = kind.convert(path.read_bytes(), placement)
        except ValueError as error:
            raise UserError(
                f"can't be placed on a map, as {path.name} is damaged ({error}). Mend or remove it."
            ) from error
    return {path: data for path, data in files.items() if data}
