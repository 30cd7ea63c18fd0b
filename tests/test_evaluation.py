import csv
import math
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from huggingface_hub import try_to_load_from_cache
from PIL import Image
from torch import nn

from benchmarks import DATA
from tests.support import dive_picture, needs_shared, pixels, write_pairs
from uie_unfold.evaluation import lpips, metrics, no_reference
from uie_unfold.evaluation.baselines import BASELINES
from uie_unfold.evaluation.methods import load_method


@needs_shared
@pytest.mark.parametrize(
    ("name", "known"),
    [
        ("lsui", (18.512, 0.806, 16.953)),
        ("euvp-dark", (15.772, 0.828, 21.905)),
        ("euvp-samples", (20.126, 0.799, 13.499)),
    ],
)
def test_the_inputs_score_their_known_answers(uie, name, known):
    test = DATA / name / "test"
    mean = uie(
        "evaluate", "--predictions", test / "input", "--targets", test / "target", "--json"
    ).json["mean"]
    assert (mean["psnr"], mean["ssim"], mean["delta_e"]) == pytest.approx(known, abs=6e-4)


def flat(*color):
    return np.full((16, 16, 3), color, np.uint8)


def test_psnr_and_delta_e_worked_by_hand():
    assert metrics.psnr(flat(0, 0, 0), flat(51, 51, 51)) == pytest.approx(20 * math.log10(5))
    assert metrics.delta_e(flat(0, 0, 0), flat(255, 255, 255)) == pytest.approx(100, abs=0.01)


def test_uiqm_worked_by_hand():
    # R − G = −30 and (R + G)/2 − B = −40 everywhere; no edges and no contrast.
    assert no_reference.uiqm(flat(20, 50, 75)) == pytest.approx(0.0282 * -0.0268 * 50)
    halves = flat(50, 50, 50)
    halves[::2] = 150, 150, 150
    assert no_reference.contrast(halves) == pytest.approx(-0.5 * math.log(0.5))
    halves[::2] = 70, 50, 50  # R − G is 0 or 20, and the other opponent 0 or 10
    assert no_reference.colorfulness(halves) == pytest.approx((0.1586 - 0.0268) * math.hypot(10, 5))
    # On a ramp Sobel gives 80, and 40 in the two edge columns.
    ramp = np.broadcast_to(np.arange(10, 170, 10, dtype=np.uint8)[:, None], (16, 16, 3))
    left, right = (80 * 80) / (10 * 40), (150 * 80) / (160 * 40)
    assert no_reference.sharpness(ramp) == pytest.approx(math.log(left) + math.log(right))


def test_uciqe_worked_by_hand():
    picture = flat(0, 0, 0)
    picture[:8] = 255, 0, 0  # L* 53.24, chroma 104.55
    expected = (
        0.4680 * 1.0455 / 2 + 0.2745 * 0.5324 + 0.2576 * 1.0455 / math.hypot(1.0455, 0.5324) / 2
    )
    assert no_reference.uciqe(picture) == pytest.approx(expected, abs=1e-4)


def vgg():
    layers, width = [], 3
    for count, outputs in zip((2, 2, 3, 3, 3), (64, 128, 256, 512, 512), strict=True):
        for _ in range(count):
            layers += [nn.Conv2d(width, outputs, 3, padding=1), nn.ReLU()]
            width = outputs
        layers.append(nn.MaxPool2d(2))
    return layers


def alex():
    layers = [nn.Conv2d(3, 64, 11, 4, 2), nn.ReLU(), nn.MaxPool2d(3, 2)]
    layers += [nn.Conv2d(64, 192, 5, padding=2), nn.ReLU(), nn.MaxPool2d(3, 2)]
    for widths in ((192, 384), (384, 256), (256, 256)):
        layers += [nn.Conv2d(*widths, 3, padding=1), nn.ReLU()]
    return layers


@pytest.mark.parametrize("layers", [vgg, alex])
def test_lpips_equals_torchmetrics_on_the_same_backbone(monkeypatch, layers):
    from torchmetrics.functional.image import lpips as reference

    torch.manual_seed(0)
    form, features = layers.__name__, nn.Sequential(*layers())
    for layer in features:
        if isinstance(layer, nn.Conv2d):
            nn.init.kaiming_normal_(layer.weight)
    monkeypatch.setattr(reference, "_get_tv_model_features", lambda *_, **__: features)
    pictures = dive_picture(64, 48), dive_picture(64, 48, water="5C")
    tensors = (torch.tensor(p).permute(2, 0, 1)[None] / 255 for p in pictures)
    expected = reference.learned_perceptual_image_patch_similarity(*tensors, form, normalize=True)
    ours = lpips.Lpips(form, features.state_dict(prefix="features."))(*pictures)
    assert ours == pytest.approx(expected.item(), rel=1e-3)


