"""A reformatted card reuses names. Its pictures get numbered outputs, and the earlier ones stay."""

from dataclasses import replace
from itertools import count
from pathlib import Path

from uie_unfold.batch.ledger import Ledger
from uie_unfold.batch.plan import Task
from uie_unfold.errors import UserError
from uie_unfold.files import folded
from uie_unfold.media.identity import time_taken

_NUMBERED = "has a number in its output's name, since the plain name is another picture's"


def _is_another_shot(task: Task) -> bool:
    """A retouched copy keeps its camera's date, and --overwrite is to replace its output."""
    times = time_taken(task.source), time_taken(task.target)
    return all(times) and times[0] != times[1]


def _target(task: Task, ledger: Ledger, taken: set[str], overwrite: bool) -> Path:
    plain = task.target
    numbered = (plain.with_stem(f"{plain.stem}_{number}") for number in count(2))
    others = (name for name in numbered if folded(name) not in taken)
    used: list[Path] = []
    while (free := next(others)).exists():
        used.append(free)
    for name in (plain, *used):
        if (entry := ledger.newest(name)) and entry.may_show(task.source):
            return name
    if not ledger.newest(plain) or (overwrite and not _is_another_shot(task)):
        return plain
    return free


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
            task = replace(task, target=target, notes=(_NUMBERED,))
        result.append(task)
    return result
