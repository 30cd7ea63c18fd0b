"""A calibration from a picture, and how far to trust it."""

from dataclasses import dataclass, field

import numpy as np

from uie_unfold.calibration import fit
from uie_unfold.calibration.colorchecker import COLOR_CHECKER
from uie_unfold.calibration.patches import Patches, Surface, outline, read_patches, square, typical
from uie_unfold.color.lab import delta_e
from uie_unfold.color.spaces import LUMINANCE, linear_to_srgb, srgb_to_linear
from uie_unfold.correction.grey import grey_step
from uie_unfold.correction.step import Step
from uie_unfold.correction.value import Correction
from uie_unfold.errors import UserError
from uie_unfold.jobs.still import Still

_CHANNELS = ("Red", "Green", "Blue")
_SPOT = 0.006  # half the side of the square that is read on a grey card, as a share of the frame
_DARKEST_GREY = 0.06
_POOR = 10.0  # ΔE
_BY_HAND = (
    "Give the centres of its four corner patches with --corners X,Y X,Y X,Y X,Y, "
    "or a grey card with --grey X,Y."
)


@dataclass(frozen=True)
class Calibration:
    """Colours are (patches, 3) sRGB in [0, 1]."""

    still: Still = field(repr=False)  # what was measured
    correction: Correction
    outlines: np.ndarray  # (patches, 4, 2), in the picture's pixels
    measured: np.ndarray
    corrected: np.ndarray
    true: np.ndarray
    left_out: np.ndarray | None = None  # each patch, corrected by a fit to the others
    corners: np.ndarray | None = None
    notes: tuple[str, ...] = ()

    def scores(self) -> dict[str, float]:
        """Mean CIEDE2000 over every patch."""
        named = {"before": self.measured, "after": self.corrected, "left_out": self.left_out}
        return {k: float(delta_e(c, self.true).mean()) for k, c in named.items() if c is not None}


def _applied(step: Step, colors: np.ndarray) -> np.ndarray:
    return Correction(steps=[step]).apply(colors[None])[0]


def _gone(lost: np.ndarray) -> list[str]:
    return [
        f"{name} is gone from this picture, and can't be recovered: greys come out grey, but "
        f"{name.lower()} is guessed from the other channels. Get closer, add light, or shoot RAW."
        for name, is_lost in zip(_CHANNELS, lost, strict=True)
        if is_lost
    ]


def _placed(points: np.ndarray, surface: Surface) -> np.ndarray:
    """Points may be pixels, or shares of the width and height."""
    points = points * surface.size if (points <= 1).all() else points
    if not ((points >= 0) & (points <= surface.size)).all():
        raise UserError("has no such point; it is {}×{} pixels, upright.".format(*surface.size))
    return points


def _locate(surface: Surface, corners: np.ndarray | None, reference: np.ndarray) -> list[Patches]:
    if corners is not None:
        if patches := read_patches(surface, _placed(corners, surface), reference):
            return [patches]
        raise UserError(
            f"shows no chart of these {len(reference)} colours between those corners. Give the "
            "centres of the four corner patches, and --reference if it is another kind of chart."
        )
    if len(reference) != len(COLOR_CHECKER):
        raise UserError(f"needs --corners, as only charts of 24 patches are found. {_BY_HAND}")
    try:
        from uie_unfold.calibration.find import find_charts
    except ImportError as error:
        raise UserError(
            "can't be searched for a chart without the chart extra "
            f'(in the project\'s folder: pip install ".[chart]"). {_BY_HAND}'
        ) from error
    if charts := find_charts(surface, reference):
        return charts
    raise UserError(f"shows no colour chart that could be found. {_BY_HAND}")


def from_chart(
    still: Still, corners: np.ndarray | None = None, reference: np.ndarray = COLOR_CHECKER
) -> Calibration:
    """A `UserError`'s message reads on from the picture's name."""
    surface = Surface(still)
    patches, *others = _locate(surface, corners, reference)
    colors, frame = patches.colors, surface.at((square(7 / 16, 8) + 0.5) * surface.size)
    fitted = fit.fit_chart(colors, reference, frame)
    left_out = np.array([_applied(step, colors)[i] for i, step in enumerate(fitted.others)])
    notes = _gone(fit.lost_channels(colors))
    if others:
        notes.append(f"The largest of {len(others) + 1} charts was used. --corners picks another.")
    if clipped := int((colors >= fit.CLIPPED).any(1).sum()):
        notes.append(f"Clipped patches: {clipped}. Less exposure would measure them.")
    if fitted.ignored.any():
        numbers = ", ".join(map(str, np.flatnonzero(fitted.ignored) + 1))
        notes.append(f"Patches that disagree with the rest, and were not fitted: {numbers}.")
    if delta_e(left_out, reference).mean() > _POOR:
        notes.append("This fit is too loose to measure colours by.")
    correction = Correction(steps=[fitted.step], denoise=1.0).after_gain(surface.gain)
    corrected = _applied(fitted.step, colors)
    return Calibration(
        still,
        correction,
        patches.outlines,
        colors,
        corrected,
        reference,
        left_out,
        patches.corners,
        tuple(notes),
    )


def from_grey(still: Still, point: np.ndarray) -> Calibration:
    """Make what is there neutral, at the brightness that it has."""
    surface = Surface(still)
    point, half = _placed(point, surface), max(_SPOT * surface.size.max(), 1)
    color = typical(surface.at(point + square(half)))
    if color.max() >= fit.CLIPPED or color.max() < _DARKEST_GREY:
        fault, other = ("clipped", "darker") if color.max() > 0.5 else ("black", "lighter")
        raise UserError(f"is {fault} at that point, so it shows no colour. Choose a {other} grey.")
    step, lost = grey_step(color)
    true = np.full((1, 3), linear_to_srgb(srgb_to_linear(color) @ LUMINANCE))
    correction = Correction(steps=[step], denoise=1.0).after_gain(surface.gain)
    where, measured = point + outline(half)[None], color[None]
    return Calibration(
        still, correction, where, measured, _applied(step, measured), true, notes=tuple(_gone(lost))
    )
