"""A photo or one moment of a clip, upright, for showing to people."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from uie_unfold.color.lut import Lut
from uie_unfold.color.spaces import ColorSpace
from uie_unfold.correction.value import Correction
from uie_unfold.image.framing import Region, fitted, with_pillow
from uie_unfold.image.orientation import Sensor, as_stored, upright
from uie_unfold.image.picture import Picture
from uie_unfold.media.formats import is_video
from uie_unfold.media.photo.files import read_photo, srgb_pixels
from uie_unfold.media.photo.value import Photo, rescale
from uie_unfold.render.pipeline import render
from uie_unfold.render.recipe import Recipe


@dataclass(frozen=True)
class Still:
    pixels: np.ndarray  # upright, in `space`
    space: ColorSpace | None
    duration: float | None = None  # of the clip that it is from
    empty: np.ndarray | None = None  # true where a map has no data
    sensor: Sensor = Sensor("")  # noqa: RUF009
    grey: bool = False  # its file has one channel, which takes the corrected green
    wraps: bool = False  # it is a 360° picture
    stored: int = 1  # EXIF's orientation, of the photo that these are all the pixels of

    @classmethod
    def of(cls, photo: Photo) -> "Still":
        pixels = np.ascontiguousarray(upright(photo.pixels, photo.orientation))
        empty = None if photo.empty is None else upright(photo.empty, photo.orientation)
        if empty is not None and pixels.dtype.kind == "f":
            pixels[empty] = 0  # such as −9999
        described = photo.sensor, photo.grey, photo.wraps, photo.orientation
        return cls(pixels, photo.space, None, empty, *described)

    @property
    def picture(self) -> Picture:
        return Picture([self.pixels], self.space, empty=self.empty, wraps=self.wraps)

    def reduced(self, longest: int) -> "Still":
        """No larger than `longest` a side. Deep pictures stay deep, as their gain can be large."""
        step = max(1, max(self.pixels.shape[:2]) // (2 * longest))

        size = fitted(self.pixels.shape[1::-1], longest)
        sparse = np.nan_to_num(self.pixels[::step, ::step])
        pixels = with_pillow(sparse, lambda plane: plane.resize(size, Image.Resampling.BICUBIC))
        return replace(self, pixels=pixels, empty=None, stored=1)

    def rendered(self, recipe: Recipe, region: Region | None = None, scale: float = 1.0) -> "Still":
        """See `render`. Grain is found in the pixels as their file stores them, as in an export."""
        turn = self.stored
        empty = None if self.empty is None else as_stored(self.empty, turn)
        picture = replace(self.picture, arrays=[as_stored(self.pixels, turn)], empty=empty)
        result = render(replace(picture, orientation=turn), recipe, region, scale)
        empty = None if result.empty is None else upright(result.empty, turn)
        pixels = np.ascontiguousarray(result.upright_pixels)
        return replace(self, pixels=pixels, empty=empty, wraps=result.wraps)

    def previewed(self, copy: "Still", correction: Correction) -> "Still":
        """A reduced `copy` of this picture, or itself, as the result looks at that size."""
        return copy.rendered(Recipe(correction), scale=len(copy.pixels) / len(self.pixels))

    def srgb(self) -> np.ndarray:
        """8-bit RGB or RGBA."""
        pixels = rescale(srgb_pixels(self.pixels, self.space), 8)
        return pixels.take([1, 1, 1, 3][: pixels.shape[2]], 2) if self.grey else pixels

    def display(self) -> Image.Image:
        return Image.fromarray(self.srgb())


def read_still(source: Path, time: float = 0.0, input_lut: Lut | None = None) -> Still:
    if not is_video(source):
        return Still.of(read_photo(source))

    from uie_unfold.jobs.log import developed
    from uie_unfold.media.video.frames import FrameFormat
    from uie_unfold.media.video.reader import open_clip

    with open_clip(source) as clip:
        frame = developed(next(clip.frames_at([time])), input_lut)
        form = FrameFormat.of(frame)
        size = round(frame.width * clip.pixel), frame.height
        return Still(form.rgb(frame, size), form.space, clip.duration, sensor=form.sensor)
