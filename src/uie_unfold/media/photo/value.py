"""A decoded photo."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from uie_unfold.color.spaces import ColorSpace, coded_space
from uie_unfold.image.orientation import Sensor, as_stored
from uie_unfold.image.picture import Picture
from uie_unfold.kernels.layouts import BLOCKS, peak
from uie_unfold.media import xmp
from uie_unfold.media.photo import panorama
from uie_unfold.media.photo.exif import camera_of, orientation_of
from uie_unfold.media.photo.icc import icc_space
from uie_unfold.media.photo.raster import Raster, avoid

# Readers call this with the width and height in the header, before they decode.
Admit = Callable[[int, int], None]


@dataclass(frozen=True, kw_only=True)
class Photo:
    """Pixels as they are stored, and what must be written with them."""

    pixels: np.ndarray  # RGB or RGBA: uint8, uint16 over its whole range, or float
    format: str
    bits: int = 8  # that the file holds for each sample
    grey: bool = False  # the file has one colour channel, which `pixels` repeats
    icc: bytes | None = None
    color_codes: tuple[int, int] | None = None  # H.273 primaries and transfer; `icc` overrides
    exif: bytes | None = None  # a TIFF structure, without the "Exif" prefix
    xmp: bytes | None = None
    chunks: tuple[tuple[bytes, bytes], ...] = ()  # other metadata, in `format`'s own framing
    dpi: tuple[float, float] | None = None
    chroma: str = "444"  # its subsampling
    raster: Raster | None = None
    more_xmp: bytes | None = None  # what JPEG holds beyond the main packet
    damage: str = ""  # for the user, if it was decoded in spite of that
    lossless: bool = False  # in a format that offers the choice
    turned: int = 1  # the orientation that decoding has already applied
    notes: tuple[str, ...] = ()  # for the user: what could not be kept
    planar: Sequence[np.ndarray] | None = None  # a JPEG's Y′, Cb and Cr; `pixels` is then the luma
    placement: np.ndarray | None = None  # 3×3, from a reframed copy's pixels to its file's

    @property
    def orientation(self) -> int:
        return orientation_of(self.exif)

    @property
    def stated_orientation(self) -> int:
        """EXIF's, or else the XMP's, which only some viewers follow."""
        return orientation_of(self.exif, default=0) or xmp.orientation_of(self.xmp)

    @property
    def wraps(self) -> bool:
        """Whether it is a 360° picture."""
        return panorama.wraps(self.xmp)

    @property
    def sensor(self) -> Sensor:
        height, width = as_stored(self.pixels, self.turned).shape[:2]
        camera = f"{camera_of(self.exif)} {width}×{height}".strip()
        return Sensor(camera, self.orientation if self.turned == 1 else self.turned)

    @property
    def space(self) -> ColorSpace | None:
        """None for sRGB."""
        if self.grey:
            return None
        if self.icc:
            return icc_space(self.icc)
        return coded_space(*self.color_codes) if self.color_codes else None

    @property
    def picture(self) -> Picture:
        return Picture([self.pixels], self.space, None, self.empty, self.orientation, self.wraps)

    @property
    def jpeg_block(self) -> tuple[int, int] | None:
        """Of pixels that share their chroma, if writing this photo from planes would save time."""
        subsampled = self.format == "jpeg" and self.chroma != "444" and not self.grey
        return BLOCKS.get(self.chroma) if subsampled else None

    @property
    def empty(self) -> np.ndarray | None:
        return self.raster.empty if self.raster else None

    def showing(self, picture: Picture) -> "Photo":
        """With these pixels in place of its own. Planes are good only for writing a JPEG."""
        if picture.yuv:
            luma = np.broadcast_to(picture.pixels[..., None], self.pixels.shape)
            return replace(self, pixels=luma, planar=picture.arrays)
        if self.raster and self.empty is not None:
            avoid(picture.pixels[..., :3], self.raster.no_data, self.empty)
        return replace(self, pixels=picture.pixels)

    def without_raster(self, *, alpha: bool) -> "Photo":
        """As a plain picture. With `alpha`, a map's empty pixels become transparent."""
        pixels, notes = self.pixels, self.notes
        if self.raster and self.raster.bands is not None:
            notes += ("its extra bands were left out",)
        if self.empty is not None and alpha:
            opacity = pixels[..., 3] if self.has_alpha else pixels.dtype.type(peak(pixels.dtype))
            pixels = np.dstack([pixels[..., :3], opacity * ~self.empty])
        return replace(self, pixels=pixels, raster=None, notes=notes)

    def samples(self) -> np.ndarray:
        """The channels that the file stores; height × width for plain grey."""
        if not self.grey:
            return np.ascontiguousarray(self.pixels)
        return np.ascontiguousarray(
            self.pixels[..., 1::2] if self.has_alpha else self.pixels[..., 1]
        )

    @property
    def has_alpha(self) -> bool:
        return self.pixels.shape[2] == 4


def is_grey(samples: np.ndarray) -> bool:
    return samples.ndim == 2 or samples.shape[2] < 3


def as_rgb(samples: np.ndarray) -> np.ndarray:
    """The inverse of `Photo.samples`."""
    samples = np.atleast_3d(samples)
    return samples.take([0, 0, 0, 1][: samples.shape[2] + 2], 2) if is_grey(samples) else samples


def in_strips(
    pixels: np.ndarray, dtype: type, convert: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Convert a few rows at a time, to avoid a float copy of the whole picture."""
    result: np.ndarray = np.empty(pixels.shape, dtype)
    for top in range(0, len(pixels), 64):
        result[top : top + 64] = convert(pixels[top : top + 64])
    return result


def rescale(pixels: np.ndarray, bits: int, *, source_peak: int | None = None) -> np.ndarray:
    """To integers from 0 to 2**bits − 1."""
    before, after = source_peak or peak(pixels.dtype), 2**bits - 1
    dtype = np.uint8 if bits == 8 else np.uint16
    if before == after and pixels.dtype == dtype:
        return pixels
    gain = np.float32(after / before)
    return in_strips(pixels, dtype, lambda strip: np.rint(strip * gain).clip(0, after))
