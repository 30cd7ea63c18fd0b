"""GeoTIFFs, made and read back by GDAL."""

import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import Image

import uie_unfold
from tests.support import difference, dive_picture, output_of, program, save_dive
from uie_unfold.image.framing import Framing
from uie_unfold.image.orientation import as_stored
from uie_unfold.jobs.photo import enhance_photo
from uie_unfold.jobs.settings import Settings
from uie_unfold.media.photo import files

PLACE = "-a_srs EPSG:32755 -a_ullr 0 256 320 0"
HOLE = np.s_[:, :100]


def gdal(command):
    name, *arguments = command.split()
    return output_of(program(name), *arguments)


def layout(path):
    info = json.loads(gdal(f"gdalinfo -json {path}"))
    wanted = "block", "type", "colorInterpretation", "noDataValue", "mask", "overviews"
    return info["geoTransform"], [{key: band.get(key) for key in wanted} for band in info["bands"]]


def geotiff(samples, options):
    tifffile.imwrite(
        "plain.tif", samples, photometric="rgb", extrasamples=[0] * (samples.shape[2] - 3)
    )
    internal = "--config GDAL_TIFF_INTERNAL_MASK YES"
    gdal(f"gdal_translate -q {internal} {PLACE} -co TILED=YES {options} plain.tif a.tif")
    gdal(f"gdaladdo -q {internal} a.tif 2 4")


@pytest.mark.parametrize(
    ("scale", "no_data"),
    [
        (np.uint8(1), 0),
        (np.uint8(1), 255),
        (np.uint16(257), 65535),
        (np.float32(1 / 255), -9999),
        (np.float32(1 / 255), np.nan),
    ],
)
def test_no_data_stays_empty_sways_nothing_and_claims_no_real_pixel(uie, scale, no_data):
    scene = dive_picture(320, 256)
    scene[100:110, 200:210], scene[120:130, 200:210] = (0, 1, 1), (254, 255, 254)
    samples = scene * scale
    samples[HOLE] = no_data
    geotiff(samples, f"-a_nodata {no_data}")
    uie("enhance", "a.tif", "-o", "b.tif", "--exposure", 0.01)
    assert layout("b.tif") == layout("a.tif")
    result, overview = (tifffile.imread("b.tif", key=page) for page in (0, 1))
    np.testing.assert_array_equal(result[HOLE], samples[HOLE])
    np.testing.assert_array_equal(overview[:, :50], samples[::2, :100:2])
    assert not (result[:, 100:] == no_data).any()
    assert difference(result[:, 100:] / scale, uie_unfold.enhance(scene[:, 100:])) < 4
    assert difference(overview[:, 50:] / scale, result[::2, 100::2] / scale) < 8


def test_a_mask_and_what_it_hides_are_unchanged(uie):
    samples = np.dstack([dive_picture(320, 256), np.full((256, 320), 255, "u1")])
    samples[HOLE] = 200, 9, 9, 0
    geotiff(samples, "-b 1 -b 2 -b 3 -mask 4")
    uie("enhance", "a.tif", "-o", "b.tif")
    assert layout("b.tif") == layout("a.tif")
    gdal("gdal_translate -q -b 1 -b 2 -b 3 -b mask b.tif back.tif")
    back = tifffile.imread("back.tif")
    assert np.array_equal(back[HOLE], samples[HOLE])
    assert back[:, 100:, 3].min() == 255
    assert difference(back[:, 100:, :3], uie_unfold.enhance(samples[:, 100:, :3])) < 4


@pytest.mark.parametrize("count", [1, 3])
def test_extra_bands_are_unchanged_and_are_not_taken_for_alpha(uie, count):
    bands = np.random.default_rng(0).integers(0, 256, (256, 320, count), "u1")
    geotiff(np.dstack([dive_picture(320, 256), bands]), "-co PHOTOMETRIC=RGB")
    uie("enhance", "a.tif", "-o", "b.tif")
    assert layout("b.tif") == layout("a.tif")
    result = tifffile.imread("b.tif")
    assert np.array_equal(result, np.dstack([uie_unfold.enhance(dive_picture(320, 256)), bands]))
    assert "extra bands" in uie("enhance", "a.tif", "-o", "b.png").out


@pytest.mark.parametrize("compression", [None, "jpeg"])
@pytest.mark.parametrize("orientation", [3, 6])
def test_a_ycbcr_tiff_is_turned_once_and_has_no_limit_of_pillows(
    uie, monkeypatch, compression, orientation
):
    stored = Image.fromarray(as_stored(dive_picture(), orientation)).convert("YCbCr")
    stored.save("a.tif", compression=compression, tiffinfo={274: orientation})
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    uie("enhance", "a.tif", "-o", "b.tif", "--strength", 0)
    with tifffile.TiffFile("b.tif") as written:
        assert written.pages.first.tags[274].value == orientation
        assert difference(written.asarray(), as_stored(dive_picture(), orientation)) < 4


def test_a_huge_tiff_is_refused_before_it_is_read(uie, monkeypatch):
    tifffile.imwrite("a.tif", shape=(30_000, 30_000, 3), dtype="u1")  # sparse
    monkeypatch.setattr(Path, "read_bytes", lambda _: pytest.fail("it was read whole"))
    with pytest.raises(uie_unfold.UserError, match="over the limit"):
        files.read_photo(Path("a.tif"))
    Path("a.tif").unlink()


