"""What turns the unfolding network into an estimator of Corrections.

Grids are (batch, 12, rows, columns): a 3×4 matrix at the centre of each cell.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, interpolate, max_pool2d

from uie_unfold.network.config import HeadConfig
from uie_unfold.network.layers import zeroed

_LEVELS = 12  # of the cumulative histograms
_SPREAD_FLOOR = 0.05  # keeps standardising from amplifying a flat channel's noise
_MIDDLE, _CONTRAST = 0.46, 0.25  # where standardising puts a channel


class Frame(NamedTuple):
    """A thumbnail, prepared for the stages."""

    image: Tensor  # at the working size
    standardized: Tensor  # the same, with each channel's mean and spread normalised
    mean: Tensor  # (batch, 3, 1, 1)
    spread: Tensor  # (batch, 3, 1, 1)
    summary: Tensor  # (batch, head width): the statistics that standardising removes, embedded
    context: Tensor  # features for each stage's entry: raw colour, texture and the summary


def transform(matrices: Tensor, image: Tensor) -> Tensor:
    """Apply one matrix per pixel."""
    *gains, result = matrices.unflatten(1, (3, 4)).unbind(2)
    for gain, channel in zip(gains, image.split(1, dim=1), strict=True):
        result = result + gain * channel
    return result


def apply_grid(grid: Tensor, image: Tensor) -> Tensor:
    """`Correction.apply` in PyTorch, without the clipping."""
    return transform(interpolate(grid, image.shape[2:], mode="bilinear"), image)


class FrameReader(nn.Module):
    """Shrink and standardise a thumbnail, and keep what that discards as features."""

    def __init__(self, config: HeadConfig, width: int) -> None:
        super().__init__()
        self.cell = config.thumbnail // config.working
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
        mean = thumbnail.mean((2, 3), keepdim=True)
        centered = thumbnail - mean
        spread = (centered * centered).mean((2, 3), keepdim=True).sqrt() + _SPREAD_FLOOR
        scores = centered / spread
        image = avg_pool2d(thumbnail, self.cell)
        high, low = max_pool2d(thumbnail, self.cell), -max_pool2d(-thumbnail, self.cell)
        texture = torch.log(high - low + 0.02) + 2.3
        chroma = image - image.roll(1, 1)
        levels = torch.arange(_LEVELS, device=thumbnail.device)[:, None]
        sparse = thumbnail[:, :, ::2, ::2].flatten(2)[:, :, None]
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
        summary = self.summarize(torch.cat([s.flatten(1) for s in statistics], dim=1))
        cells = torch.cat([4 * low - 2, 4 * high - 2, 5 * chroma, texture, _place(image)], dim=1)
        context = self.from_cells(cells) + self.from_summary(summary)[:, :, None, None]
        standardized = _MIDDLE + _CONTRAST * (image - mean) / spread
        return Frame(image, standardized, mean, spread, summary, context)


def _place(image: Tensor) -> Tensor:
    """Each pixel's height and its distance from the centre column: light comes from above."""
    batch, _, side, _ = image.shape
    ramp = torch.linspace(-1, 1, side, device=image.device)
    planes = [ramp[:, None].expand(side, side), ramp.abs().expand(side, side)]
    return torch.stack(planes).expand(batch, -1, -1, -1)


class CorrectionHead(nn.Module):
    """A stage's features → its Correction.

    Each stage adds to a running residual on the standardisation. One of the residual's channels
    is a gate that fades the whole result to the identity, for pictures that need nothing.
    """

    def __init__(self, config: HeadConfig, width: int, bottom_width: int) -> None:
        super().__init__()
        self.cell = config.working // config.grid
        self.whole = nn.Sequential(
            nn.Linear(config.width + width + bottom_width, config.width), nn.SiLU()
        )
        self.whole_residual = zeroed(nn.Linear(config.width, 13))
        self.to_cells = nn.Linear(config.width, 2 * width)
        self.cells = nn.Conv2d(width, 2 * width, 1)
        self.cell_residual = nn.Sequential(nn.SiLU(), zeroed(nn.Conv2d(2 * width, 12, 1)))

    def forward(self, frame: Frame, features: Tensor, bottom: Tensor) -> Tensor:
        """This stage's addition to the residual, (batch, 13, grid, grid)."""
        pooled = [frame.summary, features.mean((2, 3)), bottom.mean((2, 3))]
        whole = self.whole(torch.cat(pooled, dim=1))
        cells = self.cells(avg_pool2d(features, self.cell)) + self.to_cells(whole)[:, :, None, None]
        local = nn.functional.pad(self.cell_residual(cells), (0, 0, 0, 0, 0, 1))
        return local.float() + self.whole_residual(whole).float()[:, :, None, None]


def _reaching_white(rows: Tensor, frame: Frame) -> Tensor:
    """The nearest rows that take white to 1 or beyond. Rows act on standard scores."""
    scores = (1 - frame.mean) / frame.spread
    white = torch.cat([scores, torch.ones_like(scores[:, :1])], dim=1)[:, None]
    shortfall = (1 - _MIDDLE - (rows * white).sum(2, keepdim=True)).relu()
    return rows + shortfall * white / (white * white).sum(2, keepdim=True)


def to_grid(residual: Tensor, frame: Frame, *, keep_white: bool) -> Tensor:
    """Fold the standardisation and the gate into matrices that act on the raw picture."""
    identity = torch.eye(3, 4, device=residual.device)[:, :, None, None]
    rows = _CONTRAST * (identity + 0.5 * residual[:, :12].unflatten(1, (3, 4)))
    if keep_white:
        rows = _reaching_white(rows, frame)
    gains = rows[:, :, :3] / frame.spread[:, None]
    offsets = _MIDDLE + rows[:, :, 3:] - (gains * frame.mean[:, None]).sum(2, keepdim=True)
    gate = torch.sigmoid(2 + residual[:, None, 12:])
    return (identity + gate * (torch.cat([gains, offsets], dim=2) - identity)).flatten(1, 2)
