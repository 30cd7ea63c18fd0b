"""Matches the studio's files with the catalog behind the page, so that a card opens at once."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, suppress

from uie_unfold.batch.finder import Finder
from uie_unfold.batch.render import Cancelled
from uie_unfold.web.studio.library import Library

_PATIENCE = 0.5  # seconds that a request waits, in which most searches end
_LAST_CHANCE = 5.0  # seconds, at the end, to read a clip that has just been edited


class Search:
    def __init__(self, finder: Finder, library: Library) -> None:
        self._finder, self._library = finder, library
        self._pool = ThreadPoolExecutor(1, "uie-search")
        self._lock = threading.Lock()
        self._started = 0  # how often; each search gives way to a newer one
        self._closed = False
        self._newest: Future[None] = self._pool.submit(lambda: None)

    @property
    def running(self) -> bool:
        """Whether edits may still be found. The marks of exports come after them."""
        return not self._newest.done()

    def start(self) -> None:
        with self._lock:
            was_running = self.running
            self._started += 1
            self._newest = self._pool.submit(self._search, self._started, exports=False)
            self._pool.submit(self._search, self._started, exports=True)
        wait([self._newest], 0 if was_running else _PATIENCE)

    def _search(self, number: int, *, exports: bool) -> None:
        def check() -> None:
            if self._closed or (exports and number != self._started):
                raise Cancelled

        files = [item.file for item in self._library.items]
        steps = self._finder.searching(files, check, exports=exports)
        with suppress(Cancelled), closing(steps):
            for _ in steps if number == self._started else ():
                if self._closed or number != self._started:
                    break

    def close(self) -> None:
        if self._finder.has_waiting():
            wait([self._newest], _LAST_CHANCE)
        self._closed = True
        self._pool.shutdown(cancel_futures=True)
