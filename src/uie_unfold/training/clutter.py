"""Changes to a photo that must not change its correction. Lengths are shares of the side."""

from collections.abc import Callable
from functools import cache
from string import ascii_letters, digits

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from uie_unfold.color.spaces import linear_to_srgb, srgb_to_linear
from uie_unfold.training.pictures import Floats, luma, resized, smooth_field

_CANVAS = 256  # shapes are drawn this large, and shrunk to get soft edges

Shape = Callable[[ImageDraw.ImageDraw, np.random.Generator], None]


def _points(*points: np.ndarray) -> list[float]:
    return (np.concatenate(points) * _CANVAS).tolist()


def _tape(draw: ImageDraw.ImageDraw, rng: np.random.Generator) -> None:
    for _ in range(1 + (rng.random() < 0.2)):
        angle = rng.uniform(0, np.pi) if rng.random() < 0.4 else np.pi / 2 * (rng.random() < 0.75)
        angle += rng.normal(0, 0.15) * (rng.random() < 0.7)
        middle, reach = rng.uniform(0.1, 0.9, 2), 1.5 * np.array([np.cos(angle), np.sin(angle)])
        width = round(_CANVAS * rng.uniform(0.01, 0.06))
        draw.line(_points(middle - reach, middle + reach), 255, width)


def _slate(draw: ImageDraw.ImageDraw, rng: np.random.Generator) -> None:
    middle, half = rng.uniform(0, 1, 2), rng.uniform(0.03, 0.16, 2)
    shape = draw.rectangle if rng.random() < 0.8 else draw.ellipse
    shape(_points(middle - half, middle + half), 255)


def _rig(draw: ImageDraw.ImageDraw, rng: np.random.Generator) -> None:
    """Tubes that reach in from one edge."""
    edge, axes = rng.integers(2), rng.permutation(2)
    corners = [
        np.array([abs(edge - d), rng.random()])[axes] for d in (0, *rng.uniform(0, 0.3, 2), 0)
    ]
    draw.line(_points(*corners), 255, round(_CANVAS * rng.uniform(0.03, 0.08)), "curve")


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def _text(draw: ImageDraw.ImageDraw, rng: np.random.Generator) -> None:
    letters = list(ascii_letters + 4 * digits + " :.-" * 4)
    lines = ["".join(rng.choice(letters, rng.integers(8, 26))) for _ in range(rng.integers(1, 4))]
    right, below = rng.integers(2, size=2)
    corner = abs(np.array([right, below]) - rng.uniform(0.01, 0.06, 2)) * _CANVAS
    font, anchor = _font(int(rng.integers(8, 17))), "lr"[right] + "ad"[below]
    draw.multiline_text(tuple(corner), "\n".join(lines), 255, font, anchor, spacing=2)


def _bars(draw: ImageDraw.ImageDraw, rng: np.random.Generator) -> None:
    axes, depth = rng.permutation(2), rng.uniform(0.02, 0.14)
    for start in rng.permutation([0, 1 - depth])[: rng.integers(1, 3)]:
        draw.rectangle(_points(np.array([start, 0])[axes], np.array([start + depth, 1])[axes]), 255)


def _fisheye(draw: ImageDraw.ImageDraw, rng: np.random.Generator) -> None:
    half = rng.uniform(0.48, 0.65, 2)
    draw.rectangle((0, 0, _CANVAS, _CANVAS), 255)
    draw.ellipse(_points(0.5 - half, 0.5 + half), 0)


# Each shape's chance, and whether it is pale. Borders are found before the network sees a photo,
# so it only has to bear with the few that are missed.
_SHAPES: dict[Shape, tuple[float, bool]] = {
    _tape: (0.42, True),
    _slate: (0.13, True),
    _rig: (0.1, True),
    _text: (0.23, True),
    _bars: (0.06, False),
    _fisheye: (0.06, False),
}


def _pale(picture: Floats, rng: np.random.Generator) -> Floats:
    """White, or a pale thing that takes on some of the water's colour."""
    cast = picture[::8, ::8].mean((0, 1)) + 0.02
    tint = (cast / cast.max()) ** (rng.uniform(0, 0.8) * (rng.random() < 0.5))
    tint *= 1 - rng.uniform(0, 0.25) * rng.random(3) * [0.5, 0.3, 1]
    level = min(rng.uniform(min(cast.max() + 0.3, 0.75), 1.1), 1)
    shading = 1 + np.float32(0.08 * rng.integers(2)) * smooth_field(rng, len(picture))
    return np.clip(shading * (level * tint).astype(np.float32), 0, 1)


def with_clutter(picture: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The picture with something that is not scene in front of it, and that thing's opacity."""
    shapes = list(_SHAPES)
    shape = shapes[rng.choice(len(shapes), p=[chance for chance, _ in _SHAPES.values()])]
    canvas = Image.new("L", (_CANVAS, _CANVAS))
    shape(ImageDraw.Draw(canvas), rng)
    shrunk = canvas.resize(picture.shape[:2], Image.Resampling.BOX)
    cover = np.asarray(shrunk, np.float32)[..., None] / np.float32(255)
    paint = _pale(picture, rng) if _SHAPES[shape][1] else np.float32(rng.uniform(0, 0.07))
    if shape is _text and rng.random() < 0.6:
        paint = np.float32(1)
    return picture + cover * (paint - picture), cover


def dimmed(picture: Floats, rng: np.random.Generator) -> Floats:
    """Exposed less, by up to four stops, and no darker than cameras still record."""
    room = 2.2 * np.log2(max(float(luma(picture[::8, ::8]).mean()), 1e-3) / 0.07)
    gain = 2 ** -min(rng.triangular(0.3, 1.8, 4), max(room, 0))
    levels = np.linspace(0, 1, 256)
    # Cameras' curves lie between a pure power and sRGB's.
    power, srgb = levels * gain ** (1 / 2.2), linear_to_srgb(gain * srgb_to_linear(levels))
    curve = power + np.clip(rng.uniform(-0.3, 1.5), 0, 1) * (srgb - power)
    planes = (picture.transpose(2, 0, 1) * 255 + 0.5).astype(np.uint8)
    return curve.astype(np.float32).take(planes).transpose(1, 2, 0)


def with_swatches(scene: Floats, rng: np.random.Generator) -> Floats:
    """A board of random paints and greys. Divers' gear has colours that reefs lack."""
    rows, columns = rng.integers(3, 7, 2)
    paints = rng.uniform(0.15, 0.9, (rows, columns, 3))
    paints[rng.integers(rows)] = rng.uniform(0.18, 0.95, (columns, 1))
    pitch = rng.integers(5, 14, 2)
    board = paints.repeat(pitch[0], 0).repeat(pitch[1], 1)
    board[:: pitch[0]] = board[:, :: pitch[1]] = rng.uniform(0.1, 0.25)
    layer = np.zeros((128, 128, 4), np.float32)
    top, left = (rng.integers(129 - length) for length in board.shape[:2])
    layer[top : top + len(board), left : left + board.shape[1]] = np.insert(board, 3, 1, axis=2)
    layer = resized(layer, len(scene)).clip(0, 1)
    return np.minimum(scene * (1 - layer[..., 3:]) + layer[..., :3], 1)
