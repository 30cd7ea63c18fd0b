"""The objective (eq. 15, with 1 − SSIM), summed over the three stages."""

import torch
from torch import Tensor
from torch.nn.functional import (
    avg_pool2d,
    conv2d,
    interpolate,
)

from uie_unfold.correction.step import MATRIX
from uie_unfold.network.head import transform
from uie_unfold.network.unfolding import Unfolded, UnfoldingNetwork
from uie_unfold.training.appearance import appearance, casts, distance
from uie_unfold.training.config import LossConfig

SIGMA = 1.5
TILE = 7  # ±2σ of SSIM's window
TILES = 6  # along each side
_PAPERS = LossConfig()


def _window(side: int, like: Tensor) -> Tensor:
    weights = torch.exp(-((torch.arange(side).to(like) - side // 2) ** 2) / (2 * SIGMA**2))
    return weights / weights.sum()


def _similarity(moments: list[Tensor]) -> Tensor:
    """SSIM from the local means of x, y, x² + y² and xy (Wang et al., 2004)."""
    x, y, squares, product = moments
    c1, c2 = 0.01**2, 0.03**2
    luminance = (2 * x * y + c1) / (x * x + y * y + c1)
    return (luminance * (2 * (product - x * y) + c2) / (squares - x * x - y * y + c2)).mean()


def ssim(x: Tensor, y: Tensor) -> Tensor:
    """Mean SSIM over every 11×11 Gaussian window."""
    window = _window(11, x).expand(3, 1, 1, 11)
    planes = (x, y, x * x + y * y, x * y)
    return _similarity([conv2d(conv2d(p, window, groups=3), window.mT, groups=3) for p in planes])


def tile_ssim(x: Tensor, y: Tensor) -> Tensor:
    """Mean SSIM of mosaics of TILE×TILE tiles, one window to a tile."""
    pool = torch.block_diag(*[_window(TILE, x)] * TILES)
    return _similarity([pool @ (p @ pool.T) for p in (x, y, x * x + y * y, x * y)])


def tile_lines(side: int, device: torch.device) -> Tensor:
    """Rows (or columns) that make TILES tiles, each at a random place in its share of the side."""
    starts = (torch.arange(TILES) + torch.rand(TILES)) * (side - TILE + 1) / TILES
    return (starts.long()[:, None] + torch.arange(TILE)).flatten().to(device)


def network_input(network: UnfoldingNetwork, observed: Tensor) -> Tensor:
    """The pictures themselves, or their thumbnails for a network with a head."""
    head = network.config.head
    if head is not None and observed.shape[2] > head.thumbnail:
        observed = avg_pool2d(observed, observed.shape[2] // head.thumbnail)
    return observed.contiguous(memory_format=torch.channels_last)


def shrunk(pictures: Tensor, side: int) -> Tensor:
    """As Pillow's bilinear filter, and so the evaluation protocol, would shrink them."""
    if pictures.shape[2] == side:
        return pictures
    return interpolate(pictures, (side, side), mode="bilinear", antialias=True)


def _fidelity(result: Tensor, target: Tensor, similarity: Tensor, weights: LossConfig) -> Tensor:
    errors = (result - target).square().mean((1, 2, 3))
    rmse = (errors + 1e-5).sqrt().mean()
    return weights.mse * errors.mean() + weights.rmse * rmse + weights.ssim * (1 - similarity)


def _over_stages(losses: list[Tensor], weights: LossConfig) -> Tensor:
    return weights.early_stages * (losses[0] + losses[1]) + losses[2]


def paper_loss(result: Tensor, target: Tensor, weights: LossConfig = _PAPERS) -> Tensor:
    """MSE + 0.4·(1 − SSIM) of (batch, 3, height, width) in [0, 1] (eqs. 13 to 15)."""
    return _fidelity(result, target, ssim(result, target), weights)


def pixel_loss(result: Unfolded, target: Tensor, weights: LossConfig = _PAPERS) -> Tensor:
    """`paper_loss` over the stages of a network that returns images."""
    return _over_stages([paper_loss(image, target, weights) for image in result[1:]], weights)


def correction_loss(
    result: Unfolded,
    observed: Tensor,
    target: Tensor,
    cover: Tensor | None,
    labels: Tensor | None,
    weights: LossConfig,
) -> Tensor:
    """For a network that returns grids. With `cover`, the batch's second half is the twins.

    It is taken on small tiles spread over the frame: they see the whole grid, and noise and
    texture at their true scale, for a fraction of the pixels.
    """
    side, cells = observed.shape[2], result.stage3.shape[2]
    rows, columns = (tile_lines(side, observed.device) for _ in range(2))

    def tiles(picture: Tensor) -> Tensor:
        return picture.index_select(2, rows).index_select(3, columns)

    observed, target = tiles(observed), tiles(target)
    if cover is not None:
        hidden = (tiles(cover) > 0).to(observed)
        target, hidden = target.repeat(2, 1, 1, 1), torch.cat([0 * hidden, hidden])
    spread = interpolate(torch.eye(cells).to(observed)[None], side, mode="linear")[0]
    losses = []
    for grid in result[1:]:
        image = transform(spread[:, rows].T @ (grid.contiguous() @ spread[:, columns]), observed)
        if grid.shape[1] == MATRIX:
            # Clipping hides an overshoot, but a little gradient must remain to pull it back.
            image = torch.lerp(image, image.clamp(0, 1), 0.9)
        if cover is not None:
            image = torch.lerp(image, target, hidden)
        losses.append(_fidelity(image, target, tile_ssim(image, target), weights))
    grid = result.stage3
    rough = sum(grid.diff(dim=axis).square().mean() for axis in (2, 3) if cells > 1)
    total = (
        _over_stages(losses, weights)
        + weights.smooth * rough
        + appearance(observed, image, target, weights)
    )
    if cover is not None:
        plain, twin = image.chunk(2)
        total = total + weights.consistency * distance((twin - plain) * (1 - hidden.chunk(2)[1]))
    if labels is not None:
        count = len(labels)
        tinted = casts(observed[:count], image[:count], target[:count], tiles(labels), TILE)
        total = total + weights.casts * tinted
    return total
