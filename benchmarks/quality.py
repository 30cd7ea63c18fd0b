"""A stand-in for UIEB, from validation data alone: PSNR / SSIM / ΔE against a known truth."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import uie_unfold
from benchmarks import DATA
from benchmarks.photos import Enhance, load_all
from uie_unfold.cli.output import show_table
from uie_unfold.evaluation.metrics import delta_e, psnr, ssim
from uie_unfold.training.sources import Shot
from uie_unfold.training.water import Dive, submerge

Pairs = list[tuple[np.ndarray, np.ndarray]]


def _bytes(picture: np.ndarray) -> np.ndarray:
    return np.rint(255 * picture.clip(0, 1)).astype(np.uint8)


def _floats(folder: str) -> list[np.ndarray]:
    return [picture / np.float32(255) for picture in load_all(DATA / folder)]


def pair_sets() -> Iterator[tuple[str, Pairs]]:
    real = zip(_floats("lsui/val/input"), _floats("lsui/val/target"), strict=True)
    yield "LSUI, graded references", [(_bytes(p), _bytes(Shot(p, t).graded())) for p, t in real]
    published = (load_all(DATA / "lsui/val" / part) for part in ("input", "target"))
    yield "LSUI, published references", list(zip(*published, strict=True))
    scenes, rng = (
        [Shot(p).clean() for p in _floats("euvp-dark/val/target")],
        np.random.default_rng(0),
    )
    for water in ("I", "II", "3C", "7C"):
        for distance in (1.5, 4):
            dive = Dive(water=water, depth=5, distance=distance, haze=0.12)
            pairs = [(_bytes(submerge(scene, dive, rng)), _bytes(scene)) for scene in scenes]
            yield f"Simulated, Jerlov {water} at {distance:g} m", pairs


def scores(enhance: Enhance, pairs: Pairs) -> str:
    results = [(enhance(observed), target) for observed, target in pairs]
    means = (np.mean([metric(*pair) for pair in results]) for metric in (psnr, ssim, delta_e))
    return "{:.2f} / {:.3f} / {:.2f}".format(*means)


def report(model: str) -> None:
    methods = np.copy, partial(uie_unfold.enhance, model=model)
    rows = [[name, *(scores(m, pairs) for m in methods)] for name, pairs in pair_sets()]
    show_table(["PSNR / SSIM / ΔE", "Input", "Enhanced"], rows)
