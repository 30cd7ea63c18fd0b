"""A calibration from a file, for the command and for Python."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from uie_unfold.calibration.measure import Calibration, from_chart, from_grey
from uie_unfold.calibration.reference import read_reference
from uie_unfold.color.lut import read_cube
from uie_unfold.errors import UserError
from uie_unfold.jobs.still import read_still


def calibrate(
    photo: str | os.PathLike[str],
    *,
    reference: str | os.PathLike[str] = "since-2014",
    corners: Sequence[Sequence[float]] | None = None,
    grey: Sequence[float] | None = None,
    time: float = 0.0,
    input_lut: str | os.PathLike[str] | None = None,
) -> Calibration:
    """Measure a Correction on the colour chart in a photo or clip, or on the `grey` at (x, y).

    `reference` is "since-2014" or "before-2014" for a ColorChecker Classic, or the path of another
    chart's values. Without four `corners`, the chart is searched for.
    """
    if corners is not None and (grey is not None or np.shape(corners) != (4, 2)):
        raise ValueError("corners must be four (x, y) points, and can't be given with grey.")
    if grey is not None and np.shape(grey) != (2,):
        raise ValueError("grey must be one (x, y) point.")
    true = read_reference(reference)
    lut = None if input_lut is None else read_cube(Path(input_lut))
    try:
        still = read_still(Path(photo), time, lut)
        if time > (still.duration or 0):
            raise UserError(f"is {still.duration:.1f} s long." if still.duration else "is no clip.")
        if grey is not None:
            return from_grey(still, np.array(grey, float))
        return from_chart(still, None if corners is None else np.array(corners, float), true)
    except UserError as error:
        raise UserError(f"{photo}: {error}") from error
