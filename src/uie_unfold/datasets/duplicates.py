"""Pictures that stand on both sides of a split, which flatter a model's scores."""

import hashlib
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from PIL import Image

from uie_unfold.datasets.pairs import Pair, read_picture
from uie_unfold.datasets.split import Split

SIMILAR = 0.9
_SIDE = 17


@dataclass(frozen=True)
class Duplicate:
    part: str
    name: str
    other_part: str
    other_name: str
    similarity: float
    exact: bool


def _signature(pair: Pair) -> tuple[bytes, np.ndarray]:
    """A hash of the pixels, and the unit vector of a tiny copy's edges.

    Edges, because all underwater pictures share a bright top and a dark bottom.
    """
    picture = read_picture(pair.input)
    tiny = np.asarray(picture.convert("F").resize((_SIDE, _SIDE), Image.Resampling.BILINEAR))
    edges = np.stack([np.diff(tiny, axis=0).ravel(), np.diff(tiny, axis=1).ravel()])
    edges -= edges.mean(1, keepdims=True)
    return hashlib.sha256(picture.tobytes()).digest(), edges.ravel() / (
        np.linalg.norm(edges) + 1e-6
    )


def crossing_duplicates(split: Split) -> list[Duplicate]:
    """For each input, its closest match in each earlier part, if they are that alike."""
    signatures = {part: [_signature(pair) for pair in pairs] for part, pairs in split.items()}
    found = []
    for earlier, later in combinations(split, 2):
        hashes = {digest: index for index, (digest, _) in enumerate(signatures[earlier])}
        vectors = np.array([vector for _, vector in signatures[earlier]])
        for pair, (digest, vector) in zip(split[later], signatures[later], strict=True):
            similarities, exact = vectors @ vector, digest in hashes
            index = hashes.get(digest, int(similarities.argmax()))
            similarity = 1.0 if exact else round(float(similarities[index]), 3)
            if similarity >= SIMILAR:
                other = split[earlier][index].name
                found.append(Duplicate(later, pair.name, earlier, other, similarity, exact))
    return found
