"""The true colours of a chart's patches."""

import csv
import re
from itertools import product
from pathlib import Path

import numpy as np

from uie_unfold.correction.lab import from_d50_lab
from uie_unfold.errors import UserError

# X-Rite's published sRGB values for the ColorChecker Classic, row by row.
_CLASSIC = """
    735244 c29682 627a9d 576c43 8580b1 67bdaa
    d67e2c 505ba6 c15a63 5e3c6c 9dbc40 e0a32e
    383d96 469449 af363c e7c71f bb5695 0885a1
    f3f3f2 c8c8c8 a0a0a0 7a7a79 555555 343434
"""
COLOR_CHECKER = np.frombuffer(bytes.fromhex(_CLASSIC), np.uint8).reshape(-1, 3) / 255
FEWEST, MOST = 12, 300  # patches
_MOST_BYTES = 1 << 20
_SPELLINGS = {"red": "r", "green": "g", "blue": "b"}


def _letter(heading: str) -> str:
    """Such as "sRGB R", "LAB_L", "a*" or "Red (0-255)", as one letter."""
    words = re.findall(r"[a-z]+", re.sub(r"\(.*\)|s?rgb|cie|lab", " ", heading.lower()))
    return _SPELLINGS.get(words[0], words[0]) if len(words) == 1 else ""


def _columns(letters: list[str], kind: str) -> list[int] | None:
    """Side by side is best, since a file with both kinds has two columns called b."""
    for first in range(len(letters)):
        if letters[first : first + 3] == list(kind):
            return [first, first + 1, first + 2]
    return list(map(letters.index, kind)) if all(letters.count(c) == 1 for c in kind) else None


def _header(lines: list[str]) -> tuple[int, str, list[int], str] | None:
    """Its line, the separator, the three columns, and "rgb" or "lab"."""
    for (number, line), separator, kind in product(enumerate(lines[:50]), ",;\t|", ("rgb", "lab")):
        cells = next(csv.reader([line[:10_000]], delimiter=separator), [])
        if columns := _columns(list(map(_letter, cells)), kind):
            return number, separator, columns, kind
    return None


def read_reference(path: Path) -> np.ndarray:
    """(patches, 3) sRGB in [0, 1], from a CSV with one patch to a line, row by row."""
    if path.stat().st_size > _MOST_BYTES:
        raise UserError(f"{path}: is over {_MOST_BYTES >> 20} MB, so it is not a chart's values.")
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    if not (header := _header(lines)):
        raise UserError(
            f"{path}: needs three columns headed R, G, B (sRGB) or L, a, b (D50), in a UTF-8 CSV."
        )
    start, separator, columns, kind = header
    reader, colors = csv.reader(lines[start:], delimiter=separator), []
    width = len(next(reader))
    for row in reader:
        cells = [row[column] for column in columns if column < len(row)]
        where = f"{path}, line {start + reader.line_num}"
        if not "".join(cells).strip():
            continue
        if "".join(row[width:]).strip():
            raise UserError(
                f"{where}: has more cells than the header. Quote any that hold a comma."
            )
        try:
            first, second, third = (float(c.replace(",", ".").replace("−", "-")) for c in cells)
        except ValueError as error:
            raise UserError(f"{where}: {', '.join(cells)} is not three numbers.") from error
        low, high = ((0, 0, 0), (255,) * 3) if kind == "rgb" else ((0, -128, -128), (100, 128, 128))
        color = np.array([first, second, third])
        if not ((low <= color) & (color <= high)).all():
            raise UserError(f"{where}: {', '.join(cells)} is outside {kind.upper()}'s range.")
        colors.append(color)
    if not FEWEST <= len(colors) <= MOST:
        raise UserError(f"{path}: has {len(colors)} patches, and {FEWEST} to {MOST} are needed.")
    values = np.array(colors)
    return from_d50_lab(values) if kind == "lab" else values / (255 if values.max() > 1 else 1)
