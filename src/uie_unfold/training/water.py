"""Put a clean scene under water, and photograph it. Arrays are float sRGB in [0, 1].

In linear light, I = J·E·exp(−β·d) + B·(1 − exp(−β_b·d)): the scene J, lit by E, fades with
distance d while the water's own colour B builds up.
"""

import io
from dataclasses import dataclass

import numpy as np
from PIL import Image

from uie_unfold.training.pictures import (
    Floats,
    Shape,
    cell_means,
    luma,
    resized,
    saturate,
    sides,
    smooth_field,
    to_image,
    to_picture,
)

# The share of red, green and blue light that is left after one metre, by Jerlov's water type
# (Jerlov, Marine Optics, 1976; band values as used in underwater imaging).
JERLOV = {
    "I": (0.805, 0.961, 0.982),
    "IA": (0.804, 0.955, 0.975),
    "IB": (0.83, 0.95, 0.968),
    "II": (0.80, 0.925, 0.94),
    "III": (0.75, 0.885, 0.89),
    "1C": (0.75, 0.885, 0.875),
    "3C": (0.71, 0.82, 0.80),
    "5C": (0.67, 0.73, 0.67),
    "7C": (0.62, 0.61, 0.50),
    "9C": (0.55, 0.46, 0.29),
}
_TYPE_CHANCES = np.array([3, 3, 3, 3, 2, 2, 3, 3, 0.8, 0.1])
_GAMMA = 2.2


@dataclass(frozen=True, kw_only=True)
class Dive:
    """The conditions of one simulated photo."""

    water: str  # a key of JERLOV
    depth: float  # metres that daylight has travelled down
    distance: float  # metres to the middle of the scene
    haze: float  # scattering per metre, equal for all colours
    veil: float = 0.25  # brightness of the water's own colour
    white_balance: float = 0.0  # the share of the cast that the camera or a red filter removes
    lamp: float = 0.0  # strength of a lamp at the camera, beside the daylight
    exposure: float = 1.0

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Dive":
        water = str(rng.choice(list(JERLOV), p=_TYPE_CHANCES / _TYPE_CHANCES.sum()))
        # People dive shallower and shoot closer where they can see less.
        reach = float(np.clip((0.1 / -np.log(JERLOV[water][1])) ** 0.4, 0.5, 1.2))
        distance = reach * rng.uniform(0.8, 6)
        return cls(
            water=water,
            depth=18 * reach * rng.random() ** 1.6,
            distance=distance,
            haze=(0.02 + 0.8 * rng.random() ** 1.8) / distance,
            veil=rng.uniform(0.1, 0.45),
            white_balance=rng.uniform(0.4, 1.15) if rng.random() < 0.5 else 0.0,
            lamp=rng.uniform(0.3, 2) if rng.random() < 0.1 else 0.0,
            exposure=float(np.exp(rng.normal(-0.1, 0.5))),
        )


def spotlight(rng: np.random.Generator, shape: Shape, size: float = 1.0) -> Floats:
    """A lamp's pool of light, 1 at its centre."""
    ramps = (np.linspace(0, 1, side, dtype=np.float32) for side in sides(shape))
    row, column = (ramp - np.float32(rng.uniform(0.3, 0.7)) for ramp in ramps)
    radius = np.float32(size * rng.uniform(0.15, 0.45))
    return np.exp(-(((row[:, None] ** 2 + column**2) / radius**2) ** 1.5))[..., None]


def relative_distance(scene: Floats, rng: np.random.Generator) -> Floats:
    """A guess that follows the scene: what is high in the frame or smooth and blue is far."""
    small = cell_means(scene[..., 2:] - scene[..., :1])
    height = np.linspace(1, -1, len(scene), dtype=np.float32)[:, None, None]
    logarithm = (
        rng.uniform(0, 1.1) * height
        + rng.uniform(0, 1.5) * resized(small - small.mean(), scene.shape)
        + 0.2 * smooth_field(rng, scene.shape)
    )
    return np.exp(logarithm)


