"""The floor for photos: decode to arrays and encode those. Arguments: LIBRARY THREADS OUT FILES."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

library, threads, output, *sources = sys.argv[1:]


def with_pillow(source: Path) -> None:
    from PIL import Image

    pixels = np.asarray(Image.open(source))
    Image.fromarray(pixels).save(Path(output, source.name), quality=95, subsampling="4:2:0")


def with_imagecodecs(source: Path) -> None:
    from imagecodecs import jpeg8_decode, jpeg8_encode

    pixels = jpeg8_decode(source.read_bytes())
    Path(output, source.name).write_bytes(jpeg8_encode(pixels, 95, subsampling="420"))


Path(output).mkdir()
recode = {"Pillow": with_pillow, "imagecodecs": with_imagecodecs}[library]
with ThreadPoolExecutor(int(threads)) as pool:
    list(pool.map(recode, map(Path, sources)))
