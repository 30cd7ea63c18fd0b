"""A photo is turned once, and all of it, whichever of its tags a viewer follows."""

from pathlib import Path

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageOps

from tests.support import difference, dive_picture, tags
from tests.test_raw import developed, flat
from uie_unfold.image.orientation import upright
from uie_unfold.media import xmp
from uie_unfold.media.boxes import inside
from uie_unfold.media.photo import items
from uie_unfold.media.photo.files import read_photo


def turning(orientation):
    values = {"Orientation": str(orientation)}
    return xmp.extended(None, [xmp.description("tiff", "http://ns.adobe.com/tiff/1.0/", values)])


def shown(path):
    """libheif follows the container, and Pillow follows EXIF and then XMP."""
    if path.endswith(".heic"):
        return np.asarray(pillow_heif.open_heif(path))
    with Path(path).open("rb") as stream:
        return np.asarray(ImageOps.exif_transpose(Image.open(stream)))


@pytest.mark.parametrize("suffix", ["tif", "jpg", "heic", "avif"])
def test_a_dng_that_states_its_turn_twice_is_turned_once(uie, tmp_path, suffix):
    developed(tmp_path, flat(0.1), (274, "H", 1, 6), (700, "B", len(turning(6)), turning(6)))
    uie("enhance", "a.dng", "-o", f"b.{suffix}")
    assert shown(f"b.{suffix}").shape[:2] == (96, 64)
    assert tags(f"b.{suffix}", "-XMP:Orientation") == {"Orientation": 1}


@pytest.mark.parametrize("first", ["heic", "avif", "webp"])
def test_a_turn_that_only_xmp_states_survives_two_conversions(uie, first):
    picture = dive_picture(96, 64)
    Image.fromarray(picture).save("a.jpg", xmp=turning(6), quality=98, subsampling=0)
    uie("enhance", "a.jpg", "-o", f"b.{first}", "--strength", 0, "--remove-location")
    uie("enhance", f"b.{first}", "-o", "c.jpg", "--strength", 0)
    for name in (f"b.{first}", "c.jpg"):
        assert difference(shown(name), upright(picture, 6)) < 4


def save_with_alpha(orientation):
    picture = np.dstack([dive_picture(96, 64), np.full((64, 96), 255, np.uint8)])
    picture[:20, :30, 3] = 0
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(picture).save("a.png", exif=exif)
    return upright(picture, orientation)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_heics_alpha_turns_with_its_colour(uie, orientation):
    expected = save_with_alpha(orientation)
    uie("enhance", "a.png", "-o", "b.heic", "--strength", 0)
    assert difference(shown("b.heic"), expected) < 2
    assert np.array_equal(read_photo(Path("b.heic")).picture.planes[3], expected[..., 3])


@pytest.mark.parametrize("orientation", range(2, 9))
def test_an_avifs_alpha_has_its_colours_turns(uie, orientation):
    def turns_of_each_item(path):
        data = Path(path).read_bytes()
        listed, found = items.properties(data), []
        entries = inside(inside(data, b"meta")[4:], b"iprp", b"ipma")[8:]
        while entries:
            marks, entries = entries[3 : 3 + entries[2]], entries[3 + entries[2] :]
            own = (listed[(mark & 0x7F) - 1] for mark in marks)
            found.append([one for one in own if one[0] in (b"irot", b"imir")])
        return found

    expected = save_with_alpha(orientation)
    uie("enhance", "a.png", "-o", "b.avif", "--strength", 0)
    colors, alpha = turns_of_each_item("b.avif")
    assert colors == alpha != []
    assert difference(shown("b.avif")[..., 3], expected[..., 3]) < 1
