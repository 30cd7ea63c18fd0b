"""The paper's train and test split (section IV-B), from a seed."""

import shutil
from pathlib import Path

import numpy as np

from uie_unfold.datasets.pairs import Pair, euvp_subsets, own_pairs, subfolder
from uie_unfold.errors import UserError
from uie_unfold.files import partial_path

VALIDATION_SHARE = 0.05
EUVP_TRAIN = {"dark": 800, "imagenet": 700, "scenes": 500}

Split = dict[str, list[Pair]]


def _groups(folder: Path) -> tuple[list[tuple[str, list[Pair], int]], int]:
    """Each (name, pairs, how many to train on), and how many of the rest to test on."""
    if subsets := euvp_subsets(folder):
        return [
            (
                key,
                [p for name, pairs in subsets.items() if key in name.lower() for p in pairs],
                count,
            )
            for key, count in EUVP_TRAIN.items()
        ], 200
    if subfolder(folder, "raw-890"):
        return [("UIEB", own_pairs(folder), 800)], 90
    if subfolder(folder, "GT"):
        return [("LSUI", own_pairs(folder), 2000)], 200
    raise UserError(f"{folder}: is not UIEB (raw-890/), LSUI (input/ and GT/) or EUVP (Paired/).")


def carve_validation(pairs: list[Pair], rng: np.random.Generator) -> tuple[list[Pair], list[Pair]]:
    """Training pairs, and the validation pairs taken from them."""
    shuffled = [pairs[index] for index in rng.permutation(len(pairs))]
    count = max(1, round(VALIDATION_SHARE * len(pairs)))
    return shuffled[count:], shuffled[:count]


def paper_split(folder: Path, seed: int) -> Split:
    groups, tests = _groups(folder)
    rng, chosen, rest = np.random.default_rng(seed), list[Pair](), list[Pair]()
    for name, pairs, count in groups:
        if len(pairs) < count:
            raise UserError(
                f"{folder}: the paper trains on {count} {name} pairs; found {len(pairs)}."
            )
        order = rng.permutation(len(pairs))
        chosen += [pairs[index] for index in order[:count]]
        rest += [pairs[index] for index in order[count:]]
    if len(rest) < tests:
        raise UserError(f"{folder}: the paper tests on {tests} more pairs; {len(rest)} are left.")
    train, validation = carve_validation(chosen, rng)
    test = [rest[index] for index in rng.permutation(len(rest))[:tests]]
    return {"train": train, "val": validation, "test": test}


def write_split(split: Split, output: Path) -> None:
    """Copy the files to `output/<part>/{input,target}`. The folder appears only when whole."""
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise UserError(f"{output}: is not empty. Choose a new folder.")
    partial = partial_path(output.resolve())
    try:
        for part, pairs in split.items():
            for pair in pairs:
                for role, path in (("input", pair.input), ("target", pair.target or pair.input)):
                    (partial / part / role).mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(path, partial / part / role / (pair.name + path.suffix))
        if output.exists():
            output.rmdir()
        partial.rename(output)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
