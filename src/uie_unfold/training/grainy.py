"""Pairs for the grain network: a scene's luma as a camera would save it, and as it is."""

import io
from collections.abc import Callable
from functools import cache

import numpy as np
from PIL import Image

from uie_unfold.training.pictures import Floats, blurred, smooth_field

_NOISE = 0.3 / 255, 9 / 255  # the range of its RMS
_NOISELESS, _UNCOMPRESSED, _SHARP, _ONE_SCENE = 0.15, 0.15, 0.25, 0.25  # shares of the samples
_JPEG_BLOCK = 8

Draw = Callable[[], Image.Image]  # a picture, at random


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


def crop(
    picture: Image.Image, size: tuple[int, int], zoom: float, rng: np.random.Generator
) -> Floats:
    """The luma of a random part, enlarged to `size`."""
    sides = np.minimum(np.ceil(np.divide(size, zoom)).astype(int), picture.size)
    corner = rng.integers(0, np.subtract(picture.size, sides) + 1)
    part = picture.crop((*corner, *corner + sides)).convert("F")
    return np.asarray(part.resize(size, Image.Resampling.BICUBIC)) / np.float32(255)


def _scene(draw: Draw, side: int, rng: np.random.Generator) -> Floats:
    """Up to four crops, since a large photo has both flat and busy parts. Water dulls them."""
    sharp = rng.random() < _SHARP
    scene = np.empty((side, side), np.float32)
    row, column = (0, 0) if rng.random() < _ONE_SCENE else rng.integers(side // 4, 3 * side // 4, 2)
    contrast, level = log_uniform(rng, 0.15, 1), rng.uniform(0.15, 0.7)
    for rows in (np.s_[:row], np.s_[row:]):
        for columns in (np.s_[:column], np.s_[column:]):
            part = scene[rows, columns]
            if part.size:
                zoom = log_uniform(rng, 0.8, 1.5) if sharp else log_uniform(rng, 0.8, 4)
                piece = crop(draw(), part.shape[::-1], zoom, rng)
                gain = np.float32(contrast * log_uniform(rng, 0.3, 1.3))
                part[...] = (piece - piece.mean()) * gain + level + rng.normal(0, 0.05 * contrast)
    scene = scene.T if rng.random() < 0.5 else scene
    return blurred(scene, 0.4 if sharp else round(rng.uniform(0.5, 1.1), 1))[..., 0].clip(0, 1)


@cache
def _frequencies(side: int) -> np.ndarray:
    """Squared, in radians a pixel."""
    return np.add.outer(np.fft.fftfreq(side) ** 2, np.fft.rfftfreq(side) ** 2) * (2 * np.pi) ** 2


def camera_noise(side: int, rng: np.random.Generator) -> Floats:
    """Of unit RMS. Demosaicing and a camera's own filters blur it, sharpen it and thin it out."""

    def blur(sigma: float) -> np.ndarray:
        return np.exp(_frequencies(side) * (-(sigma**2) / 2))

    shape = blur(rng.uniform(0, 1.3)) + rng.uniform(0, 0.5) ** 2
    shape += 3 * rng.random() ** 4 * blur(rng.uniform(1.5, 3))
    if rng.random() < 0.5:
        shape *= 1 - rng.uniform(0.3, 1) * blur(rng.uniform(1.5, 5))
    white = np.fft.rfft2(rng.standard_normal((side, side), np.float32))
    noise = np.fft.irfft2(white * shape.astype(np.float32), (side, side))
    if rng.random() < 0.25:
        noise *= abs(noise) ** np.float32(rng.uniform(0, 0.5))
    return noise / noise.std()


def saved(picture: Floats, rng: np.random.Generator) -> Floats:
    """In 8 bits, and mostly as a JPEG. Some were cropped afterwards, which moves the blocks."""
    levels = (picture.clip(0, 1) * 255 + 0.5).astype(np.uint8)
    if rng.random() > _UNCOMPRESSED:
        down, right = rng.integers(0, _JPEG_BLOCK, 2) * (rng.random() < 0.2)
        moved = np.pad(levels, [(down, 0), (right, 0), (0, 0)][: levels.ndim], "edge")
        file = io.BytesIO()
        Image.fromarray(moved).save(file, "JPEG", quality=int(98 - 45 * rng.random() ** 2))
        levels = np.asarray(Image.open(file))[down:, right:]
    return levels / np.float32(255)


def grainy(draw: Draw, side: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Each is (side, side, 1)."""
    noisy = scene = _scene(draw, side, rng)
    if rng.random() > _NOISELESS:
        by_light = ((scene + 0.05) / (scene.mean() + 0.05)) ** np.float32(rng.uniform(-0.4, 0.4))
        by_place = np.exp(smooth_field(rng, side)[..., 0] * np.float32(rng.uniform(0, 0.2)))
        noisy = scene + camera_noise(side, rng) * by_light * by_place * log_uniform(rng, *_NOISE)
    return saved(noisy, rng)[..., None], scene[..., None]
