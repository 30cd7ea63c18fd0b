"""Small DNGs whose light is known."""

import struct
from pathlib import Path

import numpy as np
import pytest
import tifffile

from benchmarks import SHARED
from tests.support import needs_shared, tags
from uie_unfold import UserError
from uie_unfold.color.spaces import srgb_to_linear
from uie_unfold.media import boxes
from uie_unfold.media.photo.files import read_photo
from uie_unfold.media.photo.ifd import Field, structure

# XYZ → a camera whose channels overlap as real ones do; its primaries are BT.2020's.
TO_CAMERA = np.array(
    [[1.7167, -0.3557, -0.2534], [-0.6667, 1.6165, 0.0158], [0.0176, -0.0428, 0.9421]]
)


def rationals(values):
    return [part for value in np.ravel(values) for part in (round(value * 10000), 10000)]


def developed(folder, light, *more):
    """`light` is (64, 96, 3), in the camera's own colours."""
    mosaic = light[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = light[::2, ::2, 0], light[1::2, 1::2, 2]
    tags = [(271, "s", 0, "Acme"), (272, "s", 0, "Diver"), (50706, "B", 4, (1, 4, 0, 0))]
    tags += [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2)), (50717, "I", 1, 65535)]
    tags += [(50721, "2i", 9, rationals(TO_CAMERA)), (50728, "2I", 3, rationals([1, 1, 1]))]
    samples = np.rint(65535 * mosaic).astype("u2")
    tifffile.imwrite(folder / "a.dng", samples, photometric="cfa", extratags=[*tags, *more])
    return srgb_to_linear(read_photo(folder / "a.dng").pixels / 65535)


def flat(level):
    return np.full((64, 96, 3), level)


def test_red_far_below_srgbs_zero_still_rises(tmp_path):
    light = flat(0.2)
    light[..., 0] = np.linspace(0.002, 0.07, 96)
    red = developed(tmp_path, light)[32, 8:-8:8, 0]
    assert red[0] > 0
    assert (np.diff(red) > 0).all()


def test_a_glint_does_not_change_the_exposure(tmp_path):
    glinting = flat(0.1)
    glinting[:8, :8] = 0.85
    for light in (flat(0.1), glinting):
        assert developed(tmp_path, light)[40, 40] == pytest.approx([0.2] * 3, rel=0.01)


@pytest.mark.parametrize("stops", [-1, 3])
def test_baseline_exposure_is_applied_and_clips_nothing(tmp_path, stops):
    light = flat(0.01)
    light[:16] = np.linspace(0.3, 0.9, 96)[:, None]
    result = developed(tmp_path, light, (50730, "2i", 1, rationals(stops)))
    assert result[40, 40, 1] == pytest.approx(0.02 * 2**stops, rel=0.01)
    assert (np.diff(result[8, 8:-8:8, 1]) > 0).all()


@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (6, -1), (8, 1), (3, 2)])
def test_the_default_crop_is_applied_before_turning(tmp_path, orientation, turns):
    light = flat(0.05) + np.random.default_rng(0).uniform(0, 0.1, (64, 96, 1))
    crop = (50719, "I", 2, (10, 4)), (50720, "I", 2, (70, 50)), (274, "H", 1, orientation)
    expected = np.rot90(developed(tmp_path, light)[4:54, 10:80], turns)
    np.testing.assert_allclose(developed(tmp_path, light, *crop), expected)


def test_a_jpeg_xl_dng_is_not_told_to_become_a_dng(tmp_path):
    developed(tmp_path, flat(0.1))
    with tifffile.TiffFile(tmp_path / "a.dng", mode="r+") as file:
        file.pages.first.tags[259].overwrite(52546)
    with pytest.raises(UserError, match="JPEG XL"):
        read_photo(Path(tmp_path / "a.dng"))


def opcodes(tag, *listed):
    data = struct.pack(">I", len(listed))
    data += b"".join(struct.pack(">4I", kind, 0x01030000, 1, len(p)) + p for kind, p in listed)
    return tag, 7, len(data), data


def gain_map(gains, top=0, left=0, pitch=1, size=(64, 96)):
    """Of (2, 2, planes) gains at the frame's corners."""
    planes = gains.shape[2]
    header = top, left, *size, 0, planes, pitch, pitch, 2, 2, 1, 1, 0, 0, planes
    return 9, struct.pack(">10I4dI", *header) + gains.astype(">f4").tobytes()


CORNERS = np.array([[[2, 1.5, 1], [1, 1, 1.2]], [[1.4, 2, 3], [2.5, 1, 2]]])


