"""Algorithm 1's Merge: the previous stage's features, projected on a learned subspace."""

import math

import torch
from torch import Tensor, nn

from uie_unfold.network.layers import conv3

RIDGE = 0.05
_TOLERANCE = 1e-5  # on the slowest mode of the series


def project(features: Tensor, basis: Tensor) -> Tensor:
    """Bᵀ(BBᵀ + λI)⁻¹Bf for each channel f, with the rows of B scaled to unit length.

    Both arguments are (batch, channel, pixel). ONNX has no inverse, so this one is the Neumann
    series (I − A)⁻¹ = (I + A)(I + A²)(I + A⁴)…, which needs only products.
    """
    with torch.autocast(features.device.type, enabled=False):
        features, basis = features.float(), basis.float()
        basis = basis * torch.rsqrt((basis * basis).sum(2, keepdim=True) + 1e-6)
        count = basis.shape[1]
        identity = torch.eye(count, device=basis.device)
        bound = count + RIDGE  # on the eigenvalues of BBᵀ + λI
        power = identity - (basis @ basis.mT + RIDGE * identity) / bound
        inverse = identity + power
        terms = math.log(_TOLERANCE) / math.log(1 - RIDGE / bound)
        for _ in range(math.ceil(math.log2(terms)) - 1):
            power = power @ power
            inverse = inverse + inverse @ power
        return (features @ basis.mT) @ (inverse / bound) @ basis


class Merge(nn.Module):
    """Join a stage's entry features with those carried from the stage before."""

    def __init__(self, width: int, basis_maps: int) -> None:
        super().__init__()
        self.find_basis = conv3(2 * width, basis_maps)
        self.combine = conv3(2 * width, width)

    def forward(self, features: Tensor, carried: Tensor) -> Tensor:
        basis = self.find_basis(torch.cat([features, carried], dim=1))
        projected = project(carried.flatten(2), basis.flatten(2)).reshape(carried.shape)
        return features + self.combine(torch.cat([features, projected], dim=1))
