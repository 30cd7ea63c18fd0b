"""The one order of the passes. Exports, previews, clips, feeds and `enhance` all come here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from uie_unfold.image.framing import UNFRAMED, Region, fitted
from uie_unfold.image.orientation import is_sideways, stored_region, turned_size
from uie_unfold.image.picture import Picture
from uie_unfold.kernels.layouts import RgbToJpeg
from uie_unfold.render.color import ColorPass
from uie_unfold.render.denoise import DenoisePass, kept_noise
from uie_unfold.render.holes import SparingHoles
from uie_unfold.render.parts import Part, Pass, all_of, run_all
from uie_unfold.render.recipe import Recipe
from uie_unfold.render.reframe import FramingPass, ShrinkPass


@dataclass(frozen=True, kw_only=True)
class Room:
    """What a render may use to save time."""

    threads: int | None = None  # by default, one for each core
    reuse: bool = False  # the picture's pixels may be overwritten
    jpeg_block: tuple[int, int] | None = None  # the result may be a JPEG's planes, so subsampled
    into: Sequence[np.ndarray] | None = None  # for a video frame's planes


_NO_ROOM = Room()


def _jpeg_planes(picture: Picture, room: Room) -> RgbToJpeg | None:
    """They are quicker than RGB: there is less colour to denoise, and nothing to convert."""
    block, pixels = room.jpeg_block, picture.pixels
    if not (block and room.reuse) or picture.yuv or picture.empty is not None:
        return None
    plain = pixels.dtype == np.uint8 and pixels.shape[2] == 3 and pixels.flags.carray
    return RgbToJpeg(*block) if plain and not any(np.mod(picture.size, block)) else None


def _color_passes(picture: Picture, recipe: Recipe, scale: float, room: Room) -> list[Pass]:
    if recipe.colors.is_identity:
        return []
    levelled = recipe.colors.suited_to(picture).levelled(picture)
    jpeg = _jpeg_planes(picture, room)
    passes: list[Pass] = [
        ColorPass(levelled.detailed(picture), picture.size, room.threads, jpeg, room.into)
    ]
    # Video is not denoised. In a copy, shrinking has already averaged some of the noise.
    amount = 0 if picture.moving else levelled.denoise * min(scale, 1) ** 2
    if amount and (kept := kept_noise(levelled.gains(), amount)).min() < 1:
        across = 0 if is_sideways(picture.orientation) else 1
        around = across if picture.wraps or levelled.wraps else None
        passes.append(DenoisePass(kept, picture.size, around, room.threads))
    return passes if picture.empty is None else [SparingHoles(passes)]


def _later_passes(picture: Picture, recipe: Recipe) -> list[Pass]:
    passes, size = list[Pass](), picture.size
    if recipe.framing != UNFRAMED:
        passes.append(FramingPass(recipe.framing, size, picture.orientation))
        size = passes[-1].size
    if fitted(size, recipe.size) != size:
        passes.append(ShrinkPass(size, fitted(size, recipe.size)))
    return passes


def _like(result: Picture, given: Picture) -> Picture:
    """With contiguous pixels of the given type. Kernels have one byte order and one float."""
    if result.yuv:
        return result
    pixels = np.ascontiguousarray(result.pixels, given.pixels.dtype)
    if pixels.dtype != result.pixels.dtype and pixels.shape == given.pixels.shape:
        pixels[..., 3:] = given.pixels[..., 3:]  # with all its digits
    return replace(result, arrays=[pixels])


def render(
    picture: Picture,
    recipe: Recipe,
    region: Region | None = None,
    scale: float = 1.0,
    room: Room = _NO_ROOM,
) -> Picture:
    """The result, stored as the picture is. It is the picture itself if nothing would change.

    `region` is a part of the upright result, and gets the pixels that it has in the whole one.
    `scale` is how far the picture has already been shrunk from its original, for a preview.
    """
    later = _later_passes(picture, recipe)
    if later or region:
        room = replace(room, jpeg_block=None)
    passes = _color_passes(picture, recipe, scale, room) + later
    if not (passes or region):
        return picture
    size = passes[-1].size if passes else picture.size
    wanted = all_of(size)
    if region:
        width, height = shown = turned_size(size, picture.orientation)
        left, top = min(region[0], width - 1), min(region[1], height - 1)
        right, bottom = max(min(region[2], width), left + 1), max(min(region[3], height), top + 1)
        wanted = stored_region((left, top, right, bottom), shown, picture.orientation)
    return _like(run_all(passes, Part(picture, is_spare=room.reuse), wanted).picture, picture)
