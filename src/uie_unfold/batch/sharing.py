"""A folder of copies for others must be safe to send as a whole. Nothing in it is ever removed."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, count, islice
from pathlib import Path

from uie_unfold.batch import ledger, locks
from uie_unfold.batch.names import naming_a_place, placeless, renamed
from uie_unfold.batch.numbering import earlier_versions, numbered
from uie_unfold.batch.plan import SYSTEM_FOLDERS, Task
from uie_unfold.batch.sidecars import pictures_of
from uie_unfold.errors import UserError
from uie_unfold.files import folded, partials
from uie_unfold.jobs.settings import Settings

SHARED = "_shared"
_MOST_NAMED = 3
# Ours, and what file managers leave in every folder and on every drive.
_CLUTTER = {ledger.NAME, locks.NAME, ".ds_store", ".directory", "desktop.ini", "thumbs.db"}
_CLUTTER |= {".fseventsd", ".spotlight-v100", *SYSTEM_FOLDERS}


def _files(folder: Path) -> Iterator[Path]:
    """Hidden ones and links too, since they are sent with it."""
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        if path.name.lower() not in _CLUTTER and not path.name.startswith("._"):
            yield from _files(path) if path.is_dir() and not path.is_symlink() else [path]


def others_in(folder: Path, tasks: list[Task]) -> Iterator[Path]:
    """The files that these tasks don't write."""
    targets = [task.target for task in tasks]
    own = set(map(folded, chain(targets, partials(targets))))
    record = ledger.Ledger()
    for path in _files(folder):
        named = [path, *map(path.with_name, pictures_of(path, record))]
        if own.isdisjoint(map(folded, named)):
            yield path


def listed(paths: Iterator[Path], folder: Path) -> str:
    """The first few, for a message. Empty if there are none."""
    names = [os.path.relpath(path, folder) for path in islice(paths, _MOST_NAMED + 1)]
    names = list(dict.fromkeys(names))
    return ", ".join(names[:_MOST_NAMED]) + (" and more" if names[_MOST_NAMED:] else "")


@dataclass(frozen=True)
class Sharing:
    """What an export promises of its folder."""

    for_others: bool
    no_location: bool
    only_keepers: bool

    @classmethod
    def of(cls, settings: Settings, *, keepers: bool) -> "Sharing":
        """Keepers at full size and with their location are for the user's own archive."""
        for_others = settings.remove_location or settings.size is not None
        return cls(for_others, settings.remove_location, keepers and for_others)

    def _unsafe(self, folder: Path, tasks: list[Task], overwrite: bool) -> Iterator[Path]:
        record = ledger.Ledger()

        def may_hold_location(path: Path) -> bool:
            entry = record.newest(path)
            return not (entry and entry.no_location)

        if self.only_keepers:
            yield from others_in(folder, tasks)
        elif self.no_location:
            yield from filter(may_hold_location, others_in(folder, tasks))
        if self.no_location and not overwrite:
            yield from filter(may_hold_location, (t.target for t in tasks if t.target.exists()))
        if self.no_location:
            yield from naming_a_place(folder)
        for task in tasks if self.for_others else ():  # a face may have been blacked out since
            yield from earlier_versions(task.source, task.namesakes)

    def folder_name(self, name: str) -> str:
        return placeless(name, "folder") if self.no_location else name

    def named(self, tasks: list[Task], folder: Path | None, *, overwrite: bool) -> list[Task]:
        """Their names in `folder` or, without one, each in its own."""
        if self.no_location:
            tasks = [renamed(task, folder or task.target.parent) for task in tasks]
        return numbered(tasks, overwrite=overwrite)

    def checked(self, tasks: list[Task], folder: Path, *, overwrite: bool) -> list[Task]:
        """For a folder that the user named."""
        tasks = self.named(tasks, folder, overwrite=overwrite)
        if names := listed(self._unsafe(folder, tasks, overwrite), folder):
            reasons = ["are not these keepers"] if self.only_keepers else []
            reasons += ["may show a location"] if self.no_location else []
            if any(task.namesakes for task in tasks):
                reasons.append("may show these pictures before they were retouched")
            raise UserError(
                f"{folder}: would not be safe to send, since it holds files that "
                f"{' or '.join(reasons)}: {names}. Give -o a new folder, or move them out."
            )
        return tasks

    def placed(
        self, tasks: list[Task], folder: Path, spare: Path, *, overwrite: bool
    ) -> list[Task]:
        """In `folder` if that is safe; else in `spare`, or the first safe one after its name."""
        later = (spare.with_name(f"{spare.name}_{number}") for number in count(2))
        is_telling = folder != spare and self.folder_name(folder.name) != folder.name
        places = chain([spare] if is_telling else [folder, spare], later)
        while True:
            place = next(places)
            moved = [replace(t, target=place / t.target.relative_to(folder)) for t in tasks]
            moved = self.named(moved, place, overwrite=overwrite)
            if not any(self._unsafe(place, moved, overwrite)):
                return moved
