import copy
import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tests.support import dive_picture, free_port, output_of, pixels, save_dive, write_pairs
from uie_unfold.errors import UserError
from uie_unfold.estimation.model import load_model
from uie_unfold.evaluation import metrics
from uie_unfold.evaluation.methods import load_method
from uie_unfold.network.backbone import Backbone
from uie_unfold.training import loss, water
from uie_unfold.training.config import PRESETS, Augmentation, Source, load_config
from uie_unfold.training.export import as_model
from uie_unfold.training.optimizer import orthogonalize
from uie_unfold.training.samples import Samples
from uie_unfold.training.sources import RECIPES, Shot
from uie_unfold.training.storage import load_network, load_weights, new_network
from uie_unfold.training.trainer import Trainer, learning_rate

TINY = """
steps = 6
size = 32
batch_size = 2
validate_every = 2
learning_rate = 2e-3
average = 0.5
optimizer = "{optimizer}"
[network]
width = 8
width_step = 8
prior_mlp_width = 8
prior_width = 4
"""
HEAD = "head = { thumbnail = 32, width = 16 }"


@pytest.fixture
def data(tmp_path):
    for part, count in (("train", 6), ("val", 2), ("test", 3)):
        write_pairs(tmp_path / "data" / part, count)
    return tmp_path / "data"


def tiny(folder, *, head=True, optimizer="adamw"):
    path = folder / "tiny.toml"
    path.write_text(TINY.format(optimizer=optimizer) + HEAD * head)
    return path


@pytest.mark.parametrize("task", ["grain", "specks"])
def test_a_cleaning_network_trains_and_exports_but_restores_no_colour(uie, data, task):
    recipe = f'task = "{task}"\nsteps = 3\nsize = 64\nbatch_size = 2\noptimizer = "muon"'
    Path("clean.toml").write_text(recipe)
    uie("train", "clean.toml", "--data", data, "-o", "run")
    uie("export", "run", "-o", "clean.onnx")
    trained, config = load_network("run")
    torch.manual_seed(config.seed)
    for before, after in zip(new_network(config).parameters(), trained.parameters(), strict=True):
        assert after.isfinite().all()
        assert not torch.equal(before, after)
    with pytest.raises(UserError, match=f"is a network for {task}"):
        load_weights("run")
    with pytest.raises(UserError, match="not a model"):
        load_model("clean.onnx")


@pytest.mark.parametrize("optimizer", ["adamw", "muon"])
def test_a_killed_run_resumes_to_the_very_same_weights(data, tmp_path, optimizer):
    config = load_config(tiny(tmp_path, optimizer=optimizer))
    whole = Trainer(config, data, tmp_path / "whole")
    whole.run()

    def kill(_, progress):
        if progress.step == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Trainer(config, data, tmp_path / "cut").run(kill)
    resumed = Trainer(config, data, tmp_path / "cut")
    assert resumed.progress.step == 2
    resumed.run()
    torch.testing.assert_close(
        resumed.networks.state_dict(), whole.networks.state_dict(), rtol=0, atol=0
    )


@pytest.mark.parametrize("head", [True, False])
def test_train_export_enhance(uie, data, tmp_path, head):
    shutil.rmtree(data / "test")
    (data / "test/input").mkdir(parents=True)
    (data / "test/input/0.png").write_text("never opened")
    uie("train", tiny(tmp_path, head=head), "--data", data, "-o", "run", "--steps", 20)
    log = EventAccumulator("run/logs").Reload()
    curve = [event.value for event in log.Scalars("validation/psnr")]
    assert max(curve) > curve[0] + 0.5
    assert log.Tags()["images"]

    uie("export", "run", "-o", "mine.onnx")
    small = dive_picture(32, 32) / np.float32(255)
    expected = load_weights(Path("run"))[0](torch.from_numpy(small).permute(2, 0, 1)[None])
    for got, wanted in zip(load_model("mine.onnx").run(small), expected, strict=True):
        np.testing.assert_allclose(got, wanted[0].permute(1, 2, 0).detach(), atol=2e-4)
    assert b"site-packages" not in Path("mine.onnx").read_bytes()

    uie("enhance", save_dive(tmp_path / "a.png", 32, 32), "--model", "mine.onnx", "-o", "b.png")
    assert metrics.psnr(pixels("b.png"), load_method("run")(pixels("a.png"))) > 30
    assert "export it first" in uie("enhance", "a.png", "--model", "run", status=1).err


