"""Least-squares Corrections. Pictures are (..., height, width, 3) floats."""

from collections.abc import Sequence

import numpy as np

from uie_unfold.correction.value import IDENTITY, Correction


def _homogeneous(picture: np.ndarray) -> np.ndarray:
    return np.concatenate([picture, np.ones_like(picture[..., :1])], axis=-1, dtype=np.float64)


def _solve(gram: np.ndarray, cross: np.ndarray, anchor: np.ndarray, ridge: float) -> np.ndarray:
    """The matrix that fits, pulled toward `anchor` for colours that the picture lacks."""
    return np.linalg.solve(gram + ridge * np.eye(4), cross + ridge * anchor.T).swapaxes(-1, -2)


def fit_grid(before: np.ndarray, after: np.ndarray, cells: int = 16) -> Correction:
    """The grid that best turns one square picture into another."""
    x = _homogeneous(before)
    products = x[..., :, None] * np.concatenate([x, after], axis=-1)[..., None, :]
    whole = products.mean((0, 1))
    anchor = _solve(whole[:, :4], whole[:, 4:], IDENTITY, 1e-6)
    position = (np.arange(len(x)) + 0.5) * cells / len(x) - 0.5
    tents = np.maximum(1 - abs(position - np.arange(cells)[:, None]), 0)
    tents /= tents.sum(1, keepdims=True)
    local = np.einsum("ay,bx,yxij->abij", tents, tents, products, optimize=True)
    return Correction(_solve(local[..., :4], local[..., 4:], anchor, 3e-4))


def fit_uniform(thumbnails: Sequence[np.ndarray], corrections: Sequence[Correction]) -> Correction:
    """The one matrix that comes closest to what each Correction does to its thumbnail.

    A plain average of the cells would apply each to colours that it was never meant for, so the
    average only settles what the thumbnails leave open.
    """
    pairs = zip(thumbnails, corrections, strict=True)
    after = np.array([correction.apply(picture) for picture, correction in pairs]).reshape(-1, 3)
    x = _homogeneous(np.array(thumbnails)).reshape(-1, 4)
    average = np.mean([correction.grid.mean((0, 1)) for correction in corrections], axis=0)
    # Where the result is clipped, any overshoot is as good as the bound itself.
    averaged = x @ average.T
    after = np.where((after >= 1) & (averaged > 1) | (after <= 0) & (averaged < 0), averaged, after)
    gram, ridge = x.T @ x / len(x), 1e-3
    matrix = _solve(gram, x.T @ after / len(x), average, ridge)
    # White stays as white as the Corrections leave it, at the least cost to the fit.
    white = np.min([correction.grid.sum(3).min((0, 1)) for correction in corrections], axis=0)
    cheapest = np.linalg.solve(gram + ridge * np.eye(4), np.ones(4))
    shortfall = np.maximum(np.minimum(white, 1) - matrix.sum(1), 0)
    return Correction.uniform(matrix + np.outer(shortfall, cheapest / cheapest.sum()))
