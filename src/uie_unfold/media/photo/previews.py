"""Keep metadata from showing the old picture."""

import io
import re
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageOps

from uie_unfold.errors import UserError
from uie_unfold.media.photo.jpeg import END, split_header
from uie_unfold.media.photo.value import rescale


def repainter(pixels: np.ndarray) -> Callable[[bytes], bytes]:
    """A function that redraws each JPEG inside a block of metadata, without moving a byte."""

    def repaint(block: bytes) -> bytes:
        for match in re.finditer(rb"\xff\xd8\xff", block):
            start = match.start()
            try:
                end = block.index(END, start + split_header(block[start:])[1]) + len(END)
                size = Image.open(io.BytesIO(block[start:end]), formats=["JPEG"]).size
            except (UserError, OSError, ValueError, Image.DecompressionBombError):
                continue  # three bytes of something else
            block = block[:start] + _preview(pixels, size, end - start) + block[end:]
        return block

    return repaint


def _preview(pixels: np.ndarray, size: tuple[int, int], room: int) -> bytes:
    """Exactly `room` bytes: the best JPEG that fits, or none."""
    step = max(1, max(pixels.shape[:2]) // (2 * max(size)))
    small = Image.fromarray(rescale(pixels[::step].take(range(0, pixels.shape[1], step), 1), 8))
    small = ImageOps.pad(small.convert("RGB"), size, Image.Resampling.BILINEAR)
    for quality in (80, 60, 40, 20, 5):
        stream = io.BytesIO()
        small.save(stream, "JPEG", quality=quality, optimize=True)
        if stream.tell() <= room:
            return stream.getvalue().ljust(room, b"\0")
    return bytes(room)
