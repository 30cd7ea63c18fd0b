"""One picture of a calibration: where it read, what it does, and the swatches."""

import numpy as np
from PIL import Image, ImageDraw

from uie_unfold.calibration.measure import Calibration
from uie_unfold.jobs.sheets import BACKGROUND, sheet_of

_SIDE, _SWATCH, _ACROSS = 720, 48, 24


def _swatches(calibration: Calibration) -> Image.Image:
    stacks = np.stack([calibration.measured, calibration.corrected, calibration.true], axis=1)
    rows, pitch = -(-len(stacks) // _ACROSS), _SWATCH + 6
    size = pitch * min(len(stacks), _ACROSS) - 6, rows * (3 * _SWATCH + 6) - 6
    panel = Image.new("RGB", size, BACKGROUND)
    for index, stack in enumerate(np.rint(stacks * 255).astype(np.uint8)):
        row, column = divmod(index, _ACROSS)
        tile = Image.fromarray(stack[:, None]).resize(
            (_SWATCH, 3 * _SWATCH), Image.Resampling.NEAREST
        )
        panel.paste(tile, (column * pitch, row * (3 * _SWATCH + 6)))
    return panel


def calibration_sheet(calibration: Calibration) -> Image.Image:
    still = calibration.still
    small = still.reduced(_SIDE)
    before = small.display().convert("RGB")
    after = still.previewed(small, calibration.correction).display().convert("RGB")
    draw = ImageDraw.Draw(before)
    for number, corners in enumerate(calibration.outlines * before.height / len(still.pixels), 1):
        draw.polygon(corners.ravel().tolist(), outline="magenta", width=2)
        if number == 1 and calibration.corners is not None:
            draw.text(corners.mean(0).tolist(), "1", "white", anchor="mm", font_size=14)
    pictures = [("Where it was read", before), ("Calibrated", after)]
    return sheet_of([pictures, [("Measured, calibrated, true", _swatches(calibration))]])
