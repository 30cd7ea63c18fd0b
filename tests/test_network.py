from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from uie_unfold.correction.step import SOFTNESS, Step
from uie_unfold.correction.value import Correction
from uie_unfold.evaluation.ablation import ROWS
from uie_unfold.network import transformer
from uie_unfold.network.color_prior import ColorMLP, ColorPrior
from uie_unfold.network.config import HeadConfig, NetworkConfig
from uie_unfold.network.gradient_step import GradientStep
from uie_unfold.network.head import apply_grid
from uie_unfold.network.merge import RIDGE, project
from uie_unfold.network.unfolding import UnfoldingNetwork
from uie_unfold.training.config import load_config

PIXELS = NetworkConfig(width=8, width_step=4, prior_mlp_width=8, prior_width=8)
GRIDS = replace(PIXELS, head=HeadConfig(thumbnail=32, width=16))


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def perturbed(module):
    with torch.no_grad():
        for parameter in module.parameters():
            parameter += 0.05 * torch.randn_like(parameter)
    return module


def test_paper_preset_is_within_two_percent_of_the_papers_size():
    network = UnfoldingNetwork(load_config("paper").network)
    assert sum(p.numel() for p in network.parameters()) == pytest.approx(4.06e6, rel=0.02)


def test_benchmark_preset_costs_under_two_percent_of_the_papers_174_gflop():
    with FlopCounterMode(display=False) as counter:
        UnfoldingNetwork(load_config("benchmark").network)(torch.rand(1, 3, 64, 64))
    assert 0 < counter.get_total_flops() < 0.02 * 174e9


@pytest.mark.parametrize("keep_white", [True, False])
def test_only_keep_white_keeps_white_whatever_the_weights(keep_white):
    config = replace(GRIDS, head=replace(GRIDS.head, keep_white=keep_white))
    grid = perturbed(UnfoldingNetwork(config))(torch.rand(8, 3, 32, 32)).stage3
    assert bool(apply_grid(grid, torch.ones(8, 3, 32, 32)).min() > 1 - 1e-5) == keep_white


def test_color_mlp_commutes_with_shuffling_pixels():
    mlp, image, order = ColorMLP(16), torch.rand(1, 3, 6, 6), torch.randperm(36)

    def shuffle(x):
        return x.flatten(2)[..., order].reshape(x.shape)

    torch.testing.assert_close(mlp(shuffle(image)), shuffle(mlp(image)))


def test_each_window_token_is_one_pixels_channels():
    features, windows = torch.rand(2, 5, 16, 24), transformer.cut_windows(16, 24, 0, "cpu")
    tokens = transformer.gather(features.flatten(2).mT, windows)
    assert torch.equal(tokens[1, 4, 2 * 8 + 3], features[1, :, 8 + 2, 8 + 3])
    assert torch.equal(tokens.flatten(1, 2)[:, windows.places].mT, features.flatten(2))


@pytest.mark.parametrize("shift", [0, transformer.SHIFT])
def test_each_pixels_attention_weights_sum_to_one(shift):
    windows = transformer.cut_windows(16, 16, shift, "cpu")
    weights = transformer.attention_weights(*torch.randn(2, 1, 256, 4), windows)
    torch.testing.assert_close(weights.sum(-1), torch.ones(1, 4, 64))


def test_attention_crosses_windows_but_never_wraps_around_the_frame():
    features = torch.randn(1, 4, 32, 32, requires_grad=True)
    transformer.PixelAttention(4)(features)[0, :, 0, 4].sum().backward()
    reach = features.grad.abs().sum((0, 1))
    assert reach[:3, 10:16].min() > 0
    assert reach[20:].max() == 0


