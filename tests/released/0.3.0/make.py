"""Wrote this folder, when run in it with the source of commit 2f7036b on PYTHONPATH."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from fastapi.testclient import TestClient
from PIL import Image
from skimage import data

import uie_unfold
from uie_unfold.batch.catalog import Catalog
from uie_unfold.jobs.settings import Settings
from uie_unfold.study.ratings import Ratings
from uie_unfold.study.trials import Trials
from uie_unfold.web.studio.app import studio_app
from uie_unfold.web.studio.library import Library
from uie_unfold.web.studio.state import Studio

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
head = { thumbnail = 32, width = 8, curves = true }
"""


def uie(arguments):
    subprocess.run([sys.executable, "-m", "uie_unfold", *arguments.split()], check=True)


def wet(width, height, gains=(0.3, 0.7, 0.6)):
    scene = Image.fromarray(data.coffee()).resize((width, height))  # CC0, by Rachel Michetti
    return Image.fromarray((np.asarray(scene) * gains + [0, 50, 60]).astype(np.uint8))


Path("card").mkdir()
wet(64, 48).save("card/cropped.png")
wet(64, 48, (0.2, 0.7, 0.7)).save("card/locked.jpg")
wet(64, 48, (0.4, 0.6, 0.7)).save("card/plain.jpg")
# Larger than the four pieces by which this release knew a file.
wet(25, 20).resize((200, 160), Image.Resampling.NEAREST).save("card/large.tif")
clip = "ffmpeg -v error -loop 1 -r 10 -i card/cropped.png -t 2 -pix_fmt yuv420p card/trimmed.mp4"
subprocess.run(clip.split(), check=True)

# A model
for part, gains in (("input", (0.3, 0.7, 0.6)), ("target", (1, 0.8, 0.7))):
    Path("data", part).mkdir(parents=True)
    for number in range(3):
        wet(64, 48, gains).save(f"data/{part}/{number}.png")
Path("config.toml").write_text(CONFIG)
uie("train config.toml --data data -o run")
uie("export run -o model.onnx")

# Corrections, and outputs with their stamps and their record
Path("frames").mkdir()
for number in range(24):
    wet(64, 48, (0.2 + number / 100, 0.7, 0.6)).save(f"frames/{number}.png")
uie("enhance frames --survey --save-correction survey.json")
estimate = uie_unfold.estimate(Image.open("card/cropped.png"))
estimate.adjusted(shadows=0.3, saturation=0.2, detail=0.4).save("correction.json")
uie("enhance card/cropped.png -o outputs/model.png --model model.onnx")
uie("enhance card/cropped.png -o outputs/correction.png --correction correction.json --tint 0.2")
uie("enhance card/cropped.png -o outputs/survey.png --correction survey.json")
for name in ("jpg", "tif", "webp", "heic", "avif"):
    uie(f"enhance card/cropped.png -o outputs/stamped.{name} --model model.onnx")
for name in ("mp4", "mkv"):
    uie(f"enhance card/trimmed.mp4 -o outputs/stamped.{name} --model model.onnx")

# A catalog
settings = Settings(model="model.onnx")
studio = Studio(Library(Path("card"), Path("exports")), Catalog(Path("studio.sqlite")), settings)
with TestClient(studio_app(studio), "http://127.0.0.1") as page:
    items = {item["name"]: item for item in page.get("/api/library?scan=1").json()["items"]}
    lock = page.post(f"/api/items/{items['locked.jpg']['id']}/lock", json={}).json()["correction"]
    for name, look, keeper in (
        ("cropped.png", {"crop": [0.25, 0, 1, 0.5], "degrees": 3, "warmth": 0.4}, True),
        ("locked.jpg", {"correction": lock, "grey": [0.4, 0.5, 0.55]}, False),
        ("large.tif", {"crop": [0, 0, 0.25, 0.25], "exposure": -0.5}, True),
        ("trimmed.mp4", {"start": 0.5, "end": 1.5}, True),
    ):
        page.put("/api/records", json={items[name]["key"]: {"look": look, "keeper": keeper}})
    options = {"size": "1920", "format": "png", "remove_location": True}
    place = {"current": items["large.tif"]["id"], "filter": "keepers", "options": options}
    page.put("/api/place", json=place)
    page.post(
        "/api/export", json={"items": {i["id"]: n for n, i in items.items()}, "format": "png"}
    )
    while page.get("/api/status").json()["export"]["running"]:
        time.sleep(0.1)

# Ratings
for method, name in (("ours", "model"), ("other", "survey")):
    Path("methods", method).mkdir(parents=True)
    shutil.copy(f"outputs/{name}.png", f"methods/{method}/dive.png")
trials, ratings = (
    Trials([Path("methods/ours"), Path("methods/other")]),
    Ratings(Path("study.sqlite")),
)
study = ratings.begin(trials)
for name, scores in (("ana", {"ours": 4, "other": 2}), ("ben", {"ours": 5})):
    ratings.join(name)
    for trial in trials.paths:
        if trial.method in scores:
            ratings.add(study, name, trial, scores[trial.method])

for folder in ("data", "run", "frames", "frames_enhanced"):
    shutil.rmtree(folder)
Path("config.toml").unlink()
