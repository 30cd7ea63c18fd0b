"""CIELAB under D65, and CIEDE2000. Colours are along the last axis."""

import numpy as np

from uie_unfold.color.spaces import linear_to_srgb, srgb_to_linear

# Linear sRGB to XYZ (IEC 61966-2-1), as shares of white's.
_TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
_TO_XYZ /= _TO_XYZ.sum(1, keepdims=True)
# The same after Bradford's adaptation to D50 (ICC's sRGB profile), in which charts are specified.
_TO_D50 = np.array([[0.4361, 0.3851, 0.1431], [0.2225, 0.7169, 0.0606], [0.0139, 0.0971, 0.7141]])
_TO_D50 /= _TO_D50.sum(1, keepdims=True)
_KNEE = 6 / 29
_OPPOSED = np.array([[0, 116, 0], [500, -500, 0], [0, 200, -200]])


def to_lab(colors: np.ndarray) -> np.ndarray:
    """Of sRGB in [0, 1]."""
    xyz = srgb_to_linear(colors) @ _TO_XYZ.T
    roots = np.where(xyz > _KNEE**3, np.cbrt(xyz), xyz / (3 * _KNEE**2) + 4 / 29)
    return roots @ _OPPOSED.T - [16, 0, 0]


def from_d50_lab(lab: np.ndarray) -> np.ndarray:
    """The nearest sRGB, channel by channel."""
    roots = (lab + np.array([16, 0, 0])) @ np.linalg.inv(_OPPOSED).T
    xyz = np.where(roots > _KNEE, roots**3, 3 * _KNEE**2 * (roots - 4 / 29))
    return linear_to_srgb((xyz @ np.linalg.inv(_TO_D50).T).clip(0, 1))


def _vivid(chroma: np.ndarray) -> np.ndarray:
    return np.sqrt(chroma**7 / (chroma**7 + 25.0**7))


def differences(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Three parts whose length is CIEDE2000 between two Lab colours (Sharma et al., 2005)."""
    plain = (np.hypot(first[..., 1], first[..., 2]) + np.hypot(second[..., 1], second[..., 2])) / 2
    one, other = ((1.5 - _vivid(plain) / 2) * x[..., 1] + 1j * x[..., 2] for x in (first, second))
    chroma, turn = (abs(one) + abs(other)) / 2, np.angle(other * one.conjugate())
    hue = (np.where(one == 0, np.angle(other), np.angle(one)) + turn / 2) % (2 * np.pi)
    waves = ((-0.17, 1, -30), (0.24, 2, 0), (0.32, 3, 6), (-0.20, 4, -63))
    hue_weight = 1 + sum(size * np.cos(n * hue + np.radians(phase)) for size, n, phase in waves)
    off_middle = ((first[..., 0] + second[..., 0]) / 2 - 50) ** 2
    lighter = (second[..., 0] - first[..., 0]) / (1 + 0.015 * off_middle / np.sqrt(20 + off_middle))
    richer = (abs(other) - abs(one)) / (1 + 0.045 * chroma)
    turned = 2 * np.sqrt(abs(one * other)) * np.sin(turn / 2) / (1 + 0.015 * chroma * hue_weight)
    blue = -_vivid(chroma) * np.sin(np.pi / 3 * np.exp(-(((np.degrees(hue) - 275) / 25) ** 2)))
    return np.stack([lighter, richer + blue * turned, np.sqrt(1 - blue**2) * turned], axis=-1)


def delta_e(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """CIEDE2000 between sRGB colours in [0, 1]."""
    return np.linalg.norm(differences(to_lab(first), to_lab(second)), axis=-1)
