"""Finding ColorCheckers with OpenCV. What it reports is only a suggestion, and is checked."""

from collections.abc import Iterator
from itertools import product

import cv2
import numpy as np
from PIL import Image

from uie_unfold.calibration.patches import Patches, Surface, read_patches
from uie_unfold.correction.value import Correction
from uie_unfold.errors import UserError

_LONGEST = 3600  # pixels a side that are searched
_VIEW = 1400  # and that the detector gets at once
_MOST = 5  # charts in a view


def _views(picture: np.ndarray, parts: int) -> Iterator[tuple[int, int, np.ndarray]]:
    """Windows of 1 / `parts` of each side, which overlap by half, with their left and top."""
    height, width = picture.shape[0] // parts, picture.shape[1] // parts
    for row, column in product(range(2 * parts - 1), repeat=2):
        top, left = row * height // 2, column * width // 2
        yield left, top, picture[top : top + height, left : left + width]


def _suggestions(view: np.ndarray) -> Iterator[np.ndarray]:
    """Charts' corners. The detector reports one at a time, so each is then painted out."""
    small = Image.fromarray(view)
    small.thumbnail((_VIEW, _VIEW))
    pixels = np.asarray(small, np.float32)
    low, high = np.percentile(pixels[::4, ::4], [1, 99], axis=(0, 1))
    stretched = ((pixels - low) / np.maximum(high - low, 20)).clip(0, 1)
    for power in (1, 0.5):  # the second is for a chart in shade
        shown = (255 * stretched[..., ::-1] ** power).astype(np.uint8)
        for _ in range(_MOST):
            detector = cv2.mcc.CCheckerDetector.create()
            parameters = cv2.mcc.DetectorParametersMCC()
            parameters.maxError = 1.0  # its own limit refuses charts that have lost their red
            detector.setDetectionParams(parameters)
            try:
                if not detector.process(shown):
                    break
            except cv2.error:  # on some degenerate outlines
                break
            corners = np.array(detector.getBestColorChecker().getBox())
            yield corners * view.shape[1] / small.width
            cv2.fillConvexPoly(shown, corners.clip(-1e5, 1e5).astype(np.int32), (0, 0, 0))


def find_charts(surface: Surface, reference: np.ndarray) -> list[Patches]:
    """Those that look like the reference, the largest first."""
    if not hasattr(cv2, "mcc") or not hasattr(cv2.mcc.CCheckerDetector, "setDetectionParams"):
        raise UserError(f"Finding a chart needs OpenCV 5, not {cv2.__version__}. Use --corners.")
    small = surface.still.reduced(_LONGEST)
    shown = small.previewed(small, Correction.identity().after_gain(surface.gain)).display()
    picture, scale = np.asarray(shown.convert("RGB")), surface.size[0] / shown.width
    found: list[Patches] = []
    for parts in (1, 2, 3):  # a small chart is found only in a closer view
        for left, top, view in _views(picture, parts) if min(shown.size) >= 48 * parts else ():
            for corners in _suggestions(view):
                if patches := read_patches(
                    surface, (corners + np.array([left, top])) * scale, reference
                ):
                    found.append(patches)
        if found:
            break
    distinct: list[Patches] = []
    for patches in sorted(found, key=lambda patches: -patches.likeness):
        apart = (
            np.linalg.norm((patches.corners - p.corners).mean(0)) / p.area**0.5 for p in distinct
        )
        if min(apart, default=1) > 0.5:
            distinct.append(patches)
    return sorted(distinct, key=lambda patches: -patches.area)
