"""The transformer that carries features to the next stage (ISF-Former, section III-C)."""

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from uie_unfold.network.layers import ChannelNorm, conv3

WINDOW = 8
SHIFT = 3


def to_windows(features: Tensor) -> Tensor:
    """(batch, channel, height, width) → (batch, window, pixel, channel)."""
    batch, channels, height, width = features.shape
    tiles = features.reshape(batch, channels, height // WINDOW, WINDOW, width // WINDOW, WINDOW)
    return tiles.permute(0, 2, 4, 3, 5, 1).reshape(batch, -1, WINDOW * WINDOW, channels)


def from_windows(windows: Tensor, height: int, width: int) -> Tensor:
    """The inverse of `to_windows`."""
    batch, _, _, channels = windows.shape
    tiles = windows.reshape(batch, height // WINDOW, width // WINDOW, WINDOW, WINDOW, channels)
    return tiles.permute(0, 1, 3, 2, 4, 5).reshape(batch, height, width, -1).permute(0, 3, 1, 2)


def attention_weights(query: Tensor, key: Tensor, temperature: Tensor, shift: int) -> Tensor:
    """Each pixel's weights over its window, (batch, window, pixel, pixel). Rows sum to 1."""
    scores = temperature * to_windows(_roll(query, -shift)) @ to_windows(_roll(key, -shift)).mT
    if shift:
        # Pixels that wrapped around an edge share a window with strangers.
        rows, columns = (torch.arange(n, device=key.device) >= n - shift for n in key.shape[2:])
        region = to_windows((2 * rows[:, None].float() + columns.float())[None, None])
        scores = scores - 1e4 * (region != region.mT)
    return scores.softmax(dim=-1)


def _roll(features: Tensor, shift: int) -> Tensor:
    return features.roll((shift, shift), (2, 3)) if shift else features


def _unit(features: Tensor) -> Tensor:
    return features * torch.rsqrt((features * features).sum(1, keepdim=True) + 1e-6)


class PixelAttention(nn.Module):
    """Cosine attention between the pixels of 8×8 windows, plain and then shifted (eqs. 9, 10)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.embed = nn.Sequential(
            conv3(width, width, groups=width), nn.Conv2d(width, 3 * width, 1)
        )
        self.temperature = nn.Parameter(torch.tensor(5.0))
        self.project = nn.Conv2d(width, width, 1)

    def forward(self, features: Tensor) -> Tensor:
        query, key, value = self.embed(features).chunk(3, dim=1)
        query, key = _unit(query), _unit(key)
        for shift in (0, SHIFT):
            weights = attention_weights(query, key, self.temperature, shift)
            mixed = weights @ to_windows(_roll(value, -shift))
            value = _roll(from_windows(mixed, *features.shape[2:]), shift)
        return self.project(value)


class GatedFeedForward(nn.Module):
    """A gated depthwise feed-forward layer, three times as wide as its input."""

    def __init__(self, width: int) -> None:
        super().__init__()
        both = 2 * 3 * width
        self.expand = nn.Sequential(nn.Conv2d(width, both, 1), conv3(both, both, groups=both))
        self.project = nn.Conv2d(3 * width, width, 1)

    def forward(self, features: Tensor) -> Tensor:
        gate, value = self.expand(features).chunk(2, dim=1)
        return self.project(gelu(gate) * value)


class InterStageTransformer(nn.Module):
    """Eqs. 11 and 12. Both sides of the input must be multiples of `WINDOW`."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.attend = nn.Sequential(ChannelNorm(width), PixelAttention(width))
        self.feed_forward = nn.Sequential(ChannelNorm(width), GatedFeedForward(width))

    def forward(self, decoded: Tensor) -> Tensor:
        features = decoded + self.attend(decoded)
        return decoded + features + self.feed_forward(features)
