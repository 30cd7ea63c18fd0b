"""Keep metadata from showing the old picture."""

import io
import re
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageOps

from uie_unfold.errors import UserError
from uie_unfold.media.photo.jpeg import END, split_header
from uie_unfold.media.photo.value import Photo, rescale


def repainter(photo: Photo) -> Callable[[bytes], bytes]:
    """A function that redraws each JPEG inside a block of metadata, without moving a byte."""

    def repaint(block: bytes) -> bytes:
        for match in re.finditer(rb"\xff\xd8\xff", block):
            start = match.start()
            try:
                end = block.index(END, start + split_header(block[start:])[1]) + len(END)
                size = Image.open(io.BytesIO(block[start:end]), formats=["JPEG"]).size
            except (UserError, OSError, ValueError, Image.DecompressionBombError):
                continue  # three bytes of something else
            block = block[:start] + _preview(photo, size, end - start) + block[end:]
        return block

    return repaint


def _sparse(photo: Photo, longest: int) -> Image.Image:
    """Evenly spread pixels, for about twice that size."""
    height, width = photo.pixels.shape[:2]
    step = max(1, max(height, width) // (2 * longest))
    rows, columns = np.arange(0, height, step), np.arange(0, width, step)
    if not photo.planar:
        return Image.fromarray(rescale(photo.pixels[::step].take(columns, 1), 8))
    planes = (
        plane[rows * len(plane) // height].take(columns * plane.shape[1] // width, 1)
        for plane in photo.planar
    )
    return Image.merge("YCbCr", list(map(Image.fromarray, planes)))


def _preview(photo: Photo, size: tuple[int, int], room: int) -> bytes:
    """Exactly `room` bytes: the best JPEG that fits, or none."""
    small = ImageOps.pad(_sparse(photo, max(size)).convert("RGB"), size, Image.Resampling.BILINEAR)
    for quality in (80, 60, 40, 20, 5):
        stream = io.BytesIO()
        small.save(stream, "JPEG", quality=quality, optimize=True)
        if stream.tell() <= room:
            return stream.getvalue().ljust(room, b"\0")
    return bytes(room)
