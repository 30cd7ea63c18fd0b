"""Fine-tuning `default`, which stays in the result to say which pictures need nothing."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d

from uie_unfold.network.head import apply_grid
from uie_unfold.network.unfolding import Unfolded, UnfoldingNetwork
from uie_unfold.training.config import Augmentation, LossConfig, Source, TrainingConfig
from uie_unfold.training.export import export_onnx
from uie_unfold.training.storage import load_weights
from uie_unfold.training.trainer import Trainer

_START = "default"
# As `default`'s mean change to a picture goes from the first to the second, the edits take over.
_CLOSED, _OPEN = 0.01, 0.035


class Guarded(nn.Module):
    """A few underwater pairs would soon teach a network to correct every photo that it sees."""

    def __init__(self, guard: UnfoldingNetwork, learned: UnfoldingNetwork) -> None:
        super().__init__()
        self.guard, self.learned = guard, learned

    def forward(self, image: Tensor) -> Unfolded:
        usual, small = self.guard(image).stage3, avg_pool2d(image, 8)
        change = (apply_grid(usual, small) - small).abs().mean((1, 2, 3), keepdim=True)
        share = ((change - _CLOSED) / (_OPEN - _CLOSED)).clamp(0, 1)
        prior, *stages = self.learned(image)
        return Unfolded(prior, *(torch.lerp(usual, stage, share) for stage in stages))


def recipe(start: TrainingConfig, pairs: int, steps: int | None) -> TrainingConfig:
    """More pairs bear more steps. Nothing is validated until the end, so nothing is picked."""
    steps = steps or min(round(26 * pairs**0.5), 800)
    return replace(
        start,
        steps=steps,
        validate_every=steps,
        optimizer="adamw",
        learning_rate=2.5e-4 * min(max(pairs / 100, 1) ** 0.5, 4),
        warmup=0.05,
        weight_decay=0.01,
        average=0.95,
        sources=(Source(),),
        loss=LossConfig(mse=0.0, rmse=1.0, early_stages=0.1, smooth=0.015),
        augmentation=Augmentation(crop=0.3, smallest_crop=0.85, turn=0.0, mixup=0.0),
    )


def fine_tune(data: Path, pairs: int, steps: int | None, report: Callable[[float], None]) -> bytes:
    """An ONNX model, from a folder with train and val."""
    guard, start = load_weights(_START)
    config = recipe(start, pairs, steps)
    trainer = Trainer(config, data, data / "run", start=_START)
    trainer.run(lambda spent, _: report(spent))
    return export_onnx(Guarded(guard, load_weights(data / "run")[0]), config)
