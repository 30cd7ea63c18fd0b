"""What makes a TIFF a map: empty pixels, bands that are not colour, tiles and overviews."""

from dataclasses import dataclass

import numpy as np

_STRIP = 256  # rows


@dataclass(frozen=True, kw_only=True)
class Raster:
    tile: tuple[int, int] | None = None
    overviews: tuple[tuple[int, int], ...] = ()  # their heights and widths
    bands: np.ndarray | None = None  # (height, width, band): all that follow the colours
    band_kinds: tuple[int, ...] = ()  # as TIFF's ExtraSamples
    mask: np.ndarray | None = None  # GDAL's own: true where there is data
    no_data: float | None = None
    empty: np.ndarray | None = None  # true where, by either, there is none


def marked(samples: np.ndarray, no_data: float | None) -> np.ndarray:
    """True for each sample that holds the no-data value."""
    if no_data is None or (samples.dtype.kind != "f" and not float(no_data).is_integer()):
        return np.zeros(samples.shape, bool)
    if samples.dtype.kind != "f":
        return samples == int(no_data)
    with np.errstate(over="ignore"):
        return np.isnan(samples) if np.isnan(no_data) else samples == samples.dtype.type(no_data)


def empty_pixels(
    colors: np.ndarray, no_data: float | None, mask: np.ndarray | None
) -> np.ndarray | None:
    """Every colour must be missing: deep water has real pixels with no red."""
    if no_data is None:
        return None if mask is None else ~mask
    empty = np.ones(colors.shape[:2], bool) if mask is None else mask.copy()
    for channel in range(colors.shape[2]):
        empty &= marked(colors[..., channel], no_data)
    return empty if mask is None else empty | ~mask


def avoid(samples: np.ndarray, no_data: float | None, empty: np.ndarray | None) -> None:
    """In place: move real samples off the no-data value, by the least step. GIS tests each band."""
    if no_data is None or empty is None or np.isnan(no_data):
        return
    if samples.dtype.kind == "f":
        beside = (
            np.nextafter(samples.dtype.type(no_data), samples.dtype.type(0.5))
            if abs(no_data) <= 1
            else 0
        )
        beside = beside if no_data else 1e-6
    else:
        beside = no_data + (1 if no_data < np.iinfo(samples.dtype).max else -1)
    for top in range(0, len(samples), _STRIP):
        strip, holes = samples[top : top + _STRIP], empty[top : top + _STRIP, :, None]
        if (hit := marked(strip, no_data) & ~holes).any():
            strip[hit] = beside


def overview(
    samples: np.ndarray, empty: np.ndarray | None, shape: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """The means of the pixels that are not empty, and where there are none."""
    rows, columns = (
        np.arange(n + 1) * whole // n for n, whole in zip(shape, samples.shape, strict=False)
    )
    result, holes = samples[rows[:-1, None], columns[:-1]], np.empty(shape, bool)
    for index in range(shape[0]):
        band = slice(rows[index], max(rows[index + 1], rows[index] + 1))
        known = np.ones(samples[band].shape[:2], bool) if empty is None else ~empty[band]
        sums = np.add.reduceat(
            samples[band].sum(0, np.float64, where=known[..., None]), columns[:-1]
        )
        counts = np.add.reduceat(known.sum(0), columns[:-1])[:, None]
        holes[index] = counts[:, 0] == 0
        means = sums / np.maximum(counts, 1) + 0.5 * (samples.dtype.kind != "f")
        np.copyto(result[index], means, "unsafe", where=counts > 0)
    return result, holes
