"""Nothing is lost from a file unless the summary names it, and every output is stamped."""

import base64
import json
import re
from pathlib import Path

import numpy as np
import pillow_heif
import pytest
from PIL import Image

import uie_unfold
from benchmarks import SAMPLES
from tests.clips import H264, clip
from tests.support import exiftool, needs_shared, pixels, save_dive, tags
from uie_unfold.media import xmp
from uie_unfold.media.boxes import box, boxes, inside, joined
from uie_unfold.media.formats import format_of, is_video
from uie_unfold.version import VERSION

pillow_heif.register_heif_opener()
# Groups and tags that describe the file's encoding, which is new, and not what it shows.
ENCODING = re.compile(
    r"(ExifTool|System|File|Composite|JFIF|Adobe|M2TS|AC3|Matroska|RIFF|MPEG|Track\d+|Meta):"
    r"|QuickTime:(?!CreateDate)|PNG:(Filter|Inter|Compr|Bit|ColorType|Background|Signif)"
    r"|UserData:Unknown_free|ItemList:Encoder|XMP-x:|XMP-xmpNote:|H264:Image|IFD\d:(Thumbnail|Preview|Strip|Tile|Rows|Compr|Bits"
    r"|Photometric|Planar|Predictor|Sample|Extra|YCbCr|Reference|Subfile|FillOrder|Image[WH])"
)
# What each note accounts for.
NAMED = {
    "extras after the main": r"MPF|MPImage|XMP-(hdrgm|Container|GCamera)|Olympus:PreviewImage",
    "Samsung's trailer": "Samsung:",
    "AVCHD's exposure": "H264:",
    "Lightroom's": "XMP-crs:",
    "unedited picture": "XMP-GImage:",
    "RAW's MakerNote": r"IFD0:|SubIFD|IFD1|ICC|MakerNote|Canon|Nikon",
    "gain and depth": "XMP-hdrgm|XMP-apdi|XMP-HDRGainMap",
}


def view(path):
    return json.loads(exiftool("-j", "-n", "-a", "-u", "-G1", path))[0]


def samples():
    found = [*SAMPLES.glob("formats/*/*"), *SAMPLES.glob("faults/*"), *SAMPLES.glob("photos/*1.*")]
    refused = ("GOPR0024.GPR", "jxl.dng")
    return [path for path in sorted(found) if format_of(path) and path.name not in refused]


@needs_shared
@pytest.mark.parametrize("source", samples(), ids=lambda path: path.name)
def test_exiftool_sees_no_loss_that_the_summary_did_not_name(source, tmp_path):
    # Warmth, so that photos taken in air are encoded too.
    (outcome,) = uie_unfold.enhance_files(source, tmp_path, warmth=0.1, preset="ultrafast", end=0.3)
    before, after = view(source), view(outcome.output)
    excused = [pattern for words, pattern in NAMED.items() if words in str(outcome.notes)]
    # A value may move to another group, as from AVCHD's stream into XMP.
    kept = {(name.partition(":")[2], str(value)) for name, value in after.items()}
    lost = {
        name: (value, after.get(name))
        for name, value in before.items()
        if name != "SourceFile"
        and not ENCODING.match(name)
        and not any(re.match(pattern, name) for pattern in excused)
        and after.get(name) != value
        and (
            (is_video(source) and name.startswith(("Keys", "UserData")))
            or (name.partition(":")[2], str(value)) not in kept
        )
    }
    assert lost == {}
    assert f"uie-unfold {VERSION}" in str(after.values())


@needs_shared
def test_avchds_date_and_camera_are_kept(uie):
    uie("enhance", SAMPLES / "formats/video/sony-a7m3.mts", "-o", "b.mp4", "--preset", "ultrafast")
    assert tags("b.mp4", "-Make", "-Model", "-DateTimeOriginal", "-QuickTime:CreateDate") == {
        "Make": "Sony",
        "Model": "ILCE-7M3",
        "DateTimeOriginal": "2019:04:24 22:24:00+02:00",
        "CreateDate": "2019:04:24 20:24:00",
    }


