"""Copies for others: smaller, cropped, and without the location."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps

from tests.clips import H264, clip, first_frame, stream
from tests.support import difference, dive_picture, exiftool, ffmpeg, pixels, probe, save_dive, tags
from uie_unfold import Correction
from uie_unfold.image.framing import Framing
from uie_unfold.image.picture import Picture
from uie_unfold.media import xmp
from uie_unfold.render.pipeline import render
from uie_unfold.render.recipe import Recipe

PLACE = [
    *("-GPSLatitude=12.345", "-GPSLatitudeRef=N", "-XMP:GPSLongitude=67.891", "-XMP:City=Dahab"),
    *("-XMP:LocationShownCity=Dahab", "-UserComment=Dahab", "-XMP-dc:Coverage=Dahab"),
]


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "heic", "avif"])
@pytest.mark.parametrize("strength", [0, 1])
def test_no_trace_of_the_place_is_left_in_a_photo(uie, suffix, strength):
    uie("enhance", save_dive(Path("plain.png")), "-o", f"a.{suffix}", "--strength", 0)
    kept = "-DateTimeOriginal=2024:05:06 07:08:09", "-Model=TG-6", "-XMP:Creator=Ana"
    exiftool("-overwrite_original", *PLACE, "-IPTC:City=Dahab", *kept, f"a.{suffix}")
    assert b"Dahab" in Path(f"a.{suffix}").read_bytes()
    uie("enhance", f"a.{suffix}", "-o", f"b.{suffix}", "--remove-location", "--strength", strength)
    assert b"Dahab" not in Path(f"b.{suffix}").read_bytes()
    found = tags(f"b.{suffix}")
    assert not [name for name in found if "GPS" in name]
    assert (found["Model"], found["Creator"]) == ("TG-6", "Ana")
    assert found["DateTimeOriginal"] == "2024:05:06 07:08:09"


@pytest.mark.parametrize("suffix", ["mp4", "mov", "mkv"])
def test_no_trace_of_the_place_is_left_in_a_clip(uie, suffix):
    Path("gps.srt").write_text("1\n00:00:00,000 --> 00:00:01,000\nGPS Dahab\n")
    text = "-c:s " + ("srt" if suffix == "mkv" else "mov_text")
    place = "-metadata location=+12.3450+067.8910/ -metadata comment=Dahab"
    date = "-metadata creation_time=2024-05-06T07:08:09Z"
    clip(f"a.{suffix}", f"{H264} {text} {place} {date} -map 0 -map 1 -map 2", inputs="-i gps.srt")
    if suffix != "mkv":
        exiftool("-overwrite_original", "-Keys:GPSCoordinates=12.345,67.891", *PLACE, f"a.{suffix}")
    uie("enhance", f"a.{suffix}", "-o", f"b.{suffix}", "--remove-location")
    assert not [w for w in (b"Dahab", b"12.345", b"loci") if w in Path(f"b.{suffix}").read_bytes()]
    found = probe(f"b.{suffix}")
    assert [track["codec_type"] for track in found["streams"]] == ["video", "audio"]
    assert found["format"]["tags"]["creation_time"].startswith("2024-05-06T07:08:09")


def test_a_smaller_photo_is_the_full_result_shrunk_and_says_its_size(uie):
    exif = Image.Exif()
    exif[274] = 6
    exif.get_ifd(34665).update({40962: 640, 40963: 480})
    save_dive(Path("a.png"), 640, 480, exif=exif)
    for name, size in (("full.png", 5000), ("small.png", 160)):
        uie("enhance", "a.png", "-o", name, "--size", size)
    full, small = (ImageOps.exif_transpose(Image.open(name)) for name in ("full.png", "small.png"))
    assert (full.size, small.size) == ((480, 640), (120, 160))
    assert difference(small, full.resize(small.size, Image.Resampling.LANCZOS)) < 0.3
    assert tags("small.png", "-ExifImageWidth") == {"ExifImageWidth": 160}


@pytest.mark.parametrize(
    "options",
    [
        f"{H264} -colorspace bt709",
        "-c:v libx264 -pix_fmt yuvj420p -colorspace bt709",
        "-c:v libx264 -pix_fmt yuv420p10le -color_trc arib-std-b67 -color_primaries bt2020 "
        "-colorspace bt2020nc",
    ],
)
def test_a_smaller_clip_keeps_its_colours_and_its_turn(uie, options):
    ffmpeg(
        "-i",
        clip("flat.mp4", options, size=(320, 240)),
        "-c",
        "copy",
        "-metadata:s:v",
        "rotate=90",
        "a.mp4",
    )
    uie("enhance", "a.mp4", "-o", "full.mp4")
    assert "changes its size" not in uie("enhance", "a.mp4", "-o", "small.mp4", "--size", 160).out
    full, small = stream("full.mp4"), stream("small.mp4")
    assert (small["width"], small["height"]) == (160, 120)
    for name in ("color_range", "color_space", "color_transfer", "side_data_list", "nb_frames"):
        assert small.get(name) == full.get(name)
    assert difference(first_frame("small.mp4"), first_frame("full.mp4", "scale=iw/2:ih/2")) < 5


def framed(picture, framing):
    return render(Picture.of(picture), Recipe(Correction.identity(), framing=framing)).pixels


@pytest.mark.parametrize("degrees", [-45, -7, 0, 0.3, 20])
@pytest.mark.parametrize("shape", [(90, 200), (200, 90)])
def test_straightening_leaves_no_empty_corner(degrees, shape):
    cut = framed(np.full((*shape, 3), 60000, np.uint16), Framing(degrees=degrees))
    assert cut.min() == 60000
    assert cut.shape[1] / cut.shape[0] == pytest.approx(shape[1] / shape[0], rel=0.04)


def test_a_crop_is_exact_and_a_turn_is_clockwise(tmp_path):
    picture = dive_picture(200, 200)
    assert np.array_equal(framed(picture, Framing((0.1, 0.25, 0.6, 1))), picture[50:, 20:120])
    turned = framed(picture, Framing(degrees=10))
    Image.fromarray(picture).rotate(-10, Image.Resampling.BICUBIC).save(tmp_path / "a.png")
    assert difference(turned, pixels(tmp_path / "a.png")[14:186, 14:186]) < 1.5


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "heic", "avif"])
def test_text_is_kept_only_where_it_holds_no_coordinate(uie, suffix):
    names = "ImageDescription Artist Software LensModel XPComment XPTitle UserComment Comment"
    names += " XMP-dc:Source XMP-dc:Description XMP-dc:Subject XMP:Label XMPToolkit XMP-rdf:About"
    names += " IPTC:Caption-Abstract DocumentName"
    places = [f"-{name}=at -17.5388, -149.8295" for name in names.split()]
    kept = "-Copyright=Ana, 2024", "-XMP-dc:Title=Manta at 18.5 m", "-XMP-dc:Subject=ray"
    exiftool("-overwrite_original", *places, *kept, "-XMP:Rating=4", save_dive(Path("a.jpg")))
    uie("enhance", "a.jpg", "-o", f"b.{suffix}", "--strength", 0)
    uie("enhance", f"b.{suffix}", "-o", f"c.{suffix}", "--remove-location")
    assert b"149.8295" in Path(f"b.{suffix}").read_bytes()
    assert b"149.8295" not in Path(f"c.{suffix}").read_bytes().replace(b"\0", b"")
    found = tags(f"c.{suffix}")
    expected = ["Ana, 2024", "Manta at 18.5 m", "ray", 4]
    assert [found[name] for name in ("Copyright", "Title", "Subject", "Rating")] == expected


@pytest.mark.parametrize(
    "body",
    [
        "<!-- 17.5388, 149.8295 -->",
        "<dc:subject><rdf:Bag><rdf:li>17.5388</rdf:li><rdf:li>149.8295</rdf:li></rdf:Bag></dc:subject>",
        '<dc:source rdf:resource="geo:17,149"/>',
        '<dc:relation rdf:parseType="Resource"><my:lon>149</my:lon></dc:relation>',
        "</rdf:Description><my:Place><my:x>149</my:x></my:Place><rdf:Description>",
    ],
)
def test_no_corner_of_an_xmp_packet_keeps_a_place(body):
    names = 'xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:my="urn:my:"'
    held = f'<rdf:Description dc:format="kept">{body}</rdf:Description>'
    packet = xmp.extended(None, [held.encode()]).replace(b"<rdf:RDF", f"<rdf:RDF {names}".encode())
    private = xmp.without_location(packet)
    assert b"kept" in private
    assert b"149" not in private


def test_the_rating_stays_in_the_standard_packet_of_a_long_xmp(uie):
    long = "-XMP-photoshop:History=" + "Dodged and burned. " * 4000
    exiftool("-overwrite_original", long, "-XMP:Rating=4", save_dive(Path("a.png")))
    uie("enhance", "a.png", "-o", "b.jpg")
    uie("enhance", "b.jpg", "-o", "c.jpg")
    for name in ("b.jpg", "c.jpg"):
        standard = Image.open(name).info["xmp"]
        assert xmp.values(standard, "http://ns.adobe.com/xap/1.0/") == {"Rating": "4"}
        assert tags(name, "-History") == tags("a.png", "-History")
        assert xmp.is_stamped(Path(name))


@pytest.mark.parametrize("name", ["b.png", "b.tif"])
def test_the_stamp_is_found_among_any_amount_of_metadata(uie, name):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    padding = np.random.default_rng(0).bytes(200_000)
    uie("enhance", save_dive(Path("a.png"), icc_profile=profile + padding), "-o", name)
    assert xmp.is_stamped(Path(name))
    assert not xmp.is_stamped(Path("a.png"))
