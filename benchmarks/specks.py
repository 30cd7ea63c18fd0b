"""Backscatter: how much is left in open water, and what removing it costs small fish."""

from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter, label, median_filter, zoom

import uie_unfold
from benchmarks import SAMPLES, photos
from benchmarks.sheets import crop_sheet
from uie_unfold.cli.output import show_table
from uie_unfold.color.spaces import LUMA

# Boxes of open water, as left, top, right and bottom. The last has a seabed and no water.
WATER = {
    "photos/P1000370.JPG": [(0, 0, 2000, 300), (0, 300, 1200, 560)],
    "specks/sea_pen.jpg": [(1440, 0, 1920, 1080), (0, 300, 720, 1080)],
    "chart/shipwreck_depth_000606.png": [(460, 900, 1440, 1000), (1760, 400, 1920, 880)],
    "video/V4361_20211006T162656Z_h265_1sec.mp4": [],
}
_VISIBLE = 4  # levels above the water around it
_FISH, _SMALL = 6, 150  # SUIM's label, and the most pixels of a small one at 256×256
_SUIM_SIZE = 640, 480  # most of its photos, before they were shrunk


def _excess(picture: np.ndarray) -> np.ndarray:
    """Luma, with its grain blurred away, over the median of the 60 pixels around it."""
    luma = gaussian_filter((picture @ LUMA).astype(np.float32), 1)
    water = median_filter(luma[2::4, 2::4], 15, mode="nearest")
    return luma - zoom(water, 4, order=1, mode="nearest", grid_mode=True)


def speckle(picture: np.ndarray, boxes: list[tuple[int, int, int, int]]) -> tuple[int, float]:
    """The number of specks in the boxes, and the sum of what they have beyond being visible."""
    found = [_excess(picture[top:bottom, left:right]) for left, top, right, bottom in boxes]
    count = sum(label(excess > _VISIBLE)[1] for excess in found)
    return count, float(sum((excess - _VISIBLE).clip(0).sum() for excess in found))


def fish_lost(amount: float) -> list[float]:
    """For each of SUIM's small fish in water: the share of its contrast that goes."""
    shares = []
    for photo in photos.masked():
        parts, count = label(photo.labelled(_FISH))
        small = [n for n in range(1, count + 1) if (parts == n).sum() <= _SMALL]
        if not small:
            continue
        given = np.asarray(Image.fromarray(photo.pixels).resize(_SUIM_SIZE))
        parts = np.asarray(Image.fromarray(parts).resize(_SUIM_SIZE, Image.Resampling.NEAREST))
        result = uie_unfold.enhance(given, strength=0, specks=amount)
        change, contrast = abs((result.astype(float) - given) @ LUMA), abs(_excess(given))
        shares += [change[parts == n].sum() / contrast[parts == n].sum() for n in small]
    return shares


def report(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    cases = {"--denoise 0": {"denoise": 0}, "By default": {}}
    cases |= {f"--specks {amount}": {"specks": amount} for amount in (1, 2)}
    rows = []
    for name, boxes in WATER.items():
        photo = np.asarray(photos.full_size(SAMPLES / name))
        results = [uie_unfold.enhance(photo, **sliders) for sliders in cases.values()]
        crop_sheet(results).save(folder / f"specks-{Path(name).stem}.png")
        if boxes:
            found = [speckle(picture, boxes) for picture in (photo, *results)]
            cells = [f"{count} ({light / found[0][1]:.2f}×)" for count, light in found]
            rows.append([Path(name).name, *cells])
    show_table(["Specks (and their light)", "The input", *cases], rows)
    lost = {amount: np.array(fish_lost(amount)) for amount in (1, 2)}
    rows = [
        [f"--specks {amount}", str(len(shares)), f"{shares.mean():.1%}", str((shares > 0.5).sum())]
        for amount, shares in lost.items()
    ]
    show_table(["Small fish", "Fish", "Contrast lost", "Fish that lose half"], rows)
    print(f"The sheets are in {folder}: {', '.join(cases)}, at 100%.")
