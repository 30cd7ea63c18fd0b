"""What version 0.1.0 stored still opens, and gives the pixels that it gave."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.support import pixels, write_pairs
from uie_unfold.evaluation.methods import load_method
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


@pytest.fixture(autouse=True)
def released(tmp_path):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)


def assert_same(first, second):
    """Another CPU may round a few samples the other way."""
    errors = abs(first.astype(int) - second)
    assert errors.max() <= 1
    assert errors.mean() < 0.002


@pytest.mark.parametrize("name", RUNS)
def test_models_and_corrections_give_the_same_pixels(uie, name):
    uie("enhance", "dive.png", "-o", name, *RUNS[name])
    assert_same(pixels(name), pixels(RELEASED / "outputs" / name))


def test_weights_give_the_same_pixels_and_so_does_their_new_export(uie):
    expected = pixels("outputs/model.png")
    assert np.abs(expected.astype(int) - pixels("dive.png")).mean() > 10
    assert_same(load_method("run")(pixels("dive.png")), expected)
    uie("export", "run", "-o", "new.onnx")
    assert_same(load_method("new.onnx")(pixels("dive.png")), expected)


def test_a_config_opens_and_its_checkpoint_resumes(tmp_path):
    config = load_config(tmp_path / "config.toml")
    assert load_weights(tmp_path / "run")[1] == config
    write_pairs(tmp_path / "data", 3)
    assert Trainer(config, tmp_path / "data", tmp_path / "run").progress.step == 4


@pytest.mark.parametrize("name", ["model.png", "benchmark.png", "correction.png"])
def test_a_finished_output_is_still_done_until_a_new_slider_moves(uie, name):
    command = "enhance", "dive.png", "-o", f"outputs/{name}", *RUNS[name]
    assert uie(*command, "--json").json["skipped"] == 1
    assert "other settings" in uie(*command, "--shadows", 0.2, status=1).err


def test_an_output_of_the_earlier_default_is_done_until_it_is_asked_for_again(uie):
    command = "enhance", "dive.png", "-o", "outputs/default.png"
    assert "earlier default model" in uie(*command).out
    assert uie(*command, "--overwrite", "--json").json["enhanced"] == 1
