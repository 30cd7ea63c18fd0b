"""Least-squares Corrections. Pictures are (..., height, width, 3) floats."""

from collections.abc import Sequence

import numpy as np

from uie_unfold.correction.step import IDENTITY, Step
from uie_unfold.correction.value import Correction

CELLS = 16  # along each side of a fitted grid
WHOLE_RIDGE, CELL_RIDGE = 1e-6, 3e-4
_ROUNDS, _NUDGE = 6, 2e-3  # of Gauss–Newton, and of its finite differences


def _homogeneous(picture: np.ndarray) -> np.ndarray:
    return np.concatenate([picture, np.ones_like(picture[..., :1])], axis=-1, dtype=np.float64)


def _solve(gram: np.ndarray, cross: np.ndarray, anchor: np.ndarray, ridge: float) -> np.ndarray:
    """The matrix that fits, pulled toward `anchor` for colours that the picture lacks."""
    return np.linalg.solve(gram + ridge * np.eye(4), cross + ridge * anchor.T).swapaxes(-1, -2)


def tents(side: int, cells: int = CELLS) -> np.ndarray:
    """(cells, side): each pixel's weight in each cell, as in Pillow's bilinear shrinking."""
    position = (np.arange(side) + 0.5) * cells / side - 0.5
    weights = np.maximum(1 - abs(position - np.arange(cells)[:, None]), 0)
    return weights / weights.sum(1, keepdims=True)


def fit_grid(before: np.ndarray, after: np.ndarray) -> Correction:
    """The grid that best turns one square picture into another."""
    x = _homogeneous(before)
    products = x[..., :, None] * np.concatenate([x, after], axis=-1)[..., None, :]
    whole = products.mean((0, 1))
    anchor = _solve(whole[:, :4], whole[:, 4:], IDENTITY, WHOLE_RIDGE)
    weights = tents(len(x))
    local = np.einsum("ay,bx,yxij->abij", weights, weights, products, optimize=True)
    return Correction(_solve(local[..., :4], local[..., 4:], anchor, CELL_RIDGE))


def fit_uniform(thumbnails: Sequence[np.ndarray], corrections: Sequence[Correction]) -> Correction:
    """The one cell that comes closest to what each of a model's Corrections does to its thumbnail.

    A plain average of the cells would apply each to colours that it was never meant for, so the
    average only settles what the thumbnails leave open.
    """
    pairs = zip(thumbnails, corrections, strict=True)
    after = np.array([c.recolored(picture) for picture, c in pairs])
    steps = [correction.steps[0] for correction in corrections]
    fit = _fit_matrix if all(step.is_plain for step in steps) else _fit_curved
    step = fit(np.array(thumbnails), after, steps)
    return Correction(steps=[step], denoise=max(correction.denoise for correction in corrections))


def _fit_curved(before: np.ndarray, after: np.ndarray, steps: list[Step]) -> Step:
    """Each channel has its own row and slope, so one trial nudges all three."""
    before, after = (pictures[:, ::3, ::3].reshape(1, -1, 3) for pictures in (before, after))
    averages = [step.averaged() for step in steps]
    start = np.mean([np.c_[a.matrices[0, 0], np.log(a.slopes[0, 0])] for a in averages], axis=0)
    softness = max(step.softness for step in steps)

    def step_of(values: np.ndarray) -> Step:
        return Step(values[None, None, :, :4], np.exp(values[:, 4]), softness)

    def result(values: np.ndarray) -> np.ndarray:
        return Correction(steps=[step_of(values)]).recolored(before)[0].T.astype(np.float64)

    values, ridge = start, 3e-4 * np.eye(5)
    for _ in range(_ROUNDS):
        now = result(values)
        slopes = np.stack([result(values + _NUDGE * unit) - now for unit in np.eye(5)], 1) / _NUDGE
        gram = slopes @ slopes.swapaxes(1, 2) / now.shape[1] + ridge
        pull = slopes @ (after[0].T - now)[..., None] / now.shape[1]
        values = values + np.linalg.solve(gram, pull + ridge @ (start - values)[..., None])[..., 0]
        values[:, :4] = step_of(values).with_ends_of(*steps).matrices[0, 0]
    return step_of(values)


def _fit_matrix(before: np.ndarray, after: np.ndarray, steps: list[Step]) -> Step:
    x, after = _homogeneous(before).reshape(-1, 4), after.reshape(-1, 3)
    average = np.mean([step.matrices.mean((0, 1)) for step in steps], axis=0)
    # Where the result is clipped, any overshoot is as good as the bound itself.
    averaged = x @ average.T
    after = np.where((after >= 1) & (averaged > 1) | (after <= 0) & (averaged < 0), averaged, after)
    gram, ridge = x.T @ x / len(x), 1e-3
    matrix = _solve(gram, x.T @ after / len(x), average, ridge)
    # White stays as white as the Corrections leave it, at the least cost to the fit.
    white = np.min([step.matrices.sum(3).min((0, 1)) for step in steps], axis=0)
    cheapest = np.linalg.solve(gram + ridge * np.eye(4), np.ones(4))
    shortfall = np.maximum(np.minimum(white, 1) - matrix.sum(1), 0)
    return Step((matrix + np.outer(shortfall, cheapest / cheapest.sum()))[None, None])
