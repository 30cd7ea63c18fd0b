"""The views and thumbnails that are kept in memory."""

import threading
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from uie_unfold.api import photo_of
from uie_unfold.color.lut import Lut
from uie_unfold.image.orientation import Sensor
from uie_unfold.jobs.settings import Settings
from uie_unfold.jobs.still import Still, read_still
from uie_unfold.media.formats import format_of, is_video
from uie_unfold.web.studio.library import Item
from uie_unfold.web.studio.views import View

if TYPE_CHECKING:
    from uie_unfold.web.studio.reel import Reel

_THUMBNAIL = 200  # pixels a side


def _small(source: Path, input_lut: Lut | None) -> Still:
    if format_of(source) == "jpeg":
        # The full reader takes what fails here, or names the fault.
        with (
            suppress(OSError, Image.DecompressionBombError),
            Image.open(source, formats=["JPEG"]) as picture,
        ):
            picture.thumbnail((_THUMBNAIL,) * 2)  # decodes at a fraction of its size
            return Still.of(photo_of(picture))
    return read_still(source, input_lut=input_lut).reduced(_THUMBNAIL)


class Previews:
    def __init__(self, settings: Settings) -> None:
        self._settings = replace(settings, correction=None)
        self._decoding = threading.Lock()  # a page asks for one view several times at once
        self._photo = lru_cache(maxsize=3)(lambda item: View.of(read_still(item.source), settings))
        self._thumbnail = lru_cache(maxsize=600)(
            lambda item: View.of(_small(item.source, settings.input_lut), settings)
        )
        self._clip: Item | None = None  # that the reel is of
        self._reel: Reel | None = None

    def view(self, item: Item, time: float, start: float = 0.0) -> View:
        with self._decoding:
            if not is_video(item.source):
                return self._photo(item)

            from uie_unfold.web.studio.reel import Reel  # PyAV is slow to import

            if not self._reel or self._clip != item:
                self.close()
                self._clip, self._reel = item, Reel(item.source, self._settings)
            return self._reel.at(time, start)

    def thumbnail(self, item: Item, settings: Settings) -> np.ndarray:
        view = self._thumbnail(item)
        if fixed := settings.correction:  # a thumbnail has not its camera's size
            placed = fixed.on(Sensor(fixed.camera, view.whole.sensor.orientation))
            settings = replace(settings, correction=replace(placed, camera=""))
        return view.render(
            replace(settings, edit=settings.edit.changed(denoise=0, specks=0, sharpen=0)), view.size
        ).after

    def close(self) -> None:
        if self._reel:
            self._reel.close()
