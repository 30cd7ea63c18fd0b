"""From measured colours to the step that restores them.

Water multiplies each channel's light by a gain and adds backscatter, so the step is a matrix with
an offset in linear light. It mixes channels, and bends as cameras' tone curves do, only as far as
the patches pay for that.
"""

from typing import NamedTuple

import numpy as np

from uie_unfold.color import lab
from uie_unfold.color.spaces import linear_to_srgb, srgb_to_linear
from uie_unfold.correction.grey import GONE, SOFTNESS
from uie_unfold.correction.step import BLOWN, Step

CLIPPED = 0.98
_ROUNDS, _NUDGE = 24, 1e-5
# Costs, in ΔE summed over 24 patches: of large mixing, of bending, and of amplifying noise.
_MIXING, _BENDING, _NOISE = 2.0, 5.0, 0.01
_FRAME = 2.0  # the whole frame counts as this many patches
_PAST_THE_ENDS = 400  # the ΔE that a colour of the frame costs for each unit beyond black or white
_CLIPPED_SHARE = 0.7  # of a whole patch's say
_SHADES = np.array([0.0, 0.3, 0.6])  # of the frame's usual colour, which other frames will have


class Fit(NamedTuple):
    step: Step
    others: list[Step]  # with each patch left out in turn
    ignored: np.ndarray  # true for patches that disagree with the rest


def lost_channels(colors: np.ndarray) -> np.ndarray:
    """True for a channel in which the patches are all alike, or mostly black."""
    low, middle, high = np.quantile(colors, [0.1, 0.6, 0.9], axis=0)
    return (high - low < 2 * GONE) | (middle < GONE)


class _Problem:
    """Values are (..., 15): for each channel, a row of the matrix and the log of the slope."""

    def __init__(self, colors: np.ndarray, reference: np.ndarray, frame: np.ndarray) -> None:
        self.count, self.wanted, lost = len(colors), lab.to_lab(reference), lost_channels(colors)
        frame = np.concatenate([frame, _SHADES[:, None] * np.median(frame, 0)])
        self.unblown = frame.max(1) < BLOWN
        light = srgb_to_linear(np.concatenate([colors, frame]))
        # As if each channel had a chart's contrast, so that one set of costs suits any water.
        contrast = light[: self.count].std(0)
        self.units = np.append(np.maximum(contrast, 0.004) / 0.2, 1)
        self.known = np.c_[light, np.ones(len(light))] / self.units

        # To begin with, a gain on each channel, or from the strongest one to a lost one.
        sources, start = np.where(lost, contrast.argmax(), range(3)), np.zeros((3, 5))
        seen = self.known[: self.count, sources].mean(0)
        start[range(3), sources] = srgb_to_linear(reference).mean(0) / (seen + 1e-3)
        self.start = start.ravel()
        self.reddest = lab.to_lab(self._result(self.start)[self.count :])[:, 1].clip(4)
        costs = np.c_[_MIXING * (start[:, :3] == 0), np.zeros(3), np.full(3, _BENDING)]
        costs[:, :3] += _NOISE / self.units[:3] ** 2
        self.costs = costs.ravel() * self.count / 24

    def _result(self, values: np.ndarray) -> np.ndarray:
        rows = values.reshape(*values.shape[:-1], 3, 5)
        result = linear_to_srgb(self.known @ rows[..., :4].swapaxes(-1, -2))
        inside = result.clip(0, 1)
        lifted = np.exp(rows[..., None, :, 4]) * inside
        return lifted / (lifted + 1 - inside) + (result - inside).clip(-0.5) / 4

    def errors(self, values: np.ndarray) -> np.ndarray:
        """(..., colours, 3). For the frame's: how far each turns pink, is blown, or is crushed."""
        result = self._result(values)
        colors, frame = lab.to_lab(result), result[..., self.count :, :]
        pink = (colors[..., self.count :, 1] - self.reddest).clip(0)
        blown = _PAST_THE_ENDS * (frame.max(-1) - 1).clip(0) * self.unblown
        crushed = _PAST_THE_ENDS * frame.max(-1).clip(max=0) * (self.known[self.count :, 1] > 0.02)
        patches = lab.differences(self.wanted, colors[..., : self.count, :])
        return np.concatenate([patches, np.stack([pink, blown, crushed], axis=-1)], axis=-2)

    def step(self, values: np.ndarray) -> Step:
        rows = values.reshape(3, 5)
        matrix = rows[:, :4] / self.units
        return Step(matrix[None, None], np.exp(rows[:, 4]), SOFTNESS, linear=True)


def _distances(errors: np.ndarray) -> np.ndarray:
    return np.sqrt((errors**2).sum(2) + 1)


def fit_chart(colors: np.ndarray, reference: np.ndarray, frame: np.ndarray) -> Fit:
    """The least mean ΔE, by Levenberg–Marquardt. `frame` holds colours from all over the picture.

    The fits that leave a patch out run beside the whole one, along axis 0.
    """
    problem, count = _Problem(colors, reference, frame), len(colors)
    weights = np.full((count + 1, len(problem.known)), _FRAME * count / 24 / len(frame))
    weights[:, -len(_SHADES) :] = _FRAME * count / 24 / len(_SHADES) / 2
    trust = np.where((colors >= CLIPPED).any(1), _CLIPPED_SHARE, 1) * (1 - np.eye(count + 1, count))

    def loss(values: np.ndarray, errors: np.ndarray) -> np.ndarray:
        return (weights * _distances(errors)).sum(1) + (problem.costs * values**2).sum(1) / 2

    values, damping = np.tile(problem.start, (count + 1, 1)), np.full((count + 1, 1, 1), 10.0)
    for _ in range(_ROUNDS):
        now = problem.errors(values)
        off = _distances(now)[:, :count]
        agreement = 1 / (1 + (off / (2.5 * np.median(off, axis=1, keepdims=True) + 6)) ** 6)
        weights[:, :count] = trust * agreement
        slopes = (problem.errors(values[:, None] + _NUDGE * np.eye(15)) - now[:, None]) / _NUDGE
        weighted = slopes * (weights / _distances(now))[:, None, :, None]
        weighted, slopes = (part.reshape(count + 1, 15, -1) for part in (weighted, slopes))
        gram = weighted @ slopes.swapaxes(1, 2) + np.diag(problem.costs) + damping * np.eye(15)
        pull = weighted @ now.reshape(count + 1, -1, 1) + (problem.costs * values)[..., None]
        trial = values - np.linalg.solve(gram, pull)[..., 0]
        better = (loss(trial, problem.errors(trial)) < loss(values, now))[:, None]
        values = np.where(better, trial, values)
        damping = damping * np.where(better, 0.4, 8)[:, None]
    *others, whole = map(problem.step, values)
    return Fit(whole, others, agreement[-1] < 0.5)
