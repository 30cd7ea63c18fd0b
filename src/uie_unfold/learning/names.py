"""Which original each edited photo came from, by name."""

import re
import unicodedata
from collections import defaultdict
from pathlib import Path

from uie_unfold.batch.plan import walk
from uie_unfold.errors import UserError
from uie_unfold.files import is_same
from uie_unfold.media.formats import PHOTO_SUFFIXES, format_of

Words = tuple[str, ...]


def _words(path: Path) -> Words:
    stem = unicodedata.normalize("NFC", path.stem).casefold()
    return tuple(re.findall(r"\d+|[^\W\d_]+", re.sub(r"^img_e(?=\d)", "img_", stem)))  # iPhone's


def _photos(folder: Path, other: Path) -> list[Path]:
    if not folder.is_dir():
        raise UserError(f"{folder}: no such folder.")
    found = [path for path in walk(folder, {}, skip=other) if format_of(path) in PHOTO_SUFFIXES]
    if not found:
        raise UserError(f"{folder}: holds no photos.")
    return found


def candidates(originals: Path, edited: Path) -> dict[Path, list[Path]]:
    """For each edited photo, the originals whose name is a part of its own, the likeliest first.

    In one folder that holds both, the edits are those with the longer names.
    """
    named: dict[Words, list[Path]] = defaultdict(list)
    for path in _photos(originals, edited):
        named[_words(path)].append(path)
    edits, found = _photos(edited, originals), {}
    together = is_same(originals, edited)
    for edit in edits:
        words, place = _words(edit), set(edit.parent.relative_to(edited).parts)
        lengths = range(1, len(words)) if together else range(len(words), 0, -1)
        parts = (words[at : at + n] for n in lengths for at in range(len(words) - n + 1))
        paths = next((named[part] for part in parts if part in named), [])
        if format_of(edit) != "raw" and (paths or not together):
            found[edit] = sorted(
                paths, key=lambda p: len(place ^ {*p.parent.relative_to(originals).parts})
            )
    return found
