"""What the studio remembers, in one SQLite file away from the pictures.

Pictures are known by `identity`'s keys, so their edits follow them from a card to a disk. A key
takes reading the whole file, so a change is first stored under the file's code, and waits there.
"""

import hashlib
import json
import os
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from platformdirs import user_data_path

from uie_unfold.batch.records import UNTOUCHED, UNUSABLE, Change, Record, Values
from uie_unfold.correction.value import Correction
from uie_unfold.database import Database
from uie_unfold.errors import UserError
from uie_unfold.files import atomic
from uie_unfold.jobs.look import Look
from uie_unfold.media.identity import Identity

_VERSIONS = [
    """
    CREATE TABLE pictures (key TEXT PRIMARY KEY, look TEXT NOT NULL, keeper INTEGER NOT NULL);
    CREATE TABLE corrections (id TEXT PRIMARY KEY, name TEXT NOT NULL, json TEXT NOT NULL);
    CREATE TABLE exports (path BLOB PRIMARY KEY, key TEXT NOT NULL, look TEXT NOT NULL);
    CREATE TABLE places (folder BLOB PRIMARY KEY, place TEXT NOT NULL);
    """,
    # Version 1 knew a file by its fingerprint. A row stays in `pictures` until its file is seen.
    """
    CREATE TABLE edits (
        key TEXT PRIMARY KEY, look TEXT NOT NULL, keeper INTEGER, orientation INTEGER NOT NULL
    );
    CREATE TABLE files (code TEXT PRIMARY KEY, key TEXT NOT NULL, orientation INTEGER NOT NULL);
    CREATE TABLE waiting (code TEXT NOT NULL, look TEXT NOT NULL, keeper INTEGER);
    CREATE TABLE claims (key TEXT PRIMARY KEY, fingerprint TEXT NOT NULL);
    CREATE INDEX exports_by_key ON exports (key);
    CREATE TABLE revision AS SELECT 0 AS number;
    """,
]
_REVISION = "SELECT total(number) FROM revision"  # a number, whatever its row holds
_HOLDS, _MARK = "the studio's edits", b"UIEe"


class Claim(NamedTuple):
    """A row of version 1, and the pictures that have its fingerprint."""

    record: Record | None
    pictures: set[Identity]

    def records(self) -> dict[str, Record]:
        if self.record is None:
            return {}
        is_sure = len({picture.key for picture in self.pictures}) == 1
        keeper = self.record.keeper if is_sure or not self.record.keeper else None
        return {key: Record(self.record.look, keeper, turn) for key, turn in self.pictures}


def _sizes(keys: Mapping[str, object]) -> set[int]:
    """Of the files whose fingerprints are among these."""
    starts = (key.partition("-")[0] for key in keys)
    return {int(start) for start in starts if start.isdecimal()}


@dataclass(frozen=True)
class Contents:
    revision: int
    records: dict[str, Record]  # by key
    waiting: dict[str, list[Change]]  # by a file's code, the newest last
    early: dict[str, Record]  # version 1's, by fingerprint
    exported: dict[str, list[tuple[Path, Values]]]  # by key or fingerprint, the newest last
    folders: list[Path]  # that the studio has opened

    @cached_property
    def early_sizes(self) -> set[int]:
        return _sizes(self.early)

    @cached_property
    def early_export_sizes(self) -> set[int]:
        return _sizes(self.exported)


def _text(data: bytes) -> str:
    return data.decode(errors="replace")


def _object(text: str) -> dict[str, Any]:
    """An empty one in place of a damaged one."""
    with suppress(ValueError, TypeError):
        if isinstance(values := json.loads(text), dict):
            return values
    return {}


def _path(stored: object) -> Path:
    """A damaged one leads nowhere."""
    return Path(os.fsdecode(stored) if isinstance(stored, bytes) else str(stored))


def _change(look: str, keeper: int | None) -> Change:
    return Change(_object(look), None if keeper is None else bool(keeper))


