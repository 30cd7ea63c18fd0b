"""The three stages of Algorithm 1."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from uie_unfold.network.color_prior import ColorPrior
from uie_unfold.network.config import HeadConfig, NetworkConfig
from uie_unfold.network.feature_net import FeatureNet, Scales
from uie_unfold.network.gradient_step import GradientStep, PriorStep
from uie_unfold.network.head import CorrectionHead, apply_grid, to_grid
from uie_unfold.network.layers import ChannelAttentionBlock, conv3, zeroed
from uie_unfold.network.merge import Merge
from uie_unfold.network.reader import FrameReader, SceneReader
from uie_unfold.network.transformer import WINDOW, InterStageTransformer

STAGES = 3


class Unfolded(NamedTuple):
    """The colour prior and each stage's result: images, or grids if the config has a head.

    A network with fewer stages repeats its last result.
    """

    prior: Tensor
    stage1: Tensor
    stage2: Tensor
    stage3: Tensor


class StageState(NamedTuple):
    """What a stage leaves for its output layer and for the next stage."""

    stepped: Tensor  # the estimate after the gradient step
    features: Tensor
    carried: Tensor
    scales: Scales


class Stage(nn.Module):
    """A data step, then a prior step. The last stage's prior step is only the merge."""

    def __init__(self, config: NetworkConfig, index: int) -> None:
        super().__init__()
        width, last = config.width, index == STAGES - 1
        self.step = GradientStep(config.step_blocks) if config.gradient_step else PriorStep()
        self.enter = conv3(3, width)
        self.attend = ChannelAttentionBlock(width)
        self.merge = Merge(width, config.basis_maps) if index else None
        sizes = width, config.width_step, config.downsamplings
        self.feature_net = None if last else FeatureNet(*sizes, fuse=index > 0)
        transforms = config.transformer and index < config.stages - 1
        self.carry = InterStageTransformer(width) if transforms else nn.Identity()

    def forward(
        self,
        estimate: Tensor,
        observed: Tensor,
        prior: Tensor,
        previous: StageState | None,
        context: Tensor | float = 0.0,
    ) -> StageState:
        stepped = self.step(estimate, observed, prior)
        features = self.attend(self.enter(stepped) + context)
        scales = None
        if previous is not None and self.merge is not None:
            features, scales = self.merge(features, previous.carried), previous.scales
        if self.feature_net is not None:
            scales = self.feature_net(features, scales)
            features = scales.decoded[0]
        assert scales is not None
        return StageState(stepped, features, self.carry(features), scales)


class UnfoldingNetwork(nn.Module):
    """UIE-UnFold. Takes (batch, 3, height, width) in [0, 1]; results are not clipped.

    Without a head, any size is accepted. With one, the input is the config's square thumbnail.
    """

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.config = config
        width = config.width
        self.color_prior = (
            ColorPrior(config.prior_mlp_width, config.prior_width) if config.color_prior else None
        )
        self.stages = nn.ModuleList(Stage(config, index) for index in range(config.stages))
        outputs: list[nn.Module]
        if config.head is None:
            layers = (nn.Conv2d(width, 3, 1), nn.Conv2d(width, 3, 1), conv3(width, 3))
            outputs = [zeroed(layer) for layer in layers]
        else:
            self.read = (SceneReader if config.head.features else FrameReader)(config.head, width)
            bottom_width = width + config.downsamplings * config.width_step
            outputs = [CorrectionHead(config.head, width, bottom_width) for _ in range(STAGES)]
        self.outputs = nn.ModuleList(outputs[: config.stages])

    def forward(self, image: Tensor) -> Unfolded:
        head = self.config.head
        results = self._pixels(image) if head is None else self._corrections(image, head)
        return Unfolded(*results, *results[-1:] * (STAGES - len(self.stages)))

    def _prior(self, image: Tensor) -> Tensor:
        return torch.zeros_like(image) if self.color_prior is None else self.color_prior(image)

    def _pixels(self, image: Tensor) -> list[Tensor]:
        height, width = image.shape[2:]
        # Instance norm needs more than one pixel after three halvings.
        right, below = (max(-side % WINDOW, 2 * WINDOW - side) for side in (width, height))
        observed = estimate = nn.functional.pad(image, (0, right, 0, below), mode="replicate")
        results, state = [self._prior(observed)], None
        for index, (stage, output) in enumerate(zip(self.stages, self.outputs, strict=True)):
            state = stage(estimate, observed, results[0], state)
            estimate = output(state.features) + (state.stepped if index < STAGES - 1 else observed)
            results.append(estimate)
        return [result[:, :, :height, :width] for result in results]

    def _corrections(self, thumbnail: Tensor, head: HeadConfig) -> list[Tensor]:
        frame = self.read(thumbnail)
        observed = estimate = frame.standardized
        results, state, residual = [self._prior(frame.guide)], None, thumbnail.new_zeros(())
        for stage, output in zip(self.stages, self.outputs, strict=True):
            state = stage(estimate, observed, results[0], state, frame.context)
            residual = residual + output(frame, state.features, state.scales.bottom)
            results.append(to_grid(residual, frame, head))
            estimate = apply_grid(results[-1], frame.image)
        return results
