"""Layers that several parts of the network share. Tensors are (batch, channel, height, width)."""

import torch
from torch import Tensor, nn


def conv3(inputs: int, outputs: int, *, groups: int = 1) -> nn.Conv2d:
    """A 3×3 convolution that keeps the size."""
    return nn.Conv2d(inputs, outputs, 3, padding=1, groups=groups)


def zeroed(layer: nn.Conv2d | nn.Linear) -> nn.Module:
    """Start `layer` at zero, so that the residual branch that it ends starts as the identity."""
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


class Gate(nn.Module):
    """Multiply the two halves of the channels (NAFNet's SimpleGate)."""

    def forward(self, features: Tensor) -> Tensor:
        first, second = features.chunk(2, dim=1)
        return first * second


class ChannelNorm(nn.Module):
    """Bias-free layer norm over each pixel's channels."""

    def __init__(self, width: int, *, epsilon: float = 1e-5) -> None:
        super().__init__()
        self.gain = nn.Parameter(torch.ones(width, 1, 1))
        self.epsilon = epsilon

    def forward(self, features: Tensor) -> Tensor:
        centered = features - features.mean(1, keepdim=True)
        variance = (centered * centered).mean(1, keepdim=True)
        return features / torch.sqrt(variance + self.epsilon) * self.gain


class ChannelAttentionBlock(nn.Module):
    """Two 3×3 convolutions, squeeze-and-excite with reduction 4, and a skip."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(conv3(width, width), nn.ReLU(), conv3(width, width))
        self.excite = nn.Sequential(
            nn.Linear(width, width // 4),
            nn.LeakyReLU(0.2),
            nn.Linear(width // 4, width),
            nn.Sigmoid(),
        )

    def forward(self, features: Tensor) -> Tensor:
        change = self.body(features)
        return features + change * self.excite(change.mean((2, 3)))[:, :, None, None]
