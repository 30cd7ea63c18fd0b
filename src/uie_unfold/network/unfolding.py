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


class Given(NamedTuple):
    """What is the same for every stage."""

    observed: Tensor
    prior: Tensor
    context: Tensor | float = 0.0  # the narrow form's features of the whole frame


class StageState(NamedTuple):
    """What a stage leaves for its output layer and for the next stage."""

    stepped: Tensor  # the estimate after the gradient step
    features: Tensor
    carried: Tensor
    scales: Scales


class Stage(nn.Module):
    """What each stage begins with: the data step, and its result as features."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.step = GradientStep(config.step_blocks) if config.gradient_step else PriorStep()
        self.enter = conv3(3, config.width)
        self.attend = ChannelAttentionBlock(config.width)

    def begin(self, estimate: Tensor, given: Given) -> tuple[Tensor, Tensor]:
        stepped = self.step(estimate, given.observed, given.prior)
        return stepped, self.attend(self.enter(stepped) + given.context)


def _feature_net(config: NetworkConfig, *, fuse: bool) -> FeatureNet:
    return FeatureNet(config.width, config.width_step, config.downsamplings, fuse=fuse)


def _carry(config: NetworkConfig, stage: int) -> nn.Module:
    followed = stage < config.stages
    return InterStageTransformer(config.width) if config.transformer and followed else nn.Identity()


class FirstStage(Stage):
    """Its prior step is FeatureNet."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__(config)
        self.feature_net = _feature_net(config, fuse=False)
        self.carry = _carry(config, 1)

    def forward(self, estimate: Tensor, given: Given, _previous: object) -> StageState:
        stepped, features = self.begin(estimate, given)
        scales = self.feature_net(features)
        return StageState(stepped, scales.decoded[0], self.carry(scales.decoded[0]), scales)


class MiddleStage(Stage):
    """Its prior step is the merge, and then a FeatureNet that also reads the first one's scales."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__(config)
        self.merge = Merge(config.width, config.basis_maps)
        self.feature_net = _feature_net(config, fuse=True)
        self.carry = _carry(config, 2)

    def forward(self, estimate: Tensor, given: Given, previous: StageState) -> StageState:
        stepped, features = self.begin(estimate, given)
        scales = self.feature_net(self.merge(features, previous.carried), previous.scales)
        return StageState(stepped, scales.decoded[0], self.carry(scales.decoded[0]), scales)


class LastStage(Stage):
    """Its prior step is only the merge."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__(config)
        self.merge = Merge(config.width, config.basis_maps)

    def forward(self, estimate: Tensor, given: Given, previous: StageState) -> StageState:
        stepped, features = self.begin(estimate, given)
        return previous._replace(stepped=stepped, features=self.merge(features, previous.carried))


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
        kinds = (FirstStage, MiddleStage, LastStage)[: config.stages]
        self.stages = nn.ModuleList(kind(config) for kind in kinds)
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
            state = stage(estimate, Given(observed, results[0]), state)
            estimate = output(state.features) + (state.stepped if index < STAGES - 1 else observed)
            results.append(estimate)
        return [result[:, :, :height, :width] for result in results]

    def _corrections(self, thumbnail: Tensor, head: HeadConfig) -> list[Tensor]:
        frame = self.read(thumbnail)
        observed = estimate = frame.standardized
        results, state, residual = [self._prior(frame.guide)], None, thumbnail.new_zeros(())
        for stage, output in zip(self.stages, self.outputs, strict=True):
            state = stage(estimate, Given(observed, results[0], frame.context), state)
            residual = residual + output(frame, state.features, state.scales.bottom)
            results.append(to_grid(residual, frame, head))
            estimate = apply_grid(results[-1], frame.image)
        return results
