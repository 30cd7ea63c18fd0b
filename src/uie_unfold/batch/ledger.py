"""The record of finished outputs, which lets a rerun skip them.

Each output folder has one hidden file with a JSON line for each output. A line is on disk before
its output gets its name, so no finished output ever lacks one.
"""

import hashlib
import json
import os
from collections import defaultdict
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from uie_unfold.media.formats import format_of
from uie_unfold.media.identity import identify, sketch, sketch_in

NAME = ".uie-unfold.jsonl"
FORMAT_VERSION = 3
_PROBES, _PROBE_BYTES = 4, 16384


def fingerprint(path: Path) -> str:
    """The size, and a hash of evenly spread pieces. A retouched copy can have the same one."""
    size, digest = path.stat().st_size, hashlib.sha256()
    with path.open("rb") as stream:
        for index in range(_PROBES):
            stream.seek(max(size - _PROBE_BYTES, 0) * index // (_PROBES - 1))
            digest.update(stream.read(_PROBE_BYTES))
    return f"{size}-{digest.hexdigest()[:16]}"


def source_identity(path: Path) -> str:
    """Without the path, since a card is mounted in different places."""
    return f"{fingerprint(path)}-{path.stat().st_mtime_ns}"


def file_code(path: Path) -> str:
    """Of its place, size and dates. While this stays the same, a file need not be read again."""
    stat = path.stat()
    state = f"{stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns} {os.path.realpath(path)}"
    return hashlib.sha256(os.fsencode(state)).hexdigest()[:24]


def content_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:32]


@cache
def _digest_when(path: Path, code: str) -> str:
    """Naming an output and skipping it both ask, and a clip takes long to read."""
    return content_digest(path)


class Input(NamedTuple):
    """What an entry holds of the file that was enhanced."""

    source: str
    content: str
    code: str
    picture: str  # its key, which new tags don't change

    @classmethod
    def of(cls, path: Path) -> "Input":
        code = file_code(path)  # first, in case it is being written
        return cls(source_identity(path), content_digest(path), code, identify(path).key)


@dataclass(frozen=True)
class Entry:
    name: str
    source: str
    settings: str
    output: str  # its fingerprint
    content: str = ""  # the input's digest; version 1 held none, and 2 none of clips
    damage: str = ""  # of the input, which a rerun reports again
    code: str = ""  # this and the next two are new in version 3
    picture: str = ""
    no_location: bool = False
    version: int = FORMAT_VERSION

    def _has_fingerprint(self, source: Path) -> bool:
        return fingerprint(source) == self.source.rpartition("-")[0]

    def is_from(self, source: Path) -> bool:
        """A new date alone is no change: syncing and copying give files one."""
        if not self._has_fingerprint(source):
            return False
        if self.content:
            code = file_code(source)
            return self.code == code or self.content == _digest_when(source, code)
        # Without a digest, only an uncompressed file can change and keep its fingerprint.
        return source_identity(source) == self.source or format_of(source) != "tiff"

    def may_show(self, source: Path) -> bool:
        """Whether the input was this picture, perhaps with other tags."""
        if not self.picture:
            return self._has_fingerprint(source)
        return self.is_from(source) or (
            sketch_in(self.picture) == sketch(source) and self.picture == identify(source).key
        )


class Ledger:
    """Reads each folder's record once. For one thread."""

    def __init__(self) -> None:
        self._folders: dict[Path, dict[str, list[Entry]]] = {}

    def of(self, folder: Path) -> dict[str, list[Entry]]:
        """By name, the entries of all that was ever written there."""
        if folder not in self._folders:
            entries = self._folders[folder] = defaultdict(list)
            record = folder / NAME
            for line in record.read_bytes().splitlines() if record.is_file() else []:
                with suppress(ValueError, TypeError):  # a line cut short by a full disk
                    entry = Entry(**json.loads(line))
                    entries[entry.name].append(entry)
        return self._folders[folder]

    def named(self, path: Path) -> list[Entry]:
        return self.of(path.parent).get(path.name, [])

    def wrote(self, path: Path) -> list[Entry]:
        """The entries that describe the file that is at `path` now."""
        named = self.named(path)
        now = fingerprint(path) if named and path.is_file() else None
        return [entry for entry in named if entry.output == now]

    def newest(self, path: Path) -> Entry | None:
        return next(reversed(self.wrote(path)), None)

    @staticmethod
    def add(folder: Path, entry: Entry) -> None:
        with (folder / NAME).open("a", encoding="ascii") as stream:
            stream.write("\n" + json.dumps(asdict(entry)))
            stream.flush()
            os.fsync(stream.fileno())
