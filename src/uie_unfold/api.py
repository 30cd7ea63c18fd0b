"""Enhancing pictures in memory."""

import os
from typing import TypeVar

import numpy as np
from PIL import Image

from uie_unfold.correction.orientation import as_stored
from uie_unfold.correction.value import Correction, check_pixels
from uie_unfold.media.photo.exif import ORIENTATION
from uie_unfold.media.photo.files import with_usable_profile
from uie_unfold.media.photo.value import Photo, as_rgb, is_grey
from uie_unfold.models.model import Model, load_model

Picture = TypeVar("Picture", np.ndarray, Image.Image)
_FLOAT_HEADROOM = 1.5  # resampling overshoots 1 a little; 0–255 floats are a mistake


def _photo(image: np.ndarray | Image.Image) -> Photo:
    if isinstance(image, np.ndarray):
        check_pixels(image)
        if image.dtype.kind == "f" and (image[::8, ::8] > _FLOAT_HEADROOM).any():
            raise ValueError("Float pixels must be in [0, 1]. Divide by 255 first.")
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
    photo = Photo(pixels=as_rgb(samples), format="array", grey=grey, icc=profile, exif=block)
    return with_usable_profile(photo)


def estimate_photo(photo: Photo, model: Model) -> Correction:
    """The Correction for the pixels as they are stored."""
    return Correction(
        as_stored(model.estimate(photo.thumbnail(model.side)).grid, photo.orientation)
    )


def estimate(
    image: np.ndarray | Image.Image, *, model: str | os.PathLike[str] = "default"
) -> Correction:
    """The Correction that restores an RGB array or a Pillow image."""
    return estimate_photo(_photo(image), load_model(model))


def enhance(
    image: Picture, *, strength: float = 1.0, model: str | os.PathLike[str] = "default"
) -> Picture:
    """Restore an underwater picture's colour, and return the same kind of picture.

    Arrays are height × width × 3 (or × 4) sRGB: uint8, uint16, or floats in [0, 1]. A Pillow
    image's orientation and colour profile are honoured, and its `info` is kept.
    """
    photo = _photo(image)
    correction = estimate_photo(photo, load_model(model)).adjusted(strength=strength)
    result = photo.corrected(correction)
    if isinstance(image, np.ndarray):
        return result.pixels
    enhanced = Image.fromarray(result.samples())
    enhanced.info = {key: value for key, value in image.info.items() if key != "transparency"}
    enhanced.info["icc_profile"] = result.icc
    return enhanced
