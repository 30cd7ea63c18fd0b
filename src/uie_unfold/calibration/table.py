"""The cells of a chart's file, which is CSV or CGATS (ISO 28178)."""

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple

from uie_unfold.errors import UserError

_SEPARATORS = ",;\t|"
_LATEST_HEADER = 50  # lines
_LONGEST_LINE = 10_000
_CGATS_MARKS = ("BEGIN_DATA_FORMAT", "END_DATA_FORMAT", "BEGIN_DATA", "END_DATA")


class Table(NamedTuple):
    preamble: str  # what stands above the headings
    headings: list[str]
    rows: dict[int, list[str]]  # by the number of their line
    is_cgats: bool


def tables(lines: list[str]) -> Iterator[Table]:
    """Each way that the lines can be read. The caller knows the right one by its headings."""
    if any(_CGATS_MARKS[0] in line.upper() for line in lines):
        yield _cgats(lines)
        return
    for separator in _SEPARATORS:
        reader = csv.reader((line[:_LONGEST_LINE] for line in lines), delimiter=separator)
        try:
            rows = [(reader.line_num, cells) for cells in reader]
        except csv.Error as error:
            raise UserError(
                f"has a quote that is never closed, by line {reader.line_num}."
            ) from error
        for index, (number, headings) in enumerate(rows[:_LATEST_HEADER]):
            yield Table("\n".join(lines[: number - 1]), headings, dict(rows[index + 1 :]), False)


def _words(line: str) -> list[str]:
    """Up to a comment. Quotes hold a word together."""
    found = re.findall(r'"([^"]*)"|#.*|(\S+)', line)
    return [quoted or plain for quoted, plain in found if quoted or plain]


def _cgats(lines: list[str]) -> Table:
    words = [_words(line) for line in lines]
    keywords = [line[0].upper() if line else "" for line in words]
    if missing := [mark for mark in _CGATS_MARKS if mark not in keywords]:
        raise UserError(f"has no {missing[0]} line, so it is not a whole CGATS file.")
    begin_format, end_format, begin, end = map(keywords.index, _CGATS_MARKS)
    headings = [word for line in words[begin_format:end_format] for word in line][1:]
    rows = {index + 1: words[index] for index in range(begin + 1, end) if words[index]}
    if "NUMBER_OF_SETS" in keywords:
        stated = "".join(words[keywords.index("NUMBER_OF_SETS")][1:])
        if stated != str(len(rows)):
            raise UserError(f"has {len(rows)} patches, but its NUMBER_OF_SETS is {stated}.")
    return Table("\n".join(lines[:begin]), headings, rows, True)
