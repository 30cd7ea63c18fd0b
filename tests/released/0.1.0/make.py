"""Wrote this folder, when run in it with the source of commit 4060166 on PYTHONPATH."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data

import uie_unfold
from uie_unfold.study.ratings import Ratings
from uie_unfold.study.trials import Trial

CONFIG = """version = 1
steps = 4
size = 32
batch_size = 2
learning_rate = 2e-2
[network]
width = 4
width_step = 1
prior_mlp_width = 4
prior_width = 4
head = { thumbnail = 32, width = 8, keep_white = true }
"""


def uie(*arguments):
    subprocess.run([sys.executable, "-m", "uie_unfold", *arguments], check=True)


scene = np.asarray(Image.fromarray(data.coffee()).resize((64, 48)))  # CC0, by Rachel Michetti
wet = (scene * [0.3, 0.7, 0.6] + [0, 50, 60]).astype(np.uint8)
wet[:, :8] = 0  # a bar, which these models take for scene
Image.fromarray(wet).save("dive.png")
for part, picture in (("input", wet), ("target", scene)):
    Path("data", part).mkdir(parents=True)
    for number in range(3):
        Image.fromarray(picture).save(f"data/{part}/{number}.png")

Path("config.toml").write_text(CONFIG)
uie("train", "config.toml", "--data", "data", "-o", "run")
uie("export", "run", "-o", "model.onnx")
uie_unfold.estimate(wet).save("correction.json")
SLIDERS = "--strength", "0.8", "--warmth", "0.3", "--exposure", "-0.5"
uie("enhance", "dive.png", "-o", "outputs/default.png")
uie("enhance", "dive.png", "-o", "outputs/model.png", "--model", "model.onnx")
uie("enhance", "dive.png", "-o", "outputs/benchmark.png", "--model", "benchmark", *SLIDERS)
uie("enhance", "dive.png", "-o", "outputs/lock.png", "--model", "benchmark", "--lock")
uie(
    "enhance",
    "dive.png",
    "-o",
    "outputs/correction.png",
    "--correction",
    "correction.json",
    *SLIDERS,
)
for folder in ("data", "run/logs"):
    shutil.rmtree(folder)

ratings = Ratings(Path("study.sqlite"))
for name, rated in (("ana", {"ours": 4, "input": 2}), ("ben", {"other": 5})):
    ratings.join(name)
    for method, score in rated.items():
        ratings.add(name, Trial(method, "dive"), score)
