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
        self.path, self._holds = path, holds
        with self.open() as database:
            owner, version = (
                database.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("application_id", "user_version")
            )
            used = database.execute("SELECT 1 FROM sqlite_schema").fetchone()
            if used and owner != int.from_bytes(mark):
                raise UserError(f"{path}: is another database, and does not hold {holds}.")
            if version > len(versions):
                raise UserError(f"{path}: was written by a newer uie-unfold. Upgrade to open it.")
            if version < len(versions):
                database.executescript(
                    f"BEGIN; {''.join(versions[version:])} PRAGMA user_version = {len(versions)};"
                    f"PRAGMA application_id = {int.from_bytes(mark)}; COMMIT;"
                )

    @contextmanager
    def open(self) -> Iterator[sqlite3.Connection]:
        """One transaction."""
        try:
            with closing(sqlite3.connect(self.path)) as database, database:
                yield database
        except sqlite3.Error as error:
            raise UserError(f"{self.path}: can't be used for {self._holds} ({error}).") from error

    def rows(self, statement: str, *values: object) -> list[Any]:
        with self.open() as database:
            return database.execute(statement, values).fetchall()
