"""From two folders of photos to a small dataset of aligned pairs."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from uie_unfold.datasets.pairs import Pair
from uie_unfold.errors import UserError, explain
from uie_unfold.jobs.still import read_still
from uie_unfold.kernels.threads import cores
from uie_unfold.learning.align import aligned
from uie_unfold.learning.names import candidates
from uie_unfold.media.formats import format_of

FEWEST = 5
_SIDE = 800  # at which photos are aligned
_MOST_TRIED = 6  # originals of one name
_HELD_BACK, _MOST_HELD_BACK = 0.1, 100


@dataclass(frozen=True)
class Gathered:
    trained: int  # edits
    held_back: list[Pair]  # named for their edits
    left_out: dict[Path, str]


def _read(path: Path) -> Image.Image:
    try:
        return read_still(path).reduced(_SIDE).display().convert("RGB")
    except (UserError, OSError) as error:
        raise UserError(f"{path}: {explain(error)}") from error


def _write_pairs(edit: Path, originals: list[Path], stem: Path) -> tuple[Path, list[Pair]]:
    """The original that matches, and its pair. With RAW beside JPEG, both are learned from."""
    if not originals:
        raise UserError(f"{edit}: no original has its name.")
    edited, pairs, matched = _read(edit), list[Pair](), list[Path]()
    fault = UserError(f"{edit}: can't be aligned with {originals[0]}.")
    for original in originals[:_MOST_TRIED]:
        if any((format_of(original) == "raw") == (format_of(other) == "raw") for other in matched):
            continue
        try:
            both = aligned(_read(original), edited)
        except UserError as error:
            both, fault = None, error
        if both:
            paths = [stem.with_name(f"{stem.name}-{len(pairs)}.{part}.png") for part in "ab"]
            for picture, path in zip(both, paths, strict=True):
                picture.save(path, compress_level=1)
            pairs.append(Pair(edit.name, *paths))
            matched.append(original)
    if not pairs:
        raise fault
    return matched[0].with_suffix(""), pairs


def gather(
    originals: Path, edited: Path, folder: Path, report: Callable[[float], None]
) -> Gathered:
    """Write `folder`'s train and val. All the edits of one original go to the same side."""
    named, shots, left_out = candidates(originals, edited), dict[Path, list[Pair]](), {}
    pool = ThreadPoolExecutor(min(cores(), 8))
    try:
        work = {
            edit: pool.submit(_write_pairs, edit, paths, folder / str(number))
            for number, (edit, paths) in enumerate(named.items())
        }
        for done, (edit, future) in enumerate(work.items()):
            report(done / len(work))
            try:
                shot, pairs = future.result()
                shots.setdefault(shot, []).extend(pairs)
            except UserError as error:
                left_out[edit] = str(error)
    finally:
        pool.shutdown(cancel_futures=True)
    if len(shots) < FEWEST:
        why = " ".join(list(left_out.values())[:5])
        raise UserError(
            f"At least {FEWEST} pairs are needed, and {len(shots)} match. {why}".strip()
        )
    count = min(max(round(_HELD_BACK * len(shots)), 1), _MOST_HELD_BACK)
    held_back = []
    for pairs, rank in zip(
        shots.values(), np.random.default_rng(0).permutation(len(shots)), strict=True
    ):
        part = folder / ("val" if rank < count else "train")
        for pair in pairs:
            moved = [part / side / pair.input.name for side in ("input", "target")]
            for old, new in zip((pair.input, pair.target), moved, strict=True):
                assert old
                new.parent.mkdir(parents=True, exist_ok=True)
                old.rename(new)
            held_back += [Pair(pair.name, *moved)] if rank < count else []
    return Gathered(len(shots) - count, held_back, left_out)
