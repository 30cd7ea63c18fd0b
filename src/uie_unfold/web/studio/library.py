"""The files that the studio may read: those of one folder, and its uploads."""

import hashlib
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from platformdirs import user_pictures_path

from uie_unfold.batch.finder import File
from uie_unfold.batch.ledger import content_digest, fingerprint
from uie_unfold.batch.plan import ENHANCED, Task, mirror, mirrored, plan
from uie_unfold.errors import UserError
from uie_unfold.web.studio.uploads import Uploads


@dataclass(frozen=True)
class Item:
    id: str  # the same after a restart, and never another picture's
    name: Path  # within the folder, or within what was dropped
    file: File
    uploaded: bool = False

    @classmethod
    def of(cls, name: Path, source: Path, *, uploaded: bool = False) -> "Item":
        file = File.of(source)
        own = content_digest(source) if uploaded else file.code
        return cls(_id(own, name), name, file, uploaded)

    @property
    def source(self) -> Path:
        return self.file.path

    @property
    def label(self) -> str:
        return readable(self.name.as_posix())


def _id(*parts: object) -> str:
    return hashlib.sha256(os.fsencode(" ".join(map(str, parts)))).hexdigest()[:16]


def readable(text: object) -> str:
    """A name whose bytes are no Unicode can't be sent as it is."""
    return str(text).encode(errors="replace").decode()


def _destination(folder: Path, output: Path | None) -> Path:
    """Beside a locked card, or a card's top folder, nothing can be written."""
    usual = mirror(folder, [folder], output).absolute()
    if output or os.access(usual if usual.is_dir() else usual.parent, os.W_OK):
        return usual
    return user_pictures_path() / usual.name


class Library:
    """Pages name items by their id, and never by a path."""

    def __init__(self, folder: Path | None, output: Path | None) -> None:
        if folder and not folder.is_dir():
            raise UserError(f"{folder}: no such folder.")
        self.folder = folder.resolve() if folder else None
        if output and output.resolve() == self.folder:
            raise UserError(f"{output}: exports can't go among the originals.")
        if output and output.is_file():
            raise UserError(f"{output}: is a file, and exports need a folder.")
        self.output = self.folder and _destination(self.folder, output)
        self._found: dict[str, Item] = {}
        self._added: dict[str, Item] = {}
        self.uploads = Uploads()

    @property
    def items(self) -> list[Item]:
        return [*self._found.values(), *self._added.values()]

    def scan(self) -> None:
        if not self.folder:
            return
        found = []
        for task in plan([self.folder], self.output).tasks if self.folder.is_dir() else ():
            if self._inside(source := task.source):
                found.append(Item.of(source.relative_to(self.folder), source))
        self._found = {item.id: item for item in found}

    def _inside(self, path: Path) -> bool:
        return bool(self.folder and path.resolve().is_relative_to(self.folder) and path.is_file())

    def listed(self, code: str) -> Item:
        if item := self._found.get(code) or self._added.get(code):
            return item
        raise UserError("is no longer in the studio. Reload the page.")

    def get(self, code: str) -> Item:
        item = self.listed(code)
        if not item.uploaded and not self._inside(item.source):  # it may be a link by now
            raise UserError("is no longer in the folder.")
        return item

    def resumed(self, place: dict[str, Any]) -> str | None:
        """The id of the picture that the user was at."""
        if "name" in place:
            return next((item.id for item in self.items if item.label == place["name"]), None)
        for item in self.items if place.get("current") else ():  # as version 1 stored it
            with suppress(OSError):
                if _id(fingerprint(item.source), False, item.name) == place["current"]:
                    return item.id
        return None

    def add(self, name: Path, source: Path) -> Item:
        item = Item.of(name, source, uploaded=True)
        if self._added.setdefault(item.id, item) is not item:
            self.uploads.remove(source)
        return self._added[item.id]

    def remove(self, code: str) -> None:
        if not self.listed(code).uploaded:
            raise UserError("is an original, which the studio never deletes.")
        self.uploads.remove(self._added.pop(code).source)

    def tasks(self, wanted: list[str], folder: Path | None) -> dict[Path, Task]:
        """By source. Names are settled among all items, so they don't depend on the selection."""
        found = {item.source: item.name for item in self._found.values()}
        tasks = mirrored(found, folder, wanted) if folder else []
        added = {i.source: i.name.with_stem(i.name.stem + ENHANCED) for i in self._added.values()}
        return {task.source: task for task in tasks + mirrored(added, self.uploads.results, wanted)}
