"""Writing a file so that its final name never holds a part of it."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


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


def remove_partials(paths: list[Path]) -> None:
    """Delete what was left behind by unfinished attempts to write `paths`."""
    wanted = {(path.parent, _prefix(path)) for path in paths}
    for folder in {path.parent for path in paths}:
        for partial in folder.glob(".uie-*.partial"):
            if (folder, partial.name.rpartition("-")[0]) in wanted:
                partial.unlink(missing_ok=True)
