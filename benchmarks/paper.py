"""The full-size network from end to end: overfit four real pairs, export, enhance 12 MP."""

import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from benchmarks import DATA
from benchmarks.inputs import REEF, UIE, run
from uie_unfold.cli.output import show_table
from uie_unfold.datasets.pairs import own_pairs
from uie_unfold.evaluation.methods import load_method
from uie_unfold.evaluation.protocol import Protocol, evaluate
from uie_unfold.training.config import Augmentation, load_config
from uie_unfold.training.trainer import Trainer

SIDE, STEPS = 64, 300  # a CPU can't afford the paper's 256×256


def report() -> None:
    still = Augmentation(crop=0, turn=0, mixup=0)
    config = replace(load_config("paper"), size=SIDE, steps=STEPS, augmentation=still)
    pairs = own_pairs(DATA / "lsui/train")[::800]
    with TemporaryDirectory() as name:
        scratch = Path(name)
        for part in ("train", "val"):
            for path in (path for pair in pairs for path in (pair.input, pair.target)):
                (scratch / part / path.parent.name).mkdir(parents=True, exist_ok=True)
                shutil.copy(path, scratch / part / path.parent.name)
        Trainer(config, scratch, scratch / "run").run()
        model, enhanced = scratch / "paper.onnx", scratch / "reef.jpg"
        run(*UIE, "export", scratch / "run", "-o", model)
        names = {"Input": "input", "Trained": scratch / "run", "Exported": model}
        methods = {label: load_method(str(name)) for label, name in names.items()}
        results = evaluate(methods, pairs, Protocol(size=SIDE))
        rows = ([r.name, *(f"{r.mean(metric):.3f}" for metric in r.metrics)] for r in results)
        show_table([f"{len(pairs)} training pairs", "PSNR", "SSIM", "ΔE"], rows)
        run(*UIE, "enhance", REEF, "--model", model, "-o", enhanced)
        print("\nEnhanced a photo of {}×{}.".format(*Image.open(enhanced).size))
