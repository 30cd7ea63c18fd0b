"""The transformer that carries features to the next stage (ISF-Former, section III-C)."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from uie_unfold.network.layers import ChannelNorm, conv3

WINDOW = 8
SHIFT = 3


class Windows(NamedTuple):
    """A frame's pixels, numbered row by row, cut into windows."""

    members: Tensor  # (window, pixel)
    places: Tensor  # where each pixel is in the flattened `members`
    penalty: Tensor  # (window, pixel, pixel): on pairs that only meet by wrapping around an edge


def cut_windows(height: int, width: int, shift: int, device: torch.device) -> Windows:
    """In NumPy, so that an export holds the result and none of the steps."""

    def cut(plane: np.ndarray) -> np.ndarray:
        rolled = np.roll(plane, (-shift, -shift), (0, 1))
        tiles = rolled.reshape(height // WINDOW, WINDOW, width // WINDOW, WINDOW)
        return tiles.swapaxes(1, 2).reshape(-1, WINDOW * WINDOW)

    rows, columns = np.indices((height, width))
    members, region = cut(rows * width + columns), cut(2 * (rows < shift) + (columns < shift))
    strangers = region[:, :, None] != region[:, None]
    arrays = members, members.argsort(None), np.float32(-1e4) * strangers
    return Windows(*(torch.from_numpy(array).to(device) for array in arrays))


@lru_cache(maxsize=16)
def _kept_windows(height: int, width: int, shift: int, device: torch.device) -> Windows:
    with torch.inference_mode(False):  # or no gradient could pass them later
        return cut_windows(height, width, shift, device)


def gather(pixels: Tensor, windows: Windows) -> Tensor:
    """(batch, pixel, channel) → (batch, window, pixel, channel)."""
    return pixels.index_select(1, windows.members.flatten()).unflatten(1, windows.members.shape)


def attention_weights(query: Tensor, key: Tensor, windows: Windows) -> Tensor:
    """Each pixel's weights over its window, (batch, window, pixel, pixel). Rows sum to 1."""
    return (gather(query, windows) @ gather(key, windows).mT + windows.penalty).softmax(dim=-1)


def _unit(pixels: Tensor) -> Tensor:
    return pixels / torch.sqrt((pixels * pixels).sum(2, keepdim=True) + 1e-6)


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
        height, width = features.shape[2:]
        query, key, value = self.embed(features).flatten(2).mT.chunk(3, dim=2)
        query, key = self.temperature * _unit(query), _unit(key)
        # In training, cutting them anew would keep a GPU waiting.
        cut = _kept_windows if self.training else cut_windows
        for shift in (0, SHIFT):
            windows = cut(height, width, shift, features.device)
            mixed = attention_weights(query, key, windows) @ gather(value, windows)
            value = mixed.flatten(1, 2).index_select(1, windows.places)
        return self.project(value.mT.reshape(features.shape))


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
