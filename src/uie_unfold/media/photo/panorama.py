"""360° photos and other panoramas, by the GPano tags of Google's Photo Sphere XMP."""

from contextlib import suppress

import numpy as np

from uie_unfold.image.framing import Size
from uie_unfold.media import xmp

_CLOSED = ("equirectangular", "cylindrical")  # projections whose columns go round the horizon
# For x and for y: the whole sphere's length, the picture's, and where the picture starts in it.
_AXES = (
    ("FullPanoWidthPixels", "CroppedAreaImageWidthPixels", "CroppedAreaLeftPixels"),
    ("FullPanoHeightPixels", "CroppedAreaImageHeightPixels", "CroppedAreaTopPixels"),
)
_LARGEST = 2**31


def _pixels(tags: dict[str, str], name: str, default: float) -> float:
    with suppress(ValueError):
        if 1 <= abs(number := float(tags.get(name, ""))) < _LARGEST:
            return number
    return default


def wraps(packet: bytes | None) -> bool:
    """Whether the picture's left edge meets its right."""
    tags = xmp.values(packet, xmp.PANORAMA)
    if not tags or tags.get("ProjectionType", _CLOSED[0]).lower() not in _CLOSED:
        return False
    full, own, _ = _AXES[0]
    width = _pixels(tags, own, _pixels(tags, full, 0))
    return _pixels(tags, full, width) - width <= 1 and bool(width or "ProjectionType" in tags)


def reframed(packet: bytes, matrix: np.ndarray, whole: Size, size: Size) -> bytes:
    """For a part of the picture that is not turned. `matrix` is as `Framing.shares` gives it."""
    tags, changed = xmp.values(packet, xmp.PANORAMA), {}
    for axis, (full, own, start) in enumerate(_AXES):
        # The tags may be for another size of the same picture.
        length = _pixels(tags, own, _pixels(tags, full, whole[axis]))
        scale = size[axis] / (matrix[axis, axis] * length)
        changed[full] = round(scale * _pixels(tags, full, length))
        changed[own] = size[axis]
        changed[start] = round(scale * (_pixels(tags, start, 0) + matrix[axis, 2] * length))
    texts = {name: str(number) for name, number in changed.items()}
    return xmp.with_values(packet, "GPano", xmp.PANORAMA, texts) if tags else packet
