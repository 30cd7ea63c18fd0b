"""BMP, through Pillow. It is only read."""

import io

import numpy as np
from PIL.BmpImagePlugin import BmpImageFile

from uie_unfold.media.photo.value import Admit, Photo, as_rgb


def read(data: bytes, admit: Admit) -> Photo:
    with BmpImageFile(io.BytesIO(data)) as image:
        admit(*image.size)
        samples = np.asarray(image if image.mode in ("L", "RGB", "RGBA") else image.convert("RGB"))
        return Photo(pixels=as_rgb(samples), format="bmp", grey=image.mode == "L")
