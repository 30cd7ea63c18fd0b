"""The data step of each stage (NAGDM, section III-B)."""

import torch
from torch import Tensor, nn

from uie_unfold.network.layers import ChannelNorm, Gate, conv3

INITIAL_STEP_SIZE = 0.5
# A grey pixel has no spread over its three channels; this bounds the norm's gain there.
_GREY_EPSILON = 1e-2


class ActivationBlock(nn.Module):
    """A NAFNet block on the three colour channels (NARB, fig. 5). It starts as the identity."""

    def __init__(self) -> None:
        super().__init__()
        self.mix_space = nn.Sequential(
            ChannelNorm(3, epsilon=_GREY_EPSILON), nn.Conv2d(3, 6, 1), conv3(6, 6, groups=6), Gate()
        )
        self.attend = nn.Linear(3, 3)
        self.project = nn.Conv2d(3, 3, 1)
        self.mix_channels = nn.Sequential(
            ChannelNorm(3, epsilon=_GREY_EPSILON), nn.Conv2d(3, 6, 1), Gate(), nn.Conv2d(3, 3, 1)
        )
        self.space_gain = nn.Parameter(torch.zeros(3, 1, 1))
        self.channel_gain = nn.Parameter(torch.zeros(3, 1, 1))

    def forward(self, image: Tensor) -> Tensor:
        mixed = self.mix_space(image)
        mixed = mixed * self.attend(mixed.mean((2, 3)))[:, :, None, None]
        image = image + self.space_gain * self.project(mixed)
        return image + self.channel_gain * self.mix_channels(image)


class GradientStep(nn.Module):
    """One descent step on the data term, with a learned degradation (NAGDM, eq. 8)."""

    def __init__(self, blocks: int = 2) -> None:
        super().__init__()
        self.degrade = nn.Sequential(*(ActivationBlock() for _ in range(blocks)))
        self.degrade_adjoint = nn.Sequential(*(ActivationBlock() for _ in range(blocks)))
        self.step_size = nn.Parameter(torch.tensor(INITIAL_STEP_SIZE))

    def forward(self, estimate: Tensor, observed: Tensor, prior: Tensor) -> Tensor:
        residual = self.degrade(estimate) - observed + prior
        return estimate - self.step_size * self.degrade_adjoint(residual)


class PriorStep(nn.Module):
    """What is left of the step when NAGDM is switched off: the prior still gets in."""

    def forward(self, estimate: Tensor, observed: Tensor, prior: Tensor) -> Tensor:
        return estimate - INITIAL_STEP_SIZE * prior
