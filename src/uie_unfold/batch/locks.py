"""Runs that write to one folder take turns."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

NAME = ".uie-unfold.lock"
_RETRY = 0.2  # seconds

if sys.platform == "win32":
    import msvcrt

    def _lock(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
else:
    import fcntl

    def _lock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _take(path: Path) -> int | None:
    """The open, locked file; None if another run has it. The system frees it if that one dies."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        _lock(descriptor)
        held, named = os.fstat(descriptor), path.stat()  # its last holder removes it
        has_inodes = held.st_ino and named.st_ino
        if not has_inodes or os.path.samestat(held, named):
            return descriptor
    except (BlockingIOError, PermissionError, FileNotFoundError):
        pass
    except OSError:  # a share that has no locks
        return descriptor
    os.close(descriptor)
    return None


def is_free(folder: Path) -> bool:
    descriptor = _take(folder / NAME)
    if descriptor is not None:
        os.close(descriptor)
    return descriptor is not None


@contextmanager
def locked(folder: Path, waiting: Callable[[Path], None]) -> Iterator[None]:
    """`waiting` is called while another run has the folder, and may raise."""
    path, descriptor = folder / NAME, None
    with suppress(OSError):  # if nothing can be written there, each file will say so
        while (descriptor := _take(path)) is None:
            waiting(folder)
            time.sleep(_RETRY)
    try:
        yield
    finally:
        if descriptor is not None:
            if sys.platform == "win32":  # there an open file can't be removed
                os.close(descriptor)
            with suppress(OSError):
                path.unlink()
            if sys.platform != "win32":
                os.close(descriptor)
