"""Samples for the speck network: water with backscatter, beside things that only look like it."""

from functools import cache
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageChops, ImageFilter
from scipy.ndimage import maximum_filter, uniform_filter

from uie_unfold.training import lookalikes
from uie_unfold.training.grainy import camera_noise, log_uniform, saved
from uie_unfold.training.pictures import (
    Floats,
    blurred,
    luma,
    resized,
    smooth_field,
    tinted,
    to_picture,
)

CELL = 4
SPECK, PLAIN, KEPT = 1, 0, -1  # a cell's label
_WATER = 0  # SUIM's label for water and background
# In levels from its median, on average: open water is under the first, and things over the second.
_SMOOTH, _ROUGH = 2, 4
_NOISES = 500  # that the samples share
_VISIBLE = 0.7 / 255
_CLUMPED = 0.25  # the share of specks that touch the one before
_MADE_UP, _SPECKLESS, _SNOWY, _SHARPENED = 0.35, 0.1, 0.45, 0.4  # shares of the samples

Backdrop = tuple[Floats, np.ndarray, np.ndarray]  # a crop of a `Scene`, with masks of booleans


class Scene(NamedTuple):
    colors: Image.Image
    water: Image.Image  # 255 where it is open water, and clean
    kept: Image.Image  # 255 where nothing is a speck


def prepared(photo: Image.Image, labels: Image.Image | None) -> Scene:
    """Its open water is smoothed, since real specks in it have no label."""
    smooth = photo.reduce(2).filter(ImageFilter.MedianFilter(5)).filter(ImageFilter.BoxBlur(1))
    smooth = smooth.resize(photo.size, Image.Resampling.BICUBIC)
    rough = ImageChops.difference(photo, smooth).convert("L").filter(ImageFilter.GaussianBlur(4))
    is_smooth, is_rough = np.asarray(rough) <= _SMOOTH, np.asarray(rough) > _ROUGH
    if labels is None:
        return Scene(photo, Image.new("L", photo.size), Image.fromarray(~is_smooth).convert("L"))
    others = np.asarray(labels.resize(photo.size, Image.Resampling.NEAREST)) != _WATER
    water = Image.fromarray(is_smooth & ~maximum_filter(others, 7)).convert("L")
    cleaned = Image.composite(smooth, photo, water.filter(ImageFilter.BoxBlur(2)))
    return Scene(cleaned, water, Image.fromarray(others | is_rough).convert("L"))


def _cropped(scene: Scene, side: int, rng: np.random.Generator) -> Backdrop:
    length = min(side / log_uniform(rng, 0.8, 4), *scene.colors.size)
    left, top = rng.random(2) * (np.array(scene.colors.size) - length)
    box = left, top, left + length, top + length
    colors = to_picture(scene.colors.resize((side, side), Image.Resampling.BICUBIC, box))
    water, kept = (
        np.asarray(mask.resize((side, side), Image.Resampling.NEAREST, box)) > 0
        for mask in scene[1:]
    )
    mean, contrast = colors.mean((0, 1)), np.float32(log_uniform(rng, 0.3, 1.1))
    return ((colors - mean) * contrast + mean) * np.float32(rng.uniform(0.4, 1.1)), water, kept


def _made_up(side: int, rng: np.random.Generator) -> Backdrop:
    color = rng.random(3) * [rng.random(), 1, 1] * log_uniform(rng, 0.05, 0.9)
    light = np.exp(smooth_field(rng, side) * np.float32(log_uniform(rng, 0.01, 0.25)))
    return tinted(light, color), np.ones((side, side), bool), np.zeros((side, side), bool)


def _speck(radius: float, stretch: float, angle: float, rng: np.random.Generator) -> Floats:
    """A point if it is small, or else a disc, which may have a bright rim. Its peak is about 1."""
    reach = int(1.8 * radius * stretch) + 2
    y, x = np.arange(-reach, reach + 1, dtype=np.float32) + rng.random((2, 1), np.float32) - 0.5
    cosine, sine = float(np.cos(angle)), float(np.sin(angle))
    along, across = x * cosine + y[:, None] * sine, y[:, None] * cosine - x * sine
    distance = np.hypot(along / stretch, across) / radius
    if radius < 2.5 or rng.random() < 0.3:
        return np.exp(-1.4 * distance**2)
    disc = ((1 - distance) / max(log_uniform(rng, 0.15, 0.9), 1 / radius) + 0.5).clip(0, 1)
    hollow, lopsided = rng.uniform(0, 0.7) * (rng.random() < 0.5), rng.uniform(-0.5, 0.5)
    shading = (1 - hollow * (1 - distance**2).clip(0)) * (1 + across * (lopsided / radius))
    return disc * shading.clip(0)


