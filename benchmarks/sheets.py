"""Before-and-after contact sheets of the real samples, to be judged by eye."""

from pathlib import Path

from PIL import Image, ImageOps

import uie_unfold
from benchmarks import DATA, SAMPLES
from uie_unfold.jobs.still import read_still

TILE, PAIRS_ACROSS = (320, 240), 3


def sheet(sources: list[Path], model: str) -> Image.Image:
    (width, height), rows = TILE, -(-len(sources) // PAIRS_ACROSS)
    page = Image.new("RGB", (2 * PAIRS_ACROSS * width, rows * height))
    for index, source in enumerate(sources):
        before = read_still(source).display()
        row, column = divmod(index, PAIRS_ACROSS)
        for side, picture in enumerate((before, uie_unfold.enhance(before, model=model))):
            page.paste(ImageOps.pad(picture, TILE), ((2 * column + side) * width, row * height))
    return page


def report(model: str, folder: Path) -> None:
    groups = {
        "photos": sorted(SAMPLES.glob("photos/*")),
        "robots": [p for name in ("video", "survey", "chart") for p in SAMPLES.glob(f"{name}/*")],
        "lsui": sorted(DATA.glob("lsui/val/input/*"))[::5],
        "topside": sorted(DATA.glob("topside/val/*"))[::3],
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, sources in groups.items():
        sheet(sources, model).save(folder / f"{name}.png")
        print(folder / f"{name}.png")
