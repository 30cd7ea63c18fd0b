"""TIFF. tifffile codes the pixels; the other tags are added to its directory afterwards."""

import io
import mmap
import re
import struct
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import tifffile
from PIL import Image
from tifffile import COMPRESSION, EXTRASAMPLE, FILETYPE, PHOTOMETRIC

from uie_unfold.errors import UserError
from uie_unfold.kernels.layouts import peak
from uie_unfold.media.faults import CUT_OFF, DAMAGED
from uie_unfold.media.photo import exif, icc
from uie_unfold.media.photo.ifd import Directory, Field, Tiff, serialize, structure
from uie_unfold.media.photo.raster import Raster, avoid, empty_pixels, overview
from uie_unfold.media.photo.value import Admit, Photo, as_rgb, is_grey, rescale

MAX_SIDE = 2**32 - 1
XMP, _ICC, _NO_DATA, _LAYERS, _GDAL_NOTES = 700, 34675, 42113, 37724, 42112
# Tags that say how the old pixels were stored, or that point into the old file.
_OF_THE_PIXELS = {*range(254, 267), 273, *range(277, 282), 284, *range(288, 294), 301}
_OF_THE_PIXELS |= {317, *range(320, 348), *range(400, 560), 32997, 32998, 50674, 50933}
_APART = {XMP, _ICC, _LAYERS, exif.EXIF, exif.GPS, exif.INTEROPERABILITY}
_POINTERS = (13, 16, 17, 18)  # types: a directory's offset, and BigTIFF's own
_COLORS: dict[int, int] = {
    PHOTOMETRIC.MINISBLACK: 1,
    PHOTOMETRIC.MINISWHITE: 1,
    PHOTOMETRIC.PALETTE: 1,
}
_COLORS |= {PHOTOMETRIC.RGB: 3, PHOTOMETRIC.YCBCR: 3, PHOTOMETRIC.SEPARATED: 4}
_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)
_STATISTICS = rb'\s*<Item name="STATISTICS_[^>]*>[^<]*</Item>'


def _first_page(file: tifffile.TiffFile) -> tifffile.TiffPage:
    """tifffile passes on a damaged tag's value, of whatever type and count."""
    if not file.pages:
        raise UserError(CUT_OFF)
    page = file.pages.first
    sizes = (page.imagewidth, page.imagelength, page.samplesperpixel)
    numbers = (*sizes, page.photometric, *page.dataoffsets, *page.databytecounts)
    if not (all(isinstance(n, int) for n in numbers) and min(sizes) > 0 and page.dataoffsets):
        raise UserError(DAMAGED)
    return page


def size(path: Path) -> tuple[int, int]:
    with tifffile.TiffFile(path) as file:
        page = _first_page(file)
        return page.imagewidth, page.imagelength


def _through_libtiff(data: bytes) -> np.ndarray:
    """It would flip the picture by its orientation, so it is shown none."""
    tiff, patched = Tiff(data), bytearray(data)
    if field := tiff.fields(tiff.first).get(exif.ORIENTATION):
        struct.pack_into(tiff.order + "H", patched, field.position, 1)
    return imagecodecs.tiff_decode(patched, asrgb=True)[..., :3]


def _samples(page: tifffile.TiffPage, data: bytes) -> tuple[np.ndarray, int]:
    """Channels last, over the whole range of a supported type; and how many are colour."""
    colors = _COLORS.get(page.photometric, 0)
    supported = page.dtype in (bool, np.uint8, np.uint16, np.float16, np.float32, np.float64)
    if not supported or not 0 < colors <= page.samplesperpixel:
        raise UserError("holds samples that aren't a photo's. Export it as 8- or 16-bit RGB.")
    if page.photometric == PHOTOMETRIC.YCBCR and page.compression not in _JPEG:
        return _through_libtiff(data), 3
    samples = page.asarray(squeeze=False)[:, 0].transpose(1, 2, 0, 3)
    samples = samples.reshape(*samples.shape[:2], -1)
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        if np.ndim(page.colormap) != 2 or page.colormap.shape[1] <= samples[..., 0].max():
            raise UserError(DAMAGED)
        return rescale(page.colormap.T[None], 8)[0][samples[..., 0].astype(np.uint16)], 3
    if page.bitspersample != 8 * samples.itemsize:
        samples = rescale(samples, 8 * samples.itemsize, source_peak=2**page.bitspersample - 1)
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        samples[..., 0] = peak(samples.dtype) - samples[..., 0]
    return samples, colors


