"""The objective (eq. 15, with 1 − SSIM), summed over the three stages."""

import torch
from torch import Tensor, nn
from torch.nn.functional import (
    adaptive_avg_pool2d,
    avg_pool2d,
    binary_cross_entropy_with_logits,
    conv2d,
    interpolate,
)

from uie_unfold.correction.step import MATRIX
from uie_unfold.network.head import apply_grid, transform
from uie_unfold.network.reader import CLUTTER_STRIDE, SceneReader
from uie_unfold.network.unfolding import Unfolded, UnfoldingNetwork
from uie_unfold.training.config import LossConfig

SIGMA = 1.5
TILE = 7  # ±2σ of SSIM's window
TILES = 6  # along each side
_OPPONENTS = ((0.3, 0.59, 0.11), (0.85, -1.25, 0.4), (0.3, 0.85, -1.15))
_REDDISH = 0.01
_LOWEST, _HIGHEST = 22 / 255, 249 / 255  # for a pixel's largest channel, unless it was beyond them
_REPEATED = 8  # one sample in this many gets a second pass
_GRAIN = 0.012  # the most noise that a twin's thumbnail gets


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


def _fidelity(result: Tensor, target: Tensor, similarity: Tensor, weights: LossConfig) -> Tensor:
    errors = (result - target).square().mean((1, 2, 3))
    rmse = (errors + 1e-5).sqrt().mean()
    return weights.mse * errors.mean() + weights.rmse * rmse + weights.ssim * (1 - similarity)


def _over_stages(losses: list[Tensor], weights: LossConfig) -> Tensor:
    return weights.early_stages * (losses[0] + losses[1]) + losses[2]


def pixel_loss(result: Unfolded, target: Tensor, weights: LossConfig) -> Tensor:
    """For a network that returns images."""
    losses = [_fidelity(image, target, ssim(image, target), weights) for image in result[1:]]
    return _over_stages(losses, weights)


def _opponents(picture: Tensor) -> Tensor:
    """Brightness, redness and yellowness, on about the scales of CIELAB's L*, a* and b* ÷ 100."""
    return torch.einsum("oc,bchw->bohw", picture.new_tensor(_OPPONENTS), picture)


def _distance(differences: Tensor) -> Tensor:
    return (_opponents(differences).square().sum(1) + 1e-5).sqrt().mean()


def _look(observed: Tensor, result: Tensor, target: Tensor, weights: LossConfig) -> Tensor:
    """The terms that keep a picture from going flat, grey, pink or clipped."""

    def spreads(colors: Tensor) -> Tensor:
        chroma = (colors[:, 1:].square().sum(1) + 1e-4).sqrt().mean((1, 2))
        return torch.cat([(colors.var((2, 3)) + 1e-5).sqrt(), chroma[:, None]], dim=1)

    before, after = observed.amax(1), result.amax(1)
    crushed = ((0.6 * before).clamp(max=_LOWEST) - after).relu()
    blown = (after - (0.6 * before + 0.4).clamp(min=_HIGHEST)).relu()
    result, target = _opponents(result), _opponents(target)
    flatness = (spreads(result) - spreads(target)).abs().sum(1).mean()
    pink = ((result[:, 1] - _REDDISH).relu() * (target[:, 1] < _REDDISH)).mean()
    clipped = (crushed + blown).mean()
    return weights.spread * flatness + weights.blush * pink + weights.clipping * clipped


def correction_loss(
    result: Unfolded, observed: Tensor, target: Tensor, cover: Tensor | None, weights: LossConfig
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
    rough = grid.diff(dim=2).square().mean() + grid.diff(dim=3).square().mean()
    total = (
        _over_stages(losses, weights)
        + weights.smooth * rough
        + _look(observed, image, target, weights)
    )
    if cover is not None:
        plain, twin = image.chunk(2)
        total = total + weights.consistency * _distance((twin - plain) * (1 - hidden.chunk(2)[1]))
    return total


def clutter_loss(reader: SceneReader, thumbnails: Tensor, cover: Tensor) -> Tensor:
    """Teaches the reader which pixels are clutter. Nothing else reaches those layers."""
    logits = reader.clutter(avg_pool2d(thumbnails, CLUTTER_STRIDE))
    touched = adaptive_avg_pool2d(cover, logits.shape[2]).mul(8).clamp(max=1)
    return binary_cross_entropy_with_logits(logits, touched, pos_weight=logits.new_tensor(2.0))


def _grainy(thumbnails: Tensor) -> Tensor:
    """As if sampled from a large photo, which leaves in noise and detail that resizing removes."""
    noise, sharpness = torch.rand(2, len(thumbnails), 1, 1, 1, device=thumbnails.device) ** 2
    detail = thumbnails - (thumbnails.roll(1, 2) + thumbnails.roll(1, 3)) / 2
    grain = _GRAIN * 12**0.5 * noise * (torch.rand_like(thumbnails[:1]) - 0.5)
    lit = thumbnails.mul(8).clamp(max=1)
    return (thumbnails + 0.5 * sharpness * detail + lit * grain).clamp(0, 1)


class Objective(nn.Module):
    """A batch of `Samples` → its loss. Processes share the gradients of whatever this runs."""

    def __init__(self, network: UnfoldingNetwork, weights: LossConfig) -> None:
        super().__init__()
        self.network, self.weights = network, weights

    def forward(
        self,
        observed: Tensor,
        target: Tensor,
        twin: Tensor | None = None,
        cover: Tensor | None = None,
    ) -> Tensor:
        network = self.network
        seen = network_input(network, observed)
        if twin is not None:
            observed = torch.cat([observed, twin])
            seen = torch.cat([seen, _grainy(network_input(network, twin))])
        result = Unfolded(*(output.float() for output in network(seen)))
        with torch.autocast(observed.device.type, enabled=False):
            if network.config.head is None:
                return pixel_loss(result, target, self.weights)
            loss = correction_loss(result, observed, target, cover, self.weights)
            if isinstance(network.read, SceneReader):
                cover = torch.zeros_like(target[:, :1]) if cover is None else cover
                loss = loss + clutter_loss(network.read, seen[-len(cover) :], cover)
        return loss + self._repeat(result.stage3, observed) if self.weights.repeat else loss

    def _repeat(self, grids: Tensor, observed: Tensor) -> Tensor:
        count = max(len(observed) // (2 * _REPEATED), 1)
        first = apply_grid(grids[:count].detach(), observed[:count]).clamp(0, 1)
        again = self.network(network_input(self.network, first)).stage3.float()
        first = first[:, :, 2::4, 2::4]
        return self.weights.repeat * _distance(apply_grid(again, first) - first)
