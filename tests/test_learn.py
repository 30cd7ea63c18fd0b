from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps
from skimage import data

import uie_unfold
from tests.support import difference, dive_picture
from uie_unfold.learning.align import aligned
from uie_unfold.learning.names import candidates

ORIGINAL = Image.fromarray(dive_picture(480, 360, name="astronaut"))


def edited(picture):
    return uie_unfold.enhance(picture, warmth=0.8, exposure=-0.7, saturation=-0.4)


def touch(root, names):
    for name in names.split("|"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def test_names_are_matched_as_editors_write_them(tmp_path):
    touch(tmp_path / "a", "P1.ORF|P1.JPG|P12.jpg|IMG_0007.HEIC|one/G1.jpg|two/G1.jpg")
    touch(tmp_path / "a/out", "p1-Edit-2.tif|Reef P12 copy.png|IMG_E0007.jpg|two/g1.jpg|P13.jpg")
    found = candidates(tmp_path / "a", tmp_path / "a/out")
    assert {
        e.name: [p.relative_to(tmp_path / "a").as_posix() for p in o] for e, o in found.items()
    } == {
        "p1-Edit-2.tif": ["P1.JPG", "P1.ORF"],
        "Reef P12 copy.png": ["P12.jpg"],
        "IMG_E0007.jpg": ["IMG_0007.HEIC"],
        "g1.jpg": ["two/G1.jpg", "one/G1.jpg"],
        "P13.jpg": [],
    }


def test_edits_may_lie_beside_their_originals(tmp_path):
    touch(tmp_path, "P1.ORF|P1.JPG|P1-Edit.tif|P1-Edit-2.tif|P2.JPG")
    both = [tmp_path / "P1.JPG", tmp_path / "P1.ORF"]
    assert candidates(tmp_path, tmp_path) == {
        tmp_path / f"P1-Edit{n}.tif": both for n in ("", "-2")
    }


@pytest.mark.parametrize(
    ("degrees", "box", "turn"),
    [(0, (0, 0, 480, 360), 90), (0, (200, 40, 420, 200), 0), (-5, (90, 60, 300, 320), 0)],
)
def test_turned_cropped_and_straightened_edits_are_aligned(degrees, box, turn):
    def framed(picture):
        return picture.rotate(degrees, Image.Resampling.BICUBIC).crop(box)

    observed, _ = aligned(ORIGINAL, framed(edited(ORIGINAL)).rotate(turn, expand=True))
    assert difference(observed, framed(ORIGINAL).resize((256, 256), Image.Resampling.BILINEAR)) < 1


def test_other_views_and_added_borders_are_never_paired():
    swapped = np.array(ORIGINAL)
    swapped[:, :170] = np.roll(swapped[:, :170], 14, axis=0)
    others = Image.fromarray(dive_picture(480, 360)), Image.fromarray(swapped)
    for other in (*others, ImageOps.expand(ORIGINAL, 30, "white")):
        assert aligned(ORIGINAL, edited(other)) is None


def test_learn_takes_on_a_look_and_leaves_photos_in_air_alone(uie):
    Path("card").mkdir(), Path("done").mkdir()
    views = [(name, water) for name in ("coffee", "chelsea", "astronaut") for water in ("I", "II")]
    for number, (name, water) in enumerate(views):
        picture = Image.fromarray(dive_picture(240, 180, name=name, water=water))
        picture.save(f"card/P{number}.PNG")
        edited(picture).resize((200, 150)).save(f"done/p{number}-Edit.jpg", quality=95)
        if number == 3:
            assert "At least 5" in uie("learn", "card", "done", "-o", "mine.onnx", status=1).err
            assert not Path("mine.onnx").exists()
    ORIGINAL.save("done/P0 wrong.jpg")
    printed = uie("learn", "card", "done", "-o", "mine.onnx", "--steps", 25).out
    assert "P0 wrong.jpg: can't be aligned" in printed
    assert "no better" not in printed
    assert Path("mine_sheet.png").is_file()
    unseen = Image.fromarray(dive_picture(name="chelsea", water="IB"))
    before, after = (uie_unfold.enhance(unseen, model=name) for name in ("default", "mine.onnx"))
    assert difference(after, edited(unseen)) < 0.6 * difference(before, edited(unseen))
    air = data.stereo_motorcycle()[0]
    assert np.array_equal(uie_unfold.enhance(air, model="mine.onnx"), air)