def test_the_default_recipe_trains_on_photos_without_references(uie, monkeypatch):
    monkeypatch.setattr(Backbone, "load_pretrained", lambda _: None)
    for number in range(3):
        save_dive(Path(f"data/input/{number}.jpg"))
        Path("data/mask").mkdir(exist_ok=True)
        Image.new("L", (16, 16), 7 * (number % 2)).save(f"data/mask/{number}.png")
    config = replace(
        load_config("default"), steps=2, batch_size=2, sources=(Source(kind="graded"),)
    )
    trainer = Trainer(config, Path("data"), Path("run"))
    assert len(trainer.samples.pools[0].masks) == 3
    before = copy.deepcopy(trainer.network.read.state_dict())
    trainer.run()
    after = trainer.network.read.state_dict()
    moved = {name.split(".")[0] for name in before if not torch.equal(before[name], after[name])}
    assert "find_clutter" in moved
    assert "backbone" not in moved


def test_a_twin_differs_only_by_its_clutter_or_its_exposure(tmp_path):
    write_pairs(tmp_path, 4)
    base = replace(load_config("default"), sources=(Source(),))
    for number in range(30):
        cluttered = replace(base, augmentation=Augmentation(clutter=1))
        observed, _, twin, cover, _ = Samples(cluttered, tmp_path)[number]
        assert cover.max() > 0
        assert not ((twin - observed) * (cover == 0)).any()
    observed, _, twin, cover, _ = Samples(
        replace(base, augmentation=Augmentation(dim=1)), tmp_path
    )[0]
    assert (cover.max(), twin.mean() < 0.95 * observed.mean()) == (0, True)


def test_a_time_budget_ends_the_run_with_weights(uie, data, tmp_path):
    uie("train", tiny(tmp_path), "--data", data, "--minutes", 0.002)
    assert load_weights(Path("runs/tiny"))[1].minutes == 0.002
    assert sys.float_info.min / 2 > 0  # the caller's arithmetic is as it was


def test_other_settings_never_take_over_a_run(uie, data, tmp_path):
    uie("train", tiny(tmp_path), "--data", data, "--steps", 1)
    assert (
        "seed" in uie("train", "tiny.toml", "--data", data, "--steps", 1, "--seed", 5, status=1).err
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("learning_rat = 1", "learning_rat"),
        ("steps = -1", "steps"),
        ("[[", "TOML"),
        ("version = 2", "version"),
    ],
)
def test_a_wrong_config_is_named(uie, data, text, cause):
    Path("bad.toml").write_text(text)
    assert cause in uie("train", "bad.toml", "--data", data, status=1).err


def test_a_pickle_is_never_loaded(uie):
    torch.save({"weights": torch.zeros(1)}, "model.pt")
    assert "not a weights file" in uie("export", "model.pt", status=1).err


WORKER = """
import itertools, json, sys
from pathlib import Path
from uie_unfold.training import storage
from uie_unfold.training.config import load_config
from uie_unfold.training.trainer import Trainer

root, writes, write = Path(sys.argv[1]), [], storage._write
storage._write = lambda *arguments: writes.append(write(*arguments))
trainer = Trainer(load_config(root / "tiny.toml"), root / "data", root / "run")
numbers = sum(itertools.islice(trainer.sample_numbers(), 3), [])
before = [p.sum().item() for p in trainer.network.parameters()]
trainer.run()
after = [p.sum().item() for p in trainer.network.parameters()]
seen = dict(numbers=numbers, before=before, after=after, writes=len(writes))
(root / f"{trainer.accelerator.process_index}.json").write_text(json.dumps(seen))
"""


