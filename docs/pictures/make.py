"""Remake the README's pictures: python docs/pictures/make.py (needs the dev extra and chromium).

The scenes ship with scikit-image: coffee (Rachel Michetti, CC0), Chelsea (Stefan van der Walt,
CC0) and Eileen Collins (NASA, public domain). The water is our simulator's.
"""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from skimage import data

from uie_unfold.training.water import Dive, submerge

HERE = Path(__file__).parent
DIVES = {
    "coffee": Dive(water="II", depth=9, distance=2.5, haze=0.12),
    "chelsea": Dive(water="5C", depth=5, distance=2, haze=0.2),
    "astronaut": Dive(water="I", depth=10, distance=3, haze=0.1),
}


def save_simulated(folder: Path) -> None:
    for number, (name, dive) in enumerate(DIVES.items(), 1):
        scene = Image.fromarray(getattr(data, name)())
        square = np.asarray(scene.resize((900, 900)), np.float32) / 255
        wet = Image.fromarray(np.uint8(255 * submerge(square, dive, np.random.default_rng(0))))
        wet = wet.resize((2 * scene.width, 2 * scene.height))
        wet.save(folder / f"{number} {name}, simulated water.jpg", quality=95)


def photograph_studio(address: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1200, "height": 680})
        page.goto(address, wait_until="networkidle")
        expect(page.locator("#stage")).to_have_attribute("aria-busy", "false")
        page.screenshot(path=HERE / "studio.jpg", quality=88)


with TemporaryDirectory() as scratch:
    save_simulated(Path(scratch))
    uie = [sys.executable, "-m", "uie_unfold"]
    cat = next(Path(scratch).glob("*chelsea*"))
    subprocess.run([*uie, "explain", cat, "-o", HERE / "explain.jpg", "--overwrite"], check=True)
    command = [*uie, "studio", scratch, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as studio:
        try:
            photograph_studio(studio.stdout.readline().split()[1])
        finally:
            studio.terminate()
