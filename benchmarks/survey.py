"""Does feature matching still work? SIFT matches that agree with one homography."""

from itertools import pairwise

import av
import cv2
import numpy as np
from PIL import Image

import uie_unfold
from benchmarks import SAMPLES
from uie_unfold.cli.output import show_table
from uie_unfold.jobs.lock import estimate_lock
from uie_unfold.jobs.settings import Settings


def inliers(first: np.ndarray, second: np.ndarray) -> int:
    """With Lowe's ratio test at 0.75, and RANSAC within 3 pixels."""
    sift = cv2.SIFT_create()
    (points, features), (other_points, other_features) = (
        sift.detectAndCompute(cv2.cvtColor(p, cv2.COLOR_RGB2GRAY), None) for p in (first, second)
    )
    if min(len(points), len(other_points)) < 4:
        return 0
    nearest = cv2.BFMatcher().knnMatch(features, other_features, k=2)
    matches = [best for best, next_best in nearest if best.distance < 0.75 * next_best.distance]
    if len(matches) < 4:
        return 0
    ends = np.float32([(points[m.queryIdx].pt, other_points[m.trainIdx].pt) for m in matches])
    return int(cv2.findHomography(ends[:, 0].copy(), ends[:, 1].copy(), cv2.RANSAC, 3)[1].sum())


def report() -> None:
    stills, clip = sorted(SAMPLES.glob("survey/*.png")), SAMPLES / "survey/sparus_snippet.mp4"
    with av.open(str(clip)) as container:
        frames = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    surveys = {
        "A 1080p registration pair": (stills, [np.array(Image.open(p))[..., :3] for p in stills]),
        "An AUV run, mean of consecutive frames": ([clip], frames),
    }
    rows = []
    for name, (sources, pictures) in surveys.items():
        lock = estimate_lock(sources, Settings()).correction
        versions = pictures, map(lock.apply, pictures), map(uie_unfold.enhance, pictures)
        counts = (np.mean([inliers(*pair) for pair in pairwise(version)]) for version in versions)
        rows.append([name, *(f"{count:.0f}" for count in counts)])
    show_table(["SIFT inliers", "Before", "`--lock`", "Each alone"], rows)
