import io
import os
import struct
import zlib
from dataclasses import replace
from pathlib import Path

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageCms, ImageOps

import uie_unfold
from benchmarks import SAMPLES
from tests.support import difference, dive_picture, exiftool, needs_shared, pixels, save_dive, tags
from uie_unfold.color.spaces import linear_to_srgb, srgb_to_linear
from uie_unfold.evaluation.metrics import delta_e, psnr
from uie_unfold.image.orientation import as_stored
from uie_unfold.media.faults import DAMAGED
from uie_unfold.media.formats import format_of
from uie_unfold.media.photo import icc
from uie_unfold.media.photo.files import read_photo, write_photo
from uie_unfold.media.photo.value import Photo, rescale

pillow_heif.register_heif_opener()
SUFFIXES = ["jpg", "png", "tif", "webp", "heic", "avif"]
CAMERA = {
    "DateTimeOriginal": "2024:05:06 07:08:09",
    "Make": "Acme",
    "Model": "Diver 3",
    "LensModel": "8 mm",
    "GPSLatitude": 12.5,
    "GPSLatitudeRef": "N",
}


def shown(path):
    return np.asarray(ImageOps.exif_transpose(Image.open(path)).convert("RGB"))


def tagged(path, orientation=1):
    """A 150×101 JPEG with a camera's tags."""
    Image.fromarray(as_stored(dive_picture(150, 101), orientation)).save(
        path, quality=98, subsampling=0
    )
    written = [f"-EXIF:{name}={value}" for name, value in CAMERA.items()]
    written += [f"-Orientation#={orientation}", "-XMP:Title=Reef", "-IPTC:Keywords=coral"]
    exiftool("-overwrite_original", *written, path)
    return path


@pytest.mark.parametrize("first", SUFFIXES)
def test_camera_tags_survive_every_conversion(uie, first):
    os.utime(tagged(Path("a.jpg"), 6), (1e9, 1e9))
    uie("enhance", "a.jpg", "-o", f"b.{first}", "--strength", 0)
    for second in SUFFIXES:
        uie("enhance", f"b.{first}", "-o", f"c.{second}")
        assert psnr(shown(f"c.{second}"), uie_unfold.enhance(shown(f"b.{first}"))) > 30
        assert Path(f"c.{second}").stat().st_mtime == 1e9
    for found in map(tags, (f"c.{second}" for second in SUFFIXES)):
        assert found.items() >= (CAMERA | {"Title": "Reef"}).items()


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_all_eight_orientations_display_upright(uie, suffix):
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[274] = orientation
        Image.fromarray(as_stored(dive_picture(150, 101), orientation)).save("a.png", exif=exif)
        uie("enhance", "a.png", "-o", f"{orientation}.{suffix}")
        assert (
            difference(shown(f"{orientation}.{suffix}"), uie_unfold.enhance(dive_picture(150, 101)))
            < 4
        )


def test_strength_zero_leaves_a_jpegs_pixels_alone(uie, tmp_path):
    uie("enhance", save_dive(tmp_path / "a.jpg"), "--strength", 0)
    assert np.array_equal(pixels("a_enhanced.jpg"), pixels("a.jpg"))


def test_quality_sets_the_size(uie, tmp_path):
    uie("enhance", save_dive(tmp_path / "a.jpg"), "-o", "b.jpg")
    uie("enhance", "a.jpg", "-o", "c.jpg", "--quality", 30)
    assert Path("c.jpg").stat().st_size < Path("b.jpg").stat().st_size / 2


