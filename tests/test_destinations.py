"""No picture's output replaces another's, and a folder for others is safe to send whole."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import uie_unfold
from tests.clips import clip
from tests.studio import Client
from tests.support import dive_picture, exiftool, pixels, redact, save_dive
from uie_unfold.files import partial_path

GPS, EXIF, TIME_TAKEN = 34853, 34665, 36867


def shot(name, width=64, taken=None):
    tags = Image.Exif()
    tags[GPS] = {1: "S", 2: (8, 30, 0)}
    if taken:
        tags[EXIF] = {TIME_TAKEN: taken}
    return save_dive(Path(name), width, 48, exif=tags)


def contents(folder):
    return {path.name: path.read_bytes() for path in sorted(Path(folder).rglob("[!.]*.*"))}


def widths(folder):
    return {name: Image.open(Path(folder, name)).width for name in contents(folder)}


def test_a_reformatted_card_keeps_each_export_under_its_own_name(uie):
    for width in (64, 72, 80):
        shot("card/IMG_0001.JPG", width)
        assert uie("enhance", "card", "--json").json["enhanced"] == 1
    expected = {"IMG_0001.JPG": 64, "IMG_0001_2.JPG": 72, "IMG_0001_3.JPG": 80}
    assert widths("card_enhanced") == expected
    shot("card/IMG_0001.JPG", 72)
    (outcome,) = uie_unfold.enhance_files("card")
    assert (outcome.status, outcome.output.name) == ("skipped", "IMG_0001_2.JPG")
    before = contents("card_enhanced")
    assert "IMG_0001_2.JPG was made" in uie("enhance", "card", "--tint", 1, status=1).err
    uie("enhance", "card", "--tint", 1, "--overwrite")
    changed = [name for name, data in contents("card_enhanced").items() if data != before[name]]
    assert changed == ["IMG_0001_2.JPG"]


def test_overwrite_replaces_a_retouched_shots_output_and_keeps_another_shots(uie):
    for width, day in ((64, 1), (72, 1), (80, 2)):
        shot("card/a.jpg", width, f"2024:05:0{day} 10:00:00")
        uie("enhance", "card", "--overwrite")
    assert widths("card_enhanced") == {"a.jpg": 72, "a_2.jpg": 80}


def test_the_studio_keeps_both_exports_of_a_photo_and_of_a_clip_without_asking(uie):
    for width in (64, 72):
        shot("card/a.jpg", width), clip("card/b.mp4", size=(width, 48), seconds=0.2)
        with Client("card") as studio:
            assert studio.export()["saved"] == 2
    assert list(contents("card_enhanced")) == ["a.jpg", "a_2.jpg", "b.mp4", "b_2.mp4"]


def test_a_photo_with_new_tags_gets_no_second_output(uie):
    shot("card/a.jpg")
    uie("enhance", "card")
    shot("card/a.jpg", taken="2024:05:01 10:00:00")
    assert "--overwrite" in uie("enhance", "card", status=1).err
    assert list(contents("card_enhanced")) == ["a.jpg"]


def test_a_retouched_copy_with_the_same_date_is_not_taken_as_done(uie):
    source = save_dive(Path("card/a.tif"), 320, 240)
    uie("enhance", source, "-o", "out")
    copy = redact(source, Path("retouched/a.tif"))
    assert "another input" in uie("enhance", copy, "-o", "out/a.tif", status=1).err
    uie("enhance", copy, "-o", "out", "--overwrite")
    assert pixels("out/a.tif")[58].mean() < 5


@pytest.mark.parametrize("suffix", ["tif", "bmp"])
def test_pictures_that_begin_alike_keep_an_export_each(uie, suffix):
    Path("card").mkdir()
    for water in ("II", "III"):
        letterboxed = np.pad(dive_picture(320, 120, water=water), [(40, 40), (0, 0), (0, 0)])
        Image.fromarray(letterboxed).save(f"card/a.{suffix}")
        assert uie("enhance", "card", "--json").json["enhanced"] == 1
    assert [Path(name).stem for name in contents("card_enhanced")] == ["a", "a_2"]


def test_an_export_that_the_user_has_rated_is_kept_too(uie):
    shot("card/a.jpg")
    uie("enhance", "card")
    exiftool("-overwrite_original", "-Rating=5", "card_enhanced/a.jpg")
    assert "already exists" in uie("enhance", "card", status=1).err
    shot("card/a.jpg", 72)
    uie("enhance", "card")
    assert widths("card_enhanced") == {"a.jpg": 64, "a_2.jpg": 72}


@pytest.mark.parametrize("days", [(1, 2, 2), (0, 0, 0)], ids=["dated", "undated"])
def test_overwrite_replaces_the_numbered_output_of_a_retouched_shot(uie, days):
    for width, day, options in zip((64, 72, 80), days, ([], [], ["--overwrite"]), strict=True):
        shot("card/a.jpg", width, day and f"2024:05:0{day} 10:00:00")
        uie("enhance", "card", *options)
    assert widths("card_enhanced") == {"a.jpg": 64, "a_2.jpg": 80}


@pytest.fixture
def studio(uie):
    shot("card/a.jpg"), shot("card/day 2/b.jpg", 72)
    with Client("card") as studio:
        studio.save("a.jpg", keeper=True)
        yield studio


def test_keepers_without_location_stay_out_of_the_earlier_exports(uie, studio):
    uie("enhance", "card")
    before = contents("card_enhanced")
    for options in ([], [], ["--overwrite"]):
        assert (
            "card_shared" in uie("enhance", "card", "--keepers", "--remove-location", *options).out
        )
    assert list(contents("card_shared")) == ["a.jpg"]
    assert GPS not in Image.open("card_shared/a.jpg").getexif()
    named = "enhance", "card", "--keepers", "--remove-location", "-o", "card_enhanced"
    assert "day 2/b.jpg" in uie(*named, "--overwrite", status=1).err
    assert contents("card_enhanced") == before


@pytest.mark.parametrize("options", [["--remove-location"], ["--size", 32]])
def test_a_picture_that_is_no_longer_a_keeper_is_not_sent_with_them(uie, studio, options):
    command = "enhance", "card", "--keepers", *options
    uie(*command), uie(*command, "-o", "share")
    studio.save("a.jpg", keeper=False), studio.save("day 2/b.jpg", keeper=True)
    uie(*command)
    assert list(contents("card_shared")) == ["b.jpg"]
    assert "are not these keepers" in uie(*command, "-o", "share", status=1).err
    assert list(contents("share")) == list(contents("card_enhanced")) == ["a.jpg"]


@pytest.mark.parametrize("stray", ["mine.JPG", "deep/track.gpx", ".hidden.jpg", "a.jpg"])
def test_copies_without_location_join_only_their_like(uie, stray):
    first, second = shot("card/a.jpg"), shot("card/b.jpg", 72)
    uie_unfold.enhance_files(first, "share", remove_location=True)
    Path("share/.DS_Store").write_text("Finder's")
    assert uie_unfold.enhance_files(second, "share", remove_location=True)[0].status == "enhanced"
    Path("share/deep").mkdir()
    shutil.copy(first, Path("share", stray))
    with pytest.raises(uie_unfold.UserError, match=stray):
        uie_unfold.enhance_files("card", "share", remove_location=True)
    assert Path("share", stray).read_bytes() == first.read_bytes()


def test_the_studio_gives_copies_for_others_a_folder_that_holds_nothing_else(studio):
    def folder(*names, **options):
        return Path(studio.export(*names, **options)["folder"])

    assert folder(size=32).name == "32px"
    assert folder(size=32, remove_location=True).name == "32px_shared"
    for _ in range(2):
        keepers = folder("a.jpg", size=32, remove_location=True)
        assert (keepers.name, list(contents(keepers))) == ("32px_shared_2", ["a.jpg"])
    assert len(contents("card_enhanced/32px_shared")) == 2


PLACES = "-17.5388_-149.8295", "manta 17.5391S 149.8302W"


def assert_names_no_place(folder):
    for path in Path(folder).rglob("*"):
        assert "149.8" not in str(path.relative_to(Path(folder).parent))
        assert path.is_dir() or b"149.8" not in path.read_bytes()


def test_a_coordinate_in_a_name_is_left_out_with_the_location(uie):
    card = Path(f"reef {PLACES[0]}")
    for number, place in enumerate(PLACES):
        shot(card / f"{place}.jpg", 64 + number), shot(card / place / "a.jpg", 72 + number)
    first = uie_unfold.enhance_files(card, remove_location=True)
    (folder,) = Path().glob("folder_*_shared")
    assert len({outcome.output for outcome in first}) == 4
    assert sum(outcome.output.name == "a.jpg" for outcome in first) == 2
    shot(card / "-17.5_-149.8.jpg")  # which comes before the others
    again = {o.input: o for o in uie_unfold.enhance_files(card, remove_location=True)}
    assert all(
        (again[o.input].status, again[o.input].output) == ("skipped", o.output) for o in first
    )
    assert_names_no_place(folder)
    assert "new name" in uie("enhance", *card.glob("*/a.jpg"), "-o", "out", "--remove-location").out
    assert_names_no_place("out")


def test_a_stand_in_name_cannot_be_worked_out_by_another_account(uie, monkeypatch, tmp_path):
    source, outputs = shot(f"card/{PLACES[0]}.jpg"), set()
    for account in "ab":
        monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / account))
        outputs.add(uie_unfold.enhance_files(source, remove_location=True)[0].output)
    assert len(outputs) == 2


def test_the_studio_leaves_a_coordinate_out_of_exports_and_downloads(uie):
    shot(f"card/{PLACES[0]}.jpg")
    with Client("card") as studio:
        studio.drop(shot(f"{PLACES[1]}.jpg", 72))
        assert_names_no_place(studio.export(remove_location=True)["folder"])
        assert "photo_" in studio.get("/api/export/download").headers["content-disposition"]


def test_a_record_that_lists_a_coordinate_is_not_sent(uie):
    shot(f"card/{PLACES[0]}.jpg")
    uie("enhance", "card", "-o", "share")
    Path(f"share/{PLACES[0]}.jpg").unlink()
    assert (
        ".uie-unfold.jsonl"
        in uie("enhance", "card", "-o", "share", "--remove-location", status=1).err
    )


def test_what_a_killed_run_left_beside_a_finished_copy_is_not_sent(uie):
    source, command = shot("card/a.jpg"), ("enhance", "card", "-o", "share", "--remove-location")
    uie(*command)
    left = Path(shutil.copy(source, partial_path(Path("share/a.jpg"))))
    uie(*command)
    assert not left.exists()


@pytest.mark.parametrize("options", [["--remove-location"], ["--size", 32]])
@pytest.mark.parametrize("taken", [None, "2024:05:01 10:00:00"])
def test_a_retouched_picture_is_not_sent_with_its_earlier_version(uie, options, taken):
    command = "enhance", "card", *options
    shot("card/a.jpg", 64, taken)
    uie(*command), uie(*command, "-o", "share")
    shot("card/a.jpg", 72, taken)
    uie(*command)
    assert "retouched: a.jpg" in uie(*command, "-o", "share", status=1).err
    uie(*command, "-o", "share", "--overwrite")
    assert contents("share") == contents("card_shared") != contents("card_enhanced")


def test_another_shot_of_the_same_name_joins_the_copies_for_others(uie):
    for day in (1, 2):
        shot("card/a.jpg", 64 + day, f"2024:05:0{day} 10:00:00")
        uie("enhance", "card", "--remove-location", "-o", "share")
    assert list(contents("share")) == ["a.jpg", "a_2.jpg"]


def test_a_photo_with_new_tags_gets_no_second_output_beside_one_of_record_2(uie):
    shot("card/a.jpg", taken="2024:05:01 10:00:00")
    uie("enhance", "card")
    record = Path("card_enhanced/.uie-unfold.jsonl")
    entry = json.loads(record.read_text())
    old = {name: entry[name] for name in ("name", "source", "settings", "output", "content")}
    record.write_text(json.dumps(old | {"version": 2}))
    exiftool("-overwrite_original", "-Rating=5", "card")
    assert "--overwrite" in uie("enhance", "card", status=1).err
