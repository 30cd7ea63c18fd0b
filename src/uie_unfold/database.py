"""A SQLite file with a version."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from uie_unfold.errors import UserError


class Database:
    """Safe to share between threads. `versions` holds the SQL that leads to each version."""

    def __init__(self, path: Path, holds: str, mark: bytes, versions: Sequence[str]) -> None:
        self.path, self._holds, self._versions = path, holds, versions
        self._owner = int.from_bytes(mark)
        with self.reading() as database:
            if database.execute("PRAGMA quick_check").fetchone() != ("ok",):
                raise sqlite3.DatabaseError("it is damaged")

    def _upgrade(self, database: sqlite3.Connection) -> None:
        owner, version, used = database.execute(
            "SELECT *, (SELECT 1 FROM sqlite_schema) "
            "FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        newest = len(self._versions)
        if used and owner != self._owner:
            raise UserError(f"{self.path}: is another database, and does not hold {self._holds}.")
        if version > newest:
            raise UserError(f"{self.path}: was written by a newer uie-unfold. Upgrade to open it.")
        if version < newest:
            database.executescript(
                f"BEGIN; {''.join(self._versions[version:])} PRAGMA user_version = {newest};"
                f"PRAGMA application_id = {self._owner}; COMMIT;"
            )

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path)) as database:
                yield database
        except sqlite3.Error as error:
            is_damaged = type(error) is sqlite3.DatabaseError  # not a full disk or a lock
            way = " Restore it from a backup, or move it away to start anew." if is_damaged else ""
            raise UserError(
                f"{self.path}: can't be used for {self._holds} ({error}).{way}"
            ) from error

    @contextmanager
    def open(self) -> Iterator[sqlite3.Connection]:
        """One transaction."""
        with self._connected() as database, database:
            self._upgrade(database)
            yield database

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One state of it. An old file on a full or read-only disk is upgraded in memory."""
        with self._connected() as database, closing(sqlite3.connect(":memory:")) as copy:
            current = database
            try:
                self._upgrade(database)
            except sqlite3.OperationalError:
                database.rollback()
                database.execute("PRAGMA user_version")  # raises if locked; a backup would wait
                database.backup(copy)
                self._upgrade(current := copy)
            current.execute("BEGIN")
            yield current

    def rows(self, statement: str, *values: object) -> list[Any]:
        with self.open() as database:
            return database.execute(statement, values).fetchall()