def test_two_processes_share_the_data_and_keep_equal_weights(data, tmp_path):
    tiny(tmp_path, optimizer="muon")
    (tmp_path / "worker.py").write_text(WORKER)
    launch = ["-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", 2]
    launch += ["--main_process_port", free_port(), "--main_process_ip", "127.0.0.1"]
    output_of(sys.executable, *launch, tmp_path / "worker.py", tmp_path)
    first, second = (json.loads((tmp_path / f"{rank}.json").read_text()) for rank in (0, 1))
    assert sorted(first["numbers"] + second["numbers"]) == list(range(12))
    assert first["after"] == second["after"] != first["before"]
    assert first["writes"] > second["writes"] == 0
    assert len(list((tmp_path / "run/logs").iterdir())) == 1


def test_ablate_prints_seven_rows_and_one_stage_over_seeds(uie, data, tmp_path):
    out = uie("ablate", tiny(tmp_path), "--data", data, "--steps", 1, "--seeds", 2).out
    rows = [[cell.strip() for cell in line.split("|")[1:6]] for line in out.splitlines()[2:-1]]
    assert len({tuple(row[:3]) for row in rows[:7]}) == 7
    assert [row[3] for row in rows] == ["3"] * 7 + ["1"]
    assert all("±" in row[4] for row in rows)
    again = "ablate", "tiny.toml", "--data", data, "--steps", 1, "--seeds", 2
    found = uie(*again, "--json", "--table", "ii.tex").json["rows"]
    for row, printed in zip(found, rows, strict=True):
        assert f"{row['mean']['psnr']:.3f} ± {row['deviation']['psnr']:.3f}" == printed[4]
        gain = row["mean"]["psnr"] - found[6]["mean"]["psnr"]
        assert row["difference"]["mean"]["psnr"] == pytest.approx(gain, abs=1e-9)
        assert printed[4].replace("±", r"$\pm$") in Path("ii.tex").read_text()
    assert Path("ii.tex").read_text().count("\nyes & yes & no & ") == 2


def test_a_run_in_parts_loses_no_step_and_ends_with_the_same_weights(uie, data, tmp_path):
    train = "train", tiny(tmp_path, head=False), "--data", data, "--steps", 3
    uie(*train, "-o", "whole")
    for step in (1, 2):
        assert f"paused at step {step}" in uie(*train, "-o", "parts", "--pause-after", 1e-9).err
    assert "Best validation" in uie(*train, "-o", "parts", "--pause-after", 1e-9).out
    whole, parts = (load_weights(run)[0].state_dict() for run in ("whole", "parts"))
    torch.testing.assert_close(parts, whole, rtol=0, atol=0)


def test_sizes_join_from_the_smallest_and_all_stay(data, tmp_path):
    config = load_config(tiny(tmp_path, head=False))
    config = replace(config, steps=4, smaller_sizes=(24, 16), size_batches=(2, 2, 1), growing=0.5)
    trainer, seen = Trainer(config, data, tmp_path / "run"), [[]]
    trainer.network.register_forward_pre_hook(lambda _, given: seen[-1].append(given[0].shape[::2]))
    trainer.run(lambda *_: seen.append([]))
    every = [(2, 16), (2, 24), (1, 32)]
    assert seen == [every[:1], every[:2], every, every, []]
    assert as_model(*load_weights(tmp_path / "run")).side == 16


def test_a_batch_is_shrunk_as_the_protocol_shrinks_pictures():
    picture = dive_picture(256, 256)
    expected = Image.fromarray(picture).resize((32, 32), Image.Resampling.BILINEAR)
    small = loss.shrunk(torch.tensor(picture).permute(2, 0, 1)[None].float(), 32)
    np.testing.assert_allclose(small[0].permute(1, 2, 0), expected, atol=1.01)


