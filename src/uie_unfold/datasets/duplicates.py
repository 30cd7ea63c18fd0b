"""Pictures that stand on both sides of a split, which flatter a model's scores."""

import hashlib
from dataclasses import dataclass
from itertools import combinations

from uie_unfold.datasets.likeness import SIMILAR, fingerprint, similarities
from uie_unfold.datasets.pairs import Pair, read_picture
from uie_unfold.datasets.split import Split


@dataclass(frozen=True)
class Duplicate:
    part: str
    name: str
    other_part: str
    other_name: str
    similarity: float
    exact: bool


def _signature(pair: Pair) -> tuple[bytes, bytes]:
    """A hash of the pixels, and their fingerprint."""
    picture = read_picture(pair.input)
    return hashlib.sha256(picture.tobytes()).digest(), fingerprint(picture)


def crossing_duplicates(split: Split) -> list[Duplicate]:
    """For each input, its closest match in each earlier part, if they are that alike."""
    signatures = {part: [_signature(pair) for pair in pairs] for part, pairs in split.items()}
    found = []
    for earlier, later in combinations(split, 2):
        hashes = {digest: index for index, (digest, _) in enumerate(signatures[earlier])}
        table = similarities(*([own for _, own in signatures[part]] for part in (later, earlier)))
        for pair, (digest, _), alike in zip(split[later], signatures[later], table, strict=True):
            exact = digest in hashes
            index = hashes.get(digest, int(alike.argmax()))
            similarity = round(float(alike[index]), 3)
            if similarity >= SIMILAR:
                other = split[earlier][index].name
                found.append(Duplicate(later, pair.name, earlier, other, similarity, exact))
    return found
