"""The floor for photos: decode to arrays and encode those. Arguments: threads, OUT, files."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image


def recode(source: Path) -> None:
    pixels = np.asarray(Image.open(source))
    Image.fromarray(pixels).save(Path(sys.argv[2], source.name), quality=95, subsampling="4:2:0")


Path(sys.argv[2]).mkdir()
with ThreadPoolExecutor(int(sys.argv[1])) as pool:
    list(pool.map(recode, map(Path, sys.argv[3:])))
