"""Trained weights as a module from pictures to pictures."""

import os

from torch import Tensor, nn

from uie_unfold.network.whole import enlarge, shrink
from uie_unfold.training.export import as_model
from uie_unfold.training.storage import load_weights


class Restorer(nn.Module):
    """Maps (batch, 3, height, width) sRGB in [0, 1] to the same, differentiably, at any size.

    `weights` is a shipped model's name, a weights file or a run's folder. `network` is the
    `UnfoldingNetwork` inside, which sees a thumbnail of `side` × `side`. One that returns pixels
    gives its own output for pictures within the sizes that it was trained at. It starts in `eval`
    mode.
    """

    def __init__(self, weights: str | os.PathLike[str] = "default") -> None:
        super().__init__()
        self.network, self.config = load_weights(weights)
        described = as_model(self.network, self.config)
        self.kind, self.side = described.kind, described.side
        self._sampled_side = described.sampled_side
        self.eval()

    def forward(self, pictures: Tensor) -> Tensor:
        if pictures.ndim != 4 or pictures.shape[1] != 3 or not pictures.is_floating_point():
            raise ValueError(
                f"Expected (batch, 3, height, width) floats in [0, 1], got {pictures.dtype} "
                f"{tuple(pictures.shape)}."
            )
        trained_size = all(self.side <= side <= self.config.size for side in pictures.shape[2:])
        if self.kind == "pixels" and trained_size:
            return self.network(pictures).stage3.clamp(0, 1)
        thumbnails = shrink(pictures, self.side, self._sampled_side, self.kind)
        return enlarge(pictures, thumbnails, self.network(thumbnails).stage3, self.kind)
