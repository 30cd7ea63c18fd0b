"""Files that have one fingerprint, which version 1 of the catalog took for one picture."""

import threading
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from uie_unfold.batch.ledger import fingerprint
from uie_unfold.batch.plan import walk
from uie_unfold.media.formats import format_of


class Lookalikes:
    """Looks among the files that it is given, beside them, and all through the `opened` folders.

    Each file is sampled at most once, since all of a camera's uncompressed files have one size.
    """

    def __init__(self, opened: Iterable[Path]) -> None:
        self._lock, self._unwalked = threading.Lock(), list(opened)
        self._seen: set[Path] = set()  # files and folders
        self._by_size: dict[int, list[Path]] = defaultdict(list)  # those not yet sampled
        self._by_fingerprint: dict[str, list[Path]] = defaultdict(list)

    def _add(self, paths: Iterable[Path]) -> None:
        for path in (path.absolute() for path in paths):
            with suppress(OSError):
                if path not in self._seen and format_of(path) and path.is_file():
                    self._seen.add(path)
                    self._by_size[path.stat().st_size].append(path)

    def add(self, paths: Iterable[Path]) -> None:
        with self._lock:
            self._add(paths)

    def of(self, path: Path) -> list[Path]:
        path = path.absolute()
        with self._lock:
            while self._unwalked:
                self._add(walk(self._unwalked.pop(), {}))
            if path.parent not in self._seen:
                self._seen.add(path.parent)
                self._add(path.parent.glob("[!.]*"))
            for other in self._by_size.pop(path.stat().st_size, ()):
                with suppress(OSError):
                    self._by_fingerprint[fingerprint(other)].append(other)
            return [other for other in self._by_fingerprint[fingerprint(path)] if other != path]
