"""One photo of each kind through each interface, beside its library's decoding and encoding."""

import io
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import imagecodecs
import numpy as np
import pillow_heif
import rawpy
import tifffile
from PIL import Image

from benchmarks import SAMPLES, inputs, pages
from benchmarks.speed import duration, once, typical
from uie_unfold import enhance_files
from uie_unfold.cli.output import show_table
from uie_unfold.media.photo import avif, heic, icc, jpeg, webp

SMALL, LARGE = (640, 480), (4000, 3000)


def _written(write: Callable[..., object]) -> Callable[[np.ndarray], bytes]:
    def encode(pixels: np.ndarray) -> bytes:
        write(stream := io.BytesIO(), pixels)
        return stream.getvalue()

    return encode


def _write_heic(stream: io.BytesIO, pixels: np.ndarray) -> None:
    options = {"quality": heic.QUALITY, "enc_params": {"preset": "ultrafast"}}
    pillow_heif.encode("RGB", pixels.shape[1::-1], pixels.tobytes(), stream, **options)


def _develop(data: bytes) -> np.ndarray:
    with rawpy.imread(io.BytesIO(data)) as raw:
        return raw.postprocess(use_camera_wb=True, output_bps=16)


_ZLIB = {"compression": "zlib", "compressionargs": {"level": 1}, "predictor": True}
_TIFF = _written(partial(tifffile.imwrite, **_ZLIB))
# Each decodes and encodes with our own settings.
CODECS: dict[str, tuple[Callable[[bytes], np.ndarray], Callable[[np.ndarray], bytes]]] = {
    ".jpg": (imagecodecs.jpeg8_decode, partial(imagecodecs.jpeg8_encode, level=jpeg.QUALITY)),
    ".png": (imagecodecs.png_decode, partial(imagecodecs.png_encode, level=3)),
    ".tif": (lambda data: tifffile.imread(io.BytesIO(data)), _TIFF),
    ".webp": (
        imagecodecs.webp_decode,
        partial(imagecodecs.webp_encode, level=webp.QUALITY, lossless=False),
    ),
    ".heic": (lambda data: np.asarray(pillow_heif.open_heif(data)), _written(_write_heic)),
    ".avif": (
        imagecodecs.avif_decode,
        partial(imagecodecs.avif_encode, level=avif.QUALITY, speed=8, pixelformat="yuv420"),
    ),
    ".dng": (_develop, _TIFF),
}


def _photos(folder: Path, size: tuple[int, int]) -> Iterator[tuple[str, Path]]:
    pixels = inputs.frame(*size)
    grain = np.random.default_rng(0).integers(0, 256, pixels.shape, np.uint16)
    kinds = {"JPEG": "a.jpg", "PNG": "a.png", "TIFF": "a.tif", "16-bit TIFF": "deep.tif"}
    kinds |= {"WebP": "a.webp", "HEIC": "a.heic", "AVIF": "a.avif"}
    for kind, name in kinds.items():
        path = folder / name
        samples = pixels * np.uint16(256) + grain if "16" in kind else pixels
        path.write_bytes(CODECS[path.suffix][1](samples))
        yield kind, path
    wide = folder / "wide.jpg"
    Image.fromarray(pixels).save(wide, quality=95, icc_profile=icc.named_profile("adobergb"))
    yield "Adobe RGB JPEG", wide
    if size == LARGE:
        yield "RAW, to TIFF", SAMPLES / "formats/raw/colorchart.dng"


def _enhance(source: Path) -> None:
    (outcome,) = enhance_files(source)
    assert outcome.status == "enhanced", outcome
    outcome.output.unlink()


def _recode(source: Path, folder: Path) -> None:
    decode, encode = CODECS[source.suffix]
    (folder / "recoded").write_bytes(encode(decode(source.read_bytes())))


def _row(source: Path, folder: Path, calls: int) -> list[str]:
    works = partial(_recode, source, folder), partial(_enhance, source)
    theirs, ours = (typical(work, calls)() for work in works)
    with TemporaryDirectory() as card:
        shutil.copy(source, card)
        studio = pages.first_picture(Path(card))
        shell = once(partial(inputs.run, *inputs.UIE, "enhance", source, "-o", card + "/out/"))
    return [
        *map(duration, (theirs, ours)),
        f"{ours / theirs:.2f}×",
        *map(duration, (shell, studio)),
    ]


def report() -> None:
    """The small photos go first, so the large ones find the kernels compiled."""
    rows = []
    with TemporaryDirectory() as name:
        for label, size in (("640×480", SMALL), ("Large", LARGE)):
            for kind, source in _photos(Path(name), size):
                calls = 5 if size == SMALL or source.suffix == ".jpg" else 1
                rows.append([kind, label, *_row(source, Path(name), calls)])
    show_table(["Photo", "Size", "Codec alone", "Python", "Ratio", "Shell", "Studio"], rows)
