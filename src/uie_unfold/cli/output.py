"""Printing. File names and other users' text are never read as markup or terminal codes."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def complain(text: str) -> None:
    print(printable(text), file=sys.stderr)


def say(text: str) -> None:
    print(printable(text), flush=True)


def show_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """As Markdown, which reads well and pastes into a page."""
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    for line in lines:
        print("| " + " | ".join(c.ljust(w) for c, w in zip(line, widths, strict=True)) + " |")


@contextmanager
def progress_bar(*, shown: bool = True) -> Iterator[Callable[[float, str], None]]:
    """Yields `update(share done, text)`. Without a terminal, prints a line at each tenth."""
    if not shown or not sys.stderr.isatty():
        from time import monotonic

        tenths, quiet_until = 0, monotonic() + 10

        def log(share: float, text: str) -> None:
            nonlocal tenths
            if shown and int(10 * share) > tenths and monotonic() > quiet_until:
                tenths = int(10 * share)
                complain(f"{share:.0%} {text}")

        yield log
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    columns = BarColumn(), "{task.percentage:3.0f}%", TimeRemainingColumn()
    label = TextColumn("{task.description}", markup=False)
    with Progress(*columns, label, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=1)
        yield lambda share, text: bar.update(task, completed=share, description=printable(text))
