"""The two ends of "estimate small, apply large", in PyTorch. Pictures are (batch, 3, h, w)."""

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, interpolate

from uie_unfold.correction import fit
from uie_unfold.estimation.model import Kind, samples_of
from uie_unfold.network.head import apply_grid


def shrink(pictures: Tensor, side: int, sampled_side: int, kind: Kind) -> Tensor:
    """The thumbnail that `enhance` takes of a picture with no border."""
    count = samples_of(kind)
    samples = interpolate(pictures, (count * sampled_side,) * 2, mode="nearest-exact")
    small = avg_pool2d(samples, count)
    if sampled_side == side:
        return small
    tents = torch.from_numpy(fit.tents(sampled_side, side)).to(small)
    return tents @ small @ tents.T


def _solved(system: Tensor, anchor: Tensor, ridge: float) -> Tensor:
    """From (..., 4, 7) normal equations to (..., 4, 3) columns. ONNX has no solver."""
    identity = torch.eye(4).to(system)
    system = system + ridge * torch.cat([identity.expand(*anchor.shape[:-1], 4), anchor], dim=-1)
    for index in range(4):  # Gauss–Jordan, which a positive definite matrix needs no pivots for
        row = system[..., index : index + 1, :]
        row = row / row[..., index : index + 1]
        system = system - (system[..., index : index + 1] - identity[:, index : index + 1]) * row
    return system[..., 4:]


def fit_grid(before: Tensor, after: Tensor) -> Tensor:
    """`correction.fit.fit_grid`, as a (batch, 12, cells, cells) grid."""
    x = nn.functional.pad(before, (0, 0, 0, 0, 0, 1), value=1)
    products = (x[:, :, None] * torch.cat([x, after], dim=1)[:, None]).flatten(1, 2)
    whole = products.mean((2, 3)).reshape(-1, 1, 4, 7)
    anchor = _solved(whole, torch.eye(4, 3).to(x).expand(len(x), 1, 4, 3), fit.WHOLE_RIDGE)
    tents = torch.from_numpy(fit.tents(before.shape[2])).to(x)
    local = (tents @ products @ tents.T).flatten(2).mT.reshape(len(x), -1, 4, 7)
    columns = _solved(local, anchor, fit.CELL_RIDGE)
    return columns.permute(0, 3, 2, 1).reshape(len(x), 12, fit.CELLS, fit.CELLS)


def enlarge(pictures: Tensor, thumbnails: Tensor, output: Tensor, kind: Kind) -> Tensor:
    """Do to the pictures what the last stage's `output` does to their thumbnails."""
    grid = fit_grid(thumbnails, output) if kind == "pixels" else output
    return apply_grid(grid, pictures).clamp(0, 1)
