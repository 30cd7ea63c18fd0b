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
from pathlib import Path

from uie_unfold.media.formats import format_of, is_video

NAME = ".uie-unfold.jsonl"
FORMAT_VERSION = 2
_PROBES, _PROBE_BYTES = 4, 16384


def fingerprint(path: Path) -> str:
    """The size, and a hash of evenly spread pieces: reading a whole card again takes too long."""
    size, digest = path.stat().st_size, hashlib.sha256()
    with path.open("rb") as stream:
        for index in range(_PROBES):
            stream.seek(max(size - _PROBE_BYTES, 0) * index // (_PROBES - 1))
            digest.update(stream.read(_PROBE_BYTES))
    return f"{size}-{digest.hexdigest()[:16]}"


def source_identity(path: Path) -> str:
    """Without the path, since a card is mounted in different places."""
    return f"{fingerprint(path)}-{path.stat().st_mtime_ns}"


def content_digest(path: Path) -> str:
    """Of every byte of a photo. A clip takes too long, and any edit changes its size."""
    if is_video(path):
        return ""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:32]


@dataclass(frozen=True)
class Entry:
    name: str
    source: str
    settings: str
    output: str  # its fingerprint
    content: str = ""  # the input's digest, which version 1 did not hold
    damage: str = ""  # of the input, which a rerun reports again
    version: int = FORMAT_VERSION

    def is_from(self, source: Path) -> bool:
        """A new date alone is no change: syncing and copying give files one."""
        identity = source_identity(source)
        if identity.rpartition("-")[0] != self.source.rpartition("-")[0]:
            return False
        if identity == self.source:
            return True
        # Without a digest, only an uncompressed file can change and keep its fingerprint.
        return (
            self.content == content_digest(source) if self.content else format_of(source) != "tiff"
        )


class Ledger:
    """Reads each folder's record once. For one thread."""

    def __init__(self) -> None:
        self._folders: dict[Path, dict[str, list[Entry]]] = {}

    def wrote(self, path: Path) -> list[Entry]:
        """The entries that describe the file that is at `path` now."""
        if path.parent not in self._folders:
            entries = self._folders[path.parent] = defaultdict(list)
            record = path.with_name(NAME)
            for line in record.read_bytes().splitlines() if record.is_file() else []:
                with suppress(ValueError, TypeError):  # a line cut short by a full disk
                    entry = Entry(**json.loads(line))
                    entries[entry.name].append(entry)
        named = self._folders[path.parent][path.name]
        now = fingerprint(path) if named and path.is_file() else None
        return [entry for entry in named if entry.output == now]

    @staticmethod
    def add(folder: Path, entry: Entry) -> None:
        with (folder / NAME).open("a", encoding="ascii") as stream:
            stream.write("\n" + json.dumps(asdict(entry)))
            stream.flush()
            os.fsync(stream.fileno())
