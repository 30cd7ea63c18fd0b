"""Enhance each format of photo, and a clip, with the installed command. Writes to this folder."""

import subprocess
import sys
from pathlib import Path

import av
import numpy as np

from uie_unfold.media.photo.files import read_photo
from uie_unfold.web.studio import app  # noqa: F401  # its models are built on import

UIE = Path(sys.executable).with_name("uie")
DIVE = Path(__file__).parents[1] / "tests/released/0.1.0/dive.png"
RED = read_photo(DIVE).pixels[..., 0].mean()


def uie(*arguments):
    subprocess.run([UIE, *arguments], check=True, stdout=subprocess.DEVNULL)


uie("--help")
for suffix in ("jpg", "png", "tif", "webp", "heic", "avif"):
    uie("enhance", DIVE, "-o", f"in/a.{suffix}", "--strength", "0")

clip = ["-loop", "1", "-i", DIVE, "-f", "lavfi", "-i", "sine", "-t", "2", "-pix_fmt", "yuv420p"]
for name in ("b.mp4", "c.mts", "d.mkv"):
    subprocess.run(
        ["ffmpeg", "-v", "error", *clip, "-metadata", b"title=R\xe9cif", name], check=True
    )

uie("enhance", *Path("in").glob("a.*"), "b.mp4", "c.mts", "d.mkv", "-o", "out", "--start", "0.4")
for path in Path("out").glob("a.*"):
    assert read_photo(path).pixels[..., 0].mean() > RED + 15, path
for name in ("b.mp4", "c.mp4", "d.mkv"):
    lenient = {"metadata_errors": "replace"} if av.__version__ < "19" else {}
    with av.open(f"out/{name}", **lenient) as container:
        reds = [
            frame.to_ndarray(format="rgb24")[..., 0].mean() for frame in container.decode(video=0)
        ]
        assert (len(reds), len(container.streams.audio)) == (40, 1), name
        assert np.mean(reds) > RED + 15, name
print(f"The wheel works on Python {sys.version.split()[0]} with PyAV {av.__version__}.")
