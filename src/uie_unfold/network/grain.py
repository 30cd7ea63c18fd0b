"""The network that finds the grain and the compression's blocks in a picture's luma."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, conv2d, hardsigmoid, interpolate, relu

from uie_unfold.render.grain import BLOCK
from uie_unfold.render.noise import NUMBERS

_BANDS, _WIDTH = 32, 16
_LOUDNESS = 0.25  # of a band's first response to noise, well short of where tanh levels off


def _cosines(count: int, side: int) -> Tensor:
    """(count, 1, side, side) windowed waves of unit norm, from slow to fast."""
    places, frequencies = (torch.arange(side) + 0.5) / side, torch.arange(side)
    waves = torch.cos(math.pi * frequencies[:, None] * places) * torch.sin(math.pi * places)
    filters = torch.einsum("ay,bx->abyx", waves, waves).flatten(0, 1)
    order = (frequencies[:, None] ** 2 + frequencies**2).flatten().argsort(stable=True)[1:]
    chosen = filters[order[torch.linspace(0, 0.8 * len(order), count).long()], None]
    return chosen / chosen.square().sum((2, 3), keepdim=True).sqrt()


class GrainNet(nn.Module):
    """Splits luma into overlapping bands, and decides what share of each is noise.

    It can only take away from what the picture holds, so it invents nothing. It costs about 450
    multiplications a pixel.
    """

    def __init__(self) -> None:
        super().__init__()
        waves = _cosines(_BANDS, 2 * BLOCK)
        self.analysis = nn.Parameter(_LOUDNESS * waves)
        self.mix = nn.Conv2d(_BANDS, _WIDTH, 1)
        self.near = nn.Conv2d(_WIDTH, _WIDTH, 1)
        self.far = nn.Conv2d(_WIDTH, _WIDTH, 3, padding=1)
        self.told = nn.Sequential(nn.Linear(NUMBERS, 32), nn.ReLU(), nn.Linear(32, _WIDTH))
        self.farther = nn.Conv2d(_WIDTH, _WIDTH, 3, padding=1)
        self.gate = nn.Conv2d(_WIDTH, _BANDS, 1)
        self.own = nn.Conv2d(_BANDS, _BANDS, 3, padding=1, groups=_BANDS, bias=False)
        nn.init.constant_(self.own.weight, -0.45)  # a strong band is the scene's
        adjoint = waves.view(_BANDS, 2, BLOCK, 2, BLOCK).flip(1, 3).permute(2, 4, 0, 1, 3)
        self.synthesis = nn.Parameter(adjoint.reshape(BLOCK**2, _BANDS, 2, 2).contiguous())

    def forward(self, luma: Tensor, spectrum: Tensor) -> Tensor:
        """`luma` is (batch, 1, 8m + 4, 8n + 4), in units of `Noise.level`.

        The result is the noise of all but its outer four pixels, with each block's 16 as channels.
        """
        analysis = self.analysis - self.analysis.mean((2, 3), keepdim=True)
        bands = conv2d(luma, analysis, stride=BLOCK)
        strength = torch.tanh(bands * bands)
        mixed = relu(self.mix(strength))
        around = relu(self.far(avg_pool2d(mixed, 2)) + self.told(spectrum)[..., None, None])
        hidden = relu(self.near(mixed) + interpolate(self.farther(around), scale_factor=2.0))
        return conv2d(bands * hardsigmoid(self.gate(hidden) + self.own(strength)), self.synthesis)