@pytest.mark.parametrize(("suffix", "bits"), [("png", 16), ("tif", 16), ("heic", 10), ("avif", 10)])
def test_depth_and_alpha_are_kept(uie, suffix, bits):
    rng = np.random.default_rng(0)
    deep = dive_picture() * np.uint16(256) + rng.integers(0, 256, (120, 160, 3), np.uint16)
    deep = np.dstack([deep, rng.integers(40000, 65535, (120, 160), np.uint16)])
    source = Path(f"a.{suffix}")
    write_photo(
        Photo(pixels=deep, format=format_of(source), bits=bits), source, format_of(source), None, {}
    )
    uie("enhance", source, "-o", f"b.{suffix}")
    before, after = read_photo(source), read_photo(Path(f"b.{suffix}"))
    depth = tags(f"b.{suffix}", "-BitDepth", "-BitsPerSample", "-ImagePixelDepth")
    assert after.bits == bits
    assert {str(value).split()[0] for value in depth.values()} == {str(bits)}
    assert len(np.unique(after.pixels[..., 1])) > 500
    assert np.array_equal(after.pixels[..., 3], before.pixels[..., 3])
    assert difference(after.pixels, uie_unfold.enhance(before.pixels)) < (1 if bits == 16 else 900)


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("a.jpg", "L", {}),
        ("a.jpg", "CMYK", {}),
        ("a.jpg", "RGB", {"progressive": True}),
        ("a.png", "P", {}),
        ("a.png", "LA", {}),
        ("a.png", "1", {}),
        ("a.tif", "P", {}),
        ("a.tif", "L", {}),
        ("a.tif", "CMYK", {}),
        ("a.tif", "RGB", {"compression": "tiff_lzw"}),
        ("a.tif", "YCbCr", {"compression": "jpeg"}),
        ("a.webp", "RGBA", {"lossless": True}),
        ("a.avif", "L", {}),
        ("a.heic", "L", {}),
    ],
)
def test_unusual_modes_give_their_rgb_twins_result(uie, name, mode, options):
    Image.fromarray(dive_picture()).convert(mode).save(name, **options)
    uie("enhance", name, "-o", "out")
    assert difference(pixels(f"out/{name}"), uie_unfold.enhance(pixels(name))) < 2.5


def test_a_planar_big_endian_geotiff_keeps_its_place_on_the_map(uie):
    place = (33922, "d", 6, (0, 0, 0, 500000.5, 4000000.25, 0))
    planes = (dive_picture() * np.uint16(257)).transpose(2, 0, 1)
    options = {"photometric": "rgb", "planarconfig": "separate", "byteorder": ">", "bigtiff": True}
    tifffile.imwrite("a.tif", planes, extratags=[place], **options)
    uie("enhance", "a.tif", "-o", "b.tif")
    with tifffile.TiffFile("b.tif") as written:
        assert written.pages[0].tags[33922].value == place[3]
        assert difference(written.asarray() / 257, uie_unfold.enhance(dive_picture())) < 0.5


P3 = imagecodecs.cms_profile(
    "rgb", whitepoint=(0.3127, 0.329), primaries=(0.68, 0.32, 0.265, 0.69, 0.15, 0.06), gamma=2.2
)


def convert(image, source, target):
    profiles = (io.BytesIO(p or imagecodecs.cms_profile("srgb")) for p in (source, target))
    return ImageCms.profileToProfile(image, *profiles)


@pytest.mark.parametrize("profile", [P3, imagecodecs.cms_profile("adobergb")], ids=["p3", "adobe"])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_wide_gamut_photo_looks_like_its_srgb_twins_result(uie, profile, suffix):
    convert(Image.fromarray(dive_picture()), None, profile).save("a.png", icc_profile=profile)
    uie("enhance", "a.png", "-o", f"b.{suffix}")
    result, twin = Image.open(f"b.{suffix}"), convert(Image.open("a.png"), profile, None)
    assert result.info["icc_profile"] == profile
    expected = np.asarray(uie_unfold.enhance(np.asarray(twin)))
    limit = 0.6 if suffix in ("png", "tif") else 2.5
    assert delta_e(np.asarray(convert(result, profile, None)), expected) < limit


def test_a_cameras_adobe_rgb_mark_is_honoured(uie, tmp_path):
    exiftool(
        "-overwrite_original",
        "-ColorSpace#=65535",
        "-InteropIndex#=R03",
        save_dive(tmp_path / "a.jpg"),
    )
    uie("enhance", "a.jpg", "-o", "b.jpg")
    assert "adobe" in tags("b.jpg", "-ProfileDescription")["ProfileDescription"].lower()


def test_hdr_codes_become_srgb_in_a_format_without_them(uie):
    photo = Photo(pixels=rescale(dive_picture(), 16), format="avif", bits=10)
    write_photo(replace(photo, color_codes=(9, 18)), Path("a.avif"), "avif", None, {})
    uie("enhance", "a.avif", "-o", "b.heic")
    assert read_photo(Path("b.heic")).color_codes == (9, 18)
    assert "sRGB" in uie("enhance", "a.avif", "-o", "b.jpg").out


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_one_pixel_works(uie, tmp_path, suffix):
    uie("enhance", save_dive(tmp_path / f"a.{suffix}", 1, 1), "-o", "out")
    assert Image.open(f"out/a.{suffix}").size == (1, 1)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("kept", [0, 0.004, 0.03, 0.6, 0.97])
