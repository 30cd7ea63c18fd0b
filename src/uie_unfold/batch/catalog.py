"""What the studio remembers, in one SQLite file away from the pictures.

Pictures are known by their content, so their edits follow them from a card to a disk.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from platformdirs import user_data_path

from uie_unfold.correction.value import Correction
from uie_unfold.database import Database
from uie_unfold.errors import UserError
from uie_unfold.jobs.look import Look

_VERSIONS = [
    """
    CREATE TABLE pictures (key TEXT PRIMARY KEY, look TEXT NOT NULL, keeper INTEGER NOT NULL);
    CREATE TABLE corrections (id TEXT PRIMARY KEY, name TEXT NOT NULL, json TEXT NOT NULL);
    CREATE TABLE exports (path BLOB PRIMARY KEY, key TEXT NOT NULL, look TEXT NOT NULL);
    CREATE TABLE places (folder BLOB PRIMARY KEY, place TEXT NOT NULL);
    """
]
Values = dict[str, Any]  # the flat form of a Look


class Record(NamedTuple):
    look: Values
    keeper: bool


def default_path() -> Path:
    return user_data_path("uie-unfold", appauthor=False) / "studio.sqlite"


class Catalog:
    """Every change is on disk when its call returns. Keys are `ledger.fingerprint`s."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._database = Database(path, "the studio's edits", b"UIEe", _VERSIONS)
        self.correction = lru_cache(maxsize=64)(self._correction)

    def records(self) -> dict[str, Record]:
        rows = self._database.rows("SELECT key, look, keeper FROM pictures")
        return {key: Record(json.loads(look), bool(keeper)) for key, look, keeper in rows}

    def look(self, values: Mapping[str, Any]) -> Look:
        try:
            return Look.from_dict(values, self.correction)
        except (ValueError, TypeError) as error:
            raise UserError(f"has an edit that can't be used. {error}") from error

    def save(self, records: Mapping[str, Record]) -> None:
        rows = [(key, json.dumps(look), keeper) for key, (look, keeper) in records.items()]
        for text in {look for _, look, _ in rows}:
            self.look(json.loads(text))
        with self._database.open() as database:
            database.executemany("REPLACE INTO pictures VALUES (?, ?, ?)", rows)

    def add_correction(self, correction: Correction, name: str) -> str:
        text = correction.to_json()
        code = hashlib.sha256(text.encode()).hexdigest()[:16]
        self._database.rows("INSERT OR IGNORE INTO corrections VALUES (?, ?, ?)", code, name, text)
        return code

    def _correction(self, code: str) -> Correction:
        for name, text in self._database.rows(
            "SELECT name, json FROM corrections WHERE id = ?", code
        ):
            return Correction.from_json(text, name)
        raise ValueError("Its correction is not stored.")

    def correction_names(self) -> dict[str, str]:
        return dict(self._database.rows("SELECT id, name FROM corrections"))

    def add_export(self, path: Path, key: str, look: Values) -> None:
        row = os.fsencode(path.absolute()), key, json.dumps(look)
        self._database.rows("REPLACE INTO exports VALUES (?, ?, ?)", *row)

    def exports(self, keys: Iterable[str]) -> dict[str, Values]:
        """The look of each picture's newest export that is still there."""
        rows, wanted = self._database.rows("SELECT * FROM exports ORDER BY rowid"), set(keys)
        own = (row for row in rows if row[1] in wanted and Path(os.fsdecode(row[0])).exists())
        return {key: json.loads(look) for _, key, look in own}

    def place(self, folder: Path | None) -> dict[str, Any]:
        """Where the user was in this folder, and how the studio was set."""
        rows = self._database.rows(
            "SELECT place FROM places WHERE folder = ?", os.fsencode(folder or "")
        )
        return json.loads(rows[0][0]) if rows else {}

    def set_place(self, folder: Path | None, **changes: Any) -> None:
        place = json.dumps(self.place(folder) | changes)
        self._database.rows("REPLACE INTO places VALUES (?, ?)", os.fsencode(folder or ""), place)