def default_path() -> Path:
    return user_data_path("uie-unfold", appauthor=False) / "studio.sqlite"


class Catalog:
    """Every change is on disk when its call returns. Several programs may share one."""

    def __init__(self, path: Path) -> None:
        if not path.exists():
            with atomic(path) as new, Database(new, _HOLDS, _MARK, _VERSIONS).open():
                pass
        if not path.stat().st_size:
            raise UserError(
                f"{path}: is empty, and should hold {_HOLDS}. "
                "Restore it from a backup, or delete it to start anew."
            )
        self.path, self._database = path, Database(path, _HOLDS, _MARK, _VERSIONS)
        self.correction = lru_cache(maxsize=64)(self._correction)
        self._contents: Contents | None = None

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection]:
        with self._database.reading() as database:
            database.text_factory = _text  # or one damaged row would stop all reading
            yield database

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._database.open() as database:
            database.text_factory = _text
            # This takes the lock.
            if not database.execute("UPDATE revision SET number = number + 1").rowcount:
                database.execute("INSERT INTO revision VALUES (1)")
            yield database

    def _rows(self, statement: str, *values: object) -> list[Any]:
        with self._reading() as database:
            return database.execute(statement, values).fetchall()

    def revision(self) -> int:
        """Rises whenever any program changes an edit."""
        return int(self._rows(_REVISION)[0][0])

    def contents(self) -> Contents:
        known = self._contents
        if known is None or known.revision != self.revision():
            self._contents = known = self._read()
        return known

    def _read(self) -> Contents:
        tables = "edits", "waiting", "pictures", "exports", "places"
        with self._reading() as database:
            (revision,) = database.execute(_REVISION).fetchone()
            edits, changes, early, exports, places = [
                database.execute(f"SELECT * FROM {table} ORDER BY rowid").fetchall()
                for table in tables
            ]
        waiting, exported = defaultdict(list), defaultdict(list)
        for code, look, keeper in changes:
            waiting[code].append(_change(look, keeper))
        for path, key, look in exports:
            exported[str(key)].append((_path(path), _object(look)))
        return Contents(
            revision=int(revision),
            records={str(key): self._record(*row) for key, *row in edits},
            waiting=dict(waiting),
            early={str(key): self._record(*row) for key, *row in early},
            exported=dict(exported),
            folders=[_path(folder) for folder, _ in places if folder],
        )

    def _record(self, text: str, keeper: object, orientation: int = 1) -> Record:
        """A look that can't be used concerns its own picture alone."""
        try:
            look = json.loads(text)
            if not isinstance(look, dict):
                raise TypeError("It names no sliders.")
            Look.from_dict(look, self.correction)
        except (ValueError, TypeError, UserError) as error:
            look = {UNUSABLE: str(error).rstrip(".")}
        return Record(look, None if keeper is None else keeper == 1, orientation)

    def look(self, values: Mapping[str, Any]) -> Look:
        if UNUSABLE in values:
            raise UserError(
                f"has a damaged edit in {self.path} ({values[UNUSABLE]}). "
                "Press R in the studio to reset it."
            )
        try:
            return Look.from_dict(values, self.correction)
        except (ValueError, TypeError) as error:
            raise UserError(f"has an edit that can't be used. {error}") from error

    def identities(self) -> dict[str, Identity]:
        return {code: Identity(*rest) for code, *rest in self._rows("SELECT * FROM files")}

    def save(self, changes: Mapping[str, Change]) -> dict[str, str]:
        """By the files' codes. Returns why any of them was refused."""
        rows, refused = [], {}
        for code, change in changes.items():
            try:
                self.look({name: part for name, part in change.look.items() if part is not None})
                rows.append((code, json.dumps(change.look), change.keeper))
            except UserError as error:
                refused[code] = str(error)
        with self._writing() as database:
            database.executemany("INSERT INTO waiting VALUES (?, ?, ?)", rows)
            self._settle(database)
        return refused

    def learn(self, identities: Mapping[str, Identity], claims: Mapping[str, Claim]) -> None:
        """Store which pictures some files hold, by code, and what is theirs of version 1."""
        with self._writing() as database:
            files = [(code, *identity) for code, identity in identities.items()]
            database.executemany("REPLACE INTO files VALUES (?, ?, ?)", files)
            for name, claim in claims.items():
                for key, record in claim.records().items():
                    database.execute(
                        "INSERT OR IGNORE INTO edits SELECT ?, look, ?, ? FROM pictures "
                        "WHERE key = ?",
                        (key, record.keeper, record.orientation, name),
                    )
                    database.execute("REPLACE INTO claims VALUES (?, ?)", (key, name))
                database.execute("DELETE FROM pictures WHERE key = ?", (name,))
                if len(claim.pictures) == 1:
                    ((key, _),) = claim.pictures
                    database.execute("UPDATE exports SET key = ? WHERE key = ?", (key, name))
            self._settle(database)

    def _settle(self, database: sqlite3.Connection) -> None:
        """Merge each waiting change whose file has been read into its picture's row."""
        ready = database.execute(
            "SELECT key, orientation, look, keeper FROM waiting JOIN files USING (code) "
            "ORDER BY waiting.rowid"
        )
        for key, orientation, *columns in ready.fetchall():
            change = _change(*columns)
            row = database.execute("SELECT * FROM edits WHERE key = ?", (key,)).fetchone()
            record = self._record(*row[1:]) if row else UNTOUCHED
            if record.keeper is None and change.keeper:  # so its lookalikes were not the keeper
                database.execute(
                    "UPDATE edits SET keeper = 0 WHERE keeper IS NULL AND key IN (SELECT other.key "
                    "FROM claims JOIN claims AS other USING (fingerprint) WHERE claims.key = ?)",
                    (key,),
                )
            record = record.turned(orientation).changed(change)
            if row and not change.look:  # a damaged look may yet be mended
                database.execute("UPDATE edits SET keeper = ? WHERE key = ?", (record.keeper, key))
            else:
                values = key, json.dumps(record.look), record.keeper, orientation
                database.execute("REPLACE INTO edits VALUES (?, ?, ?, ?)", values)
        database.execute("DELETE FROM waiting WHERE code IN (SELECT code FROM files)")

    def add_correction(self, correction: Correction, name: str) -> str:
        text = correction.to_json()
        code = hashlib.sha256(text.encode()).hexdigest()[:16]
        with self._writing() as database:
            row = code, name, text
            database.execute("INSERT OR IGNORE INTO corrections VALUES (?, ?, ?)", row)
        return code

    def _correction(self, code: str) -> Correction:
        for name, text in self._rows("SELECT name, json FROM corrections WHERE id = ?", code):
            return Correction.from_json(text, name)
        raise ValueError("Its correction is not stored.")

    def correction_names(self) -> dict[str, str]:
        return dict(self._rows("SELECT id, name FROM corrections"))

    def add_export(self, path: Path, key: str, look: Values) -> None:
        row = os.fsencode(path.absolute()), key, json.dumps(look)
        with self._writing() as database:
            database.execute("REPLACE INTO exports VALUES (?, ?, ?)", row)

    def place(self, folder: Path | None) -> dict[str, Any]:
        """Where the user was in this folder, and how the studio was set."""
        rows = self._rows("SELECT place FROM places WHERE folder = ?", os.fsencode(folder or ""))
        return _object(rows[0][0]) if rows else {}

    def set_place(self, folder: Path | None, **changes: Any) -> None:
        """Not worth a message if the disk is full."""
        place = json.dumps(self.place(folder) | changes)
        with suppress(UserError):
            self._database.rows(
                "REPLACE INTO places VALUES (?, ?)", os.fsencode(folder or ""), place
            )