def submerge(scene: Floats, dive: Dive, rng: np.random.Generator) -> Floats:
    """What a camera would record of `scene` on that dive."""
    jitter = rng.uniform(0.85, 1.15, 3)
    absorption = (-np.log(JERLOV[dive.water]) * jitter).astype(np.float32)
    absorption -= 0.7 * absorption.min()  # the grey part is `haze`, or is undone by exposure
    distance = dive.distance * relative_distance(scene, rng)
    daylight = np.exp(-absorption * dive.depth)
    daylight /= daylight.max()
    light = daylight
    if dive.lamp:
        beam = spotlight(rng, scene.shape)
        light = 0.5 * daylight + dive.lamp * beam * np.exp(-absorption * dive.distance / 2)
    reach = np.exp(-(absorption + dive.haze)[:, None, None] * distance[..., 0]).transpose(1, 2, 0)
    direct = scene**_GAMMA * light * reach
    color = daylight * np.exp(-absorption * (dive.distance + rng.uniform(0, 4)))
    veil = dive.veil * color / color.max() * (1 - np.exp(-dive.haze * distance))
    return _photograph(direct + veil, scene, dive, rng)


def _photograph(light: Floats, scene: Floats, dive: Dive, rng: np.random.Generator) -> Floats:
    means = light[::4, ::4].mean((0, 1)) + 1e-4
    gains = np.minimum((means[1] / means) ** dive.white_balance, 12)
    wanted = np.sqrt(0.2 * (luma(scene[::4, ::4]) ** _GAMMA).mean())
    gains *= dive.exposure * wanted / (0.5 * (means * gains).max() + 0.5 * luma(means * gains))
    light = light * gains
    # A camera's colour matrix adds saturation, which is what drives red to zero.
    light = saturate(light, rng.uniform(0.97, 1.2))
    picture = np.clip(light, 1e-8, 1) ** (1 / _GAMMA)
    return add_noise(picture, rng)


def add_noise(picture: Floats, rng: np.random.Generator) -> Floats:
    """Sensor noise, then JPEG compression."""
    noise = rng.random((3, *picture.shape[:2]), dtype=np.float32).transpose(1, 2, 0) - 0.5
    stream, image = io.BytesIO(), to_image(picture + np.float32(rng.uniform(0, 0.03)) * noise)
    image.save(stream, "JPEG", quality=int(rng.integers(80, 99)), subsampling=0)
    return to_picture(Image.open(stream))


def mist(scene: Floats, rng: np.random.Generator) -> Floats:
    """Pale haze alone: what is left when the camera's white balance has done its best."""
    distance = relative_distance(scene, rng)
    clear = np.exp(-np.float32(rng.uniform(0.15, 0.7)) * distance)
    color = rng.uniform(0.4, 0.75) * (1 + rng.uniform(0, 0.2) * np.array([-1, 0.2, 0.5]))
    exposure = rng.uniform(0.75, 1.05) * np.exp(rng.normal(0, 0.05, 3))
    picture = scene * clear + color.astype(np.float32) * (1 - clear)
    return add_noise(np.clip(exposure.astype(np.float32) * picture, 0, 1), rng)


def open_water(rng: np.random.Generator, side: int) -> Floats:
    """A frame with nothing in it: a gentle gradient of blue, green, grey or black."""
    blue, green = np.array([0.05, 0.45, 0.9]), np.array([0.15, 0.7, 0.45])
    color = blue + rng.uniform(-0.15, 1.1) * (green - blue) + rng.normal(0, 0.07, 3)
    color += rng.random() ** 2 * (color.mean() - color)
    height = np.linspace(1, -1, side, dtype=np.float32)[:, None, None]
    slope = rng.random() * (0.35 * height + 0.1 * smooth_field(rng, side))
    level = rng.uniform(0, 1.3) ** 0.7
    picture = (level * color).astype(np.float32) * (1 + slope)
    return add_noise(np.clip(picture, 0, 1), rng)
