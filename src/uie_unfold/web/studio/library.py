"""The files that the studio may read: those of one folder, and its uploads."""

import re
import shutil
import tempfile
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path

from uie_unfold.batch.plan import Task, plan
from uie_unfold.errors import UserError
from uie_unfold.media.formats import NOT_MEDIA, format_of

UPLOAD_LIMIT = 4 << 30  # bytes in one file
UPLOADS_LIMIT = 16 << 30  # in all of them


class TooLarge(UserError):
    pass


@dataclass(frozen=True)
class Item:
    name: str
    task: Task
    uploaded: bool


class Library:
    """Pages name items by their number, and never by a path."""

    def __init__(self, folder: Path | None, output: Path | None) -> None:
        if folder and not folder.is_dir():
            raise UserError(f"{folder}: no such folder.")
        self.folder = folder.resolve() if folder else None
        self.items: list[Item] = []
        if self.folder:
            if output and output.resolve() == self.folder:
                raise UserError(f"{output}: exports can't go among the originals.")
            for task in plan([self.folder], output).tasks:
                if self._inside(task.source):
                    self.items.append(Item(str(task.source.relative_to(self.folder)), task, False))
        self.scratch = Path(tempfile.mkdtemp(prefix="uie-studio-"))
        self._uploaded_bytes = 0

    def _inside(self, path: Path) -> bool:
        return bool(self.folder and path.resolve().is_relative_to(self.folder) and path.is_file())

    def get(self, number: int) -> Item:
        if not 0 <= number < len(self.items):
            raise UserError("There is no such picture.")
        item = self.items[number]
        if not item.uploaded and not self._inside(item.task.source):  # it may be a link by now
            raise UserError("is no longer in the folder.")
        return item

    async def upload(self, name: str, declared: int, chunks: AsyncIterator[bytes]) -> int:
        """Store a file, and return its number."""
        given = Path(re.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", name).lstrip("."))
        if not format_of(given):
            raise UserError(NOT_MEDIA)
        self._check_size(declared, self._uploaded_bytes + declared)
        place, size = Path(tempfile.mkdtemp(dir=self.scratch)), 0
        path = place / (given.stem[:50] + given.suffix)
        try:
            with path.open("wb") as stream:
                async for chunk in chunks:
                    size += len(chunk)
                    self._uploaded_bytes += len(chunk)
                    self._check_size(size, self._uploaded_bytes)
                    stream.write(chunk)
        except BaseException:
            self._uploaded_bytes -= size
            shutil.rmtree(place)
            raise
        self.items.append(Item(name, plan([path], None).tasks[0], True))
        return len(self.items) - 1

    @staticmethod
    def _check_size(one: int, together: int) -> None:
        if one > UPLOAD_LIMIT or together > UPLOADS_LIMIT:
            raise TooLarge(
                f"is over the limit of {UPLOAD_LIMIT >> 30} GB a file and {UPLOADS_LIMIT >> 30} GB "
                "in all. Open its folder instead, with `uie studio FOLDER`."
            )

    def close(self) -> None:
        shutil.rmtree(self.scratch, ignore_errors=True)
