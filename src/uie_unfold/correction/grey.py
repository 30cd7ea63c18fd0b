"""White balance from one colour that should be neutral."""

import numpy as np

from uie_unfold.color.spaces import LUMINANCE, srgb_to_linear
from uie_unfold.correction.step import Step

GONE = 0.025  # a channel below this holds little but noise
SOFTNESS = 0.1  # less than a model's, so that a chart's white and black are left straight
_MOST_GAIN = 24.0


def grey_step(color: np.ndarray) -> tuple[Step, np.ndarray]:
    """Gains that make this sRGB colour a grey of the same luminance, and which channels are lost.

    What a lost channel can't supply is taken from the strongest one.
    """
    light = srgb_to_linear(color).clip(1e-6)
    grey = light @ LUMINANCE
    gains = np.minimum(grey / light, _MOST_GAIN) * (color >= GONE)
    matrix = np.c_[np.diag(gains), np.zeros(3)]
    matrix[:, light.argmax()] += (grey - gains * light) / light.max()
    return Step(matrix[None, None], softness=SOFTNESS, linear=True), gains * light < grey / 2
