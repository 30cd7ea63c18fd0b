"""Several methods on several datasets, as the paper's Table I."""

import re
from collections.abc import Callable, Mapping

from uie_unfold.evaluation.protocol import LABELS, Evaluation

Results = Mapping[str, list[Evaluation]]  # by dataset
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
_LATEX |= {"Δ": r"$\Delta$", "↑": r"$\uparrow$", "↓": r"$\downarrow$", "–": "--"}
_LATEX |= {character: "\\" + character for character in "&%$#_{}"}


def _rows(
    results: Results, escaped: Callable[[str], str], marks: tuple[str, str]
) -> list[list[str]]:
    """`marks` are the forms of a column's best and second best. What prints alike ranks alike."""
    names = list(dict.fromkeys(e.name for evaluations in results.values() for e in evaluations))
    columns = [list(map(escaped, names))]
    for evaluations in results.values():
        for metric in evaluations[0].metrics:
            cells = {e.name: f"{e.mean(metric):.3f}" for e in evaluations}
            ranked = sorted({*cells.values()}, key=float, reverse="↑" in LABELS[metric])
            marked = {cell: mark % cell for cell, mark in zip(ranked, marks, strict=False)}
            shown = (cells.get(name, escaped("–")) for name in names)
            columns.append([marked.get(cell, cell) for cell in shown])
    return list(map(list, zip(*columns, strict=True)))


def markdown(results: Results) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(text.split()))

    header = [
        f"{escaped(name)} {LABELS[m]}" for name, found in results.items() for m in found[0].metrics
    ]
    rows = _rows(results, escaped, ("**%s**", "<ins>%s</ins>"))
    lines = [["Method", *header], ["---", *["---:"] * len(header)], *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def latex(results: Results) -> str:
    """A tabular that needs no package."""

    def escaped(text: str) -> str:
        return "".join(_LATEX.get(character, character) for character in " ".join(text.split()))

    metrics = {name: found[0].metrics for name, found in results.items()}
    groups = [
        rf"\multicolumn{{{len(own)}}}{{|c}}{{{escaped(name)}}}" for name, own in metrics.items()
    ]
    header = [
        ["", *groups],
        ["Method", *(escaped(LABELS[m]) for own in metrics.values() for m in own)],
    ]
    blocks = header, _rows(results, escaped, (r"\textbf{%s}", r"\underline{%s}"))
    body = "".join(
        "".join(" & ".join(row) + " \\\\\n" for row in block) + "\\hline\n" for block in blocks
    )
    columns = "".join("|" + "c" * len(own) for own in metrics.values())
    return f"\\begin{{tabular}}{{l{columns}}}\n\\hline\n{body}\\end{{tabular}}\n"
