"""Copies of dropped files, in a temporary folder that lasts as long as the studio."""

import re
import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import ExitStack, suppress
from pathlib import Path

from uie_unfold.batch import locks
from uie_unfold.errors import UserError
from uie_unfold.media.formats import NOT_MEDIA, format_of

FILE_LIMIT = 4 << 30  # bytes
TOTAL_LIMIT = 16 << 30
_PREFIX = "uie-studio-"
_LONGEST_NAME = 220  # bytes, which leaves room for what an export adds
_DEEPEST = 8  # folders


class TooLarge(UserError):
    pass


def safe_name(given: str) -> Path:
    """A relative path that stays inside its folder. A name too long for a disk loses its middle."""
    parts = []
    for part in given.split("/")[-_DEEPEST:]:
        data = re.sub(r'[\x00-\x1f<>:"\\|?*]', "_", part).strip(". ").encode()
        half = _LONGEST_NAME // 2
        data = data[:half] + b"~" + data[-half:] if len(data) > _LONGEST_NAME else data
        parts.append(data.decode(errors="ignore"))
    name = Path(*parts)
    if not format_of(name):
        raise UserError(NOT_MEDIA)
    return name


def _remove_abandoned() -> None:
    """A studio that was killed left its folder, and nothing holds the lock in it."""
    for lock in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/{locks.NAME}"):
        with suppress(OSError):
            if locks.is_free(lock.parent):
                shutil.rmtree(lock.parent)


class Uploads:
    def __init__(self) -> None:
        _remove_abandoned()
        self.folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
        self.results = self.folder / "results"
        self._bytes, self._held = 0, ExitStack()
        self._held.callback(shutil.rmtree, self.folder, ignore_errors=True)
        self._held.enter_context(locks.locked(self.folder, lambda _: None))

    async def store(self, name: Path, declared: int, chunks: AsyncIterator[bytes]) -> Path:
        self._check(declared, self._bytes + declared)
        path, size = Path(tempfile.mkdtemp(dir=self.folder), name.name), 0
        try:
            with path.open("wb") as stream:
                async for chunk in chunks:
                    size += len(chunk)
                    self._bytes += len(chunk)
                    self._check(size, self._bytes)
                    stream.write(chunk)
        except BaseException:
            self._bytes -= size
            shutil.rmtree(path.parent)
            raise
        return path

    def remove(self, path: Path) -> None:
        self._bytes -= path.stat().st_size
        shutil.rmtree(path.parent, ignore_errors=True)

    def hide(self, text: str) -> str:
        """Without the temporary folders, which mean nothing to the user."""
        return re.sub(re.escape(str(self.folder)) + r"[/\\][^/\\]+[/\\]", "", text)

    @staticmethod
    def _check(one: int, together: int) -> None:
        if one > FILE_LIMIT or together > TOTAL_LIMIT:
            raise TooLarge(
                f"is over the limit of {FILE_LIMIT >> 30} GB a file and {TOTAL_LIMIT >> 30} GB "
                "in all. Open its folder instead, with `uie studio FOLDER`."
            )

    def close(self) -> None:
        self._held.close()
