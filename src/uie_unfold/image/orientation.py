"""EXIF's eight orientations, as views of an array whose first two axes are rows and columns."""

from typing import NamedTuple

import numpy as np

Region = tuple[int, int, int, int]  # left, top, right and bottom, in pixels

_INVERSE = {6: 8, 8: 6}  # the others undo themselves
OF_QUARTER_TURNS = (1, 8, 3, 6)  # for pixels that are upright after so many turns anticlockwise


class Sensor(NamedTuple):
    """What took a picture. A rig's pattern of light is fixed to it, however the file is turned."""

    camera: str  # its name and frame size, for users too
    orientation: int = 1  # that shows its frame upright


def is_sideways(orientation: int) -> bool:
    """Whether the stored rows are shown as columns."""
    return orientation in (5, 6, 7, 8)


def upright(stored: np.ndarray, orientation: int) -> np.ndarray:
    """As a viewer shows it. Values outside 1 to 8 mean upright, as they do to viewers."""
    if is_sideways(orientation):
        stored = stored.swapaxes(0, 1)
    rows = -1 if orientation in (3, 4, 7, 8) else 1
    columns = -1 if orientation in (2, 3, 6, 7) else 1
    return stored[::rows, ::columns]


def to_upright(orientation: int) -> np.ndarray:
    """The 3×3 matrix from (x, y, 1) as stored to the same place as shown, all in shares."""
    corners = upright(np.array([[[0, 0], [1, 0]], [[0, 1], [1, 1]]]), orientation)
    origin = corners[0, 0]
    to_stored = np.column_stack([corners[0, 1] - origin, corners[1, 0] - origin, origin])
    return np.linalg.inv(np.vstack([to_stored, [0, 0, 1]]))


def as_stored(shown: np.ndarray, orientation: int) -> np.ndarray:
    """The inverse of `upright`."""
    return upright(shown, _INVERSE.get(orientation, orientation))


def turned_size(size: tuple[int, int], orientation: int) -> tuple[int, int]:
    """The width and height as shown from those as stored, or the other way."""
    return (size[1], size[0]) if is_sideways(orientation) else size


def upright_region(region: Region, size: tuple[int, int], orientation: int) -> Region:
    """Where a region of a stored picture of this size is shown."""
    shares = np.reshape(region, (2, 2)) / size
    matrix = to_upright(orientation)
    corners = (shares @ matrix[:2, :2].T + matrix[:2, 2]) * turned_size(size, orientation)
    left, top, right, bottom = np.rint(np.sort(corners, axis=0)).astype(int).ravel().tolist()
    return left, top, right, bottom


def stored_region(region: Region, size: tuple[int, int], orientation: int) -> Region:
    """The inverse of `upright_region`. The size is as shown."""
    return upright_region(region, size, _INVERSE.get(orientation, orientation))
