"""A colour chart on the seabed, under water whose gain and backscatter are known."""

import numpy as np
from PIL import Image
from skimage import data

from uie_unfold.calibration.colorchecker import COLOR_CHECKER
from uie_unfold.color.spaces import linear_to_srgb, srgb_to_linear

PITCH, LEFT, TOP = 60, 250, 280
GAIN, BACKSCATTER = np.array([0.15, 0.6, 0.7]), np.array([0.003, 0.04, 0.06])


def center(index, columns=6):
    row, column = divmod(index, columns)
    return LEFT + PITCH * column, TOP + PITCH * row


def chart_scene(colors=COLOR_CHECKER, columns=6):
    """800×800 float sRGB, as in air."""
    gravel = np.asarray(Image.fromarray(data.gravel()).resize((800, 800))) / 255
    scene = (0.2 + 0.5 * gravel[..., None]) * [1, 0.92, 0.8]
    right, bottom = center(len(colors) - 1, columns)
    scene[TOP - 45 : bottom + 45, LEFT - 45 : right + 45] = 0.1
    for index, color in enumerate(colors):
        x, y = center(index, columns)
        scene[y - 25 : y + 25, x - 25 : x + 25] = color
    return scene


def wet(scene, gain=GAIN, backscatter=BACKSCATTER):
    light = srgb_to_linear(scene) * gain + backscatter
    return np.rint(255 * linear_to_srgb(light.clip(0, 1))).astype(np.uint8)


def corners(count=24, columns=6):
    return [
        "{},{}".format(*center(i, columns)) for i in (0, columns - 1, count - 1, count - columns)
    ]