def corners(path):
    info = json.loads(gdal(f"gdalinfo -json {path}"))
    return np.array(list(info["cornerCoordinates"].values())) if "geoTransform" in info else None


@pytest.mark.parametrize("options", ["", "-mo AREA_OR_POINT=Point"])
def test_a_smaller_or_cropped_geotiff_covers_its_own_ground(uie, options):
    geotiff(dive_picture(320, 256), options)
    uie("enhance", "a.tif", "-o", "b.tif", "--size", 100)
    np.testing.assert_allclose(corners("b.tif"), corners("a.tif"))
    assert b"UTM zone 55S" in gdal("gdalinfo b.tif")
    enhance_photo(
        Path("a.tif"), Path("c.tif"), "tiff", Settings(framing=Framing((0.5, 0, 1, 0.25)))
    )
    np.testing.assert_allclose(corners("c.tif")[[0, 2]], [[160, 256], [320, 192]])
    enhance_photo(Path("a.tif"), Path("d.tif"), "tiff", Settings(framing=Framing(degrees=10)))
    np.testing.assert_allclose(corners("d.tif")[4], [160, 128], atol=0.01)
    top_left, _, _, top_right, _ = corners("d.tif")
    assert np.degrees(np.arctan2(*(top_right - top_left)[::-1])) == pytest.approx(10, abs=0.01)


WORLD = "0.01\r\n0.002\r\n0,001\r\n-0.01\r\n\r\n500000.005\r\n4000000.005\r\n"


@pytest.mark.parametrize(
    ("picture", "sidecar", "output", "size"),
    [
        ("a.tif", "a.tfw", "b.tif", 999),
        ("A.TIF", "A.TFW", "b.jpg", 50),
        ("a.jpeg", "a.JgW", "b.png", 50),
        ("a.png", "A.pngw", "b.tiff", 77),
        ("a.bmp", "a.wld", "b.png", 999),
    ],
)
def test_a_world_file_follows_its_picture(uie, picture, sidecar, output, size):
    exif = Image.Exif()
    exif[274] = 6 if picture == "a.jpeg" else 1  # which maps ignore
    save_dive(Path(picture), exif=exif)
    Path(sidecar).write_text(WORLD)
    Path(picture).with_suffix(".PRJ").write_text("a system")
    uie("enhance", picture, "-o", output, "--size", size)
    np.testing.assert_allclose(corners(output), corners(picture), rtol=0, atol=0.002)
    assert Path("b.prj").read_text() == "a system"


def test_gdals_notes_keep_their_place_and_lose_their_statistics(uie):
    save_dive(Path("plain.png"))
    gdal(f"gdal_translate -q -stats {PLACE} plain.png a.png")
    gdal("gdal_translate -q -gcp 0 0 5 5 -gcp 160 0 9 5 -gcp 160 120 9 1 plain.png points.png")
    uie("enhance", *Path().glob("[ap][.o]*"), "-o", "out", "--size", 80, "--format", "jpeg")
    np.testing.assert_allclose(corners("out/a.jpg"), corners("a.png"))
    report = gdal("gdalinfo out/a.jpg")
    assert b"UTM zone 55S" in report
    assert b"STATISTICS" not in report
    assert b"(80,60) -> (9,1,0)" in gdal("gdalinfo out/points.jpg")


def test_a_rerun_keeps_sidecars_up_to_date_and_removing_the_location_removes_them(uie):
    def run(*options, status=0, source="in", output="out"):
        result = uie("enhance", source, "-o", output, "--json", *options, status=status)
        return result.json["files"][0]

    save_dive(Path("in/a.png"))
    Path("in/a.pgw").write_text(WORLD)
    assert [run()["status"], run()["status"]] == ["enhanced", "skipped"]
    Path("out/a.pgw").write_text(WORLD)  # as a mapping program may save it again
    assert run()["status"] == "skipped"
    Path("out/a.pgw").unlink()
    assert run()["status"] == "enhanced"
    Path("in/a.pgw").write_text(WORLD.replace("500000", "600000"))
    run()
    assert "600000.005" in Path("out/a.pgw").read_text()
    Path("out/a.pgw").write_text(WORLD)
    run("--remove-location", "--overwrite", output="out/a.png", source="in/a.png")
    assert sorted(path.name for path in Path("out").glob("[!.]*")) == ["a.png"]
    assert run("--remove-location")["status"] == "skipped"
    Path("in/a.pgw").write_text("0.01\n0\n")
    assert "a.pgw is damaged" in run("--overwrite", status=1)["error"]


def test_no_sidecar_of_the_users_is_changed(uie):
    save_dive(Path("a.tif"))
    originals = {"a.tfw": WORLD, "a.prj": "a system", "b.prj": "a shapefile's"}
    for name, text in originals.items():
        Path(name).write_bytes(text.encode())
    for output in ("a.tiff", "b.png"):
        result = uie("enhance", "a.tif", "-o", output, "--size", 50, "--overwrite", status=1)
        assert "is in the way" in result.out + result.err
        assert not Path(output).exists()
    uie("enhance", "a.tif", "-o", "a.jpg")
    uie("enhance", "a.tif", "-o", "a.jpg", "--remove-location", "--overwrite")
    assert {name: Path(name).read_bytes().decode() for name in originals} == originals
