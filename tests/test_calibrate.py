import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage.color import deltaE_ciede2000, rgb2lab

from benchmarks import photos
from tests.charts import GAIN, center, chart_scene, corners, wet
from tests.support import ffmpeg, needs_shared, pixels, save_dive
from uie_unfold import Correction
from uie_unfold.calibration.measure import from_chart
from uie_unfold.color import lab
from uie_unfold.color.spaces import linear_to_srgb, srgb_to_linear
from uie_unfold.correction.step import IDENTITY, Step
from uie_unfold.jobs.still import Still, read_still

POINTS = np.array([center(index) for index in (0, 5, 23, 18)], float)


def save(picture, name="chart.png"):
    Image.fromarray(picture).save(name)
    return name


def error_of(picture, scene):
    return lab.delta_e(picture[::5, ::5] / 255, scene[::5, ::5]).mean()


def test_colour_difference_matches_scikit_image_and_sharmas_table():
    first, second = rgb2lab(np.random.default_rng(0).random((2, 1, 500, 3)))
    ours = np.linalg.norm(lab.differences(first, second), axis=-1)
    np.testing.assert_allclose(ours, deltaE_ciede2000(first, second), atol=1e-9)
    pair = np.array([[50, 2.6772, -79.7751], [50, 0, -82.7485]])
    assert np.linalg.norm(lab.differences(*pair)) == pytest.approx(2.0425, abs=1e-4)


def test_a_linear_step_is_the_matrix_in_linear_light():
    rng = np.random.default_rng(0)
    colors, matrix = 0.9 * rng.random((1, 5000, 3)), IDENTITY + rng.normal(0, 0.2, (3, 4))
    wanted = linear_to_srgb(srgb_to_linear(colors) @ matrix[:, :3].T + matrix[:, 3]).clip(0, 1)
    result = Correction(steps=[Step(matrix[None, None], linear=True)]).apply(colors)
    assert abs(result - wanted).max() < 2 / 65535


def test_white_that_the_camera_clipped_does_not_turn_pink():
    gains = Correction(steps=[Step(np.diag([3, 0.6, 0.7, 0])[None, None, :3], linear=True)])
    assert gains.apply(np.full((1, 1, 3), 255, np.uint8)).min() >= 254


@pytest.mark.parametrize("degrees", [0, 35, 90, 180, 250])
def test_a_chart_is_found_at_any_rotation_and_restores_the_whole_frame(uie, degrees):
    scene = chart_scene()
    photo = Image.fromarray(wet(scene)).rotate(degrees, Image.Resampling.BICUBIC)
    scores = uie("calibrate", save(np.asarray(photo)), "-o", "site.json", "--json").json["delta_e"]
    assert scores["before"] > 15
    assert scores["after"] <= scores["left_out"] < 1.5
    assert error_of(Correction.load("site.json").apply(wet(scene)), scene) < 1.5


def test_a_small_chart_in_a_large_photo_is_found():
    large = np.tile(wet(chart_scene())[:200, :200], (12, 16, 1))
    large[1500:1700, 900:1100] = Image.fromarray(wet(chart_scene())).resize((200, 200))
    assert from_chart(Still(large, None)).scores()["after"] < 2


def test_fingers_glare_and_clipping_do_not_move_the_fit():
    scene = chart_scene()
    photo = wet(scene, 1.8 * GAIN)  # which clips the white patch
    for index, color in ((0, (70, 190, 190)), (8, (200, 235, 240)), (22, (120, 170, 180))):
        x, y = center(index)
        photo[y - 28 : y + 28, x - 28 : x + 28] = color
    found = from_chart(Still(photo, None), POINTS)
    assert error_of(found.correction.apply(wet(scene, 1.8 * GAIN)), scene) < 1.5
    assert "1, 9, 23." in " ".join(found.notes)
    assert "Clipped patches: 1." in " ".join(found.notes)


def test_a_lost_red_is_said_and_its_noise_is_not_amplified(uie):
    photo = wet(chart_scene(), [0, 0.6, 0.7], [0, 0.04, 0.06])
    photo[..., 0] = np.random.default_rng(0).integers(0, 4, photo.shape[:2])
    assert "Red is gone" in uie("calibrate", save(photo), "-o", "site.json").out
    result = Correction.load("site.json").adjusted(denoise=0).apply(photo)
    x, y = center(20)
    grey = result[y - 20 : y + 20, x - 20 : x + 20]
    assert grey.std((0, 1)).max() < 2
    assert np.hypot(*lab.to_lab(grey.mean((0, 1)) / 255)[1:]) < 8


