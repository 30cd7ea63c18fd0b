"""The studio and the live page in headless Chromium, which shares the cores with the program."""

import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Page, sync_playwright

from benchmarks import inputs
from uie_unfold.cli.output import show_table

_SIZES = (1280, 720), (1920, 1080)
# From a slider's input event until the canvas holds the new picture, with the slider held down.
_MOVES = """async (id) => {
  const { set, state } = await import("/static/studio/store.js");
  const slider = document.getElementById(id), times = [];
  const layer = state.zoomed ? "detail" : "shown";
  const until = async (done) => { while (!done()) await new Promise((go) => setTimeout(go)); };
  set({ dragging: true });
  for (let step = 1; step <= 25; step++) {
    await null;
    await until(() => !state.busy);
    const [old, started] = [state[layer], performance.now()];
    slider.value = step / 50;
    slider.dispatchEvent(new Event("input"));
    await until(() => state[layer] && state[layer] !== old);
    document.getElementById("canvas").getContext("2d").getImageData(0, 0, 1, 1);
    times.push(performance.now() - started);
  }
  set({ dragging: false });
  return times;
}"""
_DRAWS = """() => new Promise((done) => {
  const kind = CanvasRenderingContext2D.prototype, draw = kind.drawImage;
  let count = 0;
  kind.drawImage = function (...all) { count++; draw.apply(this, all); };
  setTimeout(() => done(count / 5), 5000);
})"""
# Playwright's own waiting looks only twice a second.
_READY = """async () => {
  while (!document.querySelector("#stage[aria-busy=false] #wipe:not([hidden])")) {
    await new Promise(requestAnimationFrame);
  }
}"""


@contextmanager
def _page(*arguments: object, size: tuple[int, int] = (1280, 720)) -> Iterator[tuple[Page, float]]:
    """With the time at which the command was started."""
    with sync_playwright() as playwright, TemporaryDirectory() as data:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": size[0], "height": size[1]})
        command, started = [*inputs.UIE, *map(str, arguments), "--no-browser"], time.perf_counter()
        environment = os.environ | {"XDG_DATA_HOME": data}
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, text=True, env=environment
        ) as process:
            try:
                page.goto(process.stdout.readline().split()[1])
                yield page, started
            finally:
                process.terminate()


def first_picture(folder: Path) -> float:
    """Seconds from the command."""
    with _page("studio", folder) as (page, started):
        page.evaluate(_READY)
        return time.perf_counter() - started


def studio() -> None:
    rows = []
    with TemporaryDirectory() as name:
        large = inputs.photo(Path(name, "large.jpg"), 6000, 4500)
        for count, size in ((5, (1280, 720)), (5000, (1280, 720)), (5, (2560, 1440))):
            card = inputs.folder(Path(name, f"{count} at {size[0]}"), large, 1)
            small = inputs.photo(card / "1.jpg", 640, 480).read_bytes()
            for index in range(2, count):
                (card / f"{index}.jpg").write_bytes(small + bytes(index))
            with _page("studio", card, size=size) as (page, started):
                page.evaluate(_READY)
                row = [str(count), "{}×{}".format(*size), f"{time.perf_counter() - started:.1f} s"]
                for slider, key in (("warmth", None), ("detail", None), ("tint", "z")):
                    if key:
                        page.keyboard.press(key)
                    page.wait_for_timeout(700)
                    row.append(f"{statistics.median(page.evaluate(_MOVES, slider)):.0f} ms")
            rows.append(row)
    moves = "A slider's move", "With local contrast", "And at 100%"
    show_table(["Files", "Window", "First picture, from the command", *moves], rows)


def live() -> None:
    rows = []
    with TemporaryDirectory() as name:
        for (width, height), window in product(_SIZES, _SIZES):
            short = inputs.clip(Path(name, f"{height}.mp4"), width, height, 2)
            clip = inputs.repeated(Path(name, "long.mp4"), short, 10)
            with _page("live", clip, size=window) as (page, _):
                page.wait_for_selector("body.live")
                page.wait_for_timeout(3000)
                drawn = page.evaluate(_DRAWS)
                canvas = page.evaluate("document.getElementById('picture').width")
                row = [f"{height}p30", "{}×{}".format(*window), f"{drawn:.1f}", str(canvas)]
                rows.append([*row, page.inner_text("#figures")])
    show_table(["Feed", "Window", "Frames drawn a second", "Their width", "The page says"], rows)
