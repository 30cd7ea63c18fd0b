"""What a Correction does to a picture: its level, its steps, its detail, and then denoising."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np

from uie_unfold.color.spaces import ColorSpace
from uie_unfold.correction import denoise, detail, level
from uie_unfold.correction.apply import apply_steps
from uie_unfold.correction.step import UNCHANGED, Step, common_shape
from uie_unfold.image.orientation import as_stored, is_sideways, upright
from uie_unfold.image.picture import Picture
from uie_unfold.kernels.code import FLOAT32
from uie_unfold.kernels.layouts import Packed, RgbToJpeg, Yuv

if TYPE_CHECKING:
    from uie_unfold.correction.value import Correction

_FLOAT_HEADROOM = 1.5  # resampling overshoots 1 a little; 0–255 floats are a mistake


def check_pixels(pixels: object) -> None:
    """Raise unless this is an array that a Correction applies to."""
    if not isinstance(pixels, np.ndarray):
        raise TypeError(f"Expected a NumPy array, got {type(pixels).__name__}. Use numpy.asarray.")
    if pixels.ndim != 3 or pixels.shape[2] not in (3, 4) or not pixels.size:
        raise ValueError(f"Expected height × width × 3 (RGB) or × 4 (RGBA), got {pixels.shape}.")
    if pixels.dtype.kind != "f" and pixels.dtype.str[1:] not in ("u1", "u2"):
        raise TypeError(f"Expected uint8, uint16 or floats in [0, 1], got {pixels.dtype}.")
    if pixels.dtype.kind == "f" and (pixels[::8, ::8] > _FLOAT_HEADROOM).any():
        raise ValueError("Float pixels must be in [0, 1]. Divide by 255 first.")


def _thumbnail_after(steps: Sequence[Step], picture: Picture, side: int) -> np.ndarray:
    result = np.empty((side, side, 3), FLOAT32)
    apply_steps(steps, Packed(FLOAT32, 3), [picture.thumbnail(side)], [result])
    return result


def settled(correction: "Correction", picture: Picture) -> list[Step]:
    """Its steps with a survey's exposure fixed for this picture, and one more for any detail."""
    steps: list[Step] = []
    for step in correction.steps:
        if wanted := step.level:
            step = replace(step, level=None)
            gain = wanted.gain(_thumbnail_after([*steps, step], picture, level.SIDE))
            step = replace(step, matrices=gain * step.matrices)
        steps.append(step)
    if correction.detail:
        small = _thumbnail_after(steps, picture, detail.SIDE)
        shown = upright(small, correction.orientation)
        step = detail.detail_step(shown, correction.detail, wraps=correction.wraps)
        steps.append(step.map_grids(lambda grid: as_stored(grid, correction.orientation)))
    return steps


def _kept_noise(correction: "Correction", steps: list[Step]) -> np.ndarray:
    """Detail, and bringing 12-bit samples to their full range, do not count as gain."""
    steps = [UNCHANGED if step.fills_range else step for step in steps[: len(correction.steps)]]
    shape = common_shape(*steps)
    gains = reduce(np.matmul, [step.resampled(shape).gains() for step in steps[::-1]])
    return denoise.kept_noise(gains, correction.denoise)


def _fill(
    correction: "Correction",
    layout: Packed | RgbToJpeg,
    pixels: np.ndarray,
    result: list[np.ndarray],
    space: ColorSpace | None,
    threads: int | None,
) -> None:
    steps = settled(correction, Picture.of(pixels, space))
    apply_steps(steps, layout, [pixels], result, space=space, threads=threads)
    if correction.denoise and (kept := _kept_noise(correction, steps)).min() < 1:
        across = 0 if is_sideways(correction.orientation) else 1
        denoise.denoise(layout, result, kept, threads, around=across if correction.wraps else None)


def apply_packed(
    correction: "Correction",
    pixels: np.ndarray,
    space: ColorSpace | None,
    threads: int | None,
    in_place: bool,
) -> np.ndarray:
    """See `Correction.apply`."""
    check_pixels(pixels)
    if correction.is_identity:
        return pixels if in_place else pixels.copy()
    dtype = FLOAT32 if pixels.dtype.kind == "f" else pixels.dtype.newbyteorder("=")
    direct = in_place and pixels.dtype == dtype and pixels.flags.carray
    colors = pixels if direct else np.empty(pixels.shape, dtype)
    _fill(correction, Packed(dtype, pixels.shape[2]), pixels, [colors], space, threads)
    if direct or (not in_place and pixels.dtype == dtype):
        return colors
    result = pixels if in_place else pixels.copy()  # float64 alpha keeps all its digits
    result[..., :3] = colors[..., :3]
    return result


def apply_for_jpeg(
    correction: "Correction",
    layout: RgbToJpeg,
    pixels: np.ndarray,
    space: ColorSpace | None,
    threads: int | None,
) -> Picture:
    """Overwrite contiguous 8-bit RGB that is a whole number of blocks. It is quicker than packed
    pixels, as there is less colour to denoise, and the encoder has nothing to convert."""
    luma, *chroma = np.split(pixels.reshape(len(pixels), -1), 3, axis=1)
    width = luma.shape[1] // layout.block_width
    planes = [luma, *(plane[:: layout.block_height, :width] for plane in chroma)]
    _fill(correction, layout, pixels, planes, space, threads)
    return Picture(planes, yuv=layout)


def apply_yuv(
    correction: "Correction",
    layout: Yuv,
    source: Sequence[np.ndarray],
    result: Sequence[np.ndarray],
    space: ColorSpace | None = None,
) -> None:
    """Fill the planes of `result` from a video frame's. Video is not denoised."""
    if correction.is_identity:
        for plane, original in zip(result, source, strict=True):
            plane[...] = original
    else:
        steps = settled(correction, Picture(source, space, layout))
        apply_steps(steps, layout, source, result, space=space)