def _tile(page: tifffile.TiffPage) -> tuple[int, int] | None:
    """None for strips, and for tiles that are no multiple of 16, which can't be written."""
    tile = page.tilelength, page.tilewidth
    return tile if page.is_tiled and not np.mod(tile, 16).any() else None


def _no_data(field: Field | None) -> float | None:
    return float(field.data.strip(b"\0 ").replace(b",", b".")) if field else None


def _extra_kinds(page: tifffile.TiffPage, count: int) -> tuple[int, ...]:
    """Of the samples after the colours. A single one that is not declared is alpha."""
    if count == 1 and not page.extrasamples:
        return (EXTRASAMPLE.UNASSALPHA,)
    return (*page.extrasamples, *[EXTRASAMPLE.UNSPECIFIED] * count)[:count]


def _divide_by_alpha(samples: np.ndarray) -> None:
    top = peak(samples.dtype)
    opacity = samples[..., -1:] / np.float32(top)
    samples[..., :-1] = (samples[..., :-1] / np.maximum(opacity, 1e-6)).clip(0, top)


def _other_tags(fields: dict[int, Field], description: Directory) -> dict[int, Field]:
    """Those that still hold for the new pixels, and have no place in EXIF."""
    unwanted = _OF_THE_PIXELS | _APART | description.keys()
    kept = {t: f for t, f in fields.items() if t not in unwanted and f.type not in _POINTERS}
    if _GDAL_NOTES in kept:  # its statistics are of the old colours
        text = re.sub(_STATISTICS, b"", kept[_GDAL_NOTES].data)
        kept[_GDAL_NOTES] = Field(kept[_GDAL_NOTES].type, len(text), text)
    return kept


def read(data: bytes, admit: Admit) -> Photo:
    with tifffile.TiffFile(io.BytesIO(data)) as file:
        page = _first_page(file)
        admit(page.imagewidth, page.imagelength)
        others = [other.aspage() for other in file.pages[1:]]
        if any(not other.is_reduced and not other.is_mask for other in others):
            raise UserError("has several pages. Save each as its own file.")
        if max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=False))) > len(data):
            raise UserError(CUT_OFF)
        samples, colors = _samples(page, data)
        masks = (p.asarray() > 0 for p in others if p.is_mask and p.shape == samples.shape[:2])
        mask = next(masks, None)
        smaller = [p.aspage() for p in (*others, *(page.pages or ()))]
    tiff = Tiff(data)
    fields, notes = tiff.fields(tiff.first), []
    profile = fields[_ICC].data if _ICC in fields else None
    kinds = _extra_kinds(page, samples.shape[2] - colors)
    alpha = [colors + at for at, kind in enumerate(kinds) if kind != EXTRASAMPLE.UNSPECIFIED][:1]
    no_data = _no_data(fields.get(_NO_DATA))
    raster = Raster(
        tile=_tile(page),
        overviews=tuple((p.imagelength, p.imagewidth) for p in smaller if not p.is_mask),
        bands=samples[..., colors:] if len(kinds) > len(alpha) else None,
        band_kinds=tuple(kind and EXTRASAMPLE.UNASSALPHA for kind in kinds),
        mask=mask,
        no_data=no_data,
        empty=empty_pixels(samples[..., :colors], no_data, mask),
    )
    if raster.bands is not None:
        samples = samples.take([*range(colors), *alpha], axis=2)
    known = True if raster.empty is None else ~raster.empty[..., None]
    if samples.dtype.kind == "f" and np.nanmax(samples, initial=0, where=known) > 1.001:
        raise UserError("holds floats above 1, which would be clipped. Export it as 16-bit.")
    if EXTRASAMPLE.ASSOCALPHA in kinds:
        _divide_by_alpha(samples)
    if colors == 4:
        notes.append("CMYK was converted to sRGB")
        samples = np.dstack([_from_inks(samples[..., :4], profile), samples[..., 4:]])
        profile = icc.named_profile("srgb")
    if _LAYERS in fields:
        notes.append("Photoshop's layers were left out")
    if exif.MAKER_NOTE in tiff.child(fields, exif.EXIF):
        notes.append(exif.NO_MAKER_NOTE)
    description = exif.description(tiff)
    kept = _other_tags(fields, description)
    return Photo(
        pixels=as_rgb(samples),
        format="tiff",
        bits=8 * samples.itemsize,
        grey=is_grey(samples),
        icc=profile,
        exif=structure(description, tiff.order),
        xmp=fields[XMP].data if XMP in fields else None,
        chunks=((b"tags", structure(kept, tiff.order)),) if kept else (),
        raster=raster,
        notes=tuple(notes),
    )


