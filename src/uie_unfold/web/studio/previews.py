"""Pictures for the page, made by the code that makes exports."""

import threading
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from PIL import Image, ImageOps

from uie_unfold.correction.value import Correction
from uie_unfold.errors import UserError
from uie_unfold.jobs.settings import Settings
from uie_unfold.jobs.still import Still, read_still, still_correction
from uie_unfold.media.formats import format_of

PREVIEW_SIDE = 1800
THUMBNAIL_SIDE = 160

Region = tuple[int, int, int, int]  # left, top, right, bottom


@dataclass(frozen=True)
class View:
    """A photo or a moment of a clip, decoded once for many slider moves."""

    still: Still
    reduced: Still
    correction: Correction

    def render(self, correction: Correction, region: Region | None) -> Image.Image:
        """The whole picture at `PREVIEW_SIDE`, or a region of it at full size."""
        still = self.still if region else self.reduced
        pixels = self.still.previewed(still, correction).pixels
        if region:
            pixels = pixels[region[1] : region[3], region[0] : region[2]]
        if not pixels.size:
            raise UserError("has no such region.")
        return Still(pixels, still.space).display()


class Previews:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._decoding = threading.Lock()  # a page asks for one view several times at once
        self._thumbnailing = threading.Semaphore(2)
        self._view = lru_cache(maxsize=3)(self._decode)
        self.locked = lru_cache(maxsize=16)(self._locked)
        self.thumbnail = lru_cache(maxsize=1024)(self._thumbnail)

    def view(self, source: Path, time: float) -> View:
        with self._decoding:
            return self._view(source, time, source.stat().st_mtime_ns)

    def _decode(self, source: Path, time: float, _modified: int) -> View:
        still = read_still(source, time)
        correction = still_correction(source, still, time, self._settings)
        return View(still, still.reduced(PREVIEW_SIDE), correction)

    def _locked(self, source: Path, time: float) -> Correction:
        model = self._settings.load_model()
        return model.estimate_uniform([model.look(self.view(source, time).still.picture)])

    def _thumbnail(self, source: Path) -> Image.Image:
        with self._thumbnailing:
            if format_of(source) == "jpeg":
                try:
                    with Image.open(source, formats=["JPEG"]) as picture:
                        picture.thumbnail(
                            (THUMBNAIL_SIDE,) * 2
                        )  # decodes at a fraction of its size
                        return ImageOps.exif_transpose(picture).convert("RGB")
                except (OSError, Image.DecompressionBombError):
                    pass  # the full reader takes it, or names the fault
            return read_still(source).reduced(THUMBNAIL_SIDE).display()
