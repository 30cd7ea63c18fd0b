"""A DNG's corrections for lens shading, which LibRaw leaves undone (DNG 1.7, chapter 7).

Phones and drones store samples that darken and change colour toward the corners, with opcodes that
say by how much. The gains are smooth, so those that are meant for after demosaicing are applied
before it too.
"""

import struct
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
import rawpy

from uie_unfold.errors import UserError
from uie_unfold.media.photo.ifd import Field, Tiff

# Tags: the opcodes for the samples as stored, in linear light, and after demosaicing.
_STORED, _LINEAR, _DEMOSAICED = 51008, 51009, 51022
_ACTIVE_AREA = 50829
_FIX_VIGNETTE_RADIAL, _GAIN_MAP = 3, 9
_OPCODE = struct.Struct(">I8xI")  # its kind, version and flags, and the length of the rest
_MAP = struct.Struct(">4i6I4dI")
_VIGNETTE = struct.Struct(">7d")
_STRIP = 256  # rows
_DAMAGED = "has damaged lens corrections. Copy it from the card again."


class Shading(NamedTuple):
    rows: slice
    columns: slice
    planes: range
    # For a plane, and rows and columns as shares of the frame: the (row, column) gains.
    gains: Callable[[int, np.ndarray, np.ndarray], np.ndarray]


def _between(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Interpolated along the first axis. The ends go on unchanged."""
    places = places.clip(0, len(values) - 1)
    before = places.astype(int)
    after = np.minimum(before + 1, len(values) - 1)
    share = (places - before).astype(np.float32)[:, None]
    return values[before] * (1 - share) + values[after] * share


def _gain_map(data: bytes) -> Shading:
    if len(data) < _MAP.size:
        raise UserError(_DAMAGED)
    top, left, bottom, right, plane, planes, down, across, *rest = _MAP.unpack_from(data)
    shape, spacing, origin = (*rest[:2], rest[6]), rest[2:4], rest[4:6]
    # A single point needs no spacing.
    spacing = [step if points > 1 else 1 for step, points in zip(spacing, shape, strict=False)]
    whole = len(data) - _MAP.size == 4 * shape[0] * shape[1] * shape[2] > 0
    if not (whole and down and across and np.isfinite(spacing + origin).all() and min(spacing) > 0):
        raise UserError(_DAMAGED)
    table = np.frombuffer(data, ">f4", offset=_MAP.size).reshape(shape).astype(np.float32)

    def gains(plane: int, y: np.ndarray, x: np.ndarray) -> np.ndarray:
        lines = _between(table[..., min(plane, shape[2] - 1)].T, (x - origin[1]) / spacing[1])
        return _between(lines.T, (y - origin[0]) / spacing[0])

    empty = bottom <= top or right <= left  # which stands for the whole frame
    rows = slice(None) if empty else slice(max(top, top % down), max(bottom, 0), down)
    columns = slice(None) if empty else slice(max(left, left % across), max(right, 0), across)
    return Shading(rows, columns, range(plane, plane + planes), gains)


def _vignette(data: bytes, height: int, width: int) -> Shading:
    """The gain is 1 + k₀r² + … + k₄r¹⁰, where r is 1 at the corner farthest from the centre."""
    if len(data) != _VIGNETTE.size:
        raise UserError(_DAMAGED)
    *terms, center_x, center_y = _VIGNETTE.unpack(data)
    reach = np.hypot(width * max(center_x, 1 - center_x), height * max(center_y, 1 - center_y))

    def gains(plane: int, y: np.ndarray, x: np.ndarray) -> np.ndarray:
        down, across = (y - center_y) * height / reach, (x - center_x) * width / reach
        return np.polyval([*terms[::-1], 1], down[:, None] ** 2 + across**2)

    return Shading(slice(None), slice(None), range(4), gains)


def shadings(opcodes: bytes, height: int, width: int) -> Iterator[Shading]:
    """Those in a list of opcodes, for a frame of this size."""
    at = 4
    for _ in range(int.from_bytes(opcodes[:4])):
        if at + _OPCODE.size > len(opcodes):
            raise UserError(_DAMAGED)
        kind, length = _OPCODE.unpack_from(opcodes, at)
        at += _OPCODE.size + length
        if kind == _GAIN_MAP:
            yield _gain_map(opcodes[at - length : at])
        elif kind == _FIX_VIGNETTE_RADIAL:
            yield _vignette(opcodes[at - length : at], height, width)


def _apply(
    shading: Shading, frame: np.ndarray, colors: np.ndarray, black: np.ndarray, white: int, tag: int
) -> None:
    """To a frame of samples and their colours' indices, both (row, column, plane)."""
    y, x = ((np.arange(length) + 0.5) / length for length in frame.shape[:2])
    y, x = y[shading.rows], x[shading.columns]
    frame, colors = frame[shading.rows, shading.columns], colors[shading.rows, shading.columns]
    for top in range(0, len(y), _STRIP):
        samples, own = frame[top : top + _STRIP], colors[top : top + _STRIP]
        # A mosaic is one plane until it is demosaiced. LibRaw's fourth colour is the second green.
        planes = own if frame.shape[2] > 1 or tag == _DEMOSAICED else np.zeros_like(own)
        planes = np.where(planes == 3, 1, planes) if frame.shape[2] == 1 else planes
        gains = np.ones(samples.shape, np.float32)
        for plane in range(4):
            if plane in shading.planes and (where := planes == plane).any():
                found = shading.gains(plane, y[top : top + _STRIP], x)
                np.copyto(gains, found[..., None], where=where)
        if not np.isfinite(gains).all():
            raise UserError(_DAMAGED)
        zero = 0 if tag == _STORED else black[own]
        scaled = ((samples - zero) * gains + (zero + 0.5)).clip(0, white)
        np.copyto(samples, scaled, "unsafe", where=samples < white)  # what is blown stays white


def correct(raw: rawpy.RawPy, tiff: Tiff, directory: Mapping[int, Field]) -> None:
    """Change the samples in place, by the opcodes of one of the file's directories."""
    for tag in (_STORED, _LINEAR, _DEMOSAICED):
        if tag not in directory:
            continue
        frame = np.atleast_3d(raw.raw_image)
        mosaic = raw.raw_type == rawpy.RawType.Flat
        indices = raw.raw_colors[..., None] if mosaic else np.arange(frame.shape[2], dtype=np.uint8)
        colors = np.broadcast_to(indices, frame.shape)
        area = tiff.integers(directory.get(_ACTIVE_AREA))
        if tag != _STORED and len(area) == 4:
            active = np.s_[area[0] : area[2], area[1] : area[3]]
            frame, colors = frame[active], colors[active]
        black = np.array(raw.black_level_per_channel, np.float32)
        with np.errstate(all="ignore"):  # damaged gains are refused
            for shading in shadings(directory[tag].data, *frame.shape[:2]):
                _apply(shading, frame, colors, black, raw.white_level, tag)
