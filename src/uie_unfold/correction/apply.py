"""Run a kernel over a picture, in strips, on our own threads."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from uie_unfold.correction.kernel import cell_size, steps_kernel
from uie_unfold.correction.step import Step, common_shape
from uie_unfold.image.picture import Picture
from uie_unfold.kernels.layouts import addressed, readable, strips
from uie_unfold.kernels.threads import share_rows

STRIP_BLOCKS = 1 << 20  # bounds the copy that a strided or float64 strip needs
_CACHED_BLOCKS = 1 << 17  # a strip that is copied back should stay in the CPU's cache


@lru_cache(maxsize=64)
def _segments(cells: int, length: int) -> tuple[np.ndarray, np.ndarray]:
    """Cut an axis at the cells' centres.

    Returns the edges and (segment, 2, cell) weights: within a segment, a cell's share at
    pixel p is weights[0] + p · weights[1].
    """
    if cells == 1:
        return np.array([0, length], np.int64), np.array([[[1.0], [0.0]]])
    pitch = length / cells
    centers = (np.arange(cells) + 0.5) * pitch - 0.5
    edges = np.array([0, *np.ceil(centers), length], np.int64)
    anchors = np.eye(cells)[[0, *range(cells)]]
    slopes = (np.eye(cells)[[*range(cells), cells - 1]] - anchors) / pitch
    return edges, np.stack([anchors - slopes * np.array([0, *centers])[:, None], slopes], axis=1)


def _numbers(steps: Sequence[Step]) -> tuple[np.ndarray, np.ndarray]:
    """The (rows, columns, n) grid of what varies, and the rest, in `steps_kernel`'s order."""
    shape = common_shape(*steps)
    varying, fixed = [np.empty((*shape, 0), np.float32)], []
    for step in steps:
        form = step.form
        step = step.resampled(shape) if form.varies else step
        cells = np.dstack([step.matrices.reshape(*step.shape, -1), step.slopes])
        if form.varies:
            varying.append(cells[..., : cell_size(form)])
        else:
            fixed += cells[0, 0, : cell_size(form)].tolist()
        fixed += [step.softness, step.shadows, step.highlights]
    return np.dstack(varying), np.array(fixed, np.float32)


def apply_steps(
    steps: Sequence[Step],
    source: Picture,
    result: Picture,
    corner: tuple[int, int] = (0, 0),
    whole: tuple[int, int] | None = None,
    threads: int | None = None,
) -> None:
    """Fill `result`, which overwrites `source` row for row, or has its layout's type and
    contiguous rows. Interleaved pixels may be a part, at `corner`, of a picture of size `whole`.
    """
    layout, space = result.layout, source.space
    height, width = result.arrays[-1].shape[:2]  # in blocks
    (left, first_row), (whole_width, whole_height) = corner, (width, height)
    if whole and not result.yuv:
        whole_width, whole_height = whole
    grid, fixed = _numbers(steps)
    row_edges, row_weights = _segments(grid.shape[0], whole_height)
    edges, column_weights = _segments(grid.shape[1], whole_width)
    edges = (edges - left).clip(0, width)
    lines = row_weights @ grid.reshape(len(grid), grid[0].size)
    lines = lines.reshape(len(row_weights), 2, *grid.shape[1:])
    patches = (column_weights @ lines[:, :, None]).swapaxes(1, 2).astype(np.float32, order="C")
    grain = [] if source.grain is None else [source.grain]
    forms = tuple(step.form for step in steps)
    kernel = steps_kernel(layout, forms, space.transfer if space else None, bool(grain))
    bands = np.arange(len(patches), dtype=np.int64).repeat(np.diff(row_edges))
    tables = [array.ctypes.data for array in (edges, bands, patches, fixed)]
    tables.append(space.tables.ctypes.data if space else 0)
    direct = not np.may_share_memory(result.pixels, source.pixels)

    def run(top: int, bottom: int) -> None:
        step = max(1, (STRIP_BLOCKS if direct else _CACHED_BLOCKS) // width)
        for start in range(top, bottom, step):
            stop = min(start + step, bottom)
            given = strips(source.arrays, layout.source_rows, start, stop)
            inputs = [readable(strip, layout.dtype) for strip in given]
            wanted = strips(result.arrays, layout.result_rows, start, stop)
            outputs = [s if direct else np.empty(s.shape, layout.dtype) for s in wanted]
            grains = strips(grain, layout.source_rows[: len(grain)], start, stop)
            planes = addressed(inputs + outputs + grains)
            kernel(
                stop - start, first_row + start, width, left, len(column_weights), *tables, *planes
            )
            for strip, written in zip(wanted, outputs, strict=True):
                if written is not strip:
                    strip[...] = written

    share_rows(run, height, width, threads)
