"""Contact sheets, to be judged by eye."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

import uie_unfold
from benchmarks import DATA, SAMPLES, photos

TILE, TILES_ACROSS, GROUPS = (208, 156), 6, 12  # groups to a sheet


def sheet(groups: Sequence[Sequence[np.ndarray]]) -> Image.Image:
    """Each group's pictures side by side."""
    (width, height), size = TILE, len(groups[0])
    across = max(TILES_ACROSS // size, 1)
    page = Image.new("RGB", (across * (size * width + 6), -(-len(groups) // across) * height))
    for index, group in enumerate(groups):
        row, column = divmod(index, across)
        for place, picture in enumerate(group):
            corner = column * (size * width + 6) + place * width, row * height
            page.paste(Image.fromarray(picture).resize(TILE), corner)
    return page


def crop_sheet(versions: Sequence[np.ndarray], side: int = 400) -> Image.Image:
    """A column for each version of one picture, and a row for each of three places, at 100%."""
    room = np.subtract(versions[0].shape[:2], side).clip(0)
    corners = (room * [(0.1, 0.2), (0.5, 0.5), (0.85, 0.8)]).astype(int)
    rows = [[one[y : y + side, x : x + side] for one in versions] for y, x in corners]
    return Image.fromarray(np.vstack([np.hstack(row) for row in rows]))


def report(models: list[str], folder: Path) -> None:
    """The input, then each model's result."""
    robots = "video/*", "survey/*.*", "chart/*.jpg", "chart/*.png"
    sets = {
        "samples": [photo.path for photo in photos.samples()]
        + [path for pattern in robots for path in sorted(SAMPLES.glob(pattern))],
        "suim": [photo.path for photo in photos.masked()[::3]],
        "wild": [photo.path for photo in photos.wild()[::4]],
        "lsui": sorted(DATA.glob("lsui/val/input/*"))[::5],
        "topside": [photo.path for photo in photos.topside()[::8]],
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, paths in sets.items():
        inputs = [photos.load(path) for path in paths]
        groups = [[p, *(uie_unfold.enhance(p, model=model) for model in models)] for p in inputs]
        for first in range(0, len(groups), GROUPS):
            sheet(groups[first : first + GROUPS]).save(folder / f"{name}-{first // GROUPS + 1}.png")
    print(f"The sheets are in {folder}.")
