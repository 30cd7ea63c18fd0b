"""Small things in open water that are not specks: fish, polyps, bubbles and burnt-in text."""

from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from uie_unfold.training.grainy import log_uniform
from uie_unfold.training.pictures import Floats, tinted

_FINE = 2  # they are drawn this much larger, for smooth edges
_BODY, _DARK, _GLINT = (170, 255), (0, 255), (255, 255)  # shade and opacity
# From the nose along the back to the tail's fork, as x + iy. The belly mirrors it.
_BACK = np.array([0.5, 0.4 + 0.6j, 0.15 + 1j, -0.1 + 0.8j, -0.33 + 0.2j, -0.5 + 0.85j, -0.43])

Pen = ImageDraw.ImageDraw


def _points(places: np.ndarray) -> list[tuple[float, float]]:
    return list(zip(places.real.tolist(), places.imag.tolist(), strict=True))


def _anywhere(side: int, rng: np.random.Generator) -> complex:
    return complex(*rng.uniform(0, side, 2))


def school(pen: Pen, side: int, rng: np.random.Generator) -> None:
    size, depth = _FINE * log_uniform(rng, 8, 90), rng.uniform(0.09, 0.24)
    heading = rng.normal(0, 0.5) + np.pi * rng.integers(2)
    back = _BACK.real + 1j * depth * _BACK.imag
    outline, belly = np.r_[back, back[::-1].conj()], int(rng.uniform(80, 255))
    for _ in range(1 + int(min(70, 2 * (side / size) ** 2) * rng.random() ** 2)):
        place, length = _anywhere(side, rng), size * rng.uniform(0.7, 1.3)
        turn = length * np.exp(1j * (heading + rng.normal(0, 0.25)))
        pen.polygon(_points(place + turn * outline), _BODY)
        pen.polygon(_points(place + turn * back[:5]), (belly, 255))
        if length > _FINE * 40:
            (eye,) = _points(np.array([place + turn * 0.35]))
            pen.circle(eye, length * 0.04, _DARK)
            pen.circle(eye, length * 0.015, _GLINT)


def polyps(pen: Pen, side: int, rng: np.random.Generator) -> None:
    size, width = _FINE * log_uniform(rng, 8, 40), int(rng.integers(2, 7))
    for _ in range(rng.integers(1, 9)):
        place, facing = _anywhere(side, rng), rng.uniform(0, 2 * np.pi)
        for angle in [facing + np.pi, *facing + rng.normal(0, 0.8, rng.integers(3, 8))]:
            steps = size / 5 * np.exp(1j * (angle + rng.normal(0, 0.25, 6).cumsum()))
            pen.line(
                _points(place + np.r_[0, steps.cumsum()]), (220, int(rng.integers(90, 255))), width
            )
        (mouth,) = _points(np.array([place]))
        pen.circle(mouth, width * rng.uniform(0.5, 1.6), _GLINT)


def bubbles(pen: Pen, side: int, rng: np.random.Generator) -> None:
    """A rising column. Each is in focus, bright on top and dark below."""
    middle, spread = rng.uniform(0, side), side * rng.uniform(0.04, 0.2)
    size = _FINE * log_uniform(rng, 3, 12)
    for _ in range(int(6 * spread * side / size**2 * rng.uniform(0.02, 0.12)) + 3):
        x, y, width = rng.normal(middle, spread), rng.uniform(0, side), size * rng.uniform(0.6, 1.5)
        height = width * rng.uniform(0.55, 1)
        box = x - width, y - height, x + width, y + height
        pen.ellipse(box, (40, 150))
        pen.chord(box, 180 + rng.uniform(-20, 30), 360 + rng.uniform(-30, 20), _GLINT)


def text(pen: Pen, side: int, rng: np.random.Generator) -> None:
    size, top = _FINE * int(rng.integers(12, 40)), rng.uniform(0, side / 2)
    for line in range(rng.integers(1, 4)):
        words = "".join(rng.choice(list("0123456789:.-= mCDepthi"), 12))
        pen.text((rng.uniform(0, side / 3), top + 1.5 * size * line), words, _GLINT, font_size=size)


_KINDS: dict[Callable[[Pen, int, np.random.Generator], None], float] = {
    school: 0.6,
    polyps: 0.2,
    bubbles: 0.13,
    text: 0.07,
}


def drawn_on(scene: Floats, rng: np.random.Generator) -> tuple[Floats, np.ndarray]:
    """The scene with one kind of them, and where they are. Far ones fade into the water."""
    side = len(scene)
    draw = list(_KINDS)[rng.choice(len(_KINDS), p=list(_KINDS.values()))]
    layer = Image.new("LA", (_FINE * side, _FINE * side))
    draw(ImageDraw.Draw(layer), _FINE * side, rng)
    blur = ImageFilter.GaussianBlur(rng.uniform(0.2, 1.1))
    planes = (plane.reduce(_FINE).filter(blur) for plane in layer.convert("La").split())
    shade, opacity = (
        np.asarray(plane, np.float32)[..., None] / np.float32(255) for plane in planes
    )
    own = scene.mean((0, 1))
    color = own * rng.uniform(1.3, 3) + rng.random(3) * rng.random()
    is_dark = draw is school and rng.random() < 0.35
    nearness = np.float32(log_uniform(rng, 0.12, 1))
    lit = tinted(shade, 0.4 * own if is_dark else np.clip(color + 0.1, 0, 1))
    return scene + nearness * (lit - opacity * scene), opacity[..., 0] > 0.1
