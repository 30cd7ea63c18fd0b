"""A photo or one moment of a clip, upright, for showing to people."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from uie_unfold.correction.colorspace import ColorSpace
from uie_unfold.correction.orientation import upright
from uie_unfold.correction.thumbnail import thumbnail
from uie_unfold.correction.value import Correction
from uie_unfold.jobs.settings import Settings
from uie_unfold.media.formats import is_video
from uie_unfold.media.photo.files import read_photo, srgb_pixels
from uie_unfold.media.photo.value import rescale


@dataclass(frozen=True)
class Still:
    pixels: np.ndarray  # upright, in `space`
    space: ColorSpace | None
    duration: float | None = None  # of the clip that it is from

    def thumbnail(self, side: int) -> np.ndarray:
        return thumbnail(self.pixels, side, self.space)

    def reduced(self, longest: int) -> "Still":
        """8-bit, and no larger than `longest` a side."""
        step = max(1, max(self.pixels.shape[:2]) // (2 * longest))
        picture = Image.fromarray(rescale(self.pixels[::step, ::step], 8))
        picture.thumbnail((longest, longest), Image.Resampling.BICUBIC)
        return replace(self, pixels=np.asarray(picture))

    def display(self) -> Image.Image:
        """8-bit sRGB."""
        return Image.fromarray(rescale(srgb_pixels(self.pixels, self.space), 8))


def read_still(source: Path, time: float = 0.0) -> Still:
    if not is_video(source):
        photo = read_photo(source)
        return Still(np.ascontiguousarray(upright(photo.pixels, photo.orientation)), photo.space)

    from uie_unfold.media.video.frames import FrameFormat
    from uie_unfold.media.video.reader import open_clip

    with open_clip(source) as clip:
        frame = clip.frame_near(time)
        form = FrameFormat.of(frame)
        return Still(form.rgb(frame), form.space, clip.duration)


def still_correction(source: Path, still: Still, time: float, settings: Settings) -> Correction:
    """What `uie enhance` applies there, before the user's adjustments."""
    if still.duration is None:
        model = settings.load_model()
        return model.estimate(still.thumbnail(model.side))

    from uie_unfold.jobs.video import correction_at

    return correction_at(source, time, settings)