def test_a_truncated_photo_gets_one_line_and_no_output(uie, tmp_path, suffix, kept):
    path = save_dive(tmp_path / f"a.{suffix}", 640, 480)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    (line,) = uie("enhance", path.name, "-o", "out", status=1).err.splitlines()
    assert line.startswith(f"a.{suffix}: is ")
    assert not list(Path("out").glob("*"))


def test_a_mislabelled_photo_is_written_as_its_name_says(uie, tmp_path):
    save_dive(tmp_path / "a.jpg", format="PNG")
    assert "really a PNG" in uie("enhance", "a.jpg", "-o", "out").out
    assert Image.open("out/a.jpg").format == "JPEG"


def test_the_pixel_limit_is_enforced_from_the_header(uie, tmp_path):
    data = save_dive(tmp_path / "a.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", 90000, 90000) + data[24:29]
    Path("a.png").write_bytes(data[:12] + header + zlib.crc32(header).to_bytes(4) + data[33:])
    assert "400 megapixels" in uie("enhance", "a.png", status=1).err


@pytest.mark.parametrize("suffix", ["png", "tif", "webp", "avif"])
def test_further_frames_are_never_lost_silently(uie, suffix):
    frames = [Image.fromarray(dive_picture(water=water)) for water in ("I", "5C")]
    frames[0].save(f"a.{suffix}", save_all=True, append_images=frames[1:])
    assert "Save" in uie("enhance", f"a.{suffix}", status=1).err


def test_png_text_and_jpeg_iptc_survive(uie, tmp_path):
    exiftool(
        "-overwrite_original",
        "-PNG:Comment=Salty",
        "-IPTC:Keywords=coral",
        save_dive(tmp_path / "a.png"),
    )
    uie("enhance", "a.png", tagged(Path("a.jpg")), "-o", "out")
    assert tags("out/a.png", "-Comment", "-Keywords") == {"Comment": "Salty", "Keywords": "coral"}
    assert tags("out/a.jpg", "-Keywords") == {"Keywords": "coral"}


@needs_shared
@pytest.mark.parametrize(
    "name",
    [
        "photos/test_image.jpg",
        "photos/P1000367.JPG",
        "photos/field_work_1.jpg",
        "photos/PXL_20230303_233202557.jpg",
        "formats/icc/xmp_test.jpg",
        "formats/icc/ultraHDR.jpg",
        "formats/heic/arrow.heic",
    ],
)
def test_real_files_keep_all_metadata_and_show_no_old_picture(uie, name):
    source, result = SAMPLES / name, Path("out", Path(name).name)
    uie("enhance", source, "-o", "out", "--exposure", -2)
    groups = "-G1", "-a", "-EXIF:all", "-MakerNotes:all", "-XMP:all", "-IPTC:all"
    before, after = tags(source, *groups), tags(result, *groups)
    stale = ("PreviewImage", "ThumbnailOffset", "hdrgm", "Container")
    assert [k for k in before if after.get(k) != before[k] and not any(s in k for s in stale)] == []
    assert not any("hdrgm" in key or "Container" in key for key in after)
    assert Image.open(result).info.get("icc_profile") == Image.open(source).info.get("icc_profile")
    assert shown(result).shape == shown(source).shape
    for preview in tags(result, "-preview:all"):
        brightness = pixels(io.BytesIO(exiftool("-b", f"-{preview}", result))).mean()
        assert brightness == pytest.approx(pixels(result).mean(), rel=0.2)


@needs_shared
def test_raw_becomes_16_bit_tiff_with_its_tags(uie):
    raw = Path("a.DNG")
    raw.write_bytes((SAMPLES / "formats/raw/colorchart.dng").read_bytes())
    exiftool(
        "-overwrite_original",
        *(f"-EXIF:{k}={v}" for k, v in CAMERA.items()),
        "-Orientation#=6",
        raw,
    )
    uie("enhance", raw)
    result = tifffile.imread("a_enhanced.tif")
    assert result.dtype == np.uint16
    assert result.shape[0] > result.shape[1]
    assert tags("a_enhanced.tif").items() >= CAMERA.items()
    assert "Orientation" not in tags("a_enhanced.tif")
    Path("cut.dng").write_bytes(raw.read_bytes()[:2_000_000])
    assert "cut off" in uie("enhance", "cut.dng", status=1).err
    assert (
        "to DNG" in uie("enhance", SAMPLES / "formats/raw/GOPR0024.GPR", "-o", "out", status=1).err
    )


