"""A reformatted card reuses names. Its pictures get numbered outputs, and the earlier ones stay."""

from dataclasses import replace
from itertools import count
from pathlib import Path

from uie_unfold.batch.ledger import Entry, Ledger
from uie_unfold.batch.plan import Task
from uie_unfold.errors import UserError
from uie_unfold.files import folded
from uie_unfold.media.identity import time_taken

_NUMBERED = "has a number in its output's name, since the plain name is another picture's"


def _is_another_shot(source: Path, output: Path) -> bool:
    """A retouched copy keeps its camera's date, and --overwrite is to replace its output."""
    times = time_taken(source), time_taken(output)
    return all(times) and times[0] != times[1]


def _origin(output: Path, ledger: Ledger) -> Entry | None:
    """An output is still its picture's when the user has rated or retouched it."""
    entries = ledger.named(output)
    return (ledger.newest(output) or entries[-1]) if entries and output.is_file() else None


def _target(task: Task, ledger: Ledger, taken: set[str], overwrite: bool) -> Path:
    plain = task.target
    numbered = (plain.with_stem(f"{plain.stem}_{number}") for number in count(2))
    others = (name for name in numbered if folded(name) not in taken)
    used: list[Path] = []
    while (free := next(others)).exists():
        used.append(free)
    origins = {name: entry for name in (plain, *used) if (entry := _origin(name, ledger))}
    for name, entry in origins.items():
        if entry.may_show(task.source):
            return name
    if plain not in origins:
        return plain
    newest_first = reversed(origins) if overwrite else ()
    return next((name for name in newest_first if not _is_another_shot(task.source, name)), free)


def numbered(tasks: list[Task], *, overwrite: bool) -> list[Task]:
    """Each task with the output that its picture has, or with a name that no other's has."""
    ledger, taken, result = Ledger(), {folded(task.target) for task in tasks}, []
    for task in tasks:
        try:
            target = _target(task, ledger, taken, overwrite) if task.source.is_file() else None
        except (OSError, UserError):
            target = None  # rendering it will name the fault
        if target and target != task.target:
            taken.add(folded(target))
            task = replace(task, target=target, notes=(*task.notes, _NUMBERED))
        result.append(task)
    return result
