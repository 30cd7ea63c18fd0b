"""Turn a dataset's timid references into finished pictures. Arrays are float RGB in [0, 1]."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.ndimage import gaussian_filter

Picture = NDArray[np.float32]

MIDDLE = 0.46
MAX_GAIN = 2.5


def to_picture(image: Image.Image) -> Picture:
    """(height, width, 3), but planar in memory: arithmetic by channel is far faster that way."""
    planes = np.asarray(image).transpose(2, 0, 1).astype(np.float32, order="C")
    return (planes * np.float32(1 / 255)).transpose(1, 2, 0)


def luma(picture: Picture) -> Picture:
    """BT.601 brightness, keeping the channel axis."""
    return 0.299 * picture[..., :1] + 0.587 * picture[..., 1:2] + 0.114 * picture[..., 2:]


def enlarge(plane: np.ndarray, side: int) -> Picture:
    """A coarse map, smoothly resized to (side, side, 1)."""
    image = Image.fromarray(plane.astype(np.float32))
    return np.asarray(image.resize((side, side), Image.Resampling.BICUBIC))[..., None]


def cell_means(plane: Picture) -> Picture:
    """(side, side, 1) → (16, 16)."""
    return np.asarray(Image.fromarray(plane[..., 0]).resize((16, 16), Image.Resampling.BOX))


def _sample(picture: Picture) -> Picture:
    """(3, pixel): enough pixels for percentiles."""
    step = max(1, len(picture) // 64)
    return picture[::step, ::step].transpose(2, 0, 1).reshape(3, -1)


def stretch(picture: Picture, *, per_channel: float, max_gain: float = MAX_GAIN) -> Picture:
    """Spread the 0.5th to the 99.5th percentile over the range, partly channel by channel."""
    ordered = np.sort(_sample(picture))
    tail = ordered.shape[1] // 200
    low, high = ordered[:, tail], ordered[:, -1 - tail]
    low = per_channel * low + (1 - per_channel) * low.min()
    high = per_channel * high + (1 - per_channel) * high.max()
    gain = 1 / np.maximum(high - low, 1 / max_gain)
    # Where the gain is capped, the unused range is shared between shadows and highlights.
    offset = 0.4 * (1 - gain * (high - low)) - gain * low
    return np.clip(picture * gain + offset, 0, 1)


def expose(picture: Picture, *, amount: float, neutral: float) -> Picture:
    """Move the mean toward `MIDDLE`, and the channels' means toward each other, by gamma."""
    means = np.clip(_sample(picture).mean(1), 0.02, 0.98)
    mean = means.mean()
    # A subject in the dark is meant to look that way.
    dark = (_sample(picture).max(0) < 0.08).mean()
    amount *= np.clip(1.3 - 3 * dark, 0, 1)
    wanted = (mean + amount * (MIDDLE - mean)) * (means / mean) ** (1 - neutral)
    gamma = np.log(np.clip(wanted, 0.02, 0.98)) / np.log(means)
    return np.maximum(picture, 1e-6) ** np.clip(gamma, 0.6, 1.5).astype(np.float32)


def even_out(picture: Picture, *, amount: float) -> Picture:
    """Trade some of the brightness range across the frame for local contrast."""
    shading = gaussian_filter(cell_means(luma(picture)), 3.0, mode="nearest")
    lift = enlarge(amount * (shading.mean() - shading), len(picture))
    # Black and white hold still.
    return picture + lift * np.clip(6 * picture * (1 - picture), 0, 1)


def balance(picture: Picture) -> Picture:
    """The classical correction: rebuild red and blue from green (Ancuti's rule), then stretch."""
    means = _sample(picture).mean(1)
    missing = np.maximum(means[1] - means, 0)
    rebuilt = picture + missing * (1 - picture) * picture[..., 1:2]
    return stretch(rebuilt, per_channel=1.0, max_gain=3.5)


def remove_blush(picture: Picture, observed: Picture) -> Picture:
    """Take out a pink or orange cast that the photo did not have. Sand and rock are near grey."""
    sample, before = _sample(picture), _sample(observed).mean(1)
    red, _, blue = np.median(sample - sample[1], axis=1)  # each over green
    excess = max(red - max(before[0] - before[1], 0) - 0.01, 0)
    shift = np.array([-0.45, 0.2, 0.15 if blue < 0 else -0.1], np.float32) * np.float32(excess)
    return picture + shift * 4 * picture * (1 - picture)


def calm_reds(picture: Picture, observed: Picture) -> Picture:
    """Limit how much redder than the photo a whole region gets. Small red things stay red."""

    def redness(p: Picture) -> Picture:
        red, green, blue = (cell_means(p[..., c : c + 1]) for c in range(3))
        # Yellow and brown don't count, as in CIELAB's a*.
        return gaussian_filter(red - green - 0.4 * np.maximum(green - blue, 0), 1.5, mode="nearest")

    excess = np.maximum(redness(picture) - np.maximum(redness(observed), 0) - 0.015, 0)
    shift = enlarge(excess, len(picture)) * np.array([-0.5, 0.22, 0.05], np.float32)
    return np.clip(picture + shift * np.minimum(5 * picture * (1 - picture), 1), 0, 1)


def keep_water(picture: Picture, observed: Picture) -> Picture:
    """Give open water, which is smooth and mostly high in the frame, some of its colour back."""
    brightness = luma(picture)
    edges = abs(brightness[2:, 2:] - brightness[:-2, :-2])
    texture = gaussian_filter(cell_means(edges), 0.7, mode="nearest") * (len(picture) / 128)
    height = np.linspace(1.4, 0.3, 16)[:, None].clip(0, 1)
    water = enlarge(np.clip(1.6 - texture / 0.016, 0, 1) * height, len(picture)).clip(0, 1)

    def coolness(p: Picture) -> Picture:
        return (p[..., 1:2] + p[..., 2:]) / 2 - p[..., :1]

    wanted = np.minimum(0.6 * coolness(observed), 0.26)
    missing = water * np.maximum(wanted - coolness(picture), 0) * (1 - brightness**4)
    return np.clip(picture + missing * np.array([-0.7, 0.22, 0.38], np.float32), 0, 1)


def grade(reference: Picture, observed: Picture | None = None) -> Picture:
    """A finished picture from a square reference.

    References made by other networks have casts and shading of their own. Given the `observed`
    picture, its classical correction is mixed in, which averages those out.
    """
    picture = stretch(reference, per_channel=0.7)
    if observed is not None:
        picture = 0.65 * picture + 0.35 * balance(observed)
        picture += 0.1 * (picture - luma(picture))  # mixing costs saturation
    picture = stretch(even_out(picture, amount=0.3), per_channel=0.5, max_gain=1.3)
    picture = expose(picture, amount=0.65, neutral=0.3)
    if observed is None:
        return picture
    return keep_water(calm_reds(remove_blush(picture, observed), observed), observed)
