"""Sharing out a picture's rows. Kernels release the GIL, so threads are enough."""

import os
from collections.abc import Callable
from functools import cache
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


def share_rows(run: Callable[[int, int], None], rows: int, size: int, threads: int | None) -> None:
    """Call `run(top, bottom)` for ranges that cover `rows`, each of which holds `size` pixels."""
    count = max(1, min(threads or cores(), rows, rows * size // _WORTH_A_THREAD))
    here, *others = pairwise(rows * part // count for part in range(count + 1))
    submitted = []
    for bounds in others:
        try:
            submitted.append(_pool(os.getpid()).submit(run, *bounds))
        except RuntimeError:  # pools take no work once the main thread has returned
            run(*bounds)
    run(*here)
    for future in submitted:
        future.result()
