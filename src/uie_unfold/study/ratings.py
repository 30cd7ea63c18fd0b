"""Studies, participants and ratings, in SQLite. Each rating is committed as it is given."""

import json
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from uie_unfold.database import Database
from uie_unfold.study.trials import Trial, Trials

_NOW = "%Y-%m-%dT%H:%M:%SZ"
_UNTIED = 0  # the study of version 1's ratings, which did not say what they were of
_VERSIONS = [
    """
    CREATE TABLE participants (name TEXT PRIMARY KEY, secret TEXT NOT NULL);
    CREATE TABLE ratings (participant, method, picture, score, time);
    """,
    f"""
    CREATE TABLE studies (id INTEGER PRIMARY KEY, folders TEXT NOT NULL, contents TEXT NOT NULL);
    ALTER TABLE ratings RENAME TO untied;
    CREATE TABLE ratings (
        study INTEGER NOT NULL,
        participant TEXT NOT NULL REFERENCES participants,
        method TEXT NOT NULL,
        picture TEXT NOT NULL,
        content TEXT NOT NULL,
        score INTEGER NOT NULL CHECK (score BETWEEN 1 AND 5),
        time TEXT NOT NULL DEFAULT (strftime('{_NOW}')),
        PRIMARY KEY (study, participant, method, picture, content)
    );
    INSERT INTO ratings SELECT {_UNTIED}, participant, method, picture, '', score, time FROM untied;
    DROP TABLE untied;
    """,
]


class Rating(NamedTuple):
    participant: str
    method: str
    picture: str
    score: int
    time: str
    study: int = _UNTIED
    content: str = ""  # a digest of the file that was shown


@dataclass(frozen=True)
class Study:
    number: int
    folders: list[str]
    ratings: list[Rating]  # of the pictures as they now are
    outdated: int  # ratings of pictures that have since changed


class Ratings:
    def __init__(self, path: Path) -> None:
        self._database = Database(path, "a study's ratings", b"UIEs", _VERSIONS)

    def begin(self, trials: Trials) -> int:
        """The number of the study of these folders, or of these very pictures if they moved."""
        folders = json.dumps(sorted(map(str, trials.folders)))
        contents = json.dumps(sorted(trials.paths))
        with self._database.open() as database:
            query = (
                "SELECT id FROM studies WHERE folders = ?1 OR contents = ?2 ORDER BY folders != ?1"
            )
            known = database.execute(query, (folders, contents)).fetchone()
            row = known and known[0], folders, contents
            study = database.execute("REPLACE INTO studies VALUES (?, ?, ?)", row).lastrowid
        assert study
        self._adopt(study, trials)
        return study

    def _adopt(self, study: int, trials: Trials) -> None:
        """Tie to it the untied ratings of those who rated nothing else, if the files are older."""
        untied = [rating for rating in self.all() if rating.study == _UNTIED]
        named = {(trial.method, trial.picture): trial for trial in trials.paths}
        strangers = {r.participant for r in untied if (r.method, r.picture) not in named}
        with self._database.open() as database:
            for rating in (r for r in untied if r.participant not in strangers):
                trial = named[rating.method, rating.picture]
                written = datetime.fromtimestamp(trials.paths[trial].stat().st_mtime, UTC)
                if written.strftime(_NOW) <= rating.time:
                    database.execute(
                        "UPDATE OR IGNORE ratings SET study = ?, content = ? "
                        "WHERE (study, participant, method, picture) = (?, ?, ?, ?)",
                        (study, trial.content, _UNTIED, *rating[:3]),
                    )

    def join(self, name: str) -> str:
        """The secret behind this participant's order, made when they first come."""
        new = name, secrets.token_hex(16)
        self._database.rows("INSERT OR IGNORE INTO participants VALUES (?, ?)", *new)
        return self._database.rows("SELECT secret FROM participants WHERE name = ?", name)[0][0]

    def add(self, study: int, participant: str, trial: Trial, score: int) -> None:
        """The first rating stands, so a repeated request changes nothing."""
        columns = "study, participant, method, picture, content, score"
        statement = f"INSERT OR IGNORE INTO ratings ({columns}) VALUES (?, ?, ?, ?, ?, ?)"
        self._database.rows(statement, study, participant, *trial, score)

    def remove(self, study: int, participant: str, trial: Trial) -> None:
        columns = "study, participant, method, picture, content"
        statement = f"DELETE FROM ratings WHERE ({columns}) = (?, ?, ?, ?, ?)"
        self._database.rows(statement, study, participant, *trial)

    def rated(self, study: int, participant: str) -> list[Trial]:
        """The newest last."""
        query = "SELECT method, picture, content FROM ratings WHERE study = ? AND participant = ?"
        return [
            Trial(*row)
            for row in self._database.rows(f"{query} ORDER BY rowid", study, participant)
        ]

    def all(self) -> list[Rating]:
        query = f"SELECT {', '.join(Rating._fields)} FROM ratings ORDER BY rowid"
        return [Rating(*row) for row in self._database.rows(query)]

    def studies(self) -> list[Study]:
        """Those that have any ratings."""
        found, ratings = [], self.all()
        rows = [(_UNTIED, "[]", "[]"), *self._database.rows("SELECT * FROM studies")]
        for number, folders, contents in rows:
            own = [r for r in ratings if r.study == number]
            shown = {*map(tuple, json.loads(contents))}
            current = [
                r for r in own if number == _UNTIED or (r.method, r.picture, r.content) in shown
            ]
            if own:
                found.append(Study(number, json.loads(folders), current, len(own) - len(current)))
        return found
