"""The network as a library, and as one file for other languages."""

from pathlib import Path

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
import torch

import uie_unfold
from tests.support import dive_picture
from uie_unfold.estimation.loading import shipped_models
from uie_unfold.evaluation.methods import load_method
from uie_unfold.research import Dive, Restorer, psnr, submerge


def batch_of(*pictures):
    return torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2) / 255


@pytest.mark.parametrize("name", shipped_models())
def test_every_model_maps_pictures_to_what_enhance_gives_and_has_gradients(name):
    pictures = [dive_picture(333, 201, water=water) for water in ("II", "5C")]
    batch, restorer = batch_of(*pictures).requires_grad_(), Restorer(name)
    results = restorer(batch)
    for picture, result in zip(pictures, results.detach().permute(0, 2, 3, 1).numpy(), strict=True):
        assert psnr(np.rint(255 * result), uie_unfold.enhance(picture, model=name, denoise=0)) > 45
    results.square().mean().backward()
    assert batch.grad.isfinite().all()
    assert batch.grad.abs().min(0).values.mean() > 0
    assert restorer.network.stages[0].step.step_size.grad.abs() > 0


def test_weights_are_named_by_a_string_or_a_path():
    run = Path(__file__).with_name("released") / "0.1.0" / "run"
    pictures = batch_of(dive_picture())
    assert torch.equal(Restorer(str(run))(pictures), Restorer(run / "best.safetensors")(pictures))
    with pytest.raises(uie_unfold.UserError, match="neither a file nor a model"):
        Restorer("nothing")
    with pytest.raises(ValueError, match="floats in"):
        Restorer(run)(torch.zeros(1, 8, 8, 3))


def test_the_simulator_takes_any_shape_and_removes_red_with_depth():
    scene = np.full((30, 50, 3), 0.5, np.float32)
    dives = (Dive(water="I", depth=depth, distance=1, haze=0.05, lamp=0.01) for depth in (1, 12))
    shallow, deep = (submerge(scene, dive, np.random.default_rng(0)) for dive in dives)
    assert deep.shape == scene.shape
    assert deep[..., 0].mean() < 0.6 * shallow[..., 0].mean()


@pytest.mark.parametrize("name", ["default", "paper"])
def test_a_standalone_file_enhances_any_size_in_onnx_runtime_and_opencv(uie, name):
    uie("export", name, "--standalone", "-o", "whole.onnx")
    assert {node.domain for node in onnx.load("whole.onnx").graph.node} == {""}
    session, network = onnxruntime.InferenceSession("whole.onnx"), cv2.dnn.readNet("whole.onnx")
    for size in ((640, 360), (77, 131), (1, 1)):
        picture = dive_picture(*size)
        (result,) = session.run(None, {"image": picture})
        assert (result.shape, result.dtype) == (picture.shape, np.uint8)
        assert psnr(result, uie_unfold.enhance(picture, model=name, denoise=0)) > 35
        network.setInput(cv2.Mat(picture, wrap_channels=False))
        assert psnr(network.forward(), result) > 45
    assert "for --model" in uie("enhance", __file__ + ".png", "--model", "whole.onnx", status=1).err


def test_within_the_sizes_that_it_learned_the_paper_model_gives_the_networks_pixels():
    restorer, picture = Restorer("paper"), dive_picture(72, 48)
    with torch.no_grad():
        own = restorer.network(batch_of(picture)).stage3.clamp(0, 1)
        assert torch.equal(restorer(batch_of(picture)), own)
    expected = 255 * own[0].permute(1, 2, 0).numpy()
    assert abs(load_method("paper")(picture) - expected).max() < 0.6