@pytest.mark.parametrize("suffix", ["mp4", "mov"])
def test_a_clips_xmp_keys_and_makers_boxes_stay_where_they_were(uie, suffix):
    source = clip(f"a.{suffix}", seconds=0.3)
    written = "-XMP:Title=Reef", "-XMP:Rating=4", "-Keys:Model=Phone 9", "-UserData:Make=Acme"
    exiftool("-overwrite_original", *written, source)
    hilights = box(b"HMMT", bytes([0, 0, 0, 1, 0, 0, 0, 99]))
    top = dict(boxes(source.read_bytes()))
    # A longer index goes at the end, so that the pictures stay where it says they are.
    index = joined([(k, p + hilights * (k == b"udta")) for k, p in boxes(top[b"moov"])])
    without = source.read_bytes().replace(b"moov", b"free", 1)
    source.write_bytes(without + box(b"moov", index) + box(b"sefd", b"slow motion"))
    notes = uie("enhance", source, "-o", f"b.{suffix}", "--json").json["files"][0]["notes"]
    assert ["Samsung" in note for note in notes] == [True]
    after = view(f"b.{suffix}")
    names = "XMP-dc:Title", "XMP-xmp:Rating", "Keys:Model", "UserData:Make"
    assert [after[name] for name in names] == ["Reef", 4, "Phone 9", "Acme"]
    assert hilights in inside(Path(f"b.{suffix}").read_bytes(), b"moov", b"udta")
    assert "MKV can't hold" in uie("enhance", source, "-o", "b.mkv").out


@pytest.mark.parametrize(
    "suffix", ["jpg", "png", "tif", "webp", "heic", "avif", "mp4", "mov", "mkv"]
)
@pytest.mark.parametrize("strength", [0, 0.5])
def test_every_output_is_stamped_once_and_known_without_its_record(uie, suffix, strength):
    source = Path(f"a.{suffix}")
    if is_video(source):
        clip(source, H264, seconds=0.2)
    else:
        save_dive(source)
    assert not xmp.is_stamped(source)
    uie("enhance", source, "-o", f"b.{suffix}", "--strength", strength)
    assert xmp.is_stamped(Path(f"b.{suffix}"))
    if not strength and not is_video(source):
        assert np.array_equal(pixels(f"b.{suffix}"), pixels(source))
    if suffix != "mkv":
        found = view(f"b.{suffix}")
        assert json.loads(found["XMP-uie:EnhancementSettings"])["strength"] == strength
        assert found["XMP-uie:EnhancementModel"].startswith("default ")
    uie("enhance", f"b.{suffix}", "-o", f"c.{suffix}", "--warmth", 0.25)
    assert Path(f"c.{suffix}").read_bytes().count(b"uie:EnhancementSettings") == 1


@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_a_long_xmp_is_kept_but_for_the_old_picture_and_unapplied_settings(uie, suffix):
    Path("long.txt").write_text(story := "reef " * 20_000 + "end")
    old = base64.b64encode(save_dive(Path("old.jpg")).read_bytes())
    written = "-XMP:Description<=long.txt", "-XMP-GImage:ImageData<=old.jpg", "-XMP-crs:Tint=9"
    exiftool("-overwrite_original", "-XMP:Rating=3", *written, save_dive(Path("a.jpg")))
    assert old[:60] in Path("a.jpg").read_bytes()
    out = uie("enhance", "a.jpg", "-o", f"b.{suffix}").out
    assert "unedited picture" in out
    assert "Lightroom" in out
    assert old[:60] not in Path(f"b.{suffix}").read_bytes()
    assert tags(f"b.{suffix}", "-Description", "-Rating", "-Tint") == {
        "Description": story,
        "Rating": 3,
    }


def test_settings_that_lightroom_has_applied_are_history_and_stay(uie):
    exiftool(
        "-overwrite_original",
        "-XMP-crs:Tint=9",
        "-XMP-crs:AlreadyApplied=True",
        save_dive(Path("a.jpg")),
    )
    uie("enhance", "a.jpg", "-o", "b.jpg")
    assert tags("b.jpg", "-Tint") == {"Tint": 9}


@pytest.mark.parametrize(
    ("trailer", "named"), [(b"MotionPhoto_Data..SEFT", "Samsung"), (b"\0\0\0\x18ftypmp42", "clip")]
)
def test_what_follows_a_jpeg_is_named(uie, trailer, named):
    path = save_dive(Path("a.jpg"))
    path.write_bytes(path.read_bytes() + trailer)
    assert named in uie("enhance", path).out


def test_a_copied_mpo_still_finds_its_second_picture(uie):
    second = Image.new("RGB", (160, 120), "red")
    save_dive(Path("a.jpg"), format="MPO", save_all=True, append_images=[second])
    uie("enhance", "a.jpg", "-o", "b.jpg", "--strength", 0)
    with Image.open("b.jpg") as copy:
        copy.seek(1)
        assert copy.getpixel((9, 9))[0] > 250


def test_metadata_that_another_format_cannot_hold_is_named(uie):
    exiftool("-overwrite_original", "-IPTC:Keywords=coral", save_dive(Path("a.jpg")))
    assert "IPTC" in uie("enhance", "a.jpg", "-o", "b.webp").out
