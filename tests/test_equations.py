"""The paper's equations and Algorithm 1, each against a small calculation of its own.

A module's layers are the equations' operators. How they are joined is written out here.
"""

from itertools import product

import numpy as np
import pytest
import torch
from torch.nn.functional import gelu, normalize

from tests.test_network import PIXELS, perturbed
from uie_unfold.network.layers import ChannelNorm
from uie_unfold.network.merge import RIDGE
from uie_unfold.network.transformer import PixelAttention
from uie_unfold.research import (
    ColorPrior,
    GradientStep,
    InterStageTransformer,
    Merge,
    Unfolded,
    UnfoldingNetwork,
    paper_loss,
    pixel_loss,
)
from uie_unfold.training.loss import ssim

close = torch.testing.assert_close


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def test_eq_2_the_prior_is_conv_of_rir_of_conv_of_phi_plus_x():
    prior, x = perturbed(ColorPrior(8, 8)), torch.rand(1, 3, 5, 6)
    first, second, rir, last = prior.refine
    entered = second(first(prior.map_colors.layers(x) + x))
    features = entered
    for block in rir.body[:2]:
        change = block.body(features)
        features = features + change * block.excite(change.mean((2, 3)))[..., None, None]
    close(prior(x), last(entered + rir.body[2](features)))


def test_eq_8_with_a_known_matrix_is_a_step_down_the_gradient_of_the_data_term():
    step, matrix = GradientStep(), torch.randn(3, 3)
    step.degrade, step.degrade_adjoint = (torch.nn.Conv2d(3, 3, 1, bias=False) for _ in "ab")
    step.degrade.weight[..., 0, 0], step.degrade_adjoint.weight[..., 0, 0] = matrix, matrix.T
    step.step_size.fill_(0.3)
    x, y, prior = torch.rand(3, 1, 3, 4, 4)

    def data_term(x):
        return (y - prior - torch.einsum("ij,bjyx->biyx", matrix, x)).square().sum() / 2

    close(step(x, y, prior), x - 0.3 * torch.func.grad(data_term)(x))


def test_eq_8_worked_by_hand_at_the_start():
    x, y, prior = (torch.full((1, 3, 2, 2), value) for value in (0.8, 0.2, 0.1))
    close(GradientStep()(x, y, prior), torch.full((1, 3, 2, 2), 0.8 - 0.5 * (0.8 - 0.2 + 0.1)))


def test_eqs_9_and_10_pixel_by_pixel():
    attention, features = perturbed(PixelAttention(4)), torch.randn(1, 4, 16, 16)
    depthwise, pointwise = attention.embed
    assert depthwise.groups == 4
    query, key, value = pointwise(depthwise(features))[0].flatten(1).T.chunk(3, dim=1)
    scores = attention.temperature * normalize(query) @ normalize(key).T
    for shift in (0, 3):
        window = torch.tensor([((y - shift) // 8, (x - shift) // 8) for y, x in np.ndindex(16, 16)])
        together = (window[:, None] == window).all(2)
        value = (scores.exp() * together) @ value / (scores.exp() * together).sum(1, keepdim=True)
    close(attention(features), attention.project(value.T.reshape(1, 4, 16, 16)), atol=1e-4, rtol=0)


def test_eqs_11_and_12_have_three_skips():
    module, decoded = perturbed(InterStageTransformer(4)), torch.randn(1, 4, 8, 8)
    (first_norm, attention), (second_norm, feed) = module.attend, module.feed_forward

    def layer_norm(x, norm):
        assert isinstance(norm, ChannelNorm)
        return norm.gain * x / (x.var(1, keepdim=True, correction=0) + 1e-5).sqrt()

    temporary = attention(layer_norm(decoded, first_norm)) + decoded
    gate, value = feed.expand(layer_norm(temporary, second_norm)).chunk(2, dim=1)
    out = feed.project(gelu(gate) * value) + temporary
    close(module(decoded), decoded + out)


def similarity(x, y):
    """Eq. 14 over each 11×11 Gaussian window."""
    bell = np.exp(-(np.arange(-5, 6) ** 2) / (2 * 1.5**2))
    weights, values = np.outer(bell, bell) / bell.sum() ** 2, []
    for channel, top, left in product(range(3), range(x.shape[2] - 10), range(x.shape[3] - 10)):
        a, b = (p[0, channel, top : top + 11, left : left + 11].numpy() for p in (x, y))
        mean_a, mean_b = (weights * a).sum(), (weights * b).sum()
        a, b = a - mean_a, b - mean_b
        above = (2 * mean_a * mean_b + 1e-4) * (2 * (weights * a * b).sum() + 9e-4)
        below = (mean_a**2 + mean_b**2 + 1e-4) * ((weights * (a * a + b * b)).sum() + 9e-4)
        values.append(above / below)
    return np.mean(values)


def test_eqs_13_to_15_and_their_sum_over_the_stages():
    target = 0.2 * torch.rand(1, 3, 12, 13, dtype=torch.float64)
    stages = [target + size * torch.rand_like(target) for size in (0.5, 0.2, 0.05)]
    assert ssim(stages[1], target).item() == pytest.approx(similarity(stages[1], target))
    losses = [
        np.mean((s - target).numpy() ** 2) + 0.4 * (1 - similarity(s, target)) for s in stages
    ]
    assert [paper_loss(stage, target).item() for stage in stages] == pytest.approx(losses)
    assert pixel_loss(Unfolded(0 * target, *stages), target).item() == pytest.approx(sum(losses))


def test_merge_projects_the_carried_features_by_least_squares():
    merge, (own, carried) = perturbed(Merge(4, 3)), torch.randn(2, 1, 4, 6, 6)
    basis = normalize(merge.find_basis(torch.cat([own, carried], 1))[0].flatten(1))
    weights = torch.linalg.solve(
        basis @ basis.T + RIDGE * torch.eye(3), basis @ carried[0].flatten(1).T
    )
    projected = (weights.T @ basis).reshape(carried.shape)
    close(
        merge(own, carried), own + merge.combine(torch.cat([own, projected], 1)), atol=1e-4, rtol=0
    )


def test_algorithm_1_line_by_line():
    network, image = perturbed(UnfoldingNetwork(PIXELS)), torch.rand(1, 3, 16, 16)
    prior, (one, two, three) = network.color_prior(image), network.stages

    def lines_7_and_8(stage, previous):
        temporary = stage.step.degrade(previous) - image + prior
        x = previous - stage.step.step_size * stage.step.degrade_adjoint(temporary)
        return x, stage.attend(stage.enter(x))

    x1, entered = lines_7_and_8(one, image)
    scales1 = one.feature_net(entered, None)
    feat12, image1 = one.carry(scales1.decoded[0]), network.outputs[0](scales1.decoded[0]) + x1
    x2, entered = lines_7_and_8(two, image1)
    decoded2 = two.feature_net(two.merge(entered, feat12), scales1).decoded[0]
    feat23, image2 = two.carry(decoded2), network.outputs[1](decoded2) + x2
    image3 = network.outputs[2](three.merge(lines_7_and_8(three, image2)[1], feat23)) + image
    assert all(isinstance(stage.carry, InterStageTransformer) for stage in (one, two))
    close(tuple(network(image)), (prior, image1, image2, image3))
