"""How real photos come out: the model card's measures, each with a sheet of its worst cases."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import gaussian_filter
from skimage.color import deltaE_ciede2000, rgb2lab

import uie_unfold
from benchmarks import photos
from benchmarks.photos import SIDE, Enhance, Photo
from benchmarks.sheets import sheet
from uie_unfold.calibration.colorchecker import OLD_COLOR_CHECKER
from uie_unfold.cli.output import show_table
from uie_unfold.color.spaces import linear_to_srgb, srgb_to_linear
from uie_unfold.training.regions import FLOOR, WATER

_BAR = round(SIDE * (16 / 9 / (4 / 3) - 1) / 2)  # pads 4:3 to 16:9


@dataclass(frozen=True)
class Case:
    value: float
    pictures: tuple[np.ndarray, ...]  # for the sheet


def lab(picture: np.ndarray) -> np.ndarray:
    return rgb2lab(picture.astype(np.float32) / 255)


def apart(first: np.ndarray, second: np.ndarray, where: np.ndarray | None = None) -> float:
    """Mean CIEDE2000, on one pixel in sixteen."""
    errors = deltaE_ciede2000(lab(first[1::4, 1::4]), lab(second[1::4, 1::4]))
    return float((errors if where is None else errors[where[1::4, 1::4]]).mean())


def with_bars(picture: np.ndarray) -> np.ndarray:
    return np.pad(picture, ((0, 0), (_BAR, _BAR), (0, 0)))


def with_tape(picture: np.ndarray) -> np.ndarray:
    image = Image.fromarray(picture)
    ends = 0.62 * SIDE, -SIDE // 8, 0.7 * SIDE, 9 * SIDE // 8
    ImageDraw.Draw(image).line(ends, (228, 226, 205), round(0.03 * SIDE))
    return np.asarray(image)


def with_text(picture: np.ndarray) -> np.ndarray:
    image = Image.fromarray(picture)
    lines = "2024-06-01 10:42:17\nDepth 18.4 m  Hdg 212"
    ImageDraw.Draw(image).multiline_text((6, 4), lines, "white", ImageFont.load_default(12))
    return np.asarray(image)


def two_stops_down(picture: np.ndarray) -> np.ndarray:
    levels = linear_to_srgb(srgb_to_linear(np.arange(256) / 255) / 4)
    return np.rint(255 * levels).astype(np.uint8)[picture]


def moved_by(change: Enhance, enhance: Enhance, picture: np.ndarray) -> Case:
    """Between the results with and without a change, over the scene's pixels."""
    changed, plain = change(picture), enhance(picture)
    result = enhance(changed)
    if change is with_bars:
        return Case(apart(result[:, _BAR:-_BAR], plain), (changed, plain, result))
    scene = None if change is two_stops_down else (changed == picture).all(2)
    return Case(apart(result, plain, scene), (changed, plain, result))


def crushed(before: np.ndarray, after: np.ndarray) -> float:
    return float(((after.max(2) <= 12) & (before.max(2) > 30)).mean())


def blown(before: np.ndarray, after: np.ndarray) -> float:
    return float(((after.max(2) >= 254) & (before.max(2) < 245)).mean())


def color_noise(picture: np.ndarray) -> float:
    colors = lab(picture)[..., 1:]
    return float(np.sqrt(np.square(colors - gaussian_filter(colors, (2, 2, 0))).mean()))


def _each(
    chosen: Callable[[], Sequence[Photo]], measure: Callable[[Photo, np.ndarray], float | None]
) -> Callable[[Enhance], list[Case]]:
    def cases(enhance: Enhance) -> list[Case]:
        results = ((photo, enhance(photo.pixels)) for photo in chosen())
        found = ((measure(photo, result), photo.pixels, result) for photo, result in results)
        return [Case(value, tuple(pair)) for value, *pair in found if value is not None]

    return cases


def _moved(change: Enhance) -> Callable[[Enhance], list[Case]]:
    return lambda enhance: [moved_by(change, enhance, p.pixels) for p in photos.dives()]


def _pink(photo: Photo, result: np.ndarray) -> float | None:
    water = photo.labelled(WATER) & (lab(photo.pixels)[..., 1] < -8)
    if water.mean() < 0.1:
        return None
    _, a, b = lab(result[water]).T
    return float(((a > 2) & (b > -12)).mean())


def _seabed(photo: Photo, result: np.ndarray) -> float | None:
    floor = photo.labelled(FLOOR)
    return np.hypot(*np.median(lab(result[floor])[:, 1:], 0)) if floor.mean() >= 0.1 else None


def _chroma(_: Photo, result: np.ndarray) -> float:
    return float(np.linalg.norm(lab(result[::2, ::2])[..., 1:], axis=2).mean())


def _contrast(_: Photo, result: np.ndarray) -> float:
    lightness = lab(result[::2, ::2])[..., 0]
    return float((lightness - gaussian_filter(lightness, 4)).std())


