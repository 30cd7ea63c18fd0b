"""A stand-in for UIEB, from validation data alone: PSNR / SSIM / ΔE against a known truth."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from PIL import Image

import uie_unfold
from benchmarks import DATA, SAMPLES
from benchmarks.harm import Enhance, load_all
from uie_unfold.cli.output import show_table
from uie_unfold.evaluation.metrics import delta_e, psnr, ssim
from uie_unfold.training.grading import grade
from uie_unfold.training.water import Dive, submerge

Pairs = list[tuple[np.ndarray, np.ndarray]]

# X-Rite's published sRGB values for the ColorChecker Classic, row by row.
_CHART = """735244 c29682 627a9d 576c43 8580b1 67bdaa  d67e2c 505ba6 c15a63 5e3c6c 9dbc40 e0a32e
            383d96 469449 af363c e7c71f bb5695 0885a1  f3f3f2 c8c8c8 a0a0a0 7a7a79 555555 343434"""
# The centres of its corner patches in the sample, as (row, column).
_CORNERS = np.array([[(145, 505), (137, 1336)], [(617, 547), (609, 1299)]])


def _bytes(picture: np.ndarray) -> np.ndarray:
    return np.rint(255 * picture.clip(0, 1)).astype(np.uint8)


def _floats(folder: str) -> list[np.ndarray]:
    return [picture / np.float32(255) for picture in load_all(DATA / folder)]


def pair_sets() -> Iterator[tuple[str, Pairs]]:
    real = zip(_floats("lsui/val/input"), _floats("lsui/val/target"), strict=True)
    yield "LSUI, graded references", [(_bytes(p), _bytes(grade(t, p))) for p, t in real]
    scenes, rng = [grade(p) for p in _floats("euvp-dark/val/target")], np.random.default_rng(0)
    for water in ("I", "II", "3C", "7C"):
        for distance in (1.5, 4):
            dive = Dive(water=water, depth=5, distance=distance, haze=0.12)
            pairs = [(_bytes(submerge(scene, dive, rng)), _bytes(scene)) for scene in scenes]
            yield f"Simulated, Jerlov {water} at {distance:g} m", pairs


def scores(enhance: Enhance, pairs: Pairs) -> str:
    results = [(enhance(observed), target) for observed, target in pairs]
    means = (np.mean([metric(*pair) for pair in results]) for metric in (psnr, ssim, delta_e))
    return "{:.2f} / {:.3f} / {:.2f}".format(*means)


def chart_error(enhance: Enhance) -> str:
    picture = enhance(np.array(Image.open(next(SAMPLES.glob("chart/*.png"))).convert("RGB")))
    rows = np.linspace(*_CORNERS, 4)
    centers = np.linspace(rows[:, 0], rows[:, 1], 6, axis=1).reshape(-1, 2).astype(int)
    found = [np.median(picture[y - 35 : y + 35, x - 35 : x + 35], (0, 1)) for y, x in centers]
    wanted = np.frombuffer(bytes.fromhex(_CHART), np.uint8).reshape(1, 24, 3)
    return f"ΔE {delta_e(np.uint8([found]), wanted):.2f}"


def report(model: str) -> None:
    methods = np.copy, partial(uie_unfold.enhance, model=model)
    rows = [[name, *(scores(m, pairs) for m in methods)] for name, pairs in pair_sets()]
    rows.append(["A real colour chart, 6 m deep", *map(chart_error, methods)])
    show_table(["PSNR / SSIM / ΔE", "Input", "Enhanced"], rows)
