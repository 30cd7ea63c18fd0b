"""TIFF. tifffile codes the pixels; the camera's tags are added to its directory afterwards."""

import io
import mmap
import struct
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image
from tifffile import EXTRASAMPLE, PHOTOMETRIC

from uie_unfold.errors import UserError
from uie_unfold.media.faults import CUT_OFF
from uie_unfold.media.photo import exif, icc
from uie_unfold.media.photo.ifd import Directory, Field, Tiff, serialize, structure
from uie_unfold.media.photo.value import Admit, Photo, as_rgb, is_grey, peak, rescale

MAX_SIDE = 2**32 - 1
XMP, _ICC = 700, 34675
_KEPT = {33723, 33550, 33922, 34264, 34735, 34736, 34737, 42112}  # IPTC, and GeoTIFF's


def _samples(page: tifffile.TiffPage, data: bytes) -> np.ndarray:
    """Grey, RGB or CMYK, channels last, over the whole range of a supported type."""
    if page.photometric in (PHOTOMETRIC.PALETTE, PHOTOMETRIC.YCBCR, PHOTOMETRIC.MINISWHITE):
        return np.asarray(Image.open(io.BytesIO(data)).convert("RGB"))
    channels: dict[int, tuple[int, ...]] = {
        PHOTOMETRIC.MINISBLACK: (1, 2),
        PHOTOMETRIC.RGB: (3, 4),
        PHOTOMETRIC.SEPARATED: (4,),
    }
    supported = page.dtype in (np.uint8, np.uint16, np.float16, np.float32, np.float64)
    if not supported or page.samplesperpixel not in channels.get(page.photometric, ()):
        raise UserError("holds samples that aren't a photo's. Export it as 8- or 16-bit RGB.")
    samples = page.asarray(squeeze=False)[:, 0].transpose(1, 2, 0, 3)
    samples = samples.reshape(*samples.shape[:2], -1)
    if page.bitspersample != 8 * samples.itemsize:
        return rescale(samples, 8 * samples.itemsize, source_peak=2**page.bitspersample - 1)
    if samples.dtype.kind == "f" and np.nanmax(samples) > 1.001:
        raise UserError("holds floats above 1, which would be clipped. Export it as 16-bit.")
    return samples


def read(data: bytes, admit: Admit) -> Photo:
    with tifffile.TiffFile(io.BytesIO(data)) as file:
        if not file.pages:
            raise UserError(CUT_OFF)
        page = file.pages.first
        admit(page.imagewidth, page.imagelength)
        if any(not p.aspage().is_reduced and not p.aspage().is_mask for p in file.pages[1:]):
            raise UserError("has several pages. Save each as its own file.")
        if max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=False))) > len(data):
            raise UserError(CUT_OFF)
        samples = _samples(page, data)
    tiff = Tiff(data)
    fields, notes = tiff.fields(tiff.first), []
    profile = fields[_ICC].data if _ICC in fields else None
    if page.photometric == PHOTOMETRIC.SEPARATED:
        notes.append("CMYK was converted to sRGB")
        if profile:
            samples = icc.to_srgb(samples, profile, colorspace="cmyk")
        else:
            samples = np.asarray(Image.fromarray(rescale(samples, 8), "CMYK").convert("RGB"))
        profile = icc.named_profile("srgb")
    elif EXTRASAMPLE.ASSOCALPHA in page.extrasamples:
        top = peak(samples.dtype)
        alpha = samples[..., -1:] / np.float32(top)
        samples[..., :-1] = (samples[..., :-1] / np.maximum(alpha, 1e-6)).clip(0, top)
    kept = structure({tag: field for tag, field in fields.items() if tag in _KEPT}, tiff.order)
    return Photo(
        pixels=as_rgb(samples),
        format="tiff",
        bits=8 * samples.itemsize,
        grey=is_grey(samples),
        icc=profile,
        exif=structure(exif.description(tiff), tiff.order),
        xmp=fields[XMP].data if XMP in fields else None,
        chunks=((b"tags", kept),),
        notes=tuple(notes),
    )


def write(photo: Photo, path: Path, quality: int | None) -> None:
    source = Tiff(photo.exif or b"")
    tags = exif.description(source)
    for _, chunk in photo.chunks:
        tags.update(Tiff(chunk).fields(8))
    if photo.xmp:
        tags[XMP] = Field(1, len(photo.xmp), photo.xmp)
    tifffile.imwrite(
        path,
        photo.samples(),
        byteorder=">" if source.order == ">" else "<",
        bigtiff=False,
        photometric="minisblack" if photo.grey else "rgb",
        planarconfig="contig",
        extrasamples=["unassalpha"] if photo.has_alpha else None,
        compression="zlib",
        compressionargs={"level": 1},
        predictor=photo.pixels.dtype.kind != "f",
        iccprofile=photo.icc,
        metadata=None,
        software=False,
    )
    _add_tags(path, tags)


def _add_tags(path: Path, tags: Directory) -> None:
    """Append a fuller copy of the first directory, and point the header to it."""
    with path.open("rb+") as stream:
        with mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
            written = Tiff(data)
            fields, end = written.fields(written.first), len(data) + len(data) % 2
        stream.seek(end)
        stream.write(serialize({**fields, **tags}, written.order, end))
        stream.seek(4)
        stream.write(struct.pack(written.order + "I", end))
