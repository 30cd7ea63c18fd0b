"""Edits and keeper marks reach their own picture and no other, and are not lost."""

import shutil
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.clips import clip, frame_times
from tests.studio import Client
from tests.support import difference, exiftool, pixels, redact, save_dive
from uie_unfold.batch import finder, lookalikes
from uie_unfold.batch.catalog import Catalog, default_path

CROP = [0.5, 0.25, 1, 0.5]


def card(*names):
    return [save_dive(Path("card", name), 320 + 8 * n, 240) for n, name in enumerate(names)]


def written(folder="card_enhanced"):
    return sorted(path.name for path in Path(folder).glob("[!.]*"))


@pytest.mark.parametrize("suffix", ["tif", "bmp"])
def test_a_retouched_copy_is_another_picture(uie, suffix):
    (source,) = card(f"a.{suffix}")
    redact(source, Path(f"card/b.{suffix}"))
    shutil.copy(f"card/b.{suffix}", f"card/c.{suffix}")
    with Client("card") as studio:
        studio.save(f"b.{suffix}", keeper=True)
        assert list(studio.shown()) == [f"b.{suffix}", f"c.{suffix}"]
    uie("enhance", "card", "--keepers", "--format", "png")
    assert written() == ["b.png", "c.png"]


def test_a_retouched_file_that_is_dropped_again_is_exported_as_it_is_now(uie):
    (source,) = card("a.tif")
    with Client() as studio:
        results = []
        for path in (source, redact(source, Path("retouched/a.tif"))):
            studio.export(name := studio.drop(path))
            Path("result.tif").write_bytes(studio.get("/api/export/download").content)
            results.append(pixels("result.tif")[58].mean())
            studio.delete(f"/api/items/{studio.items[name]['id']}")
    assert results[1] < 5 < results[0]


def test_a_file_retouched_in_place_is_neither_shown_nor_exported_as_the_old_one(uie):
    (source,) = card("a.tif")
    with Client("card") as studio:
        studio.save("a.tif", keeper=True)
        studio.picture("a.tif")
        shutil.copy2(redact(source, Path("retouched/a.tif")), source)
        assert "has changed on disk" in studio.export()["failures"][0]
        (item,) = studio.get("/api/library?scan=1").json()["items"]
        studio.items["a.tif"] = item
        assert studio.picture("a.tif")[58].mean() < 20
        assert studio.shown() == {}


def test_a_rating_in_another_program_keeps_crops_trims_and_keepers(uie):
    card("a.jpg", "b.png", "c.jpg")
    clip("card/d.mp4", size=(64, 48))
    with Client("card") as studio:
        studio.save("a.jpg", keeper=True, crop=CROP), studio.save("b.png", crop=CROP)
        studio.save("d.mp4", keeper=True, start=0.5)
        exiftool("-overwrite_original", "-Rating=5", "card")
        assert studio.picture("a.jpg").shape == (240, 320, 3)
    said = uie("enhance", "card", "--keepers").out
    assert f"Found edits for 3 of 4 files, and 2 keepers, in {default_path()}." in said
    assert pixels("card_enhanced/a.jpg").shape == (60, 160, 3)
    assert len(frame_times("card_enhanced/d.mp4")) == 15


def test_a_photo_that_was_rated_since_it_was_shown_takes_edits_and_another_says_not(uie):
    card("a.jpg", "b.jpg", "c.jpg")
    with Client("card") as studio:
        studio.picture("a.jpg"), studio.picture("c.jpg")
        exiftool("-overwrite_original", "-Rating=5", "card")
        assert not studio.save("a.jpg", crop=CROP)
        assert studio.export("a.jpg")["saved"] == 1
        assert "Reload the page" in str(studio.save("b.jpg", keeper=True))
        while_stopped = {studio.items["c.jpg"]["key"]: {"keeper": True}}
    with Client("card") as studio:
        studio.put("/api/records", json=while_stopped)
        shown = studio.shown()
    assert (shown["a.jpg"]["look"], shown["c.jpg"]["keeper"]) == ({"crop": CROP}, True)


def test_a_crop_shows_the_same_part_when_a_tag_turns_the_photo(uie):
    stored = Image.open(card("a.png")[0]).copy()
    with Client("card") as studio:
        studio.save("a.png", crop=[0.4, 0.2, 0.903, 0.55], degrees=5)
    for orientation in range(1, 9):
        tags = Image.Exif()
        tags[274] = orientation
        stored.save(f"card/{orientation}.png", exif=tags)
    uie("enhance", "card", "--edits", "--strength", 0)
    for orientation in range(1, 9):
        result = pixels(f"card_enhanced/{orientation}.png")  # as stored
        assert difference(result, pixels("card_enhanced/a.png")) < 2


def test_a_card_opens_and_is_edited_before_its_files_are_read(uie, monkeypatch):
    card("a.jpg", "b.jpg", "c.jpg")
    read, may_read, identify = [], threading.Event(), finder.identify

    def slowly(path, check):
        may_read.wait()
        read.append(path.name)
        return identify(path, check)

    monkeypatch.setattr(finder, "identify", slowly)
    with Client("card") as studio:
        key = studio.items["b.jpg"]["key"]
        studio.put("/api/records", json={key: {"keeper": True}})
        assert studio.get("/api/library").json()["records"] == {key: {"look": {}, "keeper": True}}
        assert list(Catalog(default_path()).contents().waiting) == [key]
        may_read.set()
    with Client("card") as studio:
        assert list(studio.shown()) == ["b.jpg"]
    assert read == ["b.jpg"]


