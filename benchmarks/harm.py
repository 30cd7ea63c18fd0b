"""Does a model leave alone what it should? The tests hold the shipped one to these limits."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter
from skimage.color import rgb2lab

import uie_unfold
from benchmarks import DATA, SAMPLES
from benchmarks.photos import Enhance, load, load_all
from uie_unfold.cli.output import show_table
from uie_unfold.evaluation.metrics import delta_e


def dive_photos() -> list[np.ndarray]:
    return load_all(SAMPLES / "photos") + load_all(DATA / "lsui/val/input", step=3)


def chroma(picture: np.ndarray) -> np.ndarray:
    return np.linalg.norm(rgb2lab(picture)[..., 1:], axis=-1)


def redness(picture: np.ndarray) -> float:
    """The mean of CIELAB's a*."""
    return float(rgb2lab(picture)[..., 1].mean())


def topside(enhance: Enhance) -> float:
    return np.mean([delta_e(enhance(p), p) for p in load_all(DATA / "topside/val")])


def topside_samples(enhance: Enhance) -> float:
    names = "orientation/Landscape_1.jpg", "icc/xmp_test.jpg", "icc/ultraHDR.jpg"
    names += "mpo/sugarshack.mpo", "video/max-heromode.mp4", "video/portrait_4k60.mp4"
    return np.mean([delta_e(enhance(p), p) for p in (load(SAMPLES / "formats" / n) for n in names)])


def second_pass(enhance: Enhance) -> float:
    return np.mean([delta_e(enhance(p), p) for p in map(enhance, dive_photos())])


def strobe_lit(enhance: Enhance) -> float:
    """Clean close-ups, and real dive photos, that are already on the red side."""
    pictures = load_all(DATA / "euvp-dark/val/target") + dive_photos()
    return np.mean([redness(enhance(p)) - redness(p) for p in pictures if redness(p) > 3])


def red_filter(enhance: Enhance) -> float:
    """Clean scenes through a filter that is too strong for the depth."""
    scenes = load_all(DATA / "euvp-dark/val/target", step=2)
    pictures = [(p * np.array([1.15, 0.8, 0.75])).clip(0, 255).astype(np.uint8) for p in scenes]
    return np.mean([redness(enhance(p)) - redness(p) for p in pictures])


def monochrome(enhance: Enhance) -> float:
    greys = [np.asarray(Image.fromarray(p).convert("L").convert("RGB")) for p in dive_photos()]
    greys.append(load(SAMPLES / "video/aqualoc_snippet.mp4"))
    return max(chroma(enhance(p)).mean() for p in greys)


def black_surround(enhance: Enhance) -> float:
    """Real dive photos in a lamp's pool: the most that the black's mean level rises, of 255."""
    radius = np.hypot(*(np.indices((256, 256)) - 128)) / 128
    beam = np.clip((0.7 - radius) / 0.35, 0, 1)[..., None]
    pictures = [(3 + p * beam * 0.98).astype(np.uint8) for p in dive_photos()]
    return max(enhance(p)[radius > 0.8].mean() - p[radius > 0.8].mean() for p in pictures)


def _empty_frames() -> list[np.ndarray]:
    rng, frames = np.random.default_rng(0), []
    colors = [(8, 90, 170), (20, 140, 200), (25, 130, 100), (5, 40, 70), (128,) * 3, (6,) * 3]
    for color in colors:
        for slope in (0, 0.25):
            light = 1 + slope * np.linspace(1, -1, 256)[:, None, None]
            noisy = (light * color + rng.normal(0, 2, (256, 256, 3))).clip(0, 255)
            stream = io.BytesIO()
            Image.fromarray(noisy.astype(np.uint8)).save(stream, "JPEG", quality=95)
            frames.append(np.asarray(Image.open(stream)))
    return frames


def noise_gain(enhance: Enhance) -> float:
    def noise(picture: np.ndarray) -> float:
        return np.diff(picture.astype(float), axis=1).std()

    return max(noise(enhance(p)) / noise(p) for p in _empty_frames())


def blotches(enhance: Enhance) -> float:
    """Empty frames are level from left to right: how far they stop being so, of 255."""
    smoothed = (gaussian_filter(enhance(p).astype(float), (6, 6, 0)) for p in _empty_frames())
    return max(p.std(axis=1).mean() for p in smoothed)


def blown_highlights(enhance: Enhance) -> float:
    """The largest ΔE of a blown patch from white, with the patch in two places."""
    worst = 0.0
    for picture in dive_photos():
        for patch in (np.s_[10:34, 110:134], np.s_[170:180, 60:70]):
            blown = picture.copy()
            blown[patch] = 255
            worst = max(worst, delta_e(enhance(blown)[patch], blown[patch]))
    return worst


def cast_without_red(enhance: Enhance) -> float:
    """Real scenes with almost no red: the worst chroma of the lower half's mean colour."""
    pictures = [p for p in dive_photos() if p[..., 0].mean() < 0.2 * p[..., 1].mean()]
    return max(np.hypot(*rgb2lab(enhance(p)[128:]).mean((0, 1))[1:]) for p in pictures)


@dataclass(frozen=True)
class Check:
    what: str
    measure: Callable[[Enhance], float]
    limit: float


CHECKS = [
    Check("Topside validation photos, mean ΔE", topside, 4),
    Check("Topside camera samples, mean ΔE", topside_samples, 4),
    Check("Enhancing twice, mean ΔE", second_pass, 3),
    Check("Strobe-lit or already red, mean rise in a*", strobe_lit, 0),
    Check("Red filter, mean rise in a*", red_filter, 0),
    Check("Monochrome, worst mean chroma", monochrome, 1),
    Check("Black around a lamp, worst rise in levels", black_surround, 5),
    Check("Open water and flat frames, worst noise gain", noise_gain, 1.25),
    Check("Open water and flat frames, worst blotching in levels", blotches, 1),
    Check("Blown highlights, worst ΔE from white", blown_highlights, 2),
    Check("Almost no red left, worst cast of the seabed in chroma", cast_without_red, 20),
]


def report(model: str) -> None:
    enhance = partial(uie_unfold.enhance, model=model)
    rows = ([c.what, f"{c.measure(enhance):.2f}", f"{c.limit:g}"] for c in CHECKS)
    show_table(["Check", "Measured", "Limit"], rows)
