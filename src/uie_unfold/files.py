"""Writing a file so that its final name never holds a part of it."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden sibling to write, and move it to `path` once it is whole and on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{_partial_prefix(path)}{os.urandom(4).hex()}.partial")
    try:
        yield partial
        with partial.open("rb+") as stream:
            os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _partial_prefix(path: Path) -> str:
    return f".uie-{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16]}-"


def remove_partials(paths: list[Path]) -> None:
    """Delete what killed processes left behind while they wrote `paths`."""
    wanted = {path.with_name(_partial_prefix(path)) for path in paths}
    for folder in {path.parent for path in paths}:
        for partial in folder.glob(".uie-*.partial"):
            if partial.with_name(partial.name.rpartition("-")[0] + "-") in wanted:
                partial.unlink(missing_ok=True)
