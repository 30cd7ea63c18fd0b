"""The network that tells backscatter from what lives in the water."""

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, conv2d, interpolate, pixel_shuffle, relu

from uie_unfold.render.cells import FEATURES

_WIDTH, _WIDE = 16, 32
_CONTRASTS = 0.7 / 255, 40 / 255  # the first filters begin by resolving from one to the other


class SpeckNet(nn.Module):
    """A small U-Net on a picture's cells."""

    def __init__(self) -> None:
        super().__init__()
        self.colors = nn.Parameter(torch.randn(_WIDTH, 1, 4, 4).repeat(1, 3, 1, 1) / 12)
        self.spans = nn.Parameter(torch.randn(_WIDTH, FEATURES - 3, 4, 4) / 8)
        self.bias = nn.Parameter(torch.zeros(_WIDTH))
        faintest, strongest = torch.tensor(_CONTRASTS).log().tolist()
        self.gains: Tensor
        gains = torch.linspace(-faintest, -strongest, _WIDTH).exp()
        self.register_buffer("gains", gains[:, None, None, None], persistent=False)
        self.down = nn.Conv2d(_WIDTH, _WIDE, 3, 2, 1)
        self.lower = nn.Conv2d(_WIDE, _WIDE, 3, 2, 1)
        self.tint = nn.Conv2d(FEATURES, _WIDE, 1)
        self.bottom = nn.Conv2d(_WIDE, _WIDE, 3, padding=1)
        self.from_bottom = nn.Conv2d(_WIDE, _WIDTH, 3, padding=1)
        self.middle = nn.Conv2d(_WIDE, _WIDTH, 1)
        self.from_middle = nn.Conv2d(_WIDTH, _WIDTH, 3, padding=1)
        self.top = nn.Conv2d(_WIDTH, _WIDTH, 3, padding=1)
        self.out = nn.Conv2d(_WIDTH, 4, 1)

    def forward(self, cells: Tensor) -> Tensor:
        """From (batch, FEATURES, 8m + 2, 8n + 2) to the logit of a speck in each inner cell."""
        # These ignore an even colour, so that the faintest specks show against any water.
        colors = self.colors - self.colors.mean((2, 3), keepdim=True)
        first = torch.cat([colors, self.spans], 1) * self.gains
        top = torch.tanh(conv2d(cells, first, self.bias, stride=2))
        middle = relu(self.down(top))
        bottom = relu(self.lower(middle) + self.tint(avg_pool2d(cells, 8)))
        bottom = self.from_bottom(relu(self.bottom(bottom)))
        middle = relu(self.middle(middle) + interpolate(bottom, scale_factor=2.0))
        top = relu(self.top(top) + interpolate(self.from_middle(middle), scale_factor=2.0))
        return pixel_shuffle(self.out(top), 2)