@pytest.mark.parametrize(
    "given",
    [
        corners(),
        [" ".join(corners()[::-1])],
        ["225,485", "575,255", "225,255", "575,485"],  # the outer corners, crossed
        ["0.3125,0.35", "0.6875,0.35", "0.6875,0.575", "0.3125,0.575"],
    ],
)
def test_corners_work_without_opencv(uie, monkeypatch, given):
    monkeypatch.setitem(sys.modules, "cv2", None)
    monkeypatch.delitem(sys.modules, "uie_unfold.calibration.find", raising=False)
    photo = save(wet(chart_scene()))
    assert '".[chart]"' in uie("calibrate", photo, status=1).err
    assert uie("calibrate", photo, "--json", "--corners", *given).json["delta_e"]["after"] < 1
    assert Path("chart_calibration_sheet.png").is_file()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "no colour chart"),
        (["--corners", *corners()], "no chart of these 24 colours"),
        (["--corners", "1,1", "2,2", "3,3", "4,4"], "no chart of these 24 colours"),
        (["--corners", "1,1", "2,2"], "takes X,Y X,Y X,Y X,Y"),
        (["--grey", "9000,5"], "800×800"),
        (["--time", "3"], "is no clip"),
    ],
)
def test_no_chart_gives_the_cause_and_writes_nothing(uie, arguments, cause):
    photo = save_dive(Path("dive.png"), 800, 800)
    assert cause in uie("calibrate", photo, *arguments, status=1).err
    assert [path.name for path in Path().iterdir()] == ["dive.png"]


def test_a_grey_card_becomes_neutral_at_its_own_brightness(uie):
    photo, (x, y) = wet(chart_scene(), backscatter=0), center(20)
    uie("calibrate", save(photo), "--grey", f"{x},{y}", "-o", "site.json")
    result = Correction.load("site.json").apply(photo)
    for x, y in map(center, (19, 20, 22)):
        before, after = (lab.to_lab(p[y, x] / 255) for p in (photo, result))
        assert after == pytest.approx([before[0], 0, 0], abs=1.2)
    photo[:50] = 255
    assert "clipped" in uie("calibrate", save(photo), "--grey", "20,20", status=1).err


@pytest.mark.parametrize(
    ("header", "line"),
    [
        ("B,R,G", "{2},{0},{1}"),
        ("\ufeffMy chart\n\nName;Red;Green;Blue;", "patch;{},0;{},0;{},0;\n;;;;"),
        ("no\tsRGB R\tsRGB G\tsRGB B", "1\t{}\t{}\t{}\r"),
    ],
)
def test_another_chart_is_read_from_a_csv(uie, header, line):
    colors = np.random.default_rng(0).integers(40, 230, (15, 3))
    text = "\n".join([header, *(line.format(*color) for color in colors)])
    Path("own.csv").write_text(text, encoding="utf-8")
    photo = save(wet(chart_scene(colors / 255, 5)))
    found = uie(
        "calibrate", photo, "--reference", "own.csv", "--json", "--corners", *corners(15, 5)
    )
    assert found.json["delta_e"]["after"] < 1.5


def test_a_calibration_from_a_clip_serves_enhance_and_lut(uie):
    scene = chart_scene()
    save(wet(scene[::-1] * 0), "0.png"), save(wet(scene), "1.png"), save(wet(scene), "2.png")
    ffmpeg("-framerate", 1, "-i", "%d.png", "-pix_fmt", "yuv420p", "-colorspace", 6, "dive.mp4")
    uie("calibrate", "dive.mp4", status=1)
    uie("calibrate", "dive.mp4", "--time", "0:01", "-o", "site.json")
    uie("enhance", "1.png", "--correction", "site.json", "-o", "out.png")
    uie("lut", "--correction", "site.json", "-o", "site.cube")
    ffmpeg("-i", "1.png", "-vf", "lut3d=site.cube", "lut.png")
    assert max(error_of(pixels(name), scene) for name in ("out.png", "lut.png")) < 2.5


@needs_shared
def test_the_real_chart_is_found_among_printed_ones():
    for path, centers in photos.charts().items():
        still = read_still(path)
        found = from_chart(still)
        assert abs(found.outlines.mean(1) / still.pixels.shape[1::-1] - centers).max() < 0.04
        assert found.scores()["after"] < 0.55 * found.scores()["before"]
