"""Telling whether two paths name one file, and writing a file whole or not at all."""

import hashlib
import os
import unicodedata
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path


def folded(path: Path) -> str:
    """Cards and most laptops ignore letter case and Unicode form."""
    return unicodedata.normalize("NFC", os.path.abspath(path)).casefold()  # noqa: PTH100


def place_on_disk(path: Path) -> Hashable:
    """Equal for all names of one file or folder, which must exist."""
    stat = path.stat()
    if stat.st_ino:
        return stat.st_dev, stat.st_ino
    # WebDAV and sshfs on Windows give 0 for every inode.
    if path.is_dir():
        return os.path.normcase(path.resolve())
    return folded(path.resolve()), stat.st_size


def is_same(first: Path, second: Path) -> bool:
    return first.exists() and second.exists() and place_on_disk(first) == place_on_disk(second)


def _prefix(path: Path) -> str:
    return f".uie-{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16]}"


def partial_path(path: Path) -> Path:
    """A new hidden name beside `path`."""
    return path.with_name(f"{_prefix(path)}-{os.urandom(4).hex()}.partial")


def flush(path: Path) -> None:
    with path.open("rb+") as stream:
        os.fsync(stream.fileno())


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden sibling to write, and move it to `path` once it is whole and on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = partial_path(path)
    try:
        yield partial
        flush(partial)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def partials(paths: list[Path]) -> Iterator[Path]:
    """What was left behind by unfinished attempts to write `paths`."""
    wanted = {(path.parent, _prefix(path)) for path in paths}
    for folder in {path.parent for path in paths}:
        for partial in folder.glob(".uie-*.partial"):
            if (folder, partial.name.rpartition("-")[0]) in wanted:
                yield partial


def remove_partials(paths: list[Path]) -> None:
    for partial in partials(paths):
        partial.unlink(missing_ok=True)
