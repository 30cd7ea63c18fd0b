from pathlib import Path

import numpy as np
import pytest

import uie_unfold
from benchmarks import DATA, harm
from tests.support import dive_picture, needs_shared
from uie_unfold.evaluation.methods import load_method
from uie_unfold.models.model import shipped_models
from uie_unfold.training.config import load_config
from uie_unfold.training.storage import load_weights

WEIGHTS = Path(__file__).parents[1] / "weights"


@pytest.mark.parametrize("name", ["default", "benchmark"])
def test_a_shipped_model_is_the_export_of_its_presets_weights(name):
    weights = WEIGHTS / f"{name}.safetensors"
    assert load_weights(weights)[1] == load_config(name)
    exported, trained = (load_method(str(model))(dive_picture()) for model in (name, weights))
    np.testing.assert_allclose(exported, trained.astype(int), atol=1)
    assert shipped_models()[name].stat().st_size < 4e6


@needs_shared
@pytest.mark.parametrize("check", harm.CHECKS, ids=lambda check: check.measure.__name__)
def test_the_default_model_does_no_harm(check):
    assert check.measure(uie_unfold.enhance) <= check.limit, check.what


@needs_shared
def test_the_benchmark_model_beats_the_papers_lsui_figures(uie):
    report = uie("evaluate", "--data", DATA / "lsui", "--model", "benchmark", "--json").json
    mean = report["models"]["benchmark"]["mean"]
    assert mean["psnr"] > 26.319
    assert mean["ssim"] > 0.892
    assert mean["delta_e"] < 6.555
