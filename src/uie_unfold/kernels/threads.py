"""Sharing out a picture's rows. Kernels release the GIL, so threads are enough."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from itertools import pairwise
from typing import Any

_WORTH_A_THREAD = 200_000  # pixels, or blocks of them


def cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(_process: int) -> Any:
    """One pool to a process: threads don't survive a fork."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(cores(), "uie-kernel")


@contextmanager
def meanwhile(*works: Callable[[], object]) -> Iterator[None]:
    """Do these on other threads during the block. None outlasts it, to hold a lock over a fork."""
    submitted = []
    for work in works:
        try:
            submitted.append(_pool(os.getpid()).submit(work))
        except RuntimeError:  # pools take no work once the main thread has returned
            work()
    try:
        yield
    finally:
        for future in submitted:
            future.result()


def share_rows(run: Callable[[int, int], None], rows: int, size: int, threads: int | None) -> None:
    """Call `run(top, bottom)` for ranges that cover `rows`, each of which holds `size` pixels."""
    count = max(1, min(threads or cores(), rows, rows * size // _WORTH_A_THREAD))
    here, *others = pairwise(rows * part // count for part in range(count + 1))
    with meanwhile(*(partial(run, *bounds) for bounds in others)):
        run(*here)
