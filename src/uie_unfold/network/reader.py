"""What prepares a thumbnail for the stages of a network that returns Corrections.

The pairs of bare numbers in the lists of features only bring each to about zero mean and unit
spread over underwater photos. Trained weights depend on them.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, interpolate, max_pool2d

from uie_unfold.network.backbone import MAP_WIDTH, POOLED_WIDTH, Backbone
from uie_unfold.network.config import HeadConfig

MIDDLE, CONTRAST = 0.46, 0.25  # where standardising puts a channel
CLUTTER_STRIDE = 4  # thumbnail pixels along each side of a pixel of the clutter map
_LEVELS = 12  # of the cumulative histograms
_SPREAD_FLOOR = 0.05  # keeps standardising from amplifying a flat channel's noise
_LEVEL_FLOOR = 0.01  # the same for a black frame's exposure


class Frame(NamedTuple):
    """A thumbnail, prepared for the stages."""

    image: Tensor  # at the working size
    standardized: Tensor  # the same, with each channel's mean and spread normalised
    guide: Tensor  # the picture that the colour prior is made from
    mean: Tensor  # (batch, 3, 1, 1)
    spread: Tensor  # (batch, 3, 1, 1)
    summary: Tensor  # (batch, head width): the statistics that standardising removes, embedded
    context: Tensor  # features for each stage's entry: raw colour, texture and the summary


class FrameReader(nn.Module):
    """Shrink and standardise a thumbnail, and keep what that discards as features."""

    def __init__(self, config: HeadConfig, width: int) -> None:
        super().__init__()
        self.working = config.working
        self.summarize = nn.Sequential(
            nn.Linear(3 * (_LEVELS + 7), config.width),
            nn.SiLU(),
            nn.Linear(config.width, config.width),
            nn.SiLU(),
        )
        self.from_summary = nn.Linear(config.width, width)
        self.from_cells = nn.Sequential(
            nn.Conv2d(14, 2 * width, 1), nn.SiLU(), nn.Conv2d(2 * width, width, 1)
        )

    def forward(self, thumbnail: Tensor) -> Frame:
        mean, spread = _moments(thumbnail)
        return self._frame(thumbnail, mean, spread, None)

    def _frame(self, picture: Tensor, mean: Tensor, spread: Tensor, hint: Tensor | None) -> Frame:
        """`hint` is added to the summary's first layer."""
        cell = picture.shape[2] // self.working
        scores = (picture - mean) / spread
        image = avg_pool2d(picture, cell)
        high, low = max_pool2d(picture, cell), -max_pool2d(-picture, cell)
        texture = torch.log(high - low + 0.02) + 2.3
        chroma = image - image.roll(1, 1)
        levels = torch.arange(_LEVELS, device=picture.device)[:, None]
        sparse = picture[:, :, ::2, ::2].flatten(2)[:, :, None]
        statistics = [
            4 * mean - 2,
            2 * torch.log(spread) + 3.2,
            4 * low.amin((2, 3)) - 1,
            4 * high.amax((2, 3)) - 3,
            texture.mean((2, 3)),
            3 * (scores * scores.roll(1, 1)).mean((2, 3)) - 1,
            0.7 * torch.log(chroma.abs().mean((2, 3)) + 0.003) + 1.5,
            2 * (sparse * _LEVELS - levels).clamp(0, 1).mean(3) - 1,
        ]
        first = self.summarize[0](torch.cat([s.flatten(1) for s in statistics], dim=1))
        summary = self.summarize[1:](first if hint is None else first + hint)
        cells = torch.cat([4 * low - 2, 4 * high - 2, 5 * chroma, texture, _place(image)], dim=1)
        context = self.from_cells(cells) + self.from_summary(summary)[:, :, None, None]
        standardized = MIDDLE + CONTRAST * (image - mean) / spread
        return Frame(image, standardized, image, mean, spread, summary, context)


class SceneReader(FrameReader):
    """Also paints out clutter, evens the exposure, and adds the backbone's features.

    So a tape or a stop of exposure changes little of what the stages see.
    """

    def __init__(self, config: HeadConfig, width: int) -> None:
        super().__init__(config, width)
        self.find_clutter = nn.Sequential(
            nn.Conv2d(6, 16, 4, stride=2, padding=1),
            nn.ReLU(),
            nn.Conv2d(16, 16, 3, padding=2, dilation=2),
            nn.ReLU(),
            nn.Conv2d(16, 4, 3, padding=1),
            nn.PixelShuffle(2),
        )
        self.backbone = Backbone()
        self.from_map = nn.Conv2d(MAP_WIDTH, width, 1)
        self.from_pooled = nn.Linear(POOLED_WIDTH, config.width)
        self.from_level = nn.Linear(1, config.width)
        self.forget = nn.Dropout(0.25)  # the features could tell each training photo by name

    def clutter(self, small: Tensor) -> Tensor:
        """Logits of tapes, slates, text and masks in a thumbnail shrunk by `CLUTTER_STRIDE`."""
        floored = small + 0.03
        ratios = torch.log(floored / floored.mean((2, 3), keepdim=True))
        return self.find_clutter(torch.cat([ratios, 3 * small - 1], dim=1)) - 3

    @torch.no_grad()
    def _without_clutter(self, small: Tensor) -> Tensor:
        scene = torch.sigmoid(-2 * self.clutter(small)) + 1e-4
        weighted = torch.cat([small * scene, scene], dim=1)
        # Each cell's own scene, or the whole frame's where the cell has none.
        sums = avg_pool2d(weighted, 4) + 0.02 * weighted.mean((2, 3), keepdim=True)
        around = interpolate(sums[:, :3] / sums[:, 3:], scale_factor=4)
        return around + scene * (small - around)

    def forward(self, thumbnail: Tensor) -> Frame:
        small = self._without_clutter(avg_pool2d(thumbnail, CLUTTER_STRIDE))
        level = (small.mean((1, 2, 3), keepdim=True) + _LEVEL_FLOOR) / MIDDLE
        exposed = small / level
        mean, spread = _moments(exposed)
        raw_mean, raw_spread = mean * level, spread * level
        features, pooled = self.backbone(((thumbnail - raw_mean) / raw_spread).clamp(-2.5, 2.5))
        hint = self.from_pooled(self.forget(pooled)) + self.from_level(level.log().flatten(1))
        frame = self._frame(exposed, mean, spread, hint)
        context = frame.context + self.from_map(self.forget(features) / 4)
        return frame._replace(
            image=frame.image * level, mean=raw_mean, spread=raw_spread, context=context
        )


def _moments(picture: Tensor) -> tuple[Tensor, Tensor]:
    mean = picture.mean((2, 3), keepdim=True)
    centered = picture - mean
    return mean, (centered * centered).mean((2, 3), keepdim=True).sqrt() + _SPREAD_FLOOR


def _place(image: Tensor) -> Tensor:
    """Each pixel's height and its distance from the centre column: light comes from above."""
    batch, _, side, _ = image.shape
    ramp = torch.linspace(-1, 1, side, device=image.device)
    planes = [ramp[:, None].expand(side, side), ramp.abs().expand(side, side)]
    return torch.stack(planes).expand(batch, -1, -1, -1)