def test_color_prior_can_move_all_three_channels_independently():
    prior = perturbed(ColorPrior(16, 16))
    last_features = prior.refine[:-1](prior.map_colors(torch.rand(1, 3, 8, 8)))
    jacobian = torch.autograd.functional.jacobian(
        lambda color: prior(color[None, :, None, None].expand(1, 3, 8, 8))[0, :, 4, 4],
        torch.rand(3),
    )
    assert last_features.shape[1] == 16
    assert torch.linalg.matrix_rank(jacobian) == 3


def test_untrained_step_and_network_keep_the_image():
    image = torch.rand(1, 3, 16, 16)
    assert torch.equal(GradientStep()(image, image, torch.zeros_like(image)), image)
    for stage in UnfoldingNetwork(PIXELS)(image)[1:]:
        torch.testing.assert_close(stage, image)


@pytest.mark.parametrize("size", [(1, 1), (8, 8), (13, 50), (33, 24)])
def test_any_size_comes_back_at_that_size(size):
    result = UnfoldingNetwork(PIXELS)(torch.rand(1, 3, *size))
    assert [tuple(image.shape[2:]) for image in result] == [size] * 4


@pytest.mark.parametrize("alike", [0.0, 30.0])
def test_projection_equals_the_ridge_solution(alike):
    features, basis = torch.randn(2, 5, 100), torch.randn(2, 16, 100) + alike
    unit = torch.nn.functional.normalize(basis, dim=2).double()
    solved = torch.linalg.solve(unit @ unit.mT + RIDGE * torch.eye(16), unit @ features.double().mT)
    assert (project(features, basis) - solved.mT @ unit).abs().max() < 1e-3


@pytest.mark.parametrize(
    ("base", "row"), [*((PIXELS, row) for row in ROWS[-2:]), *((GRIDS, row) for row in ROWS)]
)
def test_every_parameter_gets_a_gradient_after_a_few_steps(base, row):
    network = UnfoldingNetwork(replace(base, **row._asdict()))
    optimizer = torch.optim.AdamW(network.parameters(), 1e-2)
    for _ in range(4):
        optimizer.zero_grad()
        sum((s - 0.3).square().mean() for s in network(torch.rand(2, 3, 32, 32))[1:]).backward()
        optimizer.step()
    assert [n for n, p in network.named_parameters() if p.grad is None or not p.grad.any()] == []


@pytest.mark.parametrize("config", [PIXELS, GRIDS])
@pytest.mark.parametrize("level", [0.0, 0.5, 1.0])
def test_flat_images_give_finite_values_and_gradients(config, level):
    network = perturbed(UnfoldingNetwork(config))
    total = sum(output.mean() for output in network(torch.full((1, 3, 32, 32), level)))
    total.backward()
    assert total.isfinite()
    assert all(p.grad.isfinite().all() for p in network.parameters())


@pytest.mark.parametrize("curves", [False, True])
def test_training_and_the_kernel_apply_a_grid_alike(curves):
    grid, image = torch.randn(1, 12 + 3 * curves, 4, 4), torch.rand(1, 3, 30, 50)
    grid[:, 12:] = grid[:, 12:].exp()
    cells = grid[0].permute(1, 2, 0).numpy()
    step = Step(cells[..., :12].reshape(4, 4, 3, 4), *(cells[..., 12:], SOFTNESS) * curves)
    expected = apply_grid(grid, image).clamp(0, 1)[0].permute(1, 2, 0).numpy()
    result = Correction(steps=[step]).apply(image[0].permute(1, 2, 0).numpy())
    np.testing.assert_allclose(result, expected, atol=1e-4)


@pytest.mark.parametrize("level", [0.0, 0.1, 1.0])
def test_with_curves_black_and_white_hold_still_whatever_the_weights(level):
    network = perturbed(UnfoldingNetwork(load_config("default").network))
    grid = network(level * torch.rand(4, 3, 128, 128)).stage3
    for end in (torch.zeros(4, 3, 16, 16), torch.ones(4, 3, 16, 16)):
        torch.testing.assert_close(apply_grid(grid, end), end, atol=1e-3, rtol=0)
