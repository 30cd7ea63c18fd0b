"""The true colours of a chart's patches."""

import os
import re
from pathlib import Path

import numpy as np

from uie_unfold.calibration.colorchecker import COLOR_CHECKER, EDITIONS
from uie_unfold.calibration.headings import read_heading
from uie_unfold.calibration.table import Table, tables
from uie_unfold.color.lab import delta_e, from_d50_lab
from uie_unfold.color.spaces import linear_to_srgb
from uie_unfold.errors import UserError

FEWEST, MOST = 12, 300  # patches
_MOST_BYTES = 1 << 20
# As shares of white. Measured whites pass 1, and the ColorChecker's cyan is outside sRGB.
_LOWEST, _HIGHEST = -0.5, 1.1
_LAB_RANGE = (0, -128, -128), (100 * _HIGHEST, 128, 128)
_DARKEST = 1 / 3  # a quarter of any chart's patches have a channel above this; a Classic's, 0.78
_SAME_CHART = 3.0  # ΔE; the Classic's two editions are 1.6 apart
_STATE_THE_SCALE = "Put the scale in the headings, as in R (0-255), R (%) or R (0-1)."


def read_reference(name: str | os.PathLike[str]) -> np.ndarray:
    """(patches, 3) sRGB in [0, 1], of one of `EDITIONS` or from a CSV or CGATS file."""
    if str(name).lower() in EDITIONS:
        return EDITIONS[str(name).lower()]
    try:
        return _read(Path(name))
    except UserError as error:
        raise UserError(f"{name}: {error}") from error


def _read(path: Path) -> np.ndarray:
    if not path.exists():
        raise UserError(f"is no file, nor one of the built-in charts, {' and '.join(EDITIONS)}.")
    if path.stat().st_size > _MOST_BYTES:
        raise UserError(f"is over {_MOST_BYTES >> 20} MB, so it is not a chart's values.")
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    table, kind, columns = _find_columns(lines)
    rows = _patch_rows(table, columns)
    cells = {line: [row[column] for column in columns] for line, row in rows.items()}
    headings = [table.headings[column] for column in columns]
    if kind == "rgb":
        colors = _from_rgb(cells, headings)
    else:
        colors = _from_lab(cells, " ".join(headings), table.preamble)
    if np.quantile(colors.max(1), 0.75) < _DARKEST:
        advice = _STATE_THE_SCALE if kind == "rgb" else "L must run from 0 to 100."
        raise UserError(f"is too dark for a chart, so its scale must be wrong. {advice}")
    return colors[_row_by_row(list(rows.values()))]


def _find_columns(lines: list[str]) -> tuple[Table, str, list[int]]:
    """The table, "rgb" or "lab", and its three columns."""
    refusal = ""
    for table in tables(lines):
        headings = list(map(read_heading, table.headings))
        understood = ["" if heading.unknown else heading.channel for heading in headings]
        # A CGATS file's RGB is that of the device that made or scanned the chart.
        for kind in ("lab", "rgb") if table.is_cgats else ("rgb", "lab"):
            if columns := _columns(understood, kind):
                return table, kind, columns
            if columns := _columns([heading.channel for heading in headings], kind):
                odd = [table.headings[column] for column in columns if headings[column].unknown]
                refusal = f'has the heading "{odd[0].strip()}", which is not understood. It '
    raise UserError(
        f"{refusal}needs three columns headed R, G, B (sRGB) or L, a, b (D50), "
        "in a UTF-8 CSV or CGATS file."
    )


def _columns(letters: list[str], kind: str) -> list[int] | None:
    """Side by side is best, since a file with both kinds has two columns called b."""
    for first in range(len(letters)):
        if letters[first : first + 3] == list(kind):
            return [first, first + 1, first + 2]
    return list(map(letters.index, kind)) if all(letters.count(c) == 1 for c in kind) else None


