"""The U-shaped prior step of stages 1 and 2 (FeatureNet, section III-D)."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from uie_unfold.network.layers import conv3


class Scales(NamedTuple):
    """FeatureNet's maps at its upper scales, finest first, and at the bottom."""

    encoded: list[Tensor]
    decoded: list[Tensor]
    bottom: Tensor


class Block(nn.Module):
    """Two 3×3 convolutions and a 1×1 skip; in the encoder, half the channels are normalised."""

    def __init__(self, inputs: int, width: int, *, normalize: bool) -> None:
        super().__init__()
        self.first = conv3(inputs, width)
        self.second = conv3(width, width)
        self.skip = nn.Conv2d(inputs, width, 1)
        self.halves = [width // 2, width - width // 2]
        self.norm = nn.InstanceNorm2d(width // 2, affine=True) if normalize else None

    def forward(self, features: Tensor) -> Tensor:
        change = self.first(features)
        if self.norm is not None:
            normalized, kept = change.split(self.halves, dim=1)
            change = torch.cat([self.norm(normalized), kept], dim=1)
        return leaky_relu(self.second(leaky_relu(change, 0.2)), 0.2) + self.skip(features)


class CrossStageFusion(nn.Module):
    """The previous stage's features set a gain and an offset for this stage's."""

    def __init__(self, decoded_width: int, width: int) -> None:
        super().__init__()
        self.from_encoder = conv3(width, width)
        self.from_decoder = conv3(decoded_width, width)
        self.gain = conv3(width, width)
        self.offset = conv3(width, width)

    def forward(self, features: Tensor, encoded: Tensor, decoded: Tensor) -> Tensor:
        earlier = leaky_relu(self.from_encoder(encoded) + self.from_decoder(decoded), 0.2)
        return features * (1 + torch.sigmoid(self.gain(earlier))) + self.offset(earlier)


class Upsample(nn.Module):
    """Double the size and join the encoder's features of that scale."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.enlarge = nn.ConvTranspose2d(inputs, width, 2, stride=2)
        self.bridge = conv3(inputs, width)
        self.block = Block(2 * width, width, normalize=False)

    def forward(self, features: Tensor, encoded: Tensor) -> Tensor:
        return self.block(torch.cat([self.enlarge(features), self.bridge(encoded)], dim=1))


class FeatureNet(nn.Module):
    """Encoder and decoder. With `fuse`, the encoder also reads the previous stage's scales."""

    def __init__(self, width: int, step: int, downsamplings: int, *, fuse: bool) -> None:
        super().__init__()
        widths = [width + step * scale for scale in range(downsamplings + 1)]
        upper = list(pairwise(widths))  # each scale's encoder widens, and its decoder narrows
        blocks = [*upper, (widths[-1], widths[-1])]
        self.encode = nn.ModuleList(Block(*pair, normalize=True) for pair in blocks)
        self.fuse = nn.ModuleList(CrossStageFusion(*pair) for pair in upper if fuse)
        self.shrink = nn.ModuleList(nn.Conv2d(w, w, 4, stride=2, padding=1) for _, w in upper)
        self.decode = nn.ModuleList(Upsample(wide, narrow) for narrow, wide in upper)

    def forward(self, features: Tensor, previous: Scales | None = None) -> Scales:
        encoded: list[Tensor] = []
        for scale in range(len(self.shrink)):
            features = self.encode[scale](features)
            if previous is not None:
                fuse = self.fuse[scale]
                features = fuse(features, previous.encoded[scale], previous.decoded[scale])
            encoded.append(features)
            features = self.shrink[scale](features)
        features = bottom = self.encode[-1](features)
        decoded: list[Tensor] = []
        for scale in reversed(range(len(self.shrink))):
            features = self.decode[scale](features, encoded[scale])
            decoded.insert(0, features)
        return Scales(encoded, decoded, bottom)
