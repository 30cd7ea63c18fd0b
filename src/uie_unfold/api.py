"""Enhancing pictures in memory."""

import os
from typing import TypeVar

import numpy as np
from PIL import Image

from uie_unfold.correction.edit import UNEDITED, Edit
from uie_unfold.correction.value import Correction
from uie_unfold.estimation.model import load_model
from uie_unfold.image.picture import check_pixels
from uie_unfold.media.photo.exif import ORIENTATION
from uie_unfold.media.photo.files import with_usable_profile
from uie_unfold.media.photo.value import Photo, as_rgb, is_grey
from uie_unfold.render.pipeline import render
from uie_unfold.render.recipe import Recipe

ArrayOrImage = TypeVar("ArrayOrImage", np.ndarray, Image.Image)


def photo_of(image: np.ndarray | Image.Image) -> Photo:
    if isinstance(image, np.ndarray):
        check_pixels(image)
        return Photo(pixels=image, format="array")
    if not isinstance(image, Image.Image):
        raise TypeError(f"Expected a NumPy array or a Pillow image, got {type(image).__name__}.")
    if image.mode in ("I", "F"):
        raise ValueError(f"Mode {image.mode} has no fixed range. Convert it to L or I;16 first.")
    tags = Image.Exif()
    tags[ORIENTATION] = image.getexif().get(ORIENTATION, 1)
    profile = image.info.get("icc_profile") if image.mode != "CMYK" else None
    if image.mode not in ("RGB", "RGBA", "L", "LA") and not image.mode.startswith("I;16"):
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    samples = np.asarray(image)
    grey, block = is_grey(samples), tags.tobytes()[6:]
    packet = image.info.get("xmp")
    photo = Photo(
        pixels=as_rgb(samples),
        format="array",
        grey=grey,
        icc=profile,
        exif=block,
        xmp=packet.encode() if isinstance(packet, str) else packet,
    )
    return with_usable_profile(photo)


def estimate(
    image: np.ndarray | Image.Image, *, model: str | os.PathLike[str] = "default"
) -> Correction:
    """The Correction that restores an RGB array or a Pillow image, for its pixels as stored."""
    picture = photo_of(image).picture
    return load_model(model).estimate(picture).suited_to(picture)


def enhance(
    image: ArrayOrImage,
    *,
    model: str | os.PathLike[str] = "default",
    edit: Edit = UNEDITED,
    **sliders: float | None,
) -> ArrayOrImage:
    """Restore an underwater picture's colour, and return the same kind of picture.

    Arrays are height × width × 3 (or × 4) sRGB: uint8, uint16, or floats in [0, 1]. A Pillow
    image's orientation and colour profile are honoured, and its `info` is kept. `sliders`, such
    as `strength=0.8`, override those of `edit`.
    """
    photo = photo_of(image)
    picture = photo.picture
    rendered = render(picture, Recipe(load_model(model).estimate(picture), edit.changed(**sliders)))
    if isinstance(image, np.ndarray):
        return image.copy() if rendered is picture else rendered.pixels
    result = photo.showing(rendered)
    enhanced = Image.fromarray(result.samples())
    enhanced.info = {key: value for key, value in image.info.items() if key != "transparency"}
    enhanced.info["icc_profile"] = result.icc
    return enhanced
