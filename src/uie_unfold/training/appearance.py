"""Terms of the loss that judge how a result looks, where errors alone would settle for dull."""

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d

from uie_unfold.training.config import LossConfig
from uie_unfold.training.regions import FLOOR, WATER

_OPPONENTS = ((0.3, 0.59, 0.11), (0.85, -1.25, 0.4), (0.3, 0.85, -1.15))
_REDDISH, _BLUE = 0.01, -0.16
_SAND, _SANDY = (0.0, 0.05), 0.04  # its redness and yellowness, and how far from those it may be
_LOWEST, _HIGHEST = 22 / 255, 249 / 255  # for a pixel's largest channel, unless it was beyond them


def _opponents(picture: Tensor) -> Tensor:
    """Brightness, redness and yellowness, on about the scales of CIELAB's L*, a* and b* ÷ 100."""
    return torch.einsum("oc,bchw->bohw", picture.new_tensor(_OPPONENTS), picture)


def distance(differences: Tensor) -> Tensor:
    return (_opponents(differences).square().sum(1) + 1e-5).sqrt().mean()


def appearance(observed: Tensor, result: Tensor, target: Tensor, weights: LossConfig) -> Tensor:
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


def casts(observed: Tensor, result: Tensor, target: Tensor, labels: Tensor, tile: int) -> Tensor:
    """Each region counts the same in every picture, however small it is there."""

    def within(region: Tensor, errors: Tensor) -> Tensor:
        region = region.to(errors)
        return ((errors * region).mean((1, 2)) / (region.mean((1, 2)) + 0.05)).mean()

    before, (_, red, yellow), wanted = (
        _opponents(observed),
        _opponents(result).unbind(1),
        _opponents(target),
    )
    floor = (labels == FLOOR).to(red)
    shares = avg_pool2d(floor, tile)
    sand = avg_pool2d(floor * torch.stack([red - _SAND[0], yellow - _SAND[1]], 1), tile) / (
        shares + 0.02
    )
    tinted = ((sand.square().sum(1) + 1e-6).sqrt() - _SANDY).relu()
    # Deep blue is on the red side of grey too, and is no fault.
    pale = (yellow.detach() > _BLUE) & (before[:, 1] < -_SANDY)
    pink = (red + 2 * _REDDISH).relu()
    violet = (red + _REDDISH).relu().minimum((2 * _REDDISH - yellow).relu())
    grey_or_warm = (wanted[:, 2] > 0) & (wanted[:, 1] < _SANDY)
    return (
        within(shares[:, 0], tinted)
        + 4 * within(pale & (labels[:, 0] == WATER), pink)
        + 3 * (violet * grey_or_warm).mean()
    )
