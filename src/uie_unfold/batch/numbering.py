"""A reformatted card reuses names. Its pictures get numbered outputs, and the earlier ones stay."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from uie_unfold.batch.ledger import Entry, Ledger
from uie_unfold.batch.plan import Task
from uie_unfold.errors import UserError
from uie_unfold.files import folded
from uie_unfold.media.identity import time_taken

_NUMBERED = "has a number in its output's name, since the plain name is another picture's"


def _is_same_shot(source: Path, output: Path) -> bool | None:
    """A retouched copy keeps its camera's date. None if either has none."""
    with suppress(OSError, UserError):
        if (taken := time_taken(source)) and (other := time_taken(output)):
            return taken == other
    return None


def earlier_versions(source: Path, outputs: Iterable[Path]) -> list[Path]:
    """Those that may show its picture as it was before it was retouched."""
    return [path for path in outputs if _is_same_shot(source, path) is not False]


def _origin(output: Path, ledger: Ledger) -> Entry | None:
    """An output is still its picture's when the user has rated or retouched it."""
    entries = ledger.named(output)
    return (ledger.newest(output) or entries[-1]) if entries and output.is_file() else None


def _numbered(task: Task, ledger: Ledger, taken: set[str], overwrite: bool) -> Task:
    plain, source = task.target, task.source
    numbered = (plain.with_stem(f"{plain.stem}_{number}") for number in count(2))
    others = (name for name in numbered if folded(name) not in taken)
    used: list[Path] = []
    while (free := next(others)).exists():
        used.append(free)
    origins = {name: entry for name in (plain, *used) if (entry := _origin(name, ledger))}

    def targets() -> Iterator[Path]:
        yield from (name for name, entry in origins.items() if entry.may_show(source))
        # A record of version 2 does not know its picture once that has other tags.
        yield from (n for n, one in origins.items() if not one.picture and _is_same_shot(source, n))
        if plain not in origins:
            yield plain
        if overwrite:
            yield from reversed(earlier_versions(source, origins))

    if (target := next(targets(), free)) == plain:
        return task
    namesakes = tuple(name for name in origins if name != target)
    return replace(task, target=target, notes=(*task.notes, _NUMBERED), namesakes=namesakes)


def numbered(tasks: list[Task], *, overwrite: bool) -> list[Task]:
    """Each task with the output that its picture has, or with a name that no other's has."""
    ledger, taken, result = Ledger(), {folded(task.target) for task in tasks}, []
    for task in tasks:
        with suppress(OSError):  # rendering it will name the fault
            task = _numbered(task, ledger, taken, overwrite) if task.source.is_file() else task
        taken.add(folded(task.target))
        result.append(task)
    return result
