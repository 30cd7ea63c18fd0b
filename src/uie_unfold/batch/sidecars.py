"""Giving an output the files that put its input on a map.

They get their names before the picture does, and each has a line in the folder's record. So a rerun
writes them again if they are missing or out of date, and changes no file that is the user's own.
"""

import hashlib
import os
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np

from uie_unfold.batch.ledger import Entry, Ledger, fingerprint
from uie_unfold.batch.plan import Task
from uie_unfold.errors import UserError
from uie_unfold.files import atomic, is_same
from uie_unfold.jobs.settings import Settings
from uie_unfold.media import world
from uie_unfold.media.formats import format_of, is_video


def _listing(folder: Path) -> dict[str, list[str]]:
    names = defaultdict(list)
    for name in sorted(os.listdir(folder)) if os.access(folder, os.R_OK) else []:  # noqa: PTH208
        names[name.casefold()].append(name)
    return names


def sidecar_paths(target: Path) -> list[Path]:
    """All that an output can be given."""
    return [target.with_name(kind.names(target)[0]) for kind in world.KINDS]


def _pictures(entries: list[Entry]) -> set[str]:
    return {entry.settings.partition(" ")[2] for entry in entries} - {""}


def pictures_of(path: Path, ledger: Ledger) -> set[str]:
    """The names of the outputs that a sidecar was written for."""
    return _pictures(ledger.wrote(path))


class Sidecars:
    """For one run, and one thread. A `digest` is that of the task's settings."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._ledger, self._listing = settings, Ledger(), cache(_listing)

    def _of_the_input(self, task: Task) -> dict[world.Kind, Path]:
        if is_video(task.source) or format_of(task.source) == "raw":
            return {}
        return world.beside(task.source, self._listing(task.source.parent))

    def _wanted(self, task: Task, placement: np.ndarray | None) -> dict[Path, bytes]:
        found = {} if self._settings.remove_location else self._of_the_input(task)
        return world.carried(found, task.target, placement)

    def _origin(self, task: Task) -> str:
        """A digest of the input's own."""
        data = b"\0".join(path.read_bytes() for path in self._of_the_input(task).values())
        return hashlib.sha256(data).hexdigest()[:32]

    def _is_the_inputs(self, task: Task, path: Path) -> bool:
        """As a.prj is, when a.tif becomes a.jpg beside it."""
        return any(is_same(path, own) for own in self._of_the_input(task).values())

    def _entries(self, task: Task, path: Path) -> list[Entry]:
        """One stays ours when it is changed beside its picture, as GIS adds statistics to it."""
        entries = self._ledger.wrote(path)
        last = self._ledger.named(path)[-1:]
        return entries or (last if last and path.exists() and task.target.exists() else [])

    def _earlier(self, task: Task) -> list[Path]:
        """Those that were written for this output, and for no other."""
        paths = sidecar_paths(task.target)
        return [p for p in paths if _pictures(self._entries(task, p)) == {task.target.name}]

    def are_current(self, task: Task, digest: str) -> bool:
        try:
            wanted = [p for p in self._wanted(task, None) if not self._is_the_inputs(task, p)]
        except UserError:
            return False  # writing them will name the fault
        made = (self._origin(task), f"{digest} {task.target.name}")
        return set(self._earlier(task)) <= set(wanted) and all(
            made in {(entry.source, entry.settings) for entry in self._entries(task, path)}
            for path in wanted
        )

    def write(self, task: Task, digest: str, placement: np.ndarray | None) -> None:
        wanted, earlier = self._wanted(task, placement), self._earlier(task)
        for path, data in wanted.items():
            if path.exists() and path not in earlier and path.read_bytes() != data:
                raise UserError(f"{path} is in the way. Move it, or choose another -o.")
        for path in set(earlier) - wanted.keys():
            path.unlink()
        for path, data in wanted.items():
            if not self._is_the_inputs(task, path):
                with atomic(path) as partial:
                    partial.write_bytes(data)
                    made = self._origin(task), f"{digest} {task.target.name}"
                    Ledger.add(path.parent, Entry(path.name, *made, fingerprint(partial)))
