"""The part of a picture that is scene: without bars, a fisheye's mask or transparent pixels."""

from dataclasses import dataclass

import numpy as np

from uie_unfold.correction.step import TWELVE_BITS
from uie_unfold.image.picture import Picture
from uie_unfold.image.thumbnail import WHOLE, Window

SAMPLES = 2  # along each side of a thumbnail's pixel
_DARKEST, _FLAT = 0.08, 0.012  # a border is at most this far from black or white, and this even
_RIM = 0.1  # the least share of the frame's rim that a border takes
_BAR = 0.7  # of a bar's length is blank, or half as much where it has text
_CRISP = 0.35  # just inside a mask, the scene is this far from blank, beside its median
_LEAST_SCENE = 0.02  # of the frame


@dataclass(frozen=True)
class Scene:
    thumbnail: np.ndarray  # (side, side, 3) float sRGB
    window: Window = WHOLE  # where in the frame it is from
    gain: float = 1.0  # that it took to bring the samples to their full range


def _blankness(small: np.ndarray) -> np.ndarray | None:
    """Each pixel's distance from the border's black or white; None if the rim has neither."""
    rim = np.concatenate([small[0], small[-1], small[:, 0], small[:, -1]]).T[:3]
    for white in (False, True):
        distances = 1 - rim.min(0) if white else rim.max(0)
        level = np.partition(distances, place := int(_RIM * len(distances)))[place]
        if level <= (_FLAT if white else _DARKEST):
            planes = small.transpose(2, 0, 1)[:3]
            return (1 - planes.min(0) if white else planes.max(0)) - level
    return None


def _bar(blank: np.ndarray) -> int:
    """How many rows from the top are a bar. Its inner edge is straight, as darkness's is not."""
    shares = blank.mean(1)
    plain = np.flatnonzero(shares[: np.argmax(shares < _BAR / 2)] >= _BAR)
    depth = int(plain[-1]) + 1 if plain.size else 0
    straight = 0 < depth < len(blank) - 2 and shares[depth - 1] - shares[depth + 1] > 0.5
    return depth + 1 if straight else 0


def _grown(mask: np.ndarray) -> np.ndarray:
    padded = np.pad(mask, 1)
    return mask | padded[2:, 1:-1] | padded[:-2, 1:-1] | padded[1:-1, 2:] | padded[1:-1, :-2]


def _outside(small: np.ndarray) -> np.ndarray | None:
    """The pixels that are not scene, and those that they touch; None if there are none."""
    if small.shape[2] == 4 and (clear := small[..., 3] < 0.99).any():
        return _grown(clear) if not _grown(clear).all() else None
    distance = _blankness(small)
    if distance is None:
        return None
    blank = abs(distance) <= _FLAT
    bars, reached = np.zeros_like(blank), np.zeros_like(blank)
    for turn in range(4):
        turned = np.rot90(blank, turn)
        np.rot90(bars, turn)[: _bar(turned)] = True
        np.rot90(reached, turn)[...] |= np.logical_and.accumulate(turned)
    mask = _grown(reached & ~bars)
    edge, inside = _grown(mask) & ~mask & ~bars, ~mask & ~bars
    if edge.any() and np.median(distance[edge]) > max(
        _CRISP * np.median(distance[inside]), 3 * _FLAT
    ):
        bars |= mask
    return bars if bars.any() else None


def _mirrored(known: np.ndarray) -> np.ndarray:
    """Along the last axis: each known place's own index, and the others' mirror images."""
    length = known.shape[-1]
    places = np.arange(length)
    before = np.maximum.accumulate(np.where(known, places, -2 * length), axis=-1)
    after = np.minimum.accumulate(np.where(known, places, 3 * length)[..., ::-1], axis=-1)[
        ..., ::-1
    ]
    nearest = np.where(places - before < after - places, before, after).clip(0, length - 1)
    images = (2 * nearest - places).clip(0, length - 1)
    return np.where(np.take_along_axis(known, images, -1), images, nearest)


def _filled(small: np.ndarray, outside: np.ndarray | None) -> np.ndarray:
    """Mirror the scene into the rest, which leaves its colours and texture about as they are."""
    if outside is None:
        return small[..., :3]
    rows = _mirrored((~outside).sum(1) > 0)
    return small[rows[:, None], _mirrored(~outside)[rows], :3]


def find_scene(picture: Picture, side: int) -> Scene:
    small, gain = picture.sample(side, WHOLE, SAMPLES), 1.0
    # Machine cameras store 12 bits in the low end of 16.
    wide = picture.pixels.dtype.str[1:] == "u2" and not picture.yuv
    if wide and small[..., :3].max() * TWELVE_BITS <= 1.001:
        gain = TWELVE_BITS

    def scaled(small: np.ndarray) -> np.ndarray:
        if gain != 1:
            small[..., :3] = np.minimum(small[..., :3] * gain, 1)
        return small

    outside = _outside(scaled(small))
    if outside is None or 1 - outside.mean() < _LEAST_SCENE:
        return Scene(small[..., :3], WHOLE, gain)
    rows, columns = (np.flatnonzero(~outside.all(axis)) for axis in (1, 0))
    top, bottom, left, right = rows[0], rows[-1] + 1, columns[0], columns[-1] + 1
    window = (top / side, bottom / side, left / side, right / side)
    if window != WHOLE:
        small = scaled(picture.sample(side, window, SAMPLES))
        rows, columns = (
            (start + (np.arange(side) + 0.5) * (stop - start) / side).astype(int)
            for start, stop in ((top, bottom), (left, right))
        )
        outside = outside[rows][:, columns]
    return Scene(_filled(small, outside if outside.any() else None), window, gain)
