"""Grain in video: a noisy pan's result beside the clean pan's, through `uie enhance`."""

import subprocess
import tempfile
from pathlib import Path

import av
import numpy as np

import uie_unfold
from benchmarks import SAMPLES

# Each is a photo, and how many pixels the view moves a frame, across and down.
PANS = {
    "photos/P1000361.JPG": (3, 1),
    "photos/P1000370.JPG": (8, 0),
    "survey/reef/00.jpg": (1.5, 0.5),
    "range/photos/0000.jpg": (2.5, 1.5),
}
_FRAMES = 45


def _pan(photo: str, target: Path, noise: int) -> None:
    across, down = PANS[photo]
    view = f"crop=1280:720:{2 * across}*n:{2 * down}*n,scale=640:360"
    still = f"format=rgb24,scale=2000:-1,loop={_FRAMES}:1"
    filters = f"{still},{view},format=yuv420p,noise=alls={noise}:allf=t"
    encoding = "-frames:v", str(_FRAMES), "-crf", "6", "-preset", "ultrafast"
    command = ["ffmpeg", "-v", "error", "-i", SAMPLES / photo, "-vf", filters, *encoding, target]
    subprocess.run(command, check=True)


def _result(source: Path, denoise: float | None) -> np.ndarray:
    output = source.with_stem(f"{source.stem}-{denoise}")
    uie_unfold.enhance_files(source, output, denoise=denoise)
    with av.open(str(output)) as clip:
        return np.array([frame.to_ndarray(format="rgb24") for frame in clip.decode(video=0)])


def fidelities(photo: str) -> list[float]:
    """PSNR in RGB, at `--denoise 0` and by default, against the clean pan at `--denoise 0`."""
    with tempfile.TemporaryDirectory() as folder:
        clean, noisy = Path(folder, "clean.mp4"), Path(folder, "noisy.mp4")
        _pan(photo, clean, 0)
        _pan(photo, noisy, 6)
        wanted = _result(clean, 0).astype(np.float32)
        errors = [np.square(_result(noisy, amount) - wanted).mean() for amount in (0, None)]
    return [float(10 * np.log10(255**2 / error)) for error in errors]
