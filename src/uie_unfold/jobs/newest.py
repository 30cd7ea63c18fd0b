"""Passing a live feed's frames between threads."""

import threading
import time
from collections import deque
from typing import Generic, TypeVar

FRESH = 0.07  # seconds
_KEPT = 3
_Value = TypeVar("_Value")


class Newest(Generic[_Value]):
    """A queue in which a value only waits while it is `FRESH`, unless it is the newest.

    So a reader that keeps up loses nothing from a burst, and a slow one does not fall behind.
    """

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._kept = deque[tuple[int, float, _Value]](maxlen=_KEPT)
        self.count = 0

    def put(self, value: _Value) -> None:
        with self._changed:
            self.count += 1
            self._kept.append((self.count, time.monotonic(), value))
            self._changed.notify_all()

    def after(self, seen: int, timeout: float) -> tuple[int, _Value] | None:
        """The next value past the number `seen`, and its own number."""
        with self._changed:
            if not self._changed.wait_for(lambda: self.count > seen, timeout):
                return None
            stale = time.monotonic() - FRESH
            return next(
                (number, value)
                for number, put_at, value in self._kept
                if number == self.count or (number > seen and put_at > stale)
            )
