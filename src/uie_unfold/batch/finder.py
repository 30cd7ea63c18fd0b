"""Which picture of the catalog each file holds, found by reading as little as can be."""

import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import NamedTuple

from uie_unfold.batch.catalog import Catalog, Claim
from uie_unfold.batch.ledger import file_code, fingerprint
from uie_unfold.batch.lookalikes import Lookalikes
from uie_unfold.batch.records import UNTOUCHED, Record
from uie_unfold.errors import UserError, explain
from uie_unfold.media.identity import Identity, identify, sketch, sketch_in

_STORE_EVERY = 0.5  # seconds
Check = Callable[[], None]  # called while a file is read; it may raise to stop that


class File(NamedTuple):
    """A file as it was when it was listed."""

    path: Path
    code: str  # any writing to it gives it another
    size: int
    date: int

    @classmethod
    def of(cls, path: Path) -> "File":
        stat = path.stat()
        return cls(path, file_code(path), stat.st_size, stat.st_mtime_ns)

    def seems_unchanged(self) -> bool:
        now = self.path.stat()
        return (now.st_size, now.st_mtime_ns) == (self.size, self.date)


def _read(file: File, check: Check = lambda: None) -> Identity:
    identity = identify(file.path, check)
    if not file.seems_unchanged():
        raise UserError("has changed on disk. Try again.")
    return identity


class Finder:
    """Safe to share between threads. It works on when the catalog can't be written."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog, self._lock = catalog, threading.Lock()
        self._identities = catalog.identities()  # by the files' codes
        self._at_start = catalog.contents()  # version 1's rows only get fewer
        self._sketches: dict[str, str] = {}
        self._seen: dict[File, Identity] = {}  # kept apart, as the catalog has no need of them yet
        self._unstored: dict[str, Identity] = {}
        self._claims: dict[str, Claim] = {}  # by fingerprint, until they are stored
        self._claimed: set[str] = set()
        self._lookalikes = Lookalikes(self._at_start.folders)

    @property
    def progress(self) -> int:
        return len(self._identities)

    def has_waiting(self) -> bool:
        """Whether any change waits for its file to be read."""
        with suppress(UserError):
            return bool(self._catalog.contents().waiting)
        return False

    def known(self, file: File) -> Identity | None:
        return self._identities.get(file.code)

    def seen(self, file: File) -> Identity | None:
        return self.known(file) or self._seen.get(file)

    def see(self, file: File) -> None:
        """Read one that is on screen, so that it takes edits after another program has rated it."""
        with suppress(OSError, UserError):
            self._seen[file] = self.seen(file) or _read(file)

    def store_seen(self) -> None:
        """For the edits that a page takes while the studio is stopped."""
        for file in list(self._seen):
            with suppress(OSError):
                self.identify(file)
        self.store()

    def identify(self, file: File, check: Check = lambda: None) -> Identity:
        """Reads it whole, unless that was done before. `store` saves what was learned."""
        if identity := self.known(file):
            return identity
        identity = self._seen.get(file) or _read(file, check)
        if file.seems_unchanged():  # or its fingerprint is another's
            self._claim(file, identity, check)
        with self._lock:
            self._identities[file.code] = self._unstored[file.code] = identity
        return identity

    def _claim(self, file: File, identity: Identity, check: Check) -> None:
        """Tie a row of version 1 to its picture.

        Its fingerprint also fits a retouched copy. If one is to be found, both get the edit, and
        neither the keeper mark.
        """
        stored = self._at_start
        if file.size not in stored.early_sizes and file.size not in stored.early_export_sizes:
            return
        name, pictures = fingerprint(file.path), {identity}
        if name in self._claimed:
            return
        if stored.early.get(name, UNTOUCHED) != UNTOUCHED:
            for path in self._lookalikes.of(file.path):
                with suppress(OSError):
                    pictures.add(identify(path, check))
        with self._lock:
            self._claimed.add(name)
            self._claims[name] = Claim(stored.early.get(name), pictures)

    def store(self) -> None:
        with self._lock, suppress(UserError):  # if the disk is full, they are kept for a later try
            if self._unstored:
                self._catalog.learn(self._unstored, self._claims)
                self._unstored, self._claims = {}, {}

    def searching(
        self, files: Sequence[File], check: Check = lambda: None, *, exports: bool = False
    ) -> Generator[dict[File, str]]:
        """Identify those that may have an edit or, with `exports`, an export.

        Each step takes one file, and yields it with the reason if it can't be read.
        """
        stored, last_stored = self._catalog.contents(), monotonic()
        sketches = {sketch_in(key) for key in (stored.exported if exports else stored.records)}
        sizes = stored.early_export_sizes if exports else stored.early_sizes
        early = stored.exported if exports else stored.early
        self._lookalikes.add(file.path for file in files if file.size in stored.early_sizes)

        def may_be_stored(file: File) -> bool:
            if file.code in stored.waiting:
                return True
            if file.size in sizes and fingerprint(file.path) in early:
                return True
            if sketches and file.code not in self._sketches:
                self._sketches[file.code] = sketch(file.path)
            return self._sketches.get(file.code) in sketches

        # The newest change comes first.
        rank = {code: -1 - place for place, code in enumerate(stored.waiting)}
        try:
            for file in sorted(files, key=lambda file: rank.get(file.code, 0)):
                try:
                    if not self.known(file) and may_be_stored(file):
                        identity = self.identify(file, check)
                        sketches.add(sketch_in(identity.key))  # its copies share the edit
                except (OSError, UserError) as error:
                    yield {file: explain(error)}
                else:
                    yield {}
                if monotonic() > last_stored + _STORE_EVERY:
                    self.store()
                    last_stored = monotonic()
        finally:
            self.store()

    def search(self, files: Sequence[File]) -> dict[File, str]:
        """Returns why any of them can't be read."""
        return {file: why for step in self.searching(files) for file, why in step.items()}

    def records(self, files: Sequence[File]) -> dict[str, Record]:
        """By code, for those that have one, as far as the search has come."""
        with self._lock:
            stored, claims = self._catalog.contents(), list(self._claims.values())
        records = {key: one for claim in claims for key, one in claim.records().items()}
        records |= stored.records
        found = {}
        for file in files:
            record = UNTOUCHED
            if (identity := self.known(file)) and identity.key in records:
                record = records[identity.key].turned(identity.orientation)
            for change in stored.waiting.get(file.code, ()):
                record = record.changed(change)
            if record.look or record.keeper is not False:
                found[file.code] = record
        return found
