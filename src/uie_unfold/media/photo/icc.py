"""ICC profiles, measured through Little CMS."""

from functools import lru_cache

import imagecodecs
import numpy as np

from uie_unfold.color.spaces import POSITIONS, ColorSpace, srgb_to_linear

_PROBES = np.indices((5, 5, 5)).reshape(3, -1).T / 4
SRGB_POINTS: tuple[float, ...] = (
    0.3127,
    0.329,
    0.64,
    0.33,
    0.3,
    0.6,
    0.15,
    0.06,
)  # x, y of W, R, G, B
_RELATIVE_COLORIMETRIC = 1
_TOLERANCE = 0.01  # in linear light; copies of one profile differ by rounding


class ComplexProfile(Exception):
    """The profile is more than one curve and a matrix."""


def _linear_srgb(icc: bytes, colors: np.ndarray) -> np.ndarray:
    """Unclipped, since Little CMS leaves floats unbounded."""
    linear = power_profile(1.0, SRGB_POINTS)
    probes = colors[None].astype(np.float32, order="C")
    return imagecodecs.cms_transform(
        probes, icc, linear, colorspace="rgb", intent=_RELATIVE_COLORIMETRIC
    )[0]


@lru_cache(maxsize=16)
def icc_space(icc: bytes) -> ColorSpace | None:
    """None for sRGB, and for a profile that viewers would ignore as broken or not for RGB."""
    try:
        measured = _linear_srgb(icc, _PROBES)
    except (imagecodecs.CmsError, ValueError):
        return None
    if abs(measured - srgb_to_linear(_PROBES)).max() < _TOLERANCE:
        return None
    ramp = np.linspace(0, 1, 4096)
    curve = np.maximum.accumulate(_linear_srgb(icc, ramp[:, None].repeat(3, 1))[:, 1].clip(0))
    matrix = _linear_srgb(icc, np.eye(3)).T
    if abs(np.interp(_PROBES, ramp, curve) @ matrix.T - measured).max() > _TOLERANCE:
        raise ComplexProfile
    return ColorSpace(np.interp(POSITIONS, ramp, curve), matrix)


def named_profile(name: str) -> bytes:
    """Either "srgb" or "adobergb"."""
    return _undated(imagecodecs.cms_profile(name))


def power_profile(power: float, points: tuple[float, ...]) -> bytes:
    white, primaries = points[:2], points[2:]
    return _undated(
        imagecodecs.cms_profile("rgb", whitepoint=white, primaries=primaries, gamma=power)
    )


def _undated(profile: bytes) -> bytes:
    """So that outputs are repeatable."""
    return profile[:24] + bytes(12) + profile[36:]


def to_srgb(samples: np.ndarray, icc: bytes, *, colorspace: str) -> np.ndarray:
    """Convert "rgb" or "cmyk" samples."""
    return imagecodecs.cms_transform(
        np.ascontiguousarray(samples),
        icc,
        named_profile("srgb"),
        colorspace=colorspace,
        outcolorspace="rgb",
    )
