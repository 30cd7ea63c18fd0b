"""Everything that one training step computes."""

import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d, avg_pool2d, binary_cross_entropy_with_logits

from uie_unfold.network.head import apply_grid
from uie_unfold.network.reader import CLUTTER_STRIDE, SceneReader
from uie_unfold.network.unfolding import Unfolded, UnfoldingNetwork
from uie_unfold.training.appearance import distance
from uie_unfold.training.config import TrainingConfig
from uie_unfold.training.loss import correction_loss, network_input, pixel_loss, shrunk

_REPEATED = 8  # one sample in this many gets a second pass
_GRAIN = 0.012  # the most noise that a twin's thumbnail gets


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
    """The share of the budget that is spent, and a batch of `Samples` → its loss.

    Processes share the gradients of whatever this runs.
    """

    def __init__(self, network: UnfoldingNetwork, config: TrainingConfig) -> None:
        super().__init__()
        self.network, self.config, self.weights = network, config, config.loss

    def forward(
        self,
        spent: float,
        observed: Tensor,
        target: Tensor,
        twin: Tensor | None = None,
        cover: Tensor | None = None,
        labels: Tensor | None = None,
    ) -> Tensor:
        network = self.network
        if network.config.head is None:
            return self._over_sizes(spent, observed, target)
        seen = network_input(network, observed)
        if twin is not None:
            observed = torch.cat([observed, twin])
            seen = torch.cat([seen, _grainy(network_input(network, twin))])
        result = self._unfolded(seen)
        with torch.autocast(observed.device.type, enabled=False):
            labels = labels if self.weights.casts and spent >= self.weights.casts_from else None
            loss = correction_loss(result, observed, target, cover, labels, self.weights)
            if isinstance(network.read, SceneReader):
                cover = torch.zeros_like(target[:, :1]) if cover is None else cover
                loss = loss + clutter_loss(network.read, seen[-len(cover) :], cover)
        return loss + self._repeat(result.stage3, observed) if self.weights.repeat else loss

    def _unfolded(self, seen: Tensor) -> Unfolded:
        return Unfolded(*(output.float() for output in self.network(seen)))

    def _over_sizes(self, spent: float, observed: Tensor, target: Tensor) -> Tensor:
        """Each size takes the next pictures of the batch. Its weight grows with the root of their
        number, so that a size with few does not drown the others in its noise."""
        losses, weights, first = [], [], 0
        for side, count in self.config.batches_at(spent):
            own = (shrunk(part.roll(-first, 0)[:count], side) for part in (observed, target))
            weights.append(count**0.5)
            losses.append(weights[-1] * self._on_pixels(*own))
            first += count
        return torch.stack(losses).sum() / sum(weights)

    def _on_pixels(self, observed: Tensor, target: Tensor) -> Tensor:
        result = self._unfolded(network_input(self.network, observed))
        with torch.autocast(observed.device.type, enabled=False):
            return pixel_loss(result, target, self.weights)

    def _repeat(self, grids: Tensor, observed: Tensor) -> Tensor:
        count = max(len(observed) // (2 * _REPEATED), 1)
        first = apply_grid(grids[:count].detach(), observed[:count]).clamp(0, 1)
        again = self.network(network_input(self.network, first)).stage3.float()
        first = first[:, :, 2::4, 2::4]
        return self.weights.repeat * distance(apply_grid(again, first) - first)
