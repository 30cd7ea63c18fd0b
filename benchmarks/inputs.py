"""Photos and clips of any size, made from one real 12 MP reef photo."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks import SAMPLES

REEF = SAMPLES / "photos/test_image.jpg"
UIE = [sys.executable, "-m", "uie_unfold"]
FFMPEG = ["ffmpeg", "-nostdin", "-v", "error", "-y"]


def run(*command: object) -> str:
    return subprocess.run(
        list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def frame(width: int, height: int) -> np.ndarray:
    return np.array(Image.open(REEF).resize((width, height)))


def photo(path: Path, width: int, height: int) -> Path:
    Image.open(REEF).resize((width, height)).save(path, quality=95)
    return path


def grainy_photo(path: Path) -> Path:
    """12 MP of a dark reef at the sensor's own resolution, which needs cleaning everywhere."""
    crop = np.asarray(Image.open(SAMPLES / "noise/reef.png").convert("RGB"))
    padding = (0, 3000 - crop.shape[0]), (0, 4000 - crop.shape[1]), (0, 0)
    Image.fromarray(np.pad(crop, padding, "symmetric")).save(path, quality=95)
    return path


def folder(path: Path, original: Path, count: int) -> Path:
    path.mkdir()
    first = Path(shutil.copy(original, path / "0.jpg"))
    for index in range(1, count):
        (path / f"{index}.jpg").hardlink_to(first)
    return path


def clip(path: Path, width: int, height: int, seconds: int) -> Path:
    """A slow pan with sensor noise and sound, as a camera stores it: H.264 at 30 fps."""
    still = photo(path.with_suffix(".jpg"), width * 3 // 2, width * 9 // 8)
    pan = f"loop=-1:1,crop={width}:{height}:'(iw-ow)*t/{seconds}':'(ih-oh)*t/{seconds}'"
    filters = f"scale=out_range=tv,format=yuv420p,{pan},noise=alls=4:allf=t"
    inputs = "-framerate", 30, "-i", still, "-f", "lavfi", "-i", "sine"
    encoder = "-c:v", "libx264", "-preset", "veryfast", "-b:v", width * height * 12
    run(*FFMPEG, *inputs, "-t", seconds, "-vf", filters, *encoder, path)
    return path


def repeated(path: Path, original: Path, times: int) -> Path:
    run(*FFMPEG, "-stream_loop", times - 1, "-i", original, "-c", "copy", path)
    return path
