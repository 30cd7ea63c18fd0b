"""What turns the unfolding network into an estimator of Corrections.

Grids are (batch, 12, rows, columns): a 3×4 matrix at the centre of each cell. With curves they
have 3 more channels, the slope at black of each colour's curve.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, interpolate

from uie_unfold.correction.step import MATRIX, SOFTNESS, TINY
from uie_unfold.network.config import HeadConfig
from uie_unfold.network.layers import zeroed
from uie_unfold.network.reader import CONTRAST, MIDDLE, Frame

_BLACK = 2 / 255  # what a codec leaves of a black border
_STEEPEST = 3.0  # a curve's slope at black stays within exp(±this)


def _limit_softly(value: Tensor, before: Tensor) -> Tensor:
    """The toe and shoulder of `correction.step.Step`."""
    toe = SOFTNESS * before
    shoulder = SOFTNESS - toe
    below, above = (toe - value).relu(), (value + shoulder - 1).relu()
    return value + below * below / (below + toe + TINY) - above * above / (above + shoulder + TINY)


def transform(cells: Tensor, image: Tensor) -> Tensor:
    """Apply one cell to each pixel. Without curves, the result is not clipped."""
    colors = nn.functional.pad(image, (0, 0, 0, 0, 0, 1), value=1)
    result = (cells[:, :MATRIX].unflatten(1, (3, 4)) * colors[:, None]).sum(2)
    if cells.shape[1] == MATRIX:
        return result
    result = _limit_softly(result, image)
    lifted = cells[:, MATRIX:] * result
    return lifted / (lifted + 1 - result)


def apply_grid(grid: Tensor, image: Tensor) -> Tensor:
    """`Correction.apply` in PyTorch, without hard clipping and denoising."""
    if grid.shape[2:] != image.shape[2:]:
        grid = interpolate(grid, image.shape[2:], mode="bilinear")
    return transform(grid, image)


class CorrectionHead(nn.Module):
    """A stage's features → its Correction.

    Each stage adds to a running residual on the standardisation. The residual's last channel is a
    gate that fades the whole result to the identity, for pictures that need nothing.
    """

    def __init__(self, config: HeadConfig, width: int, bottom_width: int) -> None:
        super().__init__()
        self.cell = config.working // config.grid
        channels = MATRIX + 3 * config.curves
        self.whole = nn.Sequential(
            nn.Linear(config.width + width + bottom_width, config.width), nn.SiLU()
        )
        self.whole_residual = zeroed(nn.Linear(config.width, channels + 1))
        self.to_cells = nn.Linear(config.width, 2 * width)
        self.cells = nn.Conv2d(width, 2 * width, 1)
        self.cell_residual = nn.Sequential(nn.SiLU(), zeroed(nn.Conv2d(2 * width, channels, 1)))

    def forward(self, frame: Frame, features: Tensor, bottom: Tensor) -> Tensor:
        """This stage's addition to the residual, (batch, channels + 1, grid, grid)."""
        pooled = [frame.summary, features.mean((2, 3)), bottom.mean((2, 3))]
        whole = self.whole(torch.cat(pooled, dim=1))
        features = avg_pool2d(features, self.cell) if self.cell > 1 else features
        cells = self.cells(features) + self.to_cells(whole)[:, :, None, None]
        local = nn.functional.pad(self.cell_residual(cells), (0, 0, 0, 0, 0, 1))
        return local.float() + self.whole_residual(whole).float()[:, :, None, None]


def _reaching_white(rows: Tensor, frame: Frame) -> Tensor:
    """The nearest rows that take white to 1 or beyond. Rows act on standard scores."""
    scores = (1 - frame.mean) / frame.spread
    white = torch.cat([scores, torch.ones_like(scores[:, :1])], dim=1)[:, None]
    shortfall = (1 - MIDDLE - (rows * white).sum(2, keepdim=True)).relu()
    return rows + shortfall * white / (white * white).sum(2, keepdim=True)


def _keeping_ends(gains: Tensor, offsets: Tensor) -> tuple[Tensor, Tensor]:
    """Lower each offset until black stays black, then raise each gain until white stays white."""
    total = gains.sum(2, keepdim=True)
    offsets = torch.minimum(offsets, -_BLACK * (total - 1).relu())
    shortfall = (1 - total - offsets).relu()
    return gains + shortfall * torch.eye(3, device=gains.device)[:, :, None, None], offsets


def to_grid(residual: Tensor, frame: Frame, config: HeadConfig) -> Tensor:
    """Fold the standardisation and the gate into cells that act on the raw picture."""
    identity = torch.eye(3, 4, device=residual.device)[:, :, None, None]
    rows = CONTRAST * identity + CONTRAST / 2 * residual[:, :MATRIX].unflatten(1, (3, 4))
    if config.keep_white:
        rows = _reaching_white(rows, frame)
    gains = rows[:, :, :3] / frame.spread[:, None]
    offsets = MIDDLE + rows[:, :, 3:] - (gains * frame.mean[:, None]).sum(2, keepdim=True)
    if config.curves:
        gains, offsets = _keeping_ends(gains, offsets)
    gate = torch.sigmoid(2 + residual[:, -1:])
    change = torch.cat([gains, offsets], dim=2).flatten(1, 2) - identity.flatten(0, 1)
    matrices = identity.flatten(0, 1) + gate * change
    if not config.curves:
        return matrices
    slopes = torch.exp(gate * residual[:, MATRIX:-1].clamp(-_STEEPEST, _STEEPEST))
    return torch.cat([matrices, slopes], dim=1)