def test_two_studios_keep_each_others_edits(uie):
    card("a.jpg")
    shutil.copytree("card", "disk")
    with Client("card") as first, Client("disk") as second:
        first.save("a.jpg", crop=CROP, warmth=0.2)
        revision = first.get("/api/status").json()["revision"]
        second.save("a.jpg", keeper=True, warmth=None, tint=0.3)
        assert first.get("/api/status").json()["revision"] != revision
        merged = {"a.jpg": {"look": {"crop": CROP, "tint": 0.3}, "keeper": True}}
        assert first.shown() == second.shown() == merged


def test_stored_sliders_are_merged_with_the_commands(uie):
    card("a.png")
    with Client("card") as studio:
        studio.save("a.png", warmth=0.4)
    uie("enhance", "card", "--edits", "--warmth", -1, "--exposure", 0.5)
    uie("enhance", "card/a.png", "-o", "b.png", "--warmth", 0.4, "--exposure", 0.5)
    assert np.array_equal(pixels("card_enhanced/a.png"), pixels("b.png"))


@pytest.mark.parametrize("damage", ["empty", "text", "cut", "zeroed", "no edits"])
def test_an_empty_or_damaged_catalog_is_named_and_left_as_it_is(uie, damage):
    card("a.jpg")
    path = Path("mine.sqlite")
    with Client("card", path) as studio:
        unused = path.read_bytes()
        studio.save("a.jpg", crop=CROP)
    data = path.read_bytes()
    zeroed = data[:8192] + bytes(4096) + data[12288:]
    kinds = {"empty": b"", "text": b"hello " * 99, "cut": data[:9000], "zeroed": zeroed}
    path.write_bytes(data := kinds.get(damage, unused))
    commands = [("enhance", "card")] + [("studio", "card", "--no-browser")] * (damage in kinds)
    for command in commands:
        assert uie(*command, "--catalog", path, status=1).err.startswith("mine.sqlite: ")
    assert (written(), path.read_bytes()) == ([], data)


@pytest.mark.parametrize(
    "look", [b'{"crop": [0.5', b"[]", b'{"warmth": 9}', b'{"correction": "gone"}', b"\xff\xfe"]
)
def test_a_bad_row_fails_its_own_picture_alone_until_it_is_reset(uie, look):
    card("a.jpg", "b.jpg")
    with Client("card") as studio:
        studio.save("a.jpg", warmth=1), studio.save("b.jpg", crop=CROP)
    with closing(sqlite3.connect(default_path())) as database, database:
        database.execute("UPDATE edits SET look = CAST(? AS TEXT) WHERE look LIKE '%warm%'", [look])
    assert "a.jpg: has a damaged edit in" in uie("enhance", "card", "--edits", status=1).err
    assert written() == ["b.jpg"]
    with Client("card") as studio:
        assert studio.shown()["b.jpg"]["look"] == {"crop": CROP}
        assert studio.export()["saved"] == 1
        studio.save("a.jpg", **dict.fromkeys(studio.shown()["a.jpg"]["look"]))
        assert studio.export()["saved"] == 2


@pytest.mark.parametrize(
    "row",
    [
        "INSERT INTO exports VALUES (NULL, 6, 7)",
        "INSERT INTO places VALUES (5, 6)",
        "DELETE FROM revision",
    ],
)
def test_a_bad_row_of_another_table_costs_no_edit(uie, row):
    card("a.jpg")
    with Client("card") as studio:
        studio.save("a.jpg", crop=CROP)
    with closing(sqlite3.connect(default_path())) as database, database:
        database.execute(row)
    assert uie("enhance", "card", "--edits", "--json").json["edits"] == 1


def test_a_full_catalog_disk_stops_no_export_and_loses_no_edit_on_screen(uie, full_disk):
    card("a.jpg", "b.jpg", "c.jpg")
    with Client("card") as studio:
        studio.save("a.jpg", crop=CROP)
    shutil.copytree("card", "disk")
    with full_disk(), Client("disk") as studio:
        unsaved = {studio.items["b.jpg"]["key"]: {"look": {"crop": CROP}}}
        assert str(default_path()) in studio.put("/api/records", json=unsaved).json()["detail"]
        status = studio.export(unsaved=unsaved)
        uie("enhance", "disk", "--edits", "-o", "shell")
    assert (status["saved"], status["failures"]) == (3, [])
    assert [len(pixels(f"disk_enhanced/{name}.jpg")) for name in "abc"] == [60, 60, 240]
    assert len(pixels("shell/a.jpg")) == 60


def test_files_of_one_size_are_not_sampled_again_for_each_other(uie, monkeypatch):
    paths, sampled = [save_dive(Path(f"card/{number}.bmp")) for number in range(20)], []
    monkeypatch.setattr(lookalikes, "fingerprint", lambda path: sampled.append(path) or path.name)
    found = lookalikes.Lookalikes([Path("card")])
    assert not any(map(found.of, paths))
    assert len(sampled) == 2 * len(paths)
