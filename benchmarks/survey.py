"""Surveys: is the frame even, does an object keep its colour, and do features still match?"""

from pathlib import Path

import av
import cv2
import numpy as np
from PIL import Image

import uie_unfold
from benchmarks import SAMPLES
from uie_unfold.cli.output import show_table
from uie_unfold.color.lab import delta_e, to_lab
from uie_unfold.jobs.lock import estimate_lock
from uie_unfold.jobs.settings import Settings
from uie_unfold.jobs.survey import estimate_survey

_FAR = 3  # frames apart, at which an object has moved across the frame
_OVERLAPS = 25  # inliers, for two frames to count as overlapping


def _features(picture: np.ndarray) -> tuple:
    return cv2.SIFT_create().detectAndCompute(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), None)


def matches(features: list[tuple], gap: int = 1) -> list[np.ndarray]:
    """For each frame and a later one, (inlier, 2, 2) points.

    With Lowe's ratio test at 0.75, and RANSAC on one homography within 3 pixels.
    """
    found = []
    for (points, own), (others, theirs) in zip(features, features[gap:], strict=False):
        enough = min(len(points), len(others)) >= 4
        nearest = cv2.BFMatcher().knnMatch(own, theirs, k=2) if enough else []
        good = [best for best, next_best in nearest if best.distance < 0.75 * next_best.distance]
        ends = np.float32([(points[m.queryIdx].pt, others[m.trainIdx].pt) for m in good])
        if len(good) >= 4:
            agree = cv2.findHomography(ends[:, 0].copy(), ends[:, 1].copy(), cv2.RANSAC, 3)[1]
            ends = ends[agree.ravel() > 0]
        found.append(ends.reshape(-1, 2, 2))
    return found


def same_object(frames: list[np.ndarray], pairs: list[np.ndarray], gap: int) -> float:
    """Mean ΔE between the 15×15 means around matched points."""
    smooth, errors = [cv2.blur(frame, (15, 15)) for frame in frames], []
    for *both, ends in zip(smooth, smooth[gap:], pairs, strict=False):
        if len(ends) >= _OVERLAPS:
            places = ends.astype(int).transpose(1, 2, 0)
            colors = (frame[y, x] / 255 for frame, (x, y) in zip(both, places, strict=True))
            errors.append(delta_e(*colors).mean())
    return float(np.mean(errors))


def unevenness(frames: list[np.ndarray]) -> float:
    """Of the mean frame's ninths, the largest ΔE from the middle one."""
    ninths = np.mean(
        [cv2.resize(f / np.float32(255), (3, 3), interpolation=cv2.INTER_AREA) for f in frames], 0
    )
    return float(delta_e(ninths, ninths[1, 1]).max())


def lightness_range(frames: list[np.ndarray]) -> float:
    return float(np.ptp([to_lab(frame[::4, ::4] / 255)[..., 0].mean() for frame in frames]))


def transects() -> dict[str, tuple[list[Path], list[np.ndarray]]]:
    clip, found = SAMPLES / "survey/sparus_snippet.mp4", {}
    for name in ("reef", "lamp"):
        paths = sorted(SAMPLES.glob(f"survey/{name}/*"))
        found[name] = paths, [np.array(Image.open(path)) for path in paths]
    with av.open(str(clip)) as container:
        frames = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    return found | {"AUV clip": ([clip], frames)}


def report() -> None:
    rows = []
    for name, (sources, frames) in transects().items():
        lock, survey = (
            estimate(sources, Settings()) for estimate in (estimate_lock, estimate_survey)
        )
        methods = {"Before": np.array, "Each alone": uie_unfold.enhance}
        methods |= {"`--lock`": lock.apply, "`--survey`": survey.apply}
        results = {method: list(map(apply, frames)) for method, apply in methods.items()}
        features = {method: list(map(_features, result)) for method, result in results.items()}
        found = {method: matches(own) for method, own in features.items()}
        places = {1: found["`--lock`"], _FAR: matches(features["`--lock`"], _FAR)}
        for method, result in results.items():
            scores = [unevenness(result), lightness_range(result)]
            scores += [same_object(result, pairs, gap) for gap, pairs in places.items()]
            inliers = np.mean(list(map(len, found[method])))
            rows.append([name, method, *(f"{score:.1f}" for score in scores), f"{inliers:.0f}"])
    same = "Same object, next frame", f"{_FAR} frames on"
    show_table(["Transect", "Method", "Ninths", "Range of L*", *same, "SIFT inliers"], rows)
