"""Scores as a table for a paper, in Markdown or LaTeX."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from uie_unfold.evaluation.protocol import LABELS, Results
from uie_unfold.files import atomic

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
_LATEX |= {"Δ": r"$\Delta$", "↑": r"$\uparrow$", "↓": r"$\downarrow$", "–": "--", "±": r"$\pm$"}
_LATEX |= {character: "\\" + character for character in "&%$#_{}"}


@dataclass(frozen=True)
class Cell:
    mean: float
    deviation: float | None = None

    def __str__(self) -> str:
        return f"{self.mean:.3f}" + ("" if self.deviation is None else f" ± {self.deviation:.3f}")


@dataclass(frozen=True)
class Table:
    """Each row has its names, under `headings`, and then a cell for each dataset and metric."""

    headings: Sequence[str]
    names: Sequence[Sequence[str]]
    columns: Mapping[str, Mapping[str, Sequence[Cell | None]]]  # by dataset, and then by metric

    @classmethod
    def of(cls, results: Results) -> "Table":
        """Several methods on several datasets, as the paper's Table I."""
        names = list(dict.fromkeys(e.name for found in results.values() for e in found))
        columns: dict[str, dict[str, list[Cell | None]]] = {}
        for dataset, found in results.items():
            cells = {m: {e.name: Cell(e.mean(m)) for e in found} for m in found[0].metrics}
            columns[dataset] = {m: [own.get(name) for name in names] for m, own in cells.items()}
        return cls(["Method"], [[name] for name in names], columns)


def _ranked(metric: str, cells: Sequence[Cell | None]) -> list[int | None]:
    """Each cell's place, from 0 for the best. What prints alike ranks alike."""
    means = [None if cell is None else round(cell.mean, 3) for cell in cells]
    order = sorted({mean for mean in means if mean is not None}, reverse="↑" in LABELS[metric])
    return [None if mean is None else order.index(mean) for mean in means]


def _rows(table: Table, escaped: Callable[[str], str], marks: tuple[str, str]) -> list[list[str]]:
    """`marks` are the forms of a column's best and second best."""
    rows = [list(map(escaped, names)) for names in table.names]
    for columns in table.columns.values():
        for metric, cells in columns.items():
            for row, cell, place in zip(rows, cells, _ranked(metric, cells), strict=True):
                text = escaped(str(cell or "–"))
                row.append(marks[place] % text if place in (0, 1) else text)
    return rows


def markdown(table: Table) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(text.split()))

    header = [f"{escaped(name)} {LABELS[m]}" for name, own in table.columns.items() for m in own]
    rule = ["---"] * len(table.headings) + ["---:"] * len(header)
    lines = [[*table.headings, *header], rule, *_rows(table, escaped, ("**%s**", "<ins>%s</ins>"))]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def latex(table: Table) -> str:
    """A tabular that needs no package."""

    def escaped(text: str) -> str:
        return "".join(_LATEX.get(character, character) for character in " ".join(text.split()))

    metrics = table.columns
    groups = [
        rf"\multicolumn{{{len(own)}}}{{|c}}{{{escaped(name)}}}" for name, own in metrics.items()
    ]
    header = [
        [*[""] * len(table.headings), *groups],
        [*table.headings, *(escaped(LABELS[m]) for own in metrics.values() for m in own)],
    ]
    blocks = header, _rows(table, escaped, (r"\textbf{%s}", r"\underline{%s}"))
    body = "".join(
        "".join(" & ".join(row) + " \\\\\n" for row in block) + "\\hline\n" for block in blocks
    )
    columns = "l" * len(table.headings) + "".join("|" + "c" * len(own) for own in metrics.values())
    return f"\\begin{{tabular}}{{{columns}}}\n\\hline\n{body}\\end{{tabular}}\n"


def write_table(path: Path, table: Table) -> None:
    """In the form that the suffix names."""
    form = markdown if path.suffix.lower() == ".md" else latex
    with atomic(path) as partial:
        partial.write_text(form(table), encoding="utf-8", errors="replace")
