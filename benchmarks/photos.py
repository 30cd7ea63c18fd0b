"""The real photos that the picture is judged on. None is from a training or a test split."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageOps

from benchmarks import DATA, SAMPLES

SIDE = 256
Enhance = Callable[[np.ndarray], np.ndarray]

# The centres of the corner patches of the chart that has no entry in patches.json, as (x, y).
_WRECK_CORNERS = np.array([[(505, 145), (1336, 137)], [(547, 617), (1299, 609)]])


def full_size(path: Path) -> Image.Image:
    if path.suffix.lower() == ".mp4":
        with av.open(str(path)) as container:
            return next(container.decode(video=0)).to_image()
    return ImageOps.exif_transpose(Image.open(path)).convert("RGB")


@cache
def load(path: Path) -> np.ndarray:
    return np.asarray(full_size(path).resize((SIDE, SIDE), Image.Resampling.BILINEAR))


def load_all(folder: Path, pattern: str = "*", step: int = 1) -> list[np.ndarray]:
    return [load(path) for path in sorted(folder.glob(pattern))[::step]]


@dataclass(frozen=True)
class Photo:
    path: Path
    mask_path: Path | None = None

    @property
    def pixels(self) -> np.ndarray:
        return load(self.path)

    def labelled(self, label: int) -> np.ndarray:
        """Where SUIM's annotators put this label; nowhere, for other photos."""
        if self.mask_path is None:
            return np.zeros((SIDE, SIDE), bool)
        mask = Image.open(self.mask_path).resize((SIDE, SIDE), Image.Resampling.NEAREST)
        return np.asarray(mask) == label


def _photos(folder: Path, pattern: str = "*") -> list[Photo]:
    return [Photo(path) for path in sorted(folder.glob(pattern))]


def masked() -> list[Photo]:
    inputs = sorted(DATA.glob("suim/val/input/*"))
    return [Photo(path, DATA / "suim/val/mask" / f"{path.stem}.png") for path in inputs]


def samples() -> list[Photo]:
    return _photos(SAMPLES / "photos")


def wild() -> list[Photo]:
    return _photos(DATA / "wild/val")


def dives() -> list[Photo]:
    return masked() + wild() + samples()


def lamp_lit() -> list[Photo]:
    return _photos(DATA / "wild/val", "seattle*") + _photos(SAMPLES / "survey/lamp")


def topside() -> list[Photo]:
    return _photos(DATA / "topside/val")


def noisy() -> list[Photo]:
    """Crops at the sensor's own resolution."""
    return _photos(SAMPLES / "noise")


def charts() -> dict[Path, np.ndarray]:
    """Each chart's 24 patch centres, as shares of the width and height."""
    folder = SAMPLES / "chart"
    stored = json.loads((folder / "patches.json").read_text(encoding="utf-8"))
    found = {folder / name: np.array(stored[name]) for name in stored if name != "note"}
    wreck = next(folder.glob("*.png"))
    rows = np.linspace(*_WRECK_CORNERS, 4)
    centers = np.linspace(rows[:, 0], rows[:, 1], 6, axis=1).reshape(-1, 2)
    return found | {wreck: centers / Image.open(wreck).size}
