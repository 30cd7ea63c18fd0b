"""Classical methods to compare with. Each maps float RGB in [0, 1] to the same, unclipped."""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import gaussian_filter, minimum_filter, uniform_filter
from skimage.color import rgb2lab
from skimage.transform import resize


def unchanged(picture: np.ndarray) -> np.ndarray:
    return picture


def grey_world(picture: np.ndarray) -> np.ndarray:
    """Scale the channels to one mean."""
    means = picture.mean((0, 1))
    return picture * means.mean() / np.maximum(means, 1e-6)


def _guided_filter(guide: np.ndarray, plane: np.ndarray, size: int) -> np.ndarray:
    """He, Sun and Tang, 2013."""
    mean_guide, mean_plane = uniform_filter(guide, size), uniform_filter(plane, size)
    covariance = uniform_filter(guide * plane, size) - mean_guide * mean_plane
    gain = covariance / (uniform_filter(guide * guide, size) - mean_guide**2 + 1e-3)
    return uniform_filter(gain, size) * guide + uniform_filter(mean_plane - gain * mean_guide, size)


def dark_channel(picture: np.ndarray) -> np.ndarray:
    """The underwater dark channel prior (Drews et al., 2013): dehaze, judging by green and blue.

    A guided filter refines the transmission, in place of the paper's matting.
    """

    def darkest(image: np.ndarray) -> np.ndarray:
        return minimum_filter(image[..., 1:].min(2), 15)

    water = np.maximum(picture.reshape(-1, 3)[darkest(picture).argmax()], 1e-3)
    transmission = _guided_filter(picture.mean(2), 1 - darkest(picture / water), 61)
    return (picture - water) / transmission.clip(0.1, 1)[..., None] + water


def _fusion_weight(picture: np.ndarray) -> np.ndarray:
    """Laplacian contrast, saliency and saturation, plus the paper's δ."""
    luminance = picture.mean(2)
    contrast = abs(luminance - uniform_filter(luminance, 3)) * 9 / 8
    lab = rgb2lab(picture) / 100
    saliency = np.linalg.norm(gaussian_filter(lab, (1, 1, 0)) - lab.mean((0, 1)), axis=2)
    return (contrast + saliency + picture.std(2) + 0.1)[..., None]


def _blend(first: np.ndarray, second: np.ndarray, share: np.ndarray) -> np.ndarray:
    """Mix two Laplacian pyramids by the Gaussian pyramid of the first one's share."""
    if min(first.shape[:2]) < 16:
        return share * first + (1 - share) * second
    coarse = [gaussian_filter(p, (1, 1, 0))[::2, ::2] for p in (first, second, share)]
    enlarged = [resize(p, first.shape) for p in (*coarse[:2], _blend(*coarse))]
    return enlarged[2] + share * (first - enlarged[0]) + (1 - share) * (second - enlarged[1])


def fusion(picture: np.ndarray) -> np.ndarray:
    """Colour balance and fusion (Ancuti, Ancuti, De Vleeschouwer and Bekaert, 2018)."""
    red, green, blue = picture.transpose(2, 0, 1)
    red = red + max(green.mean() - red.mean(), 0) * (1 - red) * green
    balanced = grey_world(np.stack([red, green, blue], axis=2)).clip(0, 1)
    detail = balanced - gaussian_filter(balanced, (20, 20, 0))
    low, high = detail.min(), detail.max()
    sharpened = (balanced + ((detail - low) / (high - low) if high - low > 1e-6 else balanced)) / 2
    darkened = balanced**1.2
    weights = _fusion_weight(darkened), _fusion_weight(sharpened)
    return _blend(darkened, sharpened, weights[0] / sum(weights))


BASELINES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "input": unchanged,
    "grey-world": grey_world,
    "udcp": dark_channel,
    "fusion": fusion,
}
