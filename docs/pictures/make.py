"""Remake the manual's pictures: python docs/pictures/make.py (needs the dev extra and chromium).

They are made from the photos in examples/, whose README gives the credits and licences.
"""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import expect, sync_playwright

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[1] / "examples"


def photograph_studio(address: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1200, "height": 680})
        page.goto(address, wait_until="networkidle")
        expect(page.locator("#stage")).to_have_attribute("aria-busy", "false")
        page.screenshot(path=HERE / "studio.jpg", quality=88)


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
