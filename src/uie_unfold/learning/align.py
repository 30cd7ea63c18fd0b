"""Laying an original over its edit, which may be turned, cropped, straightened or undistorted.

Places are (x, y) as shares of a picture's width and height. A warp is (2, 8): the weights of
`_basis`, from a place in the edit to one in the original.
"""

from collections.abc import Iterator
from functools import cache
from itertools import product

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter, map_coordinates
from skimage.feature import match_template

SIZE = 256  # of the pairs
_COARSE, _FINE = 40, 160  # pixels along the edit's side, for the search and the check
_SCALES = np.geomspace(1, 0.25, 30)  # of the largest crop that has the edit's shape
_ANGLES = (0, -4, 4, -8, 8, -12, 12)  # degrees
_PROMISING, _ALIKE, _BETTER = 0.4, 0.65, 0.1  # correlations
_REACH = 12  # pixels by which each part is tried in other places
_WHOLE = np.array([[0.5, 1, 0, 0, 0, 0, 0, 0], [0.5, 0, 1, 0, 0, 0, 0, 0]])
_BILINEAR = Image.Resampling.BILINEAR


@cache
def _basis(side: int) -> np.ndarray:
    """(8, side²): the first three are affine, and the rest undo a lens's distortion."""
    y, x = (np.indices((side, side)).reshape(2, -1) + 0.5) / side - 0.5
    return np.stack([x**0, x, y, x * x, x * y, y * y, x * (x * x + y * y), y * (x * x + y * y)])


def _green(picture: Image.Image, size: tuple[int, int]) -> np.ndarray:
    """Water keeps green best, and editing changes it least."""
    return np.asarray(picture.getchannel("G").convert("F").resize(size, _BILINEAR, reducing_gap=3))


def _texture(plane: np.ndarray) -> np.ndarray:
    """What no change of tone alters."""
    detail = gaussian_filter(plane, 0.7) - gaussian_filter(plane, 3)
    energy = gaussian_filter(detail**2, 6)
    return detail / np.sqrt(energy + 0.2 * energy.mean() + 1e-3)


def _warped(plane: np.ndarray, warp: np.ndarray, side: int) -> np.ndarray:
    places = (warp @ _basis(side))[::-1] * np.array(plane.shape)[:, None] - 0.5
    return map_coordinates(plane, places, order=1, mode="nearest").reshape(side, side)


def _size_for(warp: np.ndarray, side: int) -> tuple[int, int]:
    """Of the original, for the part that the edit shows to have about `side` pixels a side."""
    width, height = np.rint(side / np.hypot(warp[:, 1], warp[:, 2]).clip(0.15, 2)).astype(int)
    return width, height


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    return float((first * second).sum() / np.sqrt((first**2).sum() * (second**2).sum() + 1e-9))


def _fits(original: Image.Image, edit: Image.Image, warp: np.ndarray) -> bool:
    """Whether the textures agree over the whole, and no part would agree better if it moved."""
    seen = _texture(_warped(_green(original, _size_for(warp, _FINE)), warp, _FINE))
    wanted = _texture(_green(edit, (_FINE, _FINE)))
    if _correlation(seen, wanted) < _ALIKE or (abs(warp @ _basis(16) - 0.5) > 0.51).any():
        return False
    side, around = _FINE // 4, np.pad(seen, _REACH)
    for top, left in product(range(0, _FINE, side), repeat=2):
        part, wide = wanted[top:, left:][:side, :side], side + 2 * _REACH
        scores = match_template(around[top:, left:][:wide, :wide], part)
        if scores.max() > max(_PROMISING, scores[_REACH, _REACH] + _BETTER):
            return False
    return True


def _refined(original: Image.Image, edit: Image.Image, warp: np.ndarray) -> np.ndarray:
    """Lucas and Kanade's method, from coarse to fine."""
    warp = warp.copy()
    for side, terms in ((_COARSE, 3), (2 * _COARSE, 8), (_FINE, 8)):
        plane, basis = _green(original, _size_for(warp, side)), _basis(side)[:terms]
        wanted = _texture(_green(edit, (side, side)))
        for _ in range(6):
            seen = _texture(_warped(plane, warp, side))
            down, across = (side * slope.ravel() for slope in np.gradient((seen + wanted) / 2))
            slopes = np.concatenate([across * basis, down * basis])
            gram = slopes @ slopes.T + side**2 * np.eye(2 * terms)
            shift = np.linalg.solve(gram, slopes @ (wanted - seen).ravel()).reshape(2, terms)
            warp[:, :terms] += warp[:, 1:3] @ shift
            if abs(shift @ basis).max() * side < 0.05:
                break
    return warp


def _search(original: Image.Image, edit: Image.Image, degrees: float) -> np.ndarray | None:
    """The crop at this angle that is most like the edit."""
    shape = np.array(edit.size) * _COARSE / np.sqrt(edit.width * edit.height)
    width, height = np.rint(shape).clip(4).astype(int)
    turned = edit.rotate(degrees, _BILINEAR) if degrees else edit
    inset = np.ceil(np.array([height, width]) * abs(np.sin(np.radians(degrees))) / 2).astype(int)
    template = _texture(_green(turned, (width, height)))
    template = template[inset[1] : height - inset[1], inset[0] : width - inset[0]]
    largest = np.array(original.size) * max(width / original.width, height / original.height)
    best, warp = _PROMISING, None
    for scale in _SCALES if template.size else ():
        size = np.rint(largest / scale).astype(int)
        scores = match_template(_texture(_green(original, tuple(size))), template)
        if scores.max() > best:
            best, corner = scores.max(), np.unravel_index(scores.argmax(), scores.shape)
            sine, cosine = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
            warp = np.zeros((2, 8))
            warp[:, 0] = (corner + np.array(template.shape) / 2)[::-1]
            warp[:, 1:3] = np.array([[cosine, sine], [-sine, cosine]]) * (width, height)
            warp /= size[:, None]
    return warp


def _guesses(
    original: Image.Image, edit: Image.Image
) -> Iterator[tuple[Image.Image, np.ndarray | None]]:
    """The edit, turned, and where it may lie. The cheap and the usual come first."""
    turns = [edit, *(edit.transpose(way) for way in Image.Transpose)]
    whole = _texture(_green(original, (_COARSE, _COARSE)))
    for turned in turns:
        if _correlation(whole, _texture(_green(turned, (_COARSE, _COARSE)))) > _PROMISING:
            yield turned, _WHOLE
    yield from ((edit, _search(original, edit, degrees)) for degrees in _ANGLES)
    yield from ((turned, _search(original, turned, 0)) for turned in turns[1:])


def aligned(original: Image.Image, edit: Image.Image) -> tuple[Image.Image, Image.Image] | None:
    """Both at SIZE × SIZE, pixel on pixel. None if they can't be shown to be the same view."""
    for turned, guess in _guesses(original, edit):
        if guess is None or not _fits(original, turned, warp := _refined(original, turned, guess)):
            continue
        target = turned.resize((SIZE, SIZE), _BILINEAR)
        if np.quantile(abs((warp - _WHOLE) @ _basis(16)), 0.9) * SIZE < 0.5:
            return original.resize((SIZE, SIZE), _BILINEAR), target
        planes = np.asarray(original.resize(_size_for(warp, 3 * SIZE // 2), _BILINEAR))
        laid = np.dstack([_warped(planes[..., channel], warp, SIZE) for channel in range(3)])
        return Image.fromarray(laid), target
    return None