def _patch_rows(table: Table, columns: list[int]) -> dict[int, list[str]]:
    """Those that hold a colour, each as wide as the header."""
    width, rows = len(table.headings), {}
    for line, row in table.rows.items():
        cells = [cell.strip() for cell in row] + [""] * (width - len(row))
        if not any(cells[column] for column in columns):
            continue
        if any(cells[width:]):
            raise UserError(
                f"line {line} has more cells than the header. Quote any that hold the separator."
            )
        rows[line] = cells[:width]
    return rows


def _numbers(cells: dict[int, list[str]]) -> np.ndarray:
    values = []
    for line, three in cells.items():
        try:
            values.append([float(c.replace(",", ".").replace("−", "-").rstrip("%")) for c in three])
        except ValueError as error:
            raise UserError(f"line {line} has {', '.join(three)}, not three numbers.") from error
    if not FEWEST <= len(values) <= MOST:
        raise UserError(f"has {len(values)} patches, and {FEWEST} to {MOST} are needed.")
    return np.array(values)


def _check_range(cells: dict[int, list[str]], within: np.ndarray, what: str) -> None:
    for (line, three), good in zip(cells.items(), within, strict=True):
        if not good.all():
            raise UserError(f"line {line} has {', '.join(three)}, which is outside {what}")


def _from_lab(cells: dict[int, list[str]], headings: str, preamble: str) -> np.ndarray:
    whites = re.findall(r"D[567][05]", headings.upper()) or re.findall(r"\bD[567][05]\b", preamble)
    if whites and "D50" not in whites:
        raise UserError(f"has L, a, b for {whites[0]}. Give them for D50, or give sRGB.")
    values, (low, high) = _numbers(cells), _LAB_RANGE
    _check_range(cells, (low <= values) & (values <= high), "Lab's range.")
    return from_d50_lab(values)


def _from_rgb(cells: dict[int, list[str]], headings: list[str]) -> np.ndarray:
    """A scale that one heading states holds for all three."""
    values, read = _numbers(cells), list(map(read_heading, headings))
    scales = {heading.scale for heading in read if heading.scale}
    if any(cell.endswith("%") for three in cells.values() for cell in three):
        scales.add(100)
    if len(scales) > 1:
        raise UserError("states different scales for its R, G and B. Use one.")
    white = scales.pop() if scales else _evident_scale(values)
    shares = values / white
    within = (shares >= _LOWEST) & (shares <= _HIGHEST)
    _check_range(cells, within, f"0 to {white}. Correct it, or the scale in the headings.")
    colors = shares.clip(0, 1)
    encoded = linear_to_srgb(colors)
    if any(heading.linear for heading in read):
        return encoded
    if len(colors) == len(COLOR_CHECKER) and delta_e(encoded, COLOR_CHECKER).mean() < _SAME_CHART:
        raise UserError("looks like linear light. If it is, head its columns as in R (linear).")
    return colors


def _evident_scale(values: np.ndarray) -> int:
    """Judged by the light values as a group, so that one slip can't change it."""
    light = np.quantile(np.nan_to_num(values), 0.9)
    if light <= _HIGHEST:
        return 1
    if 100 < light <= 255:
        return 255
    raise UserError(
        f"has values of up to about {light:.3g}, whose scale is unclear. {_STATE_THE_SCALE}"
    )


def _row_by_row(rows: list[list[str]]) -> list[int]:
    """The patches' order, by names such as A1 to F4 if a column has them.

    X-Rite's letters are columns, and ArgyllCMS's are rows. Both charts are wider than tall.
    """
    for names in zip(*rows, strict=True):
        found = (re.fullmatch(r"([A-Z])(\d{1,3})", name.upper()) for name in names)
        places = [(match[1], int(match[2])) for match in found if match]
        letters, numbers = ({place[axis] for place in places} for axis in (0, 1))
        if len(set(places)) == len(rows) == len(letters) * len(numbers):
            step = -1 if len(letters) > len(numbers) else 1
            return sorted(range(len(rows)), key=lambda index: places[index][::step])
    return list(range(len(rows)))
