"""The colour prior (CPGB, section III-A)."""

from torch import Tensor, nn

from uie_unfold.network.layers import ChannelAttentionBlock, Gate, conv3, zeroed


class ColorMLP(nn.Module):
    """Φ(x) + x of eq. 2: one mapping from RGB to RGB, applied to every pixel alone."""

    def __init__(self, width: int) -> None:
        super().__init__()
        layers: list[nn.Module] = [nn.Conv2d(3, width, 1), nn.Conv2d(width, 2 * width, 1), Gate()]
        for _ in range(3):
            layers += [nn.Conv2d(width, width, 1), nn.Tanh()]
        self.layers = nn.Sequential(*layers, nn.Conv2d(width, 3, 1))

    def forward(self, image: Tensor) -> Tensor:
        return image + self.layers(image)


class ResidualInResidual(nn.Module):
    """Two residual blocks and a convolution under one skip (RIR, fig. 4)."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            ChannelAttentionBlock(width), ChannelAttentionBlock(width), conv3(width, width)
        )

    def forward(self, features: Tensor) -> Tensor:
        return features + self.body(features)


class ColorPrior(nn.Module):
    """A signed RGB map that steers every gradient step (CPGB, eq. 2). It starts at zero."""

    def __init__(self, mlp_width: int, width: int) -> None:
        super().__init__()
        self.map_colors = ColorMLP(mlp_width)
        self.refine = nn.Sequential(
            conv3(3, width), conv3(width, width), ResidualInResidual(width), zeroed(conv3(width, 3))
        )

    def forward(self, image: Tensor) -> Tensor:
        return self.refine(self.map_colors(image))