def _second_pass(enhance: Enhance) -> list[Case]:
    firsts = [enhance(photo.pixels) for photo in photos.dives()]
    return [Case(apart(first, enhance(first)), (first, enhance(first))) for first in firsts]


def _noise(chosen: Callable[[], Sequence[Photo]], enhance: Enhance) -> list[Case]:
    cases = []
    for photo in chosen():
        before = np.asarray(photos.full_size(photo.path))
        top, left = (max(length // 2 - 400, 0) for length in before.shape[:2])
        pair = [p[top : top + 800, left : left + 800] for p in (before, enhance(before))]
        ratio = color_noise(pair[1]) / color_noise(pair[0])
        cases.append(Case(ratio, tuple(p[:SIDE, :SIDE] for p in pair)))
    return cases


def _charts(enhance: Enhance) -> list[Case]:
    cases, wanted = [], np.rint(255 * OLD_COLOR_CHECKER).astype(np.uint8)
    for path, centers in photos.charts().items():
        before = np.asarray(photos.full_size(path))
        result, reach = enhance(before), max(before.shape) // 100
        places = (centers * before.shape[1::-1]).astype(int)
        patches = (result[y - reach : y + reach, x - reach : x + reach] for x, y in places)
        found = np.array([np.median(patch, (0, 1)) for patch in patches])
        cases.append(Case(deltaE_ciede2000(lab(found), lab(wanted)).mean(), (before, result)))
    return cases


def _mean(values: np.ndarray) -> str:
    return f"{values.mean():.2f}"


def _share_over(limit: float) -> Callable[[np.ndarray], str]:
    return lambda values: f"{(values > limit).mean():.1%}"


def _span(values: np.ndarray) -> str:
    return f"{values.min():.0f}–{values.max():.0f}"


@dataclass(frozen=True)
class Measure:
    what: str
    cases: Callable[[Enhance], list[Case]]
    summary: Callable[[np.ndarray], str] = _mean
    worst_is_highest: bool = True


MEASURES = {
    "bars": Measure("Black bars, ΔE", _moved(with_bars)),
    "tape": Measure("A tape, ΔE", _moved(with_tape)),
    "text": Measure("Burnt-in text, ΔE", _moved(with_text)),
    "dim": Measure("Two stops down, ΔE", _moved(two_stops_down)),
    "dark": Measure(
        "Dark frames, mean L*",
        _each(photos.lamp_lit, lambda _, r: lab(r)[..., 0].mean()),
        _span,
        False,
    ),
    "crushed": Measure(
        "Photos with crushed shadows",
        _each(photos.dives, lambda p, r: crushed(p.pixels, r)),
        _share_over(0.01),
    ),
    "blown": Measure(
        "Photos with blown highlights",
        _each(photos.dives, lambda p, r: blown(p.pixels, r)),
        _share_over(0.01),
    ),
    "pink": Measure("Photos with pink water", _each(photos.masked, _pink), _share_over(0.03)),
    "seabed": Measure("Seabed chroma", _each(photos.masked, _seabed)),
    "chroma": Measure("Mean chroma", _each(photos.dives, _chroma), _mean, False),
    "contrast": Measure("Local contrast, L*", _each(photos.dives, _contrast), _mean, False),
    "noise": Measure("Colour noise, sensor crops", partial(_noise, photos.noisy)),
    "texture": Measure("The same, downsized photos", partial(_noise, photos.samples)),
    "charts": Measure("Colour charts, ΔE", _charts),
    "topside": Measure(
        "Photos taken in air, ΔE", _each(photos.topside, lambda p, r: apart(p.pixels, r))
    ),
    "again": Measure("A second pass, ΔE", _second_pass),
}


def remembering(model: str) -> Enhance:
    """Most measures start from the same results."""

    @cache
    def enhance(data: bytes, shape: tuple[int, ...]) -> np.ndarray:
        return uie_unfold.enhance(np.frombuffer(data, np.uint8).reshape(shape), model=model)

    plain = partial(uie_unfold.enhance, model=model)
    return lambda p: enhance(p.tobytes(), p.shape) if len(p) == SIDE else plain(p)


def report(models: list[str], folder: Path) -> None:
    """The sheets are of the first model."""
    folder.mkdir(parents=True, exist_ok=True)
    methods, rows = [remembering(model) for model in models], []
    for name, measure in MEASURES.items():
        found = [measure.cases(method) for method in methods]
        rows.append(
            [measure.what, *(measure.summary(np.array([c.value for c in f])) for f in found)]
        )
        worst = sorted(found[0], key=lambda case: case.value, reverse=measure.worst_is_highest)[:12]
        sheet([case.pictures for case in worst]).save(folder / f"worst-{name}.png")
    show_table(["Measure", *(Path(model).stem for model in models)], rows)
    print(f"The worst cases are in {folder}.")
