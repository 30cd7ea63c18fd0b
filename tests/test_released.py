"""What each release stored still opens, and gives the pixels that it gave."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from tests.clips import frame_times
from tests.studio import Client
from tests.support import pixels, redact, wait_for, write_pairs
from uie_unfold.evaluation.methods import load_method
from uie_unfold.render import cleaning
from uie_unfold.study.ratings import Ratings
from uie_unfold.study.trials import Trials
from uie_unfold.training.config import load_config
from uie_unfold.training.storage import load_weights
from uie_unfold.training.trainer import Trainer

RELEASED = Path(__file__).with_name("released")
SLIDERS = "--strength", 0.8, "--warmth", 0.3, "--exposure", -0.5
RUNS = {
    "model.png": ("--model", "model.onnx"),
    "benchmark.png": ("--model", "benchmark", *SLIDERS),
    "lock.png": ("--model", "benchmark", "--lock"),
    "correction.png": ("--correction", "correction.json", *SLIDERS),
}
THIRD_RUNS = {
    "model.png": ("--model", "model.onnx"),
    "correction.png": ("--correction", "correction.json", "--tint", 0.2),
    "survey.png": ("--correction", "survey.json"),
}
THIRD_EDITS = "--catalog", "studio.sqlite", "--model", "model.onnx", "--format", "png"


@pytest.fixture
def first(tmp_path):
    shutil.copytree(RELEASED / "0.1.0", tmp_path, dirs_exist_ok=True)


@pytest.fixture
def third(tmp_path):
    shutil.copytree(RELEASED / "0.3.0", tmp_path, dirs_exist_ok=True)


@pytest.fixture(autouse=True)
def cleaning_as_released(monkeypatch):
    """What was stored keeps its colour, and not its noise. So the rest must still be exact."""
    monkeypatch.setattr(cleaning.Cleaning, "grain", lambda *_: [])
    monkeypatch.setattr(cleaning.Cleaning, "specks", lambda *_: [])
    monkeypatch.setattr(cleaning, "chroma_level", lambda _: 0)


def assert_same(first, second):
    """Another CPU may round a few samples the other way."""
    errors = abs(first.astype(int) - second)
    assert errors.max() <= 1
    assert errors.mean() < 0.002


@pytest.mark.parametrize("name", RUNS)
def test_models_and_corrections_give_the_same_pixels(first, uie, name):
    uie("enhance", "dive.png", "-o", name, *RUNS[name])
    assert_same(pixels(name), pixels(f"outputs/{name}"))


def test_weights_give_the_same_pixels_and_so_does_their_new_export(first, uie):
    expected = pixels("outputs/model.png")
    assert np.abs(expected.astype(int) - pixels("dive.png")).mean() > 10
    assert_same(load_method("run")(pixels("dive.png")), expected)
    uie("export", "run", "-o", "new.onnx")
    assert_same(load_method("new.onnx")(pixels("dive.png")), expected)


def test_a_config_opens_and_its_checkpoint_resumes(first, tmp_path):
    config = load_config(tmp_path / "config.toml")
    assert load_weights(tmp_path / "run")[1] == config
    write_pairs(tmp_path / "data", 3)
    assert Trainer(config, tmp_path / "data", tmp_path / "run").progress.step == 4


@pytest.mark.parametrize("name", ["model.png", "benchmark.png", "correction.png"])
def test_a_finished_output_is_still_done_until_a_new_slider_moves(first, uie, name):
    command = "enhance", "dive.png", "-o", f"outputs/{name}", *RUNS[name]
    assert uie(*command, "--json").json["skipped"] == 1
    assert "other settings" in uie(*command, "--shadows", 0.2, status=1).err


def test_an_output_of_the_earlier_default_is_done_until_it_is_asked_for_again(first, uie):
    command = "enhance", "dive.png", "-o", "outputs/default.png"
    assert "earlier default model" in uie(*command).out
    assert uie(*command, "--overwrite", "--json").json["enhanced"] == 1


def test_a_correction_of_version_2_gives_the_same_pixels_and_its_output_is_done(first, uie):
    shutil.copytree(RELEASED / "0.2.0", "second")
    command = "enhance", "dive.png", "--correction", "second/correction.json", "-o"
    uie(*command, "new.png")
    assert_same(pixels("new.png"), pixels("second/outputs/correction.png"))
    assert uie(*command, "second/outputs/correction.png", "--json").json["skipped"] == 1


@pytest.mark.parametrize("name", THIRD_RUNS)
def test_models_2_and_corrections_3_give_the_same_pixels_and_records_2_hold(third, uie, name):
    command = "enhance", "card/cropped.png", *THIRD_RUNS[name], "-o"
    uie(*command, name)
    assert_same(pixels(name), pixels(f"outputs/{name}"))
    assert uie(*command, f"outputs/{name}", "--json").json["skipped"] == 1
    assert "other settings" in uie(*command, f"outputs/{name}", "--shadows", 0.2, status=1).err


def test_stamps_1_mark_outputs_of_every_format_without_their_record(third, uie):
    Path("outputs/.uie-unfold.jsonl").unlink()
    result = uie("enhance", "outputs", "--json").json
    assert (result["passed_over"], len(result["files"])) == (10, 10)


def test_ratings_2_open_whole_and_follow_their_pictures(third, tmp_path):
    ratings = Ratings(tmp_path / "study.sqlite")
    number = ratings.begin(Trials([tmp_path / "methods/ours", tmp_path / "methods/other"]))
    (study,) = ratings.studies()
    assert (study.number, study.outdated) == (number, 0)
    assert [rating[:4] for rating in study.ratings] == [
        ("ana", "ours", "dive", 4),
        ("ana", "other", "dive", 2),
        ("ben", "ours", "dive", 5),
    ]


def test_catalog_1_gives_the_same_exports_and_keepers(third, uie):
    uie("enhance", "card", "-o", "new", *THIRD_EDITS)
    for name in ("cropped.png", "large.png", "locked.png", "plain.png"):
        assert_same(pixels(f"new/{name}"), pixels(f"exports/{name}"))
    assert len(frame_times("new/trimmed.mp4")) == 10
    done = uie("enhance", "card", "-o", "exports", "--keepers", "--json", *THIRD_EDITS).json
    assert {Path(file["input"]).name: file["status"] for file in done["files"]} == dict.fromkeys(
        ("cropped.png", "large.tif", "trimmed.mp4"), "skipped"
    )


def as_if_written_here():
    """The catalog holds the paths of the folder that it was made in."""
    with closing(sqlite3.connect("studio.sqlite")) as database, database:
        for table, column in (("exports", "path"), ("places", "folder")):
            moved = f"CAST(replace({column}, '/tmp/0.3.0', ?) AS BLOB)"
            database.execute(f"UPDATE {table} SET {column} = {moved}", (str(Path.cwd()),))


def test_catalog_1_opens_whole_in_the_studio(third, uie):
    as_if_written_here()
    with Client("card", "studio.sqlite") as studio:
        records, library = studio.shown(), studio.get("/api/library").json()
        wait_for(lambda: len(studio.shown("exported")) == 5)
    assert records["large.tif"] == {
        "look": {"crop": [0, 0, 0.25, 0.25], "exposure": -0.5},
        "keeper": True,
    }
    assert [record["keeper"] for record in records.values()] == [True, True, False, True]
    lock = records["locked.jpg"]["look"]["correction"]
    assert library["corrections"] == {lock: "Locked on locked.jpg"}
    assert library["place"] == {
        "current": studio.items["large.tif"]["id"],
        "filter": "keepers",
        "options": {"size": "1920", "format": "png", "remove_location": True},
    }


@pytest.mark.parametrize("inputs", ["card", "card/large.tif", "other"])
def test_catalog_1_shares_neither_of_two_files_that_it_took_for_one(third, uie, inputs):
    as_if_written_here()
    redact(Path("card/large.tif"), Path("other/a.tif" if inputs == "other" else "card/a.tif"))
    for _ in range(2):
        result = uie("enhance", inputs, "-o", "share", "--keepers", *THIRD_EDITS, status=1)
        assert "Mark the right one again" in result.err
    assert not {"a.png", "large.png"} & {path.name for path in Path("share").glob("*")}
    with Client("card", "studio.sqlite") as studio:
        assert studio.shown()["large.tif"]["look"]["exposure"] == -0.5
        studio.save("large.tif", keeper=True)
    uie("enhance", "card", "-o", "share", "--keepers", *THIRD_EDITS)
    assert [Path("share", name).exists() for name in ("large.png", "a.png")] == [True, False]


def test_a_copy_that_is_retouched_after_the_upgrade_gets_no_edit_of_catalog_1(third, uie):
    uie("enhance", "card/large.tif", "--json", *THIRD_EDITS)
    redact(Path("card/large.tif"), Path("other/a.tif"))
    assert uie("enhance", "other", "--json", *THIRD_EDITS).json["edits"] == 0


def test_catalog_1_is_read_from_a_full_disk(third, uie, full_disk):
    before = Path("studio.sqlite").read_bytes()
    with full_disk():
        uie("enhance", "card/cropped.png", "-o", "new.png", "--keepers", *THIRD_EDITS)
    assert_same(pixels("new.png"), pixels("exports/cropped.png"))
    assert Path("studio.sqlite").read_bytes() == before
