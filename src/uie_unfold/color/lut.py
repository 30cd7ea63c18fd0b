"""Colour look-up tables, and the `.cube` files that camera makers publish them in."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from uie_unfold.errors import UserError

_MOST_BYTES = 96 << 20  # 129 points a side take about 60 MB
_MOST_POINTS = {"LUT_1D_SIZE": 65536, "LUT_3D_SIZE": 129}
_BAKED_POINTS = 65  # of a table that takes the place of curves, or of another domain
_SANE = 16.0  # results run from 0 to 1, or a little beyond; more is another scale


def lattice(points: int) -> np.ndarray:
    """(blue, green, red, 3): the colour that each entry of a table is for."""
    return np.moveaxis(np.indices((points,) * 3)[::-1], 0, -1) / (points - 1)


@dataclass(frozen=True, eq=False)
class Lut:
    """From RGB in [0, 1] to RGB."""

    table: np.ndarray  # float32, laid out as `lattice`

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.table.astype("<f4").tobytes()).hexdigest()[:16]

    def look_up(self, colors: np.ndarray) -> np.ndarray:
        """Tetrahedral interpolation: from the cell's darkest corner, one axis after another, in
        the order of how far the colour lies along each."""
        points = len(self.table)
        place = colors.clip(0, 1) * (points - 1)
        corner = np.minimum(place.astype(int), points - 2)
        along, entries = place - corner, self.table.reshape(-1, 3)
        strides = points ** np.arange(3)
        index = corner @ strides
        result = entries[index].astype(float)
        for axis in np.moveaxis(np.argsort(-along), -1, 0):
            following = index + strides[axis]
            share = np.take_along_axis(along, axis[..., None], -1)
            result += share * (entries[following] - entries[index])
            index = following
        return result

    def cube_text(self) -> str:
        rows = (f"{r:.6f} {g:.6f} {b:.6f}\n" for r, g, b in self.table.reshape(-1, 3).tolist())
        return f'TITLE "uie-unfold"\nLUT_3D_SIZE {len(self.table)}\n' + "".join(rows)


def read_cube(path: Path) -> Lut:
    """Adobe's format, with a 1D or a 3D table, and Resolve's, which may have one and then the
    other."""
    if path.stat().st_size > _MOST_BYTES:
        raise UserError(f"{path}: is over {_MOST_BYTES >> 20} MB, which no .cube LUT needs.")
    try:
        return _parsed(path.read_text(encoding="utf-8-sig", errors="replace").splitlines())
    except ValueError as error:
        raise UserError(f"{path}: is not a usable .cube LUT: {error}") from error


def _parsed(lines: list[str]) -> Lut:
    header, rows = dict[str, list[str]](), list[list[float]]()
    for number, line in enumerate(lines, 1):
        words = line.partition("#")[0].split()
        if words and words[0][0].isalpha() and words[0].lower() not in ("nan", "inf"):
            header[words[0].upper()] = words[1:]
        elif words:
            if not header.keys() & _MOST_POINTS:
                break
            rows.append(_numbers(words, 3, f"line {number}"))
    if not header.keys() & _MOST_POINTS:
        raise ValueError("it does not begin with LUT_3D_SIZE or LUT_1D_SIZE.")
    curve_points, points = (_points(header, key) for key in _MOST_POINTS)
    if len(rows) != curve_points + points**3:
        raise ValueError(
            f"it has {len(rows)} rows, and its size asks for {curve_points + points**3}."
        )
    entries = np.array(rows)
    if not abs(entries).max() <= _SANE:
        raise ValueError("its values must be finite, with white at 1.")
    curves, cube = np.split(entries, [curve_points])
    table = Lut(cube.reshape(points, points, points, 3).astype(np.float32))
    low, high = _domain(header, "3D")
    if not curve_points and (low == 0).all() and (high == 1).all():
        return table
    colors = lattice(_BAKED_POINTS)
    if curve_points:
        first, last = _domain(header, "1D")
        inputs = np.linspace(first, last, curve_points)
        colors = np.stack(
            [np.interp(colors[..., n], inputs[:, n], curves[:, n]) for n in range(3)], -1
        )
    if points:
        colors = table.look_up((colors - low) / (high - low))
    return Lut(colors.astype(np.float32))


def _numbers(words: list[str], count: int, where: str) -> list[float]:
    try:
        numbers = [float(word.replace(",", ".")) for word in words]
    except ValueError:
        numbers = []
    if len(numbers) != count:
        raise ValueError(f"{where} must have {count} number{'s' * (count > 1)}.")
    return numbers


def _points(header: dict[str, list[str]], key: str) -> int:
    """0 where there is no such table."""
    if key not in header:
        return 0
    (points,) = _numbers(header[key], 1, key)
    if not (points.is_integer() and 2 <= points <= _MOST_POINTS[key]):
        raise ValueError(f"{key} must be from 2 to {_MOST_POINTS[key]}.")
    return int(points)


def _domain(header: dict[str, list[str]], kind: str) -> np.ndarray:
    """(2, 3): the inputs that the first and the last entries are for."""
    if (key := f"LUT_{kind}_INPUT_RANGE") in header:
        ends = np.repeat(_numbers(header[key], 2, key), 3).reshape(2, 3)
    else:
        usual = {"DOMAIN_MIN": "0", "DOMAIN_MAX": "1"}
        ends = np.array([_numbers(header.get(k, [end] * 3), 3, k) for k, end in usual.items()])
    if not (np.isfinite(ends).all() and (ends[0] < ends[1]).all()):
        raise ValueError("its domain must run from low to high.")
    return ends