def _from_inks(inks: np.ndarray, profile: bytes | None) -> np.ndarray:
    if profile:
        return icc.to_srgb(inks, profile, colorspace="cmyk")
    colors = np.asarray(Image.fromarray(rescale(inks, 8), "CMYK").convert("RGB"))
    return rescale(colors, 8 * inks.itemsize)


def write(photo: Photo, path: Path, quality: int | None) -> None:
    source, raster = Tiff(photo.exif or b""), photo.raster or Raster()
    tags = exif.description(source)
    for _, chunk in photo.chunks:
        tags.update(Tiff(chunk).fields(8))
    if photo.xmp:
        tags[XMP] = Field(1, len(photo.xmp), photo.xmp)
    samples, colors = np.atleast_3d(photo.samples()), 1 if photo.grey else 3
    kinds: list[int] = [EXTRASAMPLE.UNASSALPHA] * photo.has_alpha
    if raster.bands is not None:
        samples, kinds = np.dstack([samples[..., :colors], raster.bands]), [*raster.band_kinds]
    packing: dict[str, Any] = {"compression": "zlib", "compressionargs": {"level": 1}}
    packing |= {"tile": raster.tile, "metadata": None, "software": False}
    no_data = tags.get(_NO_DATA)
    with tifffile.TiffWriter(path, byteorder=">" if source.order == ">" else "<") as file:

        def add(level: np.ndarray, mask: np.ndarray | None, kind: int, **more: Any) -> None:
            file.write(
                level if level.shape[2] > 1 else level[..., 0],
                photometric="minisblack" if photo.grey else "rgb",
                planarconfig="contig",
                extrasamples=kinds or None,
                predictor=level.dtype.kind != "f",
                subfiletype=kind,
                **packing | more,
            )
            if mask is not None:
                file.write(mask, photometric="mask", subfiletype=kind | FILETYPE.MASK, **packing)

        add(samples, raster.mask, FILETYPE.UNDEFINED, iccprofile=photo.icc)
        empty = raster.empty
        if empty is None and photo.has_alpha and raster.overviews:
            empty = photo.pixels[..., 3] == 0
        for shape in sorted(raster.overviews, reverse=True):
            samples, empty = overview(samples, empty, shape)
            avoid(samples[..., :colors], raster.no_data, empty)
            extra = [(_NO_DATA, "s", 0, no_data.data)] if isinstance(no_data, Field) else []
            mask = None if raster.mask is None else ~empty
            add(samples, mask, FILETYPE.REDUCEDIMAGE, extratags=extra)
    _add_tags(path, tags)


def _add_tags(path: Path, tags: Directory) -> None:
    """Append a fuller copy of the first directory, and point the header to it."""
    with path.open("rb+") as stream:
        with mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
            written = Tiff(data)
            fields, end = written.fields(written.first), len(data) + len(data) % 2
            following = written.following(written.first)
        stream.seek(end)
        stream.write(serialize({**fields, **tags}, written.order, end, following))
        stream.seek(4)
        stream.write(struct.pack(written.order + "I", end))
