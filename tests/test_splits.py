"""The shipped splits: making them again, and keeping their training pictures out of scores."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

from benchmarks import DATA
from tests.support import needs_shared, write_pairs
from uie_unfold.datasets import shipped
from uie_unfold.datasets.likeness import fingerprints
from uie_unfold.datasets.pairs import own_pairs, pictures, subfolder
from uie_unfold.estimation.loading import WEIGHTS
from uie_unfold.evaluation.methods import training_sets

PARTS = ["train"] * 4 + ["val"] + ["test"] * 2


@pytest.fixture
def ours(tmp_path, monkeypatch):
    """Seven generated pairs, which stand for the shipped split of LSUI."""
    pairs = own_pairs(write_pairs(tmp_path / "ours", len(PARTS), size=96, detail=16))
    prints = fingerprints(pair.input for pair in pairs)
    entries = list(map(shipped.Entry, PARTS, [pair.name for pair in pairs], prints))
    monkeypatch.setattr(shipped, "listing", lambda name: entries if name == "lsui" else [])
    return pairs


def download(folder, pairs, names, change=lambda picture: picture):
    for pair, name in zip(pairs, names, strict=True):
        for role, path in (("input", pair.input), ("GT", pair.target)):
            Path(folder, role).mkdir(parents=True, exist_ok=True)
            change(Image.open(path)).save(Path(folder, role, f"{name}.JPG"), quality=80)


def test_the_shipped_split_is_found_by_content_under_other_names_and_in_two_folders(uie, ours):
    download("LSUI", ours[:5], "01432", lambda picture: picture.resize((200, 150)))
    download("Test-400", ours[5:], "01")
    refused = uie("split", "LSUI", "--shipped", "lsui", "-o", "out", status=1).err
    assert "lacks 2 of the 7" in refused
    assert "test/5, test/6" in refused
    uie("split", "LSUI", "Test-400", "--shipped", "LSUI", "-o", "out")
    made = {part: own_pairs(Path("out", part)) for part in ("train", "val", "test")}
    assert [[pair.name for pair in pairs] for pairs in made.values()] == [
        [*"0123"],
        ["4"],
        [*"56"],
    ]
    assert made["val"][0].target.read_bytes() == Path("LSUI/GT/2.JPG").read_bytes()
    assert made["test"][1].input.read_bytes() == Path("Test-400/input/1.JPG").read_bytes()


@pytest.mark.parametrize(
    "change", [lambda picture: picture.resize((70, 50)), ImageOps.mirror], ids=["small", "mirrored"]
)
def test_what_a_shipped_model_trained_on_is_left_out_of_every_score(uie, ours, change):
    download("all", ours, "abcdefg", change)
    download("unseen", ours[4:], "efg", change)
    models = "--model", "benchmark", "input", "--json"
    result = uie("evaluate", "--data", "all", *models)
    assert "4 of its 7 pictures are left out" in result.err
    assert result.json == uie("evaluate", "--data", "unseen", *models).json | {"left_out": 4}
    for kept in (("--model", "input"), ("--model", "benchmark", "input", "--keep-trained")):
        assert (
            uie("evaluate", "--data", "all", *kept, "--json").json["models"]["input"]["count"] == 7
        )


def test_a_reference_that_was_trained_on_counts_too(uie, ours):
    download("set", ours[:2], "ab")
    shutil.copy(ours[6].input, "set/input/a.JPG")
    assert "trained on all 2" in uie("evaluate", "--data", "set", status=1).err


def test_a_shipped_model_is_known_by_any_name_and_each_of_its_sets_is_listed(tmp_path):
    copy = shutil.copy(WEIGHTS / "benchmark.safetensors", tmp_path / "mine.safetensors")
    assert training_sets(str(copy)) == training_sets("Benchmark") == {"lsui", "euvp-dark"}
    assert training_sets("paper") == training_sets("paper-fitted") == {"lsui"}
    assert training_sets("default") == {*shipped.datasets()} - {"euvp-samples"}
    assert training_sets("fusion") == set()


@needs_shared
@pytest.mark.parametrize("dataset", shipped.datasets())
def test_each_listing_is_that_of_the_data(dataset):
    paths = {}
    for part in ("train", "val", "test"):
        if folder := subfolder(DATA / dataset, part):
            own = pictures(subfolder(folder, "input") or folder).values()
            paths |= {(part, path.stem): path for path in own}
    entries = shipped.listing(dataset)
    assert {(entry.part, entry.name) for entry in entries} == set(paths)
    some = entries[::50]
    found = fingerprints(paths[entry.part, entry.name] for entry in some)
    assert np.diag(shipped.similarities(found, [e.fingerprint for e in some])).min() > 0.98


@needs_shared
@pytest.mark.parametrize("dataset", ["lsui", "euvp-dark", "euvp-samples"])
def test_no_test_picture_was_trained_on(dataset):
    assert not shipped.trained_on(own_pairs(DATA / dataset / "test"), shipped.datasets())
