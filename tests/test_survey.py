from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage import data

from benchmarks.survey import lightness_range, unevenness
from tests.charts import chart_scene, corners, wet
from tests.support import difference, ffmpeg, pixels
from uie_unfold import Correction, enhance_files
from uie_unfold.color import lab
from uie_unfold.color.spaces import linear_to_srgb, srgb_to_linear

HEIGHT, WIDTH, STRIDE = 120, 160, 60


@cache
def ground():
    gravel = np.tile(data.gravel()[:, :WIDTH], (4, 1))[..., None] / 255
    return srgb_to_linear((0.05 + 0.75 * gravel) * [1, 0.93, 0.8])


def frame(index, *, stops=0.0, reflectance=1.0):
    """A lamp off the centre, which reaches the corners with less red, and through more haze."""
    y, x = np.indices((HEIGHT, WIDTH))[..., None]
    far = ((x - 65) ** 2 + (y - 55) ** 2) / 100**2
    seen = reflectance * ground()[index * STRIDE :][:HEIGHT]
    light = seen * [0.25, 0.5, 0.5] * np.exp(-far * [2, 1.3, 1.2]) + (0.5 + far) * [0, 0.003, 0.004]
    return np.rint(255 * linear_to_srgb((2**stops * light).clip(0, 1))).astype(np.uint8)


def transect(count=16, folder="dive"):
    Path(folder).mkdir(exist_ok=True)
    frames = [frame(index, stops=np.sin(index)) for index in range(count)]
    for index, picture in enumerate(frames):
        Image.fromarray(picture).save(f"{folder}/{index:02}.png")
    return frames


def results(folder):
    return [pixels(path) for path in sorted(Path(folder).glob("*.png"))]


def overlap_error(frames):
    shared = [(a[STRIDE:] / 255, b[:-STRIDE] / 255) for a, b in pairwise(frames)]
    return np.mean([lab.delta_e(*pair) for pair in shared])


def test_a_survey_evens_the_frame_and_gives_an_object_one_colour(uie):
    transect()
    uie("enhance", "dive", "--lock", "-o", "locked")
    uie("enhance", "dive", "--survey", "-o", "even")
    locked, even = results("locked"), results("even")
    assert unevenness(locked) > 12 > 3 > unevenness(even)
    assert lightness_range(locked) > 20 > 15 > lightness_range(even)
    assert overlap_error(even) < overlap_error(locked) / 2.5
    assert "16 already done" in uie("enhance", "dive", "--survey", "-o", "even").out


def test_a_cluster_gives_the_same_survey(uie):
    from distributed import LocalCluster

    transect()
    uie("enhance", "dive", "--survey", "-o", "here")
    local = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, processes=False, **local) as cluster:
        uie("enhance", "dive", "--survey", "-o", "there", "--scheduler", cluster.scheduler_address)
    assert np.array_equal(results("here"), results("there"))


def test_dark_ground_stays_darker_than_sand(uie):
    transect()
    uie("enhance", "dive", "--survey", "--save-correction", "rig.json")
    rig, patchy = Correction.load("rig.json"), np.where(np.arange(WIDTH) < 90, 0.2, 1)[:, None]
    sand, kelp, mixed = (
        lab.to_lab(rig.apply(frame(3, reflectance=r)) / 255)[..., 0] for r in (1, 0.2, patchy)
    )
    assert kelp.mean() < sand.mean() - 4
    assert mixed[:, :80].mean() < mixed[:, 100:].mean() - 20


def test_a_saved_survey_gives_the_same_pictures_and_suits_only_its_camera(uie):
    frames = transect()
    uie("enhance", "dive", "--survey", "--save-correction", "rig.json", "-o", "first")
    uie("enhance", "dive/03.png", "--correction", "rig.json", "-o", "again.png")
    assert np.array_equal(pixels("again.png"), pixels("first/03.png"))
    Image.fromarray(frames[0][:100]).save("other.png")
    assert "another camera" in uie("enhance", "other.png", "--correction", "rig.json", status=1).err
    assert "already" in uie("enhance", "dive", "--survey", "--correction", "rig.json", status=1).err
    assert "varies" in uie("lut", "--correction", "rig.json", "-o", "a.cube", status=1).err
    untouched = Correction.load("rig.json").adjusted(strength=0).apply(frames[1])
    assert np.array_equal(untouched, frames[1])


def test_the_pattern_stays_with_the_sensor_when_the_orientation_tag_flips(uie):
    frames = transect()
    uie("enhance", "dive", "--survey", "-o", "plain")
    for index, picture in enumerate(frames):
        tags = Image.Exif()
        tags[274] = (1, 3, 6, 8)[index % 4]
        Image.fromarray(picture).save(f"dive/{index:02}.png", exif=tags)
    uie("enhance", "dive", "--survey", "-o", "tagged")
    assert difference(results("plain"), results("tagged")) < 0.05


def test_few_frames_and_mixed_cameras_are_refused(uie):
    frames = transect(9)
    assert "at least 10 frames" in uie("enhance", "dive", "--survey", status=1).err
    tags = Image.Exif()
    tags[272] = "HERO9"
    Image.fromarray(frames[0]).save("dive/other.png", exif=tags)
    assert "other.png is HERO9 160×120" in uie("enhance", "dive", "--survey", status=1).err
    transect(10, "ten")
    assert {outcome.status for outcome in enhance_files("ten", survey=True)} == {"enhanced"}


def test_a_calibration_sets_a_surveys_colours(uie):
    transect()
    Image.fromarray(wet(chart_scene(), [0.22, 0.46, 0.46], [0, 0.002, 0.002])).save("chart.png")
    uie("calibrate", "chart.png", "-o", "site.json", "--corners", *corners())
    uie("enhance", "dive", "--survey", "--correction", "site.json", "-o", "true")
    corner = np.mean(results("true"), 0)[-30:, -30:].mean((0, 1)) / 255
    assert lab.delta_e(corner, linear_to_srgb(ground()).mean((0, 1))) < 5


@pytest.mark.parametrize("kind", ["clip", "12-bit"])
def test_clips_and_machine_cameras_get_the_same_survey(uie, kind):
    import tifffile

    frames = transect()
    uie("enhance", "dive", "--survey", "--denoise", 0, "-o", "photos")
    if kind == "clip":
        ffmpeg("-r", 2, "-i", "dive/%02d.png", "-crf", 5, "-pix_fmt", "yuv420p", "dive.mp4")
        uie("enhance", "dive.mp4", "--survey", "--denoise", 0, "-o", "even.mp4")
        Path("even").mkdir()
        ffmpeg("-i", "even.mp4", "even/%02d.png")
    else:
        Path("deep").mkdir()
        for index, picture in enumerate(frames):
            tifffile.imwrite(f"deep/{index:02}.tif", 16 * picture.astype(np.uint16))
        uie("enhance", "deep", "--survey", "--denoise", 0, "--format", "png", "-o", "even")
    assert difference(results("photos"), results("even")) < 6
