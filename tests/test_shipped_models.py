import numpy as np
import pytest
import torch
from PIL import Image
from skimage import data

import uie_unfold
from benchmarks import DATA, harm, picture
from tests.support import dive_picture, needs_shared
from uie_unfold.datasets.pairs import own_pairs
from uie_unfold.estimation.loading import shipped_models
from uie_unfold.estimation.model import load_model
from uie_unfold.evaluation.methods import load_method
from uie_unfold.evaluation.protocol import Protocol, evaluate
from uie_unfold.image.picture import Picture
from uie_unfold.render.cells import FEATURES
from uie_unfold.render.networks import WEIGHTS, run_network
from uie_unfold.render.noise import NUMBERS
from uie_unfold.training.config import load_config
from uie_unfold.training.export import as_model
from uie_unfold.training.storage import load_network, load_weights


@pytest.mark.parametrize(
    ("name", "preset", "most"),
    [("default", "default", 4e6), ("benchmark", "benchmark", 4e6), ("paper", "paper-cpu-4", 9e6)],
)
def test_a_shipped_model_is_the_export_of_its_presets_weights(name, preset, most):
    network, config = load_weights(name)
    assert config == load_config(preset)
    exported, trained = (
        model.estimate(Picture.of(dive_picture())).apply(dive_picture())
        for model in (load_model(name), as_model(network, config))
    )
    np.testing.assert_allclose(exported, trained.astype(int), atol=1)
    assert shipped_models()[name].stat().st_size < most


@pytest.mark.parametrize(
    ("name", "shapes"), [("grain", [(1, 44, 76), (NUMBERS,)]), ("specks", [(FEATURES, 26, 42)])]
)
def test_a_cleaning_network_is_the_export_of_its_presets_weights(name, shapes):
    network, config = load_network(WEIGHTS / f"{name}.safetensors")
    assert config == load_config(name)
    inputs = [np.random.default_rng(0).random(shape, "f") for shape in shapes]
    expected = network(*(torch.from_numpy(one[None]) for one in inputs))[0].detach()
    np.testing.assert_allclose(run_network(name, *inputs), expected, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("water", ["I", "3C"])
def test_the_default_model_restores_scenes_that_it_never_saw(water):
    """The floor on quality: doing nothing, or greying everything, is far below it."""
    errors, chromas = [], []
    for name in ("coffee", "chelsea", "astronaut"):
        clean = np.asarray(Image.fromarray(getattr(data, name)()).resize((256, 256)))
        wet = dive_picture(256, 256, name=name, water=water)
        result = uie_unfold.enhance(wet)
        errors.append(picture.apart(result, clean) / picture.apart(wet, clean))
        chromas.append(harm.chroma(result).mean() / harm.chroma(clean).mean())
        assert result.std((0, 1)).mean() > 0.85 * clean.std((0, 1)).mean()
        assert max(picture.crushed(clean, result), picture.blown(clean, result)) < 0.01
    assert np.mean(errors) < 0.55
    assert np.mean(chromas) > 0.55


def test_the_default_model_lifts_a_dark_frame_that_has_a_tape_in_it():
    frame = picture.with_tape((0.3 * dive_picture(256, 256)).astype(np.uint8))
    assert picture.lab(frame)[..., 0].mean() < 20
    assert 33 < picture.lab(uie_unfold.enhance(frame))[..., 0].mean() < 58


@needs_shared
@pytest.mark.parametrize("check", harm.CHECKS, ids=lambda check: check.measure.__name__)
def test_the_default_model_does_no_harm(check):
    assert check.measure(uie_unfold.enhance) <= check.limit, check.what


def test_the_paper_model_sees_a_picture_as_its_training_shrank_them():
    photo = dive_picture(256, 256)
    trained_on = np.asarray(Image.fromarray(photo).resize((32, 32), Image.Resampling.BILINEAR))
    seen = load_model("paper").scene(Picture.of(photo)).thumbnail
    np.testing.assert_allclose(255 * seen, trained_on, atol=1.01)


@needs_shared
@pytest.mark.parametrize("name", ["benchmark", "paper-fitted"])
def test_a_research_model_beats_the_papers_lsui_figures(uie, name):
    report = uie("evaluate", "--data", DATA / "lsui", "--model", name, "--json").json
    mean = report["models"][name]["mean"]
    assert mean["psnr"] > 26.319
    assert mean["ssim"] > 0.892
    assert mean["delta_e"] < 6.555


@needs_shared
def test_the_paper_models_own_output_is_good_at_the_papers_size():
    """Trained at 32×32 alone, it was at times worse than its input. All 200 would take minutes."""
    method, pairs = load_method("paper"), own_pairs(DATA / "lsui/val")[::60]
    own, given = evaluate({"own": method, "input": load_method("input")}, pairs, Protocol())
    assert own.mean("psnr") > max(given.mean("psnr") + 3, 24)
