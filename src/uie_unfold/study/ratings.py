"""Participants and their ratings, in SQLite. Each rating is committed as it is given."""

import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from uie_unfold.errors import UserError
from uie_unfold.study.trials import Trial

APPLICATION_ID = int.from_bytes(b"UIEs")
FORMAT_VERSION = 1
_SCHEMA = f"""
BEGIN;
CREATE TABLE participants (name TEXT PRIMARY KEY, secret TEXT NOT NULL);
CREATE TABLE ratings (
    participant TEXT NOT NULL REFERENCES participants,
    method TEXT NOT NULL,
    picture TEXT NOT NULL,
    score INTEGER NOT NULL CHECK (score BETWEEN 1 AND 5),
    time TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),
    PRIMARY KEY (participant, method, picture)
);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class Rating(NamedTuple):
    participant: str
    method: str
    picture: str
    score: int
    time: str


class Ratings:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._open() as database:
            if not database.execute("SELECT 1 FROM sqlite_schema").fetchone():
                database.executescript(_SCHEMA)
            if database.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
                raise UserError(f"{path}: not a study's ratings.")
            if database.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
                raise UserError(f"{path}: was written by a newer uie-unfold. Upgrade to open it.")

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path)) as database, database:
                yield database
        except sqlite3.Error as error:
            raise UserError(f"{self.path}: can't be used for ratings ({error}).") from error

    def join(self, name: str) -> str:
        """The secret behind this participant's order, made when they first come."""
        with self._open() as database:
            new = name, secrets.token_hex(16)
            database.execute("INSERT OR IGNORE INTO participants VALUES (?, ?)", new)
            query = "SELECT secret FROM participants WHERE name = ?"
            return database.execute(query, [name]).fetchone()[0]

    def add(self, participant: str, trial: Trial, score: int) -> None:
        """The first rating stands, so a repeated request changes nothing."""
        with self._open() as database:
            database.execute(
                "INSERT OR IGNORE INTO ratings (participant, method, picture, score) "
                "VALUES (?, ?, ?, ?)",
                (participant, trial.method, trial.picture, score),
            )

    def rated(self, participant: str) -> set[Trial]:
        with self._open() as database:
            query = "SELECT method, picture FROM ratings WHERE participant = ?"
            return {Trial(*row) for row in database.execute(query, [participant])}

    def all(self) -> list[Rating]:
        with self._open() as database:
            return [
                Rating(*row) for row in database.execute("SELECT * FROM ratings ORDER BY rowid")
            ]
