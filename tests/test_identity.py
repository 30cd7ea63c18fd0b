"""A picture is known by all of its pixels, and by none of its metadata."""

import shutil
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from imagecodecs import avif_encode
from PIL import Image

from benchmarks import SHARED
from tests.clips import clip
from tests.support import dive_picture, exiftool, ffmpeg, needs_shared
from uie_unfold.media.identity import identify, sketch, sketch_in
from uie_unfold.media.photo.items import with_metadata

TAGS = "-Rating=4", "-Subject=turtle", "-GPSLatitude=8", "-Artist=Ana", "-AllDates=2020:01:02 3:4:5"
PHOTOS = {
    "a.jpg": {},
    "progressive.jpg": {"progressive": True, "restart_marker_rows": 1},
    "a.png": {},
    "a.webp": {"lossless": True},
    "lossy.webp": {},
    "a.tif": {},
    "a.avif": {"speed": 10},
    "a.heic": {},
    "a.dng": {},
    "a.bmp": {},
}


def save(path, picture):
    if path.suffix == ".heic":
        pillow_heif.from_pillow(Image.fromarray(picture)).save(path)
    elif path.suffix == ".dng":
        with tifffile.TiffWriter(path) as dng:
            version = [(50706, "B", 4, (1, 4, 0, 0))]
            dng.write(np.zeros((8, 8, 3), "u1"), subfiletype=1, subifds=1, extratags=version)
            dng.write(picture[..., 1].astype("u2"), photometric="cfa", tile=(64, 64))
    else:
        Image.fromarray(picture).save(path, **PHOTOS[path.name])
    return path


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    for name in PHOTOS:
        save(folder / name, dive_picture(256, 192))
    return folder


def assert_tags_change_no_key(folder):
    before = {path: (identify(path), path.read_bytes()) for path in folder.iterdir()}
    exiftool("-overwrite_original", *TAGS, folder)
    for path, (identity, data) in before.items():
        assert path.read_bytes() != data, path
        assert identify(path) == identity, path
        assert sketch(path) == sketch_in(identity.key)


def test_tags_change_no_photos_key(photos, tmp_path):
    shutil.copytree(photos, tmp_path / "card", ignore=shutil.ignore_patterns("*.bmp"))
    assert_tags_change_no_key(tmp_path / "card")


@needs_shared
def test_tags_change_no_key_of_cameras_files(tmp_path):
    names = "heic/arrow.heic", "mpo/sugarshack.mpo", "raw/colorchart.dng"
    for name in (
        *names,
        "video/dolbyVision-hdr.MOV",
        "../failing/whole.rw2",
        "../failing/whole.orf",
    ):
        shutil.copyfile(SHARED / "samples/formats" / name, tmp_path / Path(name).name)
    assert_tags_change_no_key(tmp_path)


@pytest.mark.parametrize("name", PHOTOS)
def test_a_small_black_patch_changes_the_key(photos, tmp_path, name):
    picture = dive_picture(256, 192)
    picture[150:154, 100:104] = 0
    assert identify(save(tmp_path / name, picture)).key != identify(photos / name).key


@pytest.mark.parametrize("suffix", ["mp4", "mov", "mkv", "ts"])
def test_a_clip_is_its_pictures_and_sound_and_not_its_tags(uie, suffix):
    key = identify(source := clip(f"a.{suffix}", size=(64, 48))).key

    def copied(*options, before=()):
        ffmpeg(*before, "-i", source, "-c", "copy", *options, f"b.{suffix}")
        return identify(Path(f"b.{suffix}")).key

    assert copied("-metadata", "title=Reef", "-metadata", "location=+08.1+115.2/") == key
    assert copied("-an") != key
    assert copied("-t", 0.5) != key


def test_stored_keys_never_change():
    card = Path(__file__).with_name("released") / "0.3.0"
    keys = {
        "card/cropped.png": "d277e0d7dda33b48.07a31675b1374a94416c470843ee958b",
        "card/plain.jpg": "d8420297c9039219.ecd9269bc8aa4b8eeb9a424db1ec685c",
        "card/large.tif": "2b68e17eb026bb2d.11c0f7a1d651b7c83181df518c845d29",
        "card/trimmed.mp4": "661ec8b378b55fc9.7063e44c6c13300ccd0be07ecc179a35",
        "outputs/stamped.webp": "5c0a47192ff1133f.828887121491d756d85aa2c4c3c71c60",
        "outputs/stamped.heic": "41057600b8b4efb2.aaf56068a2a55314ce45c6a4b68b3dd5",
        "outputs/stamped.avif": "0d735443bf416d86.845b7cb136d7516c0af426cf36b81a8d",
    }
    assert {name: identify(card / name).key for name in keys} == keys


@pytest.mark.parametrize("orientation", range(1, 9))
def test_an_avifs_turns_and_mirrors_give_its_orientation(tmp_path, orientation):
    plain = avif_encode(dive_picture(32, 24), speed=10)
    data = with_metadata(plain, exif=None, xmp=None, icc=None, orientation=orientation)
    (tmp_path / "a.avif").write_bytes(data)
    assert identify(tmp_path / "a.avif").orientation == orientation


@settings(max_examples=300)
@given(
    name=st.sampled_from(list(PHOTOS)),
    changes=st.dictionaries(st.integers(0, 500), st.sampled_from([0, 1, 8, 127, 255]), max_size=8),
    length=st.none() | st.integers(0, 2000),
)
def test_a_damaged_photo_gets_a_key_too(photos, name, changes, length):
    data = bytearray((photos / name).read_bytes())
    for at, value in changes.items():
        data[at] = value
    path = photos.with_name(f"damaged-{name}")
    path.write_bytes(data[:length])
    assert sketch_in(identify(path).key) == sketch(path)
