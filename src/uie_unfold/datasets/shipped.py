"""The splits that the shipped models were trained and scored on, by name and fingerprint."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from uie_unfold.datasets.likeness import SAME, fingerprints, mirrored, similarities
from uie_unfold.datasets.pairs import Pair, every_pair, listed
from uie_unfold.datasets.split import Split
from uie_unfold.errors import UserError

LISTINGS = Path(__file__).with_name("splits")


@dataclass(frozen=True)
class Entry:
    part: str
    name: str
    fingerprint: bytes  # of the input


def datasets() -> list[str]:
    return sorted(path.stem for path in LISTINGS.glob("*.csv"))


@cache
def listing(dataset: str) -> list[Entry]:
    rows = csv.DictReader((LISTINGS / f"{dataset}.csv").read_text(encoding="utf-8").splitlines())
    return [Entry(row["part"], row["name"], bytes.fromhex(row["fingerprint"])) for row in rows]


def trained_on(pairs: Sequence[Pair], datasets: Iterable[str]) -> set[Pair]:
    """The pairs whose input or reference is in the training part of one of these splits."""
    known = [e.fingerprint for name in datasets for e in listing(name) if e.part == "train"]
    if not known:
        return set()
    known += mirrored(known)
    owners = [(pair, path) for pair in pairs for path in (pair.input, pair.target) if path]
    closest = similarities(fingerprints(path for _, path in owners), known).max(axis=1)
    return {pair for (pair, _), best in zip(owners, closest, strict=True) if best >= SAME}


def _by_name(entries: list[Entry], pairs: list[Pair]) -> dict[Entry, Pair]:
    """LSUI's copies are numbered in more than one way, so a name counts only if it looks right."""
    namesakes = defaultdict(list)
    for pair in pairs:
        namesakes[pair.input.stem.casefold()].append(pair)
    found = {}
    for entry in entries:
        if own := namesakes[entry.name.casefold()]:
            (alike,) = similarities([entry.fingerprint], fingerprints(p.input for p in own))
            if alike.max() >= SAME:
                found[entry] = own[alike.argmax()]
    return found


def _by_content(entries: list[Entry], pairs: list[Pair]) -> dict[Entry, Pair]:
    """The closest matches first, so that a clip's next frame can't take another's place."""
    if not entries:
        return {}
    alike = similarities([e.fingerprint for e in entries], fingerprints(p.input for p in pairs))
    matches = sorted(zip(*(alike >= SAME).nonzero(), strict=True), key=lambda at: -alike[at])
    found: dict[Entry, Pair] = {}
    taken = set()
    for row, column in matches:
        if entries[row] not in found and column not in taken:
            found[entries[row]] = pairs[column]
            taken.add(column)
    return found


def shipped_split(dataset: str, downloads: Sequence[Path]) -> Split:
    """Our split of `dataset`, under our names, from the folders that a user has downloaded."""
    entries, pairs = listing(dataset), [pair for d in downloads for pair in every_pair(d)]
    found = _by_name(entries, pairs)
    taken = set(found.values())
    found |= _by_content(
        [entry for entry in entries if entry not in found], [p for p in pairs if p not in taken]
    )
    if missing := [f"{entry.part}/{entry.name}" for entry in entries if entry not in found]:
        raise UserError(
            f"{downloads[0]}: lacks {len(missing)} of the {len(entries)} pairs of our {dataset} "
            f"split: {listed(missing)}. Name the folder that has them too, or make a new split "
            "without --shipped."
        )
    split: Split = defaultdict(list)
    for entry in entries:
        split[entry.part].append(replace(found[entry], name=entry.name))
    return dict(split)