def test_a_jpegs_density_and_a_profile_of_several_segments_survive(uie):
    profile = icc.named_profile("adobergb").ljust(150_000, b"\0")
    uie("enhance", save_dive(Path("a.jpg"), dpi=(300, 240), icc_profile=profile), "-o", "b.jpg")
    info = Image.open("b.jpg").info
    assert (info["dpi"], info["icc_profile"]) == ((300, 240), profile)


@pytest.mark.parametrize("chroma", ["444", "422", "420", "440", "411"])
def test_a_jpegs_chroma_subsampling_follows_the_input(uie, chroma):
    Path("a.jpg").write_bytes(imagecodecs.jpeg8_encode(dive_picture(), 90, subsampling=chroma))
    uie("enhance", "a.jpg", "-o", "b.jpg")
    assert Image.open("b.jpg").layer == Image.open("a.jpg").layer


@pytest.mark.parametrize("chroma", [420, 422, 444])
def test_heic_and_avif_keep_their_chroma_and_profile(uie, chroma):
    save_dive(Path("a.heic"), chroma=chroma)
    save_dive(Path("a.avif"), subsampling=":".join(str(chroma)))
    uie("enhance", "a.heic", "a.avif", "-o", "out")
    for name in ("a.heic", "a.avif"):
        wanted = "-ChromaFormat", "-GeneralProfileIDC"
        assert tags(f"out/{name}", *wanted) == tags(name, *wanted) != {}


@pytest.mark.parametrize("options", [{}, {"progressive": True}])
def test_a_jpeg_that_libjpeg_finds_corrupt_is_never_called_enhanced(uie, options):
    data = save_dive(Path("a.jpg"), 640, 480, quality=95, **options).read_bytes()
    middle = len(data) * 3 // 4
    Path("a.jpg").write_bytes(data[:middle] + bytes(2000) + data[middle + 2000 :])
    outcome = uie("enhance", "a.jpg", "--json", status=1).json["files"][0]
    assert (outcome["status"], "damaged" in outcome["error"]) == ("recovered", True)


@pytest.mark.parametrize("mode", ["RGB", "P", "L"])
def test_a_bmp_becomes_a_png(uie, mode):
    Image.fromarray(dive_picture()).convert(mode).save("a.BMP")
    uie("enhance", "a.BMP")
    assert np.array_equal(
        pixels("a_enhanced.png"), uie_unfold.enhance(Image.open("a.BMP")).convert("RGB")
    )


@pytest.mark.parametrize("gamma", [1.0, 1 / 1.8])
def test_a_pngs_gamma_is_honoured(uie, gamma):
    light = srgb_to_linear(dive_picture() / 255)
    encoded = imagecodecs.png_encode(np.rint(65535 * light**gamma).astype("u2"))
    body = b"gAMA" + round(gamma * 1e5).to_bytes(4)
    chunk = (4).to_bytes(4) + body + zlib.crc32(body).to_bytes(4)
    Path("a.png").write_bytes(encoded[:33] + chunk + encoded[33:])
    uie("enhance", "a.png", "-o", "b.png", "--denoise", 0)
    result = (imagecodecs.imread("b.png") / 65535) ** (1 / gamma)
    assert (
        difference(255 * linear_to_srgb(result), uie_unfold.enhance(dive_picture(), denoise=0)) < 1
    )


@pytest.mark.parametrize(("kind", "count"), [(2, 768), (3, 1), (3, 7), (3, 12)])
def test_a_tiff_whose_palette_has_a_wrong_type_or_length_is_called_damaged(uie, kind, count):
    Image.fromarray(dive_picture()).quantize(64).save("a.tif")
    whole, damaged = (struct.pack("<HHI", 320, *field) for field in ((3, 768), (kind, count)))
    Path("a.tif").write_bytes(Path("a.tif").read_bytes().replace(whole, damaged))
    assert DAMAGED in uie("enhance", "a.tif", status=1).err


@pytest.mark.parametrize("name", ["b.png", "b.avif", "b.heic"])
def test_an_avifs_colour_codes_that_do_not_exist_are_ignored(uie, name):
    data = bytes(imagecodecs.avif_encode(dive_picture(), speed=10, primaries=1, transfer=13))
    Path("a.avif").write_bytes(data.replace(b"nclx\0\1\0\x0d", b"nclx\1\1\1\x0d"))
    assert b"nclx\1" in Path("a.avif").read_bytes()
    assert read_photo(Path("a.avif")).color_codes is None
    uie("enhance", "a.avif", "-o", name)
