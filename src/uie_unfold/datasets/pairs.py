"""Find paired pictures in the folder layouts that people download."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from PIL import Image, ImageOps

from uie_unfold.errors import UserError
from uie_unfold.media.formats import PHOTO_SUFFIXES, format_of

# (inputs, references): ours, UIEB's, LSUI's, and EUVP's two.
LAYOUTS = (
    ("input", "target"),
    ("raw-890", "reference-890"),
    ("input", "GT"),
    ("trainA", "trainB"),
    ("Inp", "GTr"),
)


@dataclass(frozen=True)
class Pair:
    """A picture and, where there is one, its reference."""

    name: str
    input: Path
    target: Path | None


def _opened(path: Path) -> Image.Image:
    if format_of(path) not in ("heic", "raw"):
        return Image.open(path)

    from uie_unfold.image.orientation import upright
    from uie_unfold.media.photo.files import read_photo
    from uie_unfold.media.photo.value import rescale

    photo = read_photo(path)
    return Image.fromarray(rescale(upright(photo.pixels, photo.orientation), 8))


def read_picture(path: Path, size: int | None = None) -> Image.Image:
    """An upright 8-bit RGB picture, resized as the evaluation protocol says if `size` is given."""
    try:
        with _opened(path) as stored:
            picture = ImageOps.exif_transpose(stored)
            if picture.mode == "I;16":  # converting would clip it
                picture = picture.point(lambda level: level / 256)
            picture = picture.convert("RGB")
    except (OSError, UserError, Image.DecompressionBombError) as error:
        raise UserError(f"{path}: can't be read as a picture ({error}).") from error
    return picture.resize((size, size), Image.Resampling.BILINEAR) if size else picture


def read_mask(path: Path) -> Image.Image:
    """A picture whose levels, or whose palette's indices, are labels."""
    with Image.open(path) as stored:
        if stored.mode not in ("L", "P"):
            raise UserError(f"{path}: a mask must have one channel of labels, not {stored.mode}.")
        return stored.copy()


def subfolder(folder: Path, name: str) -> Path | None:
    """`folder/name` in any letter case."""
    return next(
        (p for p in _entries(folder) if p.is_dir() and p.name.lower() == name.lower()), None
    )


def listed(names: Sequence[str]) -> str:
    """For a message."""
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if names[5:] else "")


def pictures_by_stem(folder: Path) -> dict[str, list[Path]]:
    """The pictures directly in `folder`, by lower-case stem."""
    found = defaultdict(list)
    for path in _entries(folder):
        if format_of(path) in PHOTO_SUFFIXES and path.is_file():
            found[path.stem.casefold()].append(path)
    if not found:
        raise UserError(f"{folder}: holds no pictures.")
    return dict(found)


def only(namesakes: list[Path]) -> Path:
    first, *others = namesakes
    if others:
        raise UserError(f"{first} and {others[0].name} have the same stem. Remove one.")
    return first


def pictures(folder: Path) -> dict[str, Path]:
    """`pictures_by_stem`, where each stem must have just one."""
    return {stem: only(paths) for stem, paths in pictures_by_stem(folder).items()}


def unpaired(folder: Path) -> list[Pair]:
    """Pictures that have no references."""
    return [Pair(path.stem, path, None) for path in pictures(folder).values()]


def pair_folders(inputs: Path, targets: Path, *, prefix: str = "") -> list[Pair]:
    """Pair by stem, whatever the suffix or case. A file without a partner is an error."""
    left, right = pictures(inputs), pictures(targets)
    for have, other, folder in ((left, right, targets), (right, left, inputs)):
        if lonely := [path.name for stem, path in have.items() if stem not in other]:
            raise UserError(f"{folder}: has no partner for {listed(lonely)}.")
    return [Pair(prefix + path.stem, path, right[stem]) for stem, path in left.items()]


def own_pairs(folder: Path, *, prefix: str = "") -> list[Pair]:
    """The pairs of a folder that has one of the `LAYOUTS`; none if it has not."""
    for names in LAYOUTS:
        inputs, targets = (subfolder(folder, name) for name in names)
        if inputs and targets:
            return pair_folders(inputs, targets, prefix=prefix)
    return []


def euvp_subsets(folder: Path) -> dict[str, list[Pair]]:
    """The pairs of each subset under EUVP's `Paired` folder."""
    paired = folder if folder.resolve().name.lower() == "paired" else subfolder(folder, "Paired")
    subsets = [path for path in _entries(paired) if path.is_dir()] if paired else []
    return {path.name: own_pairs(path, prefix=f"{path.name}_") for path in subsets}


def _all_subsets(folder: Path) -> list[Pair]:
    return [pair for subset in euvp_subsets(folder).values() for pair in subset]


def _some(pairs: list[Pair], folder: Path) -> list[Pair]:
    if not pairs:
        layouts = ", ".join(f"{inputs}/ + {targets}/" for inputs, targets in LAYOUTS)
        raise UserError(f"{folder}: no paired pictures found. The known layouts are {layouts}.")
    return pairs


def every_pair(folder: Path) -> list[Pair]:
    """Of all its parts and subsets."""
    parts = [folder, *(subfolder(folder, n) for n in ("train", "val", "test", "test_samples"))]
    pairs = [pair for part in parts if part for pair in own_pairs(part)]
    return _some(pairs + _all_subsets(folder), folder)


def training_pairs(folder: Path) -> list[Pair]:
    """A split dataset's `train` pairs, or every pair of a downloaded one but EUVP's test set."""
    return _some(own_pairs(subfolder(folder, "train") or folder) or _all_subsets(folder), folder)


def evaluation_pairs(folder: Path) -> list[Pair]:
    """A dataset's test pairs; failing that all its pairs, or its pictures without references."""
    folder = subfolder(folder, "test") or subfolder(folder, "test_samples") or folder
    return own_pairs(folder) or _all_subsets(folder) or unpaired(folder)


def _entries(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise UserError(f"{folder}: no such folder.")
    return sorted(path for path in folder.iterdir() if not path.name.startswith("."))
