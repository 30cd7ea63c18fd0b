"""A photo or one moment of a clip, upright, for showing to people."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from uie_unfold.correction.colorspace import ColorSpace
from uie_unfold.correction.orientation import Sensor, upright
from uie_unfold.correction.thumbnail import Picture
from uie_unfold.correction.value import Correction
from uie_unfold.jobs.settings import Settings
from uie_unfold.media.formats import is_video
from uie_unfold.media.photo.files import read_photo, srgb_pixels
from uie_unfold.media.photo.value import peak, rescale


@dataclass(frozen=True)
class Still:
    pixels: np.ndarray  # upright, in `space`
    space: ColorSpace | None
    duration: float | None = None  # of the clip that it is from
    empty: np.ndarray | None = None  # true where a map has no data
    sensor: Sensor = Sensor("")  # noqa: RUF009

    @property
    def picture(self) -> Picture:
        return replace(Picture.of(self.pixels, self.space), empty=self.empty)

    def reduced(self, longest: int) -> "Still":
        """No larger than `longest` a side. Deep pictures stay deep, as their gain can be large."""
        step = max(1, max(self.pixels.shape[:2]) // (2 * longest))

        def shrunk(samples: np.ndarray) -> np.ndarray:
            picture = Image.fromarray(samples)
            picture.thumbnail((longest, longest), Image.Resampling.BICUBIC)
            return np.asarray(picture)

        sparse = self.pixels[::step, ::step]
        if sparse.dtype == np.uint8:
            return Still(shrunk(sparse), self.space)
        top = np.float32(peak(sparse.dtype))
        planes = [shrunk(np.divide(p, top, dtype=np.float32)) for p in sparse.transpose(2, 0, 1)]
        return Still(np.dstack(planes).clip(0, 1), self.space)

    def previewed(self, copy: "Still", correction: Correction) -> "Still":
        """A reduced `copy` of this picture, or itself, as the result looks at that size."""
        scale = len(copy.pixels) / len(self.pixels) if self.duration is None else 0  # not denoised
        scaled = correction.turned(1).for_size(scale)
        return replace(copy, pixels=scaled.apply(copy.pixels, space=copy.space))

    def display(self) -> Image.Image:
        """8-bit sRGB."""
        return Image.fromarray(rescale(srgb_pixels(self.pixels, self.space), 8))


def read_still(source: Path, time: float = 0.0) -> Still:
    if not is_video(source):
        photo = read_photo(source)
        pixels = np.ascontiguousarray(upright(photo.pixels, photo.orientation))
        if photo.empty is not None and pixels.dtype.kind == "f":
            pixels[upright(photo.empty, photo.orientation)] = 0  # such as −9999
        return Still(pixels, photo.space, empty=photo.picture.empty, sensor=photo.sensor)

    from uie_unfold.media.video.frames import FrameFormat
    from uie_unfold.media.video.reader import open_clip

    with open_clip(source) as clip:
        frame = clip.frame_near(time)
        form = FrameFormat.of(frame)
        return Still(form.rgb(frame), form.space, clip.duration, sensor=form.sensor)


def still_correction(source: Path, still: Still, time: float, settings: Settings) -> Correction:
    """What `uie enhance` applies there, before the user's adjustments."""
    if still.duration is None:
        return settings.automatic(still.picture, still.sensor)

    from uie_unfold.jobs.video import correction_at

    return correction_at(source, time, settings)
