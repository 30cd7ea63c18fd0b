"""Muon, which gets further than AdamW in the few steps that a CPU can afford.

It replaces each weight matrix's momentum by the nearest orthogonal matrix (Jordan et al., 2024),
scaled to AdamW's step size (Liu et al., 2025). PyTorch's own takes no convolutions.
"""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

MOMENTUM = 0.95
_QUINTIC = (3.4445, -4.7750, 2.0315)  # Jordan's Newton–Schulz coefficients


def orthogonalize(matrices: Tensor) -> Tensor:
    """Move the singular values of a batch of matrices close to 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalize(matrices.mT).mT
    a, b, c = _QUINTIC
    x = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


def _is_hidden_matrix(parameter: Tensor) -> bool:
    return parameter.ndim > 1 and min(parameter.shape[:2]) >= 16


class Muon(torch.optim.AdamW):
    """Muon for the hidden layers' matrices, and AdamW for every other parameter."""

    def __init__(self, network: nn.Module, *, weight_decay: float) -> None:
        parameters = [p for p in network.parameters() if p.requires_grad]
        groups: list[dict[str, Any]] = [
            {"params": [p for p in parameters if _is_hidden_matrix(p)]},
            {"params": [p for p in parameters if not _is_hidden_matrix(p)], "weight_decay": 0.0},
        ]
        super().__init__(groups, weight_decay=weight_decay, fused=True)
        # AdamW's fused step would unscale fp16 gradients itself; have the scaler do it for both.
        self._step_supports_amp_scaling = False

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        group = self.param_groups[0]
        by_shape = defaultdict(list)
        for weight in group["params"]:
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            momentum.lerp_(weight.grad, 1 - MOMENTUM)
            direction = weight.grad.lerp(momentum, MOMENTUM).flatten(1)
            by_shape[direction.shape].append((weight, direction))
            weight.grad = None  # so that AdamW passes it over
        for shape, members in by_shape.items():
            updates = orthogonalize(torch.stack([direction for _, direction in members]))
            size = 0.2 * max(shape) ** 0.5 * group["lr"]
            for (weight, _), update in zip(members, updates, strict=True):
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.sub_(update.reshape(weight.shape), alpha=size)
        return super().step(closure)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Adam's version expects a step count in every parameter's state.
        torch.optim.Optimizer.__setstate__(self, state)