def test_alexnet_is_read_from_pytorchs_cache(uie, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(Path("torch").absolute()))
    Path("torch/hub/checkpoints").mkdir(parents=True)
    weights = nn.Sequential(*alex()).state_dict(prefix="features.")
    torch.save(weights, Path("torch/hub/checkpoints", Path(lpips.ALEXNET).name))
    printed = uie("evaluate", "--data", write_pairs(Path("set"), 1), "--lpips", "alex").out
    assert "LPIPS (AlexNet)" in printed


def test_saved_outputs_and_models_share_one_table_over_datasets(uie):
    for name, count in (("A_1", 2), ("b", 3)):
        write_pairs(Path(name), count)
        shutil.copytree(f"{name}/target", f"perfect/{name}")
    shutil.copytree("b/input", "idle/b")
    given = (
        "--data A_1 --data b --predictions R&D=perfect --predictions idle --model grey-world input"
    )
    found = uie("evaluate", *given.split(), "--table", "t.md", "--csv", "s.csv", "--json").json
    scores = {name: one["mean"] for name, one in found["datasets"]["b"]["models"].items()}
    assert scores["idle"] == scores["input"]
    header, _, *rows = (line.split(" | ") for line in Path("t.md").read_text("utf-8").splitlines())
    assert header[1::3] == ["A\\_1 PSNR ↑", "b PSNR ↑"]
    assert rows[0][:4] == ["| R\\&D", "**100.000**", "**1.000**", "**0.000**"]
    second = min(scores[name]["delta_e"] for name in ("input", "grey-world"))
    assert f"<ins>{second:.3f}</ins> |" in [row[-1] for row in rows]
    assert rows[-1][:4] == ["| idle", "–", "–", "–"]
    assert Path("s.csv").read_text().splitlines()[-1].endswith(",b")
    uie("evaluate", *given.split(), "--table", "t.tex")
    assert "R\\&D & \\textbf{100.000}" in Path("t.tex").read_text()
    Path("idle/b/1.png").unlink()
    assert "no output for 1.png" in uie("evaluate", *given.split(), status=1).err


@pytest.mark.skipif(not try_to_load_from_cache(*lpips.VGG), reason="VGG-16 is not downloaded")
def test_pretrained_lpips_is_labelled_with_its_form(uie):
    pairs = write_pairs(Path("set"), 1)
    assert "LPIPS (VGG)" in uie("evaluate", "--data", pairs, "--lpips", "vgg", "--native").out


@pytest.mark.parametrize("name", BASELINES)
def test_baselines_take_any_picture(name):
    with np.errstate(all="raise", under="ignore"):
        for picture in (dive_picture(37, 50), flat(0, 0, 0), flat(255, 255, 255)):
            assert load_method(name)(picture).shape == picture.shape


def test_baselines_do_what_they_are_for():
    picture = dive_picture()
    for name in ("grey-world", "fusion"):
        assert np.ptp(load_method(name)(picture).mean((0, 1))) < np.ptp(picture.mean((0, 1))) / 4
    assert load_method("udcp")(picture)[..., 1].std() > 1.1 * picture[..., 1].std()


def test_models_side_by_side_with_csv_and_report(uie):
    pairs = write_pairs(Path("set"), 4)
    for role in ("input", "target"):
        (pairs / role / "0.png").rename(pairs / role / "=<b>.png")
    options = "--csv", "s.csv", "--html", "r.html", "--no-reference", "--json"
    models = uie(
        "evaluate", "--data", pairs, "--model", "input", "default", "--model", "udcp", *options
    ).json["models"]
    assert set(models) == {"input", "default", "udcp"}
    low, high = models["input"]["interval"]["psnr"]
    assert low < models["input"]["mean"]["psnr"] < high
    rows = [
        r for r in csv.DictReader(Path("s.csv").read_text().splitlines()) if r["model"] == "input"
    ]
    assert np.mean([float(row["uiqm"]) for row in rows]) == pytest.approx(
        models["input"]["mean"]["uiqm"]
    )
    assert "'=<b>" in [row["image"] for row in rows]
    page = Path("r.html").read_text()
    assert "<b>" not in page
    places = [
        page.index(f"<h3>{r['image']}<")
        for r in sorted(rows, key=lambda r: float(r["psnr"]))
        if r["image"].isdigit()
    ]
    assert places == sorted(places)


