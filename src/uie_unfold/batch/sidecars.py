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
from uie_unfold.files import atomic, remove_partials
from uie_unfold.jobs.settings import Settings
from uie_unfold.media import world
from uie_unfold.media.formats import format_of, is_video


def _listing(folder: Path) -> dict[str, list[str]]:
    names = defaultdict(list)
    for name in sorted(os.listdir(folder)) if os.access(folder, os.R_OK) else []:  # noqa: PTH208
        names[name.casefold()].append(name)
    return names


def pictures_of(path: Path, ledger: Ledger) -> set[str]:
    """The names of the outputs that a sidecar was written for."""
    return {entry.settings.partition(" ")[2] for entry in ledger.wrote(path)} - {""}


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
        return any(path.resolve() == own.resolve() for own in self._of_the_input(task).values())

    def _earlier(self, task: Task) -> list[Path]:
        """Those that were written for this output, and for no other."""
        paths = (task.target.with_name(kind.names(task.target)[0]) for kind in world.KINDS)
        return [path for path in paths if pictures_of(path, self._ledger) == {task.target.name}]

    def are_current(self, task: Task, digest: str) -> bool:
        try:
            wanted = [p for p in self._wanted(task, None) if not self._is_the_inputs(task, p)]
        except UserError:
            return False  # writing them will name the fault
        made = (self._origin(task), f"{digest} {task.target.name}")
        return set(self._earlier(task)) <= set(wanted) and all(
            made in {(entry.source, entry.settings) for entry in self._ledger.wrote(path)}
            for path in wanted
        )

    def write(self, task: Task, digest: str, placement: np.ndarray | None, overwrite: bool) -> None:
        """With `overwrite`, also over others' files that belong to a picture that is replaced."""
        replace = overwrite and task.target.exists()
        wanted, earlier = self._wanted(task, placement), self._earlier(task)
        for path, data in wanted.items():
            free = path in earlier or (replace and not self._is_the_inputs(task, path))
            if path.exists() and not free and path.read_bytes() != data:
                raise UserError(f"{path} is in the way. Move it, or choose another -o.")
        for path in set(earlier) - wanted.keys():
            path.unlink()
        remove_partials(list(wanted))
        for path, data in wanted.items():
            if not self._is_the_inputs(task, path):
                with atomic(path) as partial:
                    partial.write_bytes(data)
                    made = self._origin(task), f"{digest} {task.target.name}"
                    Ledger.add(path.parent, Entry(path.name, *made, fingerprint(partial)))
