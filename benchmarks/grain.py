"""Grain at 100%: how much is left, and what removing it costs the scene."""

import io
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

import uie_unfold
from benchmarks import SAMPLES, photos, video_grain
from benchmarks.sheets import crop_sheet
from uie_unfold.cli.output import show_table
from uie_unfold.color.spaces import LUMA

SCENE_SIDE, SCENE_BLUR, NOISE_LEVELS = 1000, 0.7, 4
_TILE = 64
_DONORS = "noise/lamp.png", "noise/reef.png", "photos/field_work_1.jpg"
_SCENES = "photos/P1*", "photos/[ft]*.jpg", "chart/*.png", "specks/*", "survey/scene1.png"
_FULL_SIZE = "noise/*", "photos/P1*", "photos/[ft]*.jpg", "chart/*.png", "specks/*"


def _paths(patterns: tuple[str, ...]) -> list[Path]:
    return [path for pattern in patterns for path in sorted(SAMPLES.glob(pattern))]


def _tiles(picture: np.ndarray, side: int) -> np.ndarray:
    rows, columns = (length // side for length in picture.shape[:2])
    grid = picture[: rows * side, : columns * side].reshape(rows, side, columns, side, -1)
    return grid.swapaxes(1, 2).reshape(rows * columns, side, side, -1)


@cache
def camera_noise(path: Path) -> np.ndarray:
    """A real photo's flattest tiles, less their blur, at `NOISE_LEVELS` of luma."""
    photo = np.asarray(photos.full_size(path), np.float32)
    tiles = _tiles(photo - gaussian_filter(photo, (3, 3, 0)), _TILE)
    unclipped = (_tiles(photo, _TILE) @ LUMA).max((1, 2)) < 200
    flattest = tiles[unclipped][(tiles[unclipped] @ LUMA).std((1, 2)).argsort()[:12]]
    return flattest * (NOISE_LEVELS / (flattest @ LUMA).std((1, 2))[:, None, None, None])


def _as_jpeg(levels: np.ndarray) -> np.ndarray:
    file = io.BytesIO()
    Image.fromarray(levels.round().clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=92)
    return np.asarray(Image.open(file))


def scenes() -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each clean, and as a noisy JPEG."""
    donors, rng = _paths(_DONORS), np.random.default_rng(0)
    for index, path in enumerate(_paths(_SCENES)):
        photo = photos.full_size(path)
        photo.thumbnail((SCENE_SIDE, SCENE_SIDE), Image.Resampling.LANCZOS)
        clean = gaussian_filter(np.asarray(photo, np.float32), (SCENE_BLUR, SCENE_BLUR, 0))
        tiles, count = camera_noise(donors[index % len(donors)]), SCENE_SIDE // _TILE + 1
        grid = tiles[rng.integers(len(tiles), size=(count, count))].swapaxes(1, 2)
        noise = grid.reshape(count * _TILE, -1, 3)[: len(clean), : clean.shape[1]]
        yield clean.round().astype(np.uint8), _as_jpeg(clean + noise)


def fidelity(result: np.ndarray, wanted: np.ndarray) -> float:
    """PSNR of luma, less the error's blur: the two estimates of colour differ a little."""
    error = (result.astype(np.float32) - wanted) @ LUMA
    return float(
        10 * np.log10(255**2 / (np.square(error - gaussian_filter(error, 12)).mean() + 1e-4))
    )


def grain_ratios(photo: np.ndarray, results: list[np.ndarray]) -> list[float]:
    """The RMS of luma less its blur, in the photo's flattest quarter: result over input."""

    def energies(picture: np.ndarray) -> np.ndarray:
        luma = (picture @ LUMA).astype(np.float32)
        return np.square(_tiles(luma - gaussian_filter(luma, 1.5), 16)).mean((1, 2, 3))

    own = energies(photo)
    flat = own <= np.quantile(own, 0.25)
    return [float(np.sqrt(energies(one)[flat].mean() / own[flat].mean())) for one in results]


def scene_scores(clean: np.ndarray, noisy: np.ndarray) -> list[float]:
    """The noisy scene at `denoise=0` and by default, and then the clean one by default."""
    wanted = uie_unfold.enhance(clean, denoise=0)
    cases = (noisy, 0), (noisy, None), (clean, None)
    return [fidelity(uie_unfold.enhance(given, denoise=amount), wanted) for given, amount in cases]


def _row(name: str, values: np.ndarray | list[float], form: str = "{:.1f}") -> list[str]:
    return [name, *map(form.format, values)]


def report(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    ratios = {}
    for path in _paths(_FULL_SIZE):
        photo = np.asarray(photos.full_size(path))
        results = [uie_unfold.enhance(photo, denoise=amount) for amount in (0, None)]
        ratios[path.name] = grain_ratios(photo, results)
        crop_sheet([photo, *results]).save(folder / f"grain-{path.stem}.png")
    table = np.array(list(ratios.values()))
    ratios |= {"Mean": table.mean(0), "Worst": table.max(0)}
    rows = [_row(name, values, "{:.2f}×") for name, values in ratios.items()]
    show_table(["Grain", "--denoise 0", "By default"], rows)

    scores = np.array([scene_scores(*pair) for pair in scenes()])
    rows = [_row("Mean", scores.mean(0)), _row("Worst", scores.min(0))]
    show_table(["Fidelity, dB", "Noisy, --denoise 0", "Noisy", "Clean"], rows)

    rows = [_row(photo, video_grain.fidelities(photo)) for photo in video_grain.PANS]
    show_table(["Video fidelity, dB", "--denoise 0", "By default"], rows)
    print(f"The sheets are in {folder}: the input, --denoise 0 and the default, at 100%.")
