"""Calibration on the sample charts, and `uie learn` on LSUI's pairs."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks import DATA, photos
from uie_unfold.calibration.measure import from_chart
from uie_unfold.cli.output import show_table
from uie_unfold.color.lab import delta_e
from uie_unfold.datasets.pairs import own_pairs
from uie_unfold.evaluation.methods import load_method
from uie_unfold.evaluation.protocol import Protocol, evaluate
from uie_unfold.jobs.still import read_still


def charts() -> None:
    rows = []
    for path in photos.charts():
        found = from_chart(read_still(path))
        known = np.c_[found.measured, np.ones(len(found.true))]
        plain = delta_e((known @ np.linalg.lstsq(known, found.true)[0]).clip(0, 1), found.true)
        scores = *found.scores().values(), plain.mean()
        rows.append([path.name, *(f"{score:.1f}" for score in scores)])
    show_table(["Chart", "Before", "After", "Each patch left out", "A plain matrix"], rows)


def learn(sizes: tuple[int, ...] = (5, 33, 300)) -> None:
    """From training pairs drawn at random. It is scored on the test pairs."""
    train, test = (own_pairs(DATA / "lsui" / part) for part in ("train", "test"))
    topside, rows = [photo.pixels for photo in photos.topside()], []
    for count in (0, *sizes):
        with tempfile.TemporaryDirectory() as folder:
            sides = [Path(folder, side) for side in ("originals", "edited")]
            for index in np.random.default_rng(count).permutation(len(train))[:count]:
                for side, path in zip(
                    sides, (train[index].input, train[index].target), strict=True
                ):
                    side.mkdir(exist_ok=True)
                    (side / path.name).symlink_to(path)
            model, started = f"{folder}/mine.onnx" if count else "default", time.perf_counter()
            if count:
                command = [sys.executable, "-m", "uie_unfold", "learn", *sides, "-o", model]
                subprocess.run(command, check=True, stdout=sys.stderr)
            seconds, method = time.perf_counter() - started, load_method(model)
        psnr = evaluate({"": method}, test, Protocol())[0].mean("psnr")
        moved = np.mean([delta_e(method(p)[::4, ::4] / 255, p[::4, ::4] / 255) for p in topside])
        rows.append([str(count), f"{psnr:.2f}", f"{moved:.2f}", f"{seconds:.0f}"])
    show_table(["Pairs", "LSUI test, dB", "Topside, ΔE", "Seconds"], rows)
