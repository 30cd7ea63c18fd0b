"""The one order of the passes. Exports, previews, clips, feeds and `enhance` all come here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from uie_unfold.correction.edit import Edit
from uie_unfold.correction.value import Correction
from uie_unfold.image.framing import UNFRAMED, Region, fitted
from uie_unfold.image.orientation import stored_region, turned_size
from uie_unfold.image.picture import Picture
from uie_unfold.kernels.layouts import RgbToJpeg
from uie_unfold.render.cleaning import Cleaning
from uie_unfold.render.color import ColorPass
from uie_unfold.render.holes import SparingHoles
from uie_unfold.render.parts import Part, Pass, all_of, run_all
from uie_unfold.render.recipe import Recipe
from uie_unfold.render.reframe import FramingPass, ShrinkPass
from uie_unfold.render.sharpen import SharpenPass, grain_of
from uie_unfold.render.temporal import History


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


def _sparing_holes(passes: list[Pass], picture: Picture) -> list[Pass]:
    return [SparingHoles(passes)] if passes and picture.empty is not None else passes


def _first_passes(
    picture: Picture,
    fixed: Correction,
    cleaning: Cleaning,
    specks: float,
    room: Room,
    history: History | None,
) -> list[Pass]:
    """They move no pixel."""
    passes = cleaning.specks(specks, history)
    if not fixed.is_identity:
        color = ColorPass(fixed, picture.size, room.threads, _jpeg_planes(picture, room), room.into)
        passes += [*cleaning.grain(history), color, *cleaning.chroma()]
    return _sparing_holes(passes, picture)


def _later_passes(
    picture: Picture, recipe: Recipe, fixed: Correction, scale: float, room: Room
) -> list[Pass]:
    passes, framed = list[Pass](), picture.size
    if recipe.framing != UNFRAMED:
        passes.append(FramingPass(recipe.framing, picture.size, picture.orientation))
        framed = passes[-1].size
    size = fitted(framed, recipe.size)
    if size != framed:
        passes.append(ShrinkPass(framed, size))
    if recipe.edit.sharpen:
        # A camera's grain is a little wider than a pixel, so shrinking removes less than it might.
        patches, kept = picture.patches(), (max(size) / max(framed)) ** 0.5
        grain = grain_of(patches, render(patches, Recipe(fixed, Edit(denoise=0))), kept)
        sharpen: list[Pass] = [SharpenPass(recipe.edit.sharpen * scale, grain, size, room.threads)]
        passes += sharpen if passes else _sparing_holes(sharpen, picture)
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
    history: History | None = None,
) -> Picture:
    """The result, stored as the picture is. It is the picture itself if nothing would change.

    `region` is a part of the upright result, and gets the pixels that it has in the whole one.
    `scale` is how far the picture has already been shrunk from its original, for a preview.
    A clip or a feed has one `history` for all its frames.
    """
    levelled = recipe.colors.suited_to(picture).levelled(picture)
    fixed = levelled.detailed(picture)
    later = _later_passes(picture, recipe, fixed, scale, room)
    if later or region:
        room = replace(room, jpeg_block=None)
    cleaning = Cleaning(picture, levelled, scale, room.threads)
    passes = _first_passes(picture, fixed, cleaning, recipe.edit.specks, room, history) + later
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