def gains_over(height, width):
    y, x = ((np.arange(n) + 0.5) / n for n in (height, width))
    return np.einsum("ay,bx,abc->yxc", [1 - y, y], [1 - x, x], CORNERS)


@pytest.mark.parametrize("black", [[0] * 4, [4000, 3000, 3000, 5000]])
@pytest.mark.parametrize("form", ["mosaic", "planes", "radial"])
def test_lens_shading_is_undone(tmp_path, form, black):
    sites = [(0, 0, 0), (0, 1, 1), (1, 0, 1), (1, 1, 2)]
    gains = gains_over(64, 96)
    listed = opcodes(51009, *(gain_map(CORNERS[..., [c]], y, x, 2) for y, x, c in sites))
    if form == "planes":
        listed = opcodes(51022, (1, b"a warp, which is passed over"), gain_map(CORNERS))
    if form == "radial":
        y, x = np.indices((64, 96)) + 0.5
        squares = ((y - 32) ** 2 + (x - 24) ** 2) / (32**2 + 72**2)
        gains = (1 + squares + 0.5 * squares**2)[..., None]
        listed = opcodes(51022, (3, struct.pack(">7d", 1, 0.5, 0, 0, 0, 0.25, 0.5)))
    levels = (50713, "H", 2, (2, 2)), (50714, "H", 4, black)
    floor = np.array(black)[[0, 1, 3]] / 65535
    even = developed(tmp_path, flat(0.15) + floor, *levels)
    shaded = developed(tmp_path, flat(0.15) / gains + floor, *levels, listed)
    np.testing.assert_allclose(shaded, even, rtol=0.005)


def test_lens_shading_counts_from_the_active_area(tmp_path):
    area, light = (50829, "I", 4, (8, 20, 60, 96)), flat(0.15)
    even = developed(tmp_path, light, area)
    light[8:60, 20:] /= gains_over(52, 76)
    listed = opcodes(51022, gain_map(CORNERS, size=(52, 76)))
    np.testing.assert_allclose(developed(tmp_path, light, area, listed), even, rtol=0.005)


def write_rw2(path):
    """Panasonic states no length, and codes 14 samples in each 16 bytes, in blocks of 16 kB."""
    numbers = {2: 280, 3: 200, 6: 200, 7: 280, 9: 1, 10: 12, 11: 34316, 45: 4}
    directory = {tag: Field(3, 1, struct.pack("<H", n)) for tag, n in numbers.items()}
    directory |= {1: Field(7, 4, b"0310"), 280: Field(4, 1, struct.pack("<I", 512))}
    directory |= {271: Field(2, 10, b"Panasonic\0"), 272: Field(2, 10, b"DMC-LX100\0")}
    header = b"IIU\0" + structure(directory, "<")[4:]
    samples = np.random.default_rng(0).integers(1, 5, 4 * 0x4000, np.uint8)
    path.write_bytes(header.ljust(512, b"\0") + samples.tobytes())


@pytest.mark.parametrize("name", ["a.dng", "a.rw2", pytest.param("whole.orf", marks=needs_shared)])
def test_a_raw_is_refused_wherever_it_is_cut(tmp_path, name):
    developed(tmp_path, flat(0.1))
    write_rw2(tmp_path / "a.rw2")
    whole = tmp_path / name if name[0] == "a" else SHARED / "samples/failing" / name
    data, cut = whole.read_bytes(), tmp_path / f"cut{whole.suffix}"
    assert read_photo(whole).pixels.any()
    for length in (20, 512, 4097, *range(512 + 0x4000, len(data), 0x4000), len(data) - 100):
        cut.write_bytes(data[:length])
        with pytest.raises(UserError, match="cut off"):
            read_photo(cut)


@pytest.mark.parametrize(
    "start",
    [
        boxes.box(b"ftyp", b"crx \0\0\0\1") + struct.pack(">I4sQ", 1, b"mdat", 9000),
        b"FUJIFILMCCD-RAW ".ljust(84) + struct.pack(">6I", 148, 100, 248, 100, 9000, 100),
    ],
)
def test_canons_and_fujifilms_headers_show_a_cut(tmp_path, start):
    (tmp_path / "a.raw").write_bytes(start.ljust(8000, b"\0"))
    with pytest.raises(UserError, match=r"^is cut off"):
        read_photo(tmp_path / "a.raw")


@needs_shared
def test_the_size_in_exif_is_not_the_previews(uie):
    uie("enhance", SHARED / "samples/failing/whole.rw2", "-o", "a.tif")
    found = tags("a.tif")
    assert (found["ExifImageWidth"], found["ExifImageHeight"]) == (560, 420)
