"""Loggers and people put coordinates in names, which a copy without location must not keep."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from uie_unfold.batch import ledger
from uie_unfold.batch.plan import Task
from uie_unfold.media.formats import is_video

_RENAMED = "has a new name for its output, since its own or its folder's is like a coordinate"
_LETTERS = str.maketrans("0123456789abcdef", "bcdfghjkmnpqrstv")  # no number, and no word
_LENGTH = 12  # so 48 bits, and no two of a million names are likely to get the same


def _is_a_place(name: str) -> bool:
    from uie_unfold.media.location import has_coordinates  # slow to import

    return has_coordinates(name)


def placeless(name: str, kind: str, above: Path = Path()) -> str:
    """Or a stand-in, which is the same on every run. `above` may hold half of a position.

    A plain digest would give the place away, as a region has few enough coordinates to try all.
    """
    if not _is_a_place(f"{above.as_posix()}/{name}"):
        return name
    from uie_unfold.account import keyed_digest

    return f"{kind}_{keyed_digest('names', name)[:_LENGTH].translate(_LETTERS)}"


def renamed(task: Task, folder: Path) -> Task:
    """With no coordinate in its target's path below `folder`."""
    path = Path()
    for name in task.target.parent.relative_to(folder).parts:
        path /= placeless(name, "folder", path)
    stem = placeless(task.target.stem, "clip" if is_video(task.source) else "photo", path)
    target = folder / path / (stem + task.target.suffix)
    return task if target == task.target else replace(task, target=target, notes=(_RENAMED,))


def naming_a_place(folder: Path) -> Iterator[Path]:
    """What is in it under such a name, and each record that lists one from before."""
    for path in folder.rglob("*"):
        names = ledger.Ledger().of(path.parent) if path.name == ledger.NAME else [path.name]
        if any(_is_a_place(name if path.is_dir() else Path(name).stem) for name in names):
            yield path
