import csv
from collections import Counter
from pathlib import Path

import pytest
from PIL import Image, ImageEnhance

from tests.support import write_pairs
from uie_unfold.datasets.pairs import evaluation_pairs, own_pairs, read_picture, training_pairs
from uie_unfold.datasets.split import paper_split
from uie_unfold.errors import UserError


def touch_pairs(folder, count, names):
    for name in names:
        (folder / name).mkdir(parents=True)
        for index in range(count):
            (folder / name / f"{index}.jpg").touch()


def test_files_pair_by_stem_whatever_the_suffix_or_case(tmp_path):
    for name in (
        "Input/A.JPG",
        "Input/b.png",
        "Input/._b.png",
        "gt/a.png",
        "gt/B.jpeg",
        "gt/Thumbs.db",
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert [(p.input.name, p.target.name) for p in own_pairs(tmp_path)] == [
        ("A.JPG", "a.png"),
        ("b.png", "B.jpeg"),
    ]
    (tmp_path / "gt/c.png").touch()
    with pytest.raises(UserError, match=r"no partner for c\.png"):
        own_pairs(tmp_path)
    (tmp_path / "gt/A.tif").touch()
    with pytest.raises(UserError, match="same stem"):
        own_pairs(tmp_path)


def test_euvp_keeps_its_test_samples_out_of_training_and_splits_like_the_paper(tmp_path):
    for subset in ("underwater_dark", "underwater_imagenet", "underwater_scenes"):
        touch_pairs(tmp_path / "Paired" / subset, 810, ("trainA", "trainB"))
    touch_pairs(tmp_path / "test_samples", 3, ("Inp", "GTr"))
    assert (len(training_pairs(tmp_path)), len(evaluation_pairs(tmp_path))) == (2430, 3)
    split = paper_split(tmp_path, 0)
    subsets = Counter(pair.name.split("_")[1] for pair in split["train"] + split["val"])
    assert subsets == {"dark": 800, "imagenet": 700, "scenes": 500}
    assert len({pair.name for pairs in split.values() for pair in pairs}) == 2200


def test_lsuis_split_follows_its_seed(tmp_path):
    touch_pairs(tmp_path, 2300, ("input", "GT"))
    assert [len(pairs) for pairs in paper_split(tmp_path, 1).values()] == [1900, 100, 200]
    assert paper_split(tmp_path, 1) == paper_split(tmp_path, 1) != paper_split(tmp_path, 2)


def test_split_writes_uieb_and_reports_what_crosses_it(uie):
    folder = write_pairs(Path("uieb"), 890, ("raw-890", "reference-890"), size=24, detail=16)
    split = paper_split(folder, 0)
    original = Image.open(split["train"][0].input)
    original.save(split["test"][0].input)
    ImageEnhance.Brightness(original.resize((40, 40))).enhance(1.2).save(split["test"][1].input)
    assert "1 duplicates and 1 near" in uie("split", folder, "-o", "out").out
    assert [len(own_pairs(Path("out", part))) for part in split] == [760, 40, 90]
    rows = list(csv.DictReader(Path("out/duplicates.csv").read_text().splitlines()))
    assert [row["name"] for row in rows] == [pair.name for pair in split["test"][:2]]
    assert "not empty" in uie("split", folder, "-o", "out", status=1).err


def test_a_16_bit_grey_picture_is_scaled_and_not_clipped(tmp_path):
    Image.new("I;16", (4, 4), 100 * 257).save(tmp_path / "a.png")
    assert read_picture(tmp_path / "a.png").getpixel((0, 0)) == (100, 100, 100)
