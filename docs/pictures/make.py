"""Remake the manual's pictures: python -m docs.pictures.make (needs the dev extra and chromium).

They are made from the photos in examples/, whose README gives the credits and licences.
The crops at 100% come from the sea pen's original, among the benchmarks' samples.
"""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import uie_unfold
from benchmarks import SAMPLES

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[1] / "examples"


def photograph_studio(address: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1200, "height": 680})
        page.goto(address, wait_until="networkidle")
        expect(page.locator("#stage")).to_have_attribute("aria-busy", "false")
        page.screenshot(path=HERE / "studio.jpg", quality=88)


def show_cleaning() -> None:
    photo = np.asarray(Image.open(SAMPLES / "specks/sea_pen.jpg"))
    results = (uie_unfold.enhance(photo, **one) for one in ({"denoise": 0}, {}, {"specks": 1}))
    gap = (0, 0), (0, 6), (0, 0)
    crops = [np.pad(result[480:860, 1290:1690], gap, constant_values=255) for result in results]
    Image.fromarray(np.hstack(crops)[:, :-6]).save(HERE / "cleaning.jpg", quality=95, subsampling=0)


show_cleaning()
with TemporaryDirectory() as scratch:
    subprocess.run([sys.executable, EXAMPLES / "demo.py", scratch], check=True)
    shutil.copy(Path(scratch, "before-and-after.jpg"), HERE)
    uie = [sys.executable, "-m", "uie_unfold"]
    explain = ["explain", EXAMPLES / "kelp.jpg", "-o", HERE / "explain.jpg", "--overwrite"]
    subprocess.run([*uie, *explain], check=True)
    command = [*uie, "studio", EXAMPLES, "--no-browser", "--catalog", Path(scratch, "edits.sqlite")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as studio:
        try:
            photograph_studio(studio.stdout.readline().split()[1])
        finally:
            studio.terminate()