def _snow(side: int, rng: np.random.Generator) -> Floats:
    """Very many faint points, which mottle the water."""
    plane, count = np.zeros(side * side, np.float32), int(side**2 * log_uniform(rng, 0.003, 0.05))
    plane[rng.integers(0, plane.size, count)] = rng.exponential(1, count) ** 1.5
    sigma = round(rng.uniform(0.7, 2), 1)
    snow = blurred(plane.reshape(side, side), sigma)[..., 0] * (2 * np.pi * sigma**2)
    return snow * (log_uniform(rng, 0.4, 4) / 255)


def _specks(side: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The brightness of the points, and of the discs. The current draws them all out one way."""
    points, discs = layers = np.zeros((2, side, side), np.float32)
    angle, drift = rng.uniform(0, np.pi), rng.uniform(0, 2.5) * (rng.random() < 0.5)
    strongest, share = log_uniform(rng, 10, 220) / 255, (side / 192) ** 2
    largest = log_uniform(rng, 4, 24)
    radii = [log_uniform(rng, 0.7, 2.5) for _ in range(int(share * log_uniform(rng, 3, 160)))]
    count = int(share * log_uniform(rng, 1, 400 / largest))
    top = left = 0
    for radius in radii + [largest * rng.uniform(0.45, 1) for _ in range(count)]:
        stretch = 1 + rng.random() * 0.3 + drift * rng.random() * min(1, 4 / radius)
        shape = _speck(radius, stretch, angle + rng.normal(0, 0.3), rng)
        if rng.random() < _CLUMPED:
            top, left = (int(at + rng.normal(0, radius)) % side for at in (top, left))
        else:
            top, left = (int(side * rng.random()) - len(shape) // 2 for _ in range(2))
        shown = shape[max(-top, 0) : side - top, max(-left, 0) : side - left]
        strength = strongest * log_uniform(rng, 0.12, 1) * min(1, 2.5 / radius) ** 0.25
        layer = layers[int(radius >= 2.5), max(top, 0) :, max(left, 0) :]
        layer[: shown.shape[0], : shown.shape[1]] += strength * shown
    return points, discs


@cache
def _noise(side: int, number: int) -> Floats:
    return camera_noise(side, np.random.default_rng(number))[..., None]


def _cell_peaks(plane: np.ndarray) -> np.ndarray:
    rows = plane.reshape(-1, CELL, plane.shape[1]).max(1)
    return np.ascontiguousarray(rows.T).reshape(-1, CELL, len(rows)).max(1).T


def speckled(scene: Scene, side: int, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
    """With specks and without, and each cell's label."""
    made_up = rng.random() < _MADE_UP
    clean, water, kept = _made_up(side, rng) if made_up else _cropped(scene, side, rng)
    if rng.random() < (0.75 if made_up else 0.3):
        clean, covered = lookalikes.drawn_on(clean, rng)
        water, kept = water & ~covered, kept | covered
    points, discs = _specks(side, rng) if rng.random() > _SPECKLESS else np.zeros((2, side, side))
    if rng.random() < _SNOWY:
        snow = _snow(side, rng)
        points = points + snow - np.median(snow[::8, ::8])
    # A point on a subject can't be told from a glint or a grain of sand, but a disc can.
    light = (points * water + discs * (water | (rng.random() < 0.5))).astype(np.float32)
    peaks, cells = _cell_peaks(light), resized(luma(clean), side // CELL)[..., 0]
    texture = uniform_filter(abs(cells - uniform_filter(cells, 3)), 3)
    grain = log_uniform(rng, 0.15, 4) / 255
    is_speck = peaks > np.maximum(max(_VISIBLE, 0.6 * grain), 0.06 * maximum_filter(peaks, 3))
    is_kept = _cell_peaks(kept) & ~(is_speck & (peaks > 25 * texture))
    labels = np.where(is_kept, KEPT, np.where(is_speck, SPECK, PLAIN))

    own = clean.mean((0, 1)) + 0.02
    whiteness = rng.random()
    color = (whiteness + (1 - whiteness) * own / own.max()) * rng.uniform(0.7, 1.3, 3)
    clean = clean + _noise(side, rng.integers(_NOISES)) * grain
    observed = clean + tinted(light[..., None], color)
    if rng.random() < _SHARPENED:  # as cameras do, which leaves dark rings
        bright = luma(observed)
        observed += (bright - blurred(bright, round(rng.uniform(0.8, 2), 1))) * rng.uniform(
            0.3, 1.5
        )
    observed = saved(observed, rng)
    return observed, clean.clip(0, 1).astype(np.float32), labels[..., None].astype(np.float32)