def test_a_run_starts_from_given_weights_and_refuses_another_network(uie, data):
    released = Path(__file__).with_name("released") / "0.1.0"
    recipe = (released / "config.toml").read_text().replace("2e-2", "1e-9")
    Path("still.toml").write_text(recipe.replace("steps = 4", "steps = 1\nfinal_learning_rate = 0"))
    uie("train", "still.toml", "--data", data, "-o", "run", "--from", released / "run")
    before, after = (load_weights(run)[0].state_dict() for run in (released / "run", "run"))
    torch.testing.assert_close(after, before)
    refused = uie(
        "train", "still.toml", "--data", data, "-o", "other", "--from", "default", status=1
    )
    assert "width = 16" in refused.err


def test_a_grid_of_one_cell_trains(uie, data):
    recipe = (Path(__file__).with_name("released") / "0.1.0" / "config.toml").read_text()
    Path("one.toml").write_text(recipe.replace("keep_white = true", "grid = 1"))
    assert "Best validation" in uie("train", "one.toml", "--data", data, "--steps", 2).out


def test_the_papers_schedule_runs_from_2e_4_to_1e_6():
    rates = [learning_rate(load_config("paper"), spent) for spent in (0, 0.5, 1)]
    assert rates == pytest.approx([2e-4, 1.005e-4, 1e-6])


@pytest.mark.parametrize("preset", sorted(PRESETS.glob("*.toml")), ids=lambda path: path.stem)
def test_augmentation_keeps_each_presets_pairs_aligned(preset, tmp_path):
    write_pairs(tmp_path, 4)
    config = replace(load_config(preset), sources=load_config("paper").sources)
    for number in range(8):
        observed, target, *_ = Samples(config, tmp_path)[number]
        assert abs(observed[1] - (0.8 * target[1] + 20 / 255)).max() < 0.02


def test_ssim_losses_agree_with_scikit_image():
    first, second = dive_picture(256, 256), dive_picture(256, 256, water="5C")
    x, y = (torch.tensor(p).permute(2, 0, 1)[None] / 255 for p in (first, second))
    assert loss.ssim(x, y).item() == pytest.approx(metrics.ssim(first, second), abs=1e-4)
    torch.manual_seed(0)
    lines = [(loss.tile_lines(256, "cpu"), loss.tile_lines(256, "cpu")) for _ in range(50)]
    tiled = [loss.tile_ssim(x[:, :, r][..., c], y[:, :, r][..., c]) for r, c in lines]
    assert np.mean(tiled) == pytest.approx(metrics.ssim(first, second), abs=0.02)


@pytest.mark.parametrize("kind", RECIPES)
def test_every_recipe_gives_valid_pictures_even_from_flat_ones(kind):
    for seed in range(12):
        source = (
            dive_picture(64, 64) / np.float32(255)
            if seed % 3
            else np.full((64, 64, 3), seed % 2, "f")
        )
        mask = np.random.default_rng(seed).integers(0, 8, (64, 64)) * (seed % 2)
        shot = [Shot(source, source), Shot(source), Shot(source, mask=mask), Shot(source)][seed % 4]
        for picture in RECIPES[kind](shot, np.random.default_rng(seed))[:2]:
            assert picture.dtype == np.float32
            assert 0 <= picture.min() <= picture.max() <= 1 + 1e-6


def test_simulated_ocean_is_blue_and_coastal_water_green_and_red_fades_with_depth():
    def color(kind, depth):
        dive = water.Dive(water=kind, depth=depth, distance=3, haze=0.1)
        return water.submerge(np.full((32, 32, 3), 0.5, "f"), dive, np.random.default_rng(0)).mean(
            (0, 1)
        )

    assert (color("I", 10).argmax(), color("5C", 10).argmax()) == (2, 1)
    assert color("I", 15)[0] < color("I", 2)[0]


def test_orthogonalized_matrices_have_singular_values_near_one():
    torch.manual_seed(0)
    assert (torch.linalg.svdvals(orthogonalize(torch.randn(3, 40, 16))) - 1).abs().max() < 0.35