def test_pictures_without_references_get_uiqm_and_uciqe(uie):
    found = uie("evaluate", "--predictions", write_pairs(Path("set"), 2) / "input", "--json").json
    assert set(found["mean"]) == {"uiqm", "uciqe"}


def test_extra_predictions_are_passed_over_and_named(uie):
    write_pairs(Path("set"), 2)
    shutil.copytree("set/input", "theirs")
    clean = uie("evaluate", "--predictions", "theirs", "--targets", "set/target", "--json").json
    for name in ("grid.png", "grid.jpg"):
        shutil.copy("set/target/0.png", Path("theirs", name))
    extra = uie("evaluate", "--predictions", "theirs", "--targets", "set/target", "--json")
    assert extra.json == clean
    for result in (extra, uie("evaluate", "--predictions", "theirs", "--data", "set")):
        assert "not scored: grid.jpg, grid.png" in result.err
    Path("theirs/1.png").unlink()
    given = "--predictions", "theirs", "--targets", "set/target"
    assert "no output for 1.png" in uie("evaluate", *given, status=1).err


def test_saved_outputs_score_as_their_methods_did_and_replace_nothing(uie):
    data = ["--data", write_pairs(Path("a"), 2), "--data", write_pairs(Path("b"), 3), "--json"]
    first = uie("evaluate", *data, "--model", "../Grey: 1=grey-world", "--save", "out").json
    assert sorted(path.name for path in Path("out/Grey_ 1/b").iterdir()) == [
        f"{index}.png" for index in range(3)
    ]
    assert uie("evaluate", *data, "--predictions", "../Grey: 1=out/Grey_ 1").json == first
    onto_inputs = "--data", "a", "--model", "input"
    assert "not empty" in uie("evaluate", *onto_inputs, "--save", "a", status=1).err
    assert (
        "is an input" in uie("evaluate", *onto_inputs, "--figure", "a/target/0.png", status=1).err
    )


def test_a_paired_interval_finds_a_steady_gain_that_separate_intervals_hide(uie):
    for name, share in (("target", 0), ("worse", 5), ("better", 4)):
        Path(name).mkdir()
        for index in range(8):
            Image.fromarray(flat(*[50 + share * (index + 1)] * 3)).save(f"{name}/{index}.png")
    given = "--targets", "target", "--predictions", "worse", "--predictions", "better"
    found = uie("evaluate", *given, "--json").json
    worse, better = (found["models"][name]["interval"]["psnr"] for name in ("worse", "better"))
    assert better[0] < worse[1]
    (gain,) = found["differences"]
    assert (gain["method"], gain["less"]) == ("better", "worse")
    assert gain["interval"]["psnr"] == pytest.approx([20 * math.log10(5 / 4)] * 2)
    assert "-1.938 (-1.938 to -1.938)" in uie("evaluate", *given, "--against", "better").out


def test_the_figure_has_a_row_for_each_picture_and_zooms_in_on_its_detail(uie):
    reference = np.full((256, 256, 3), 128, np.uint8)
    reference[40:76, 60:96] = np.random.default_rng(0).integers(0, 256, (36, 36, 1))
    for role, picture in (("input", reference // 2), ("target", reference)):
        Path("set", role).mkdir(parents=True)
        for name in "abcdef":
            Image.fromarray(picture).save(f"set/{role}/{name}.png")
    given = "evaluate", "--data", "set", "--model", "grey-world", "udcp", "--figure"
    uie(*given, "one.png", "--show", "B.PNG")
    uie(*given, "typical.png")
    one, typical = pixels("one.png"), pixels("typical.png")
    assert [side // 512 for side in (*one.shape[:2], *typical.shape[:2])] == [1, 4, 4, 4]
    first, last = one[320:510, 320:510], one[320:510, -210:-20]
    assert first.mean() == pytest.approx(64, abs=6)
    assert last.std() == pytest.approx(reference[40:76, 60:96].std(), rel=0.1)
    uie(*given, "figure.pdf")
    assert Path("figure.pdf").read_bytes().startswith(b"%PDF")
    assert "called z" in uie(*given, "one.png", "--show", "z", status=1).err
