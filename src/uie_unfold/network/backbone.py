"""Frozen ImageNet features, which tell water from seabed and a dive from a dusk sky.

The layers are MobileNetV3-Small's (Howard et al., 2019, table 2) up to the widening of its tenth
block, with batch norm folded into the convolutions. The weights are timm's, under Apache-2.0.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

REPOSITORY = "timm/mobilenetv3_small_100.lamb_in1k"
MAP_WIDTH, POOLED_WIDTH = 48, 576
_STEM_WIDTH = 16
_NORM_EPSILON = 1e-5


class _Row(NamedTuple):
    name: str  # in timm's file
    kernel: int
    hidden: int
    width: int
    squeezed: int  # 0 for no squeeze-and-excite
    stride: int
    activation: type[nn.Module]


_TO_MAP = (
    _Row("0.0", 3, 16, 16, 8, 2, nn.ReLU),
    _Row("1.0", 3, 72, 24, 0, 2, nn.ReLU),
    _Row("1.1", 3, 88, 24, 0, 1, nn.ReLU),
    _Row("2.0", 5, 96, 40, 24, 2, nn.Hardswish),
    _Row("2.1", 5, 240, 40, 64, 1, nn.Hardswish),
    _Row("2.2", 5, 240, 40, 64, 1, nn.Hardswish),
    _Row("3.0", 5, 120, 48, 32, 1, nn.Hardswish),
    _Row("3.1", 5, 144, MAP_WIDTH, 40, 1, nn.Hardswish),
)
_TO_POOLED = (_Row("4.0", 5, 288, 96, 72, 2, nn.Hardswish),)


class _Bottleneck(nn.Module):
    def __init__(self, inputs: int, row: _Row) -> None:
        super().__init__()
        hidden = row.hidden
        self.name, self.activation = f"blocks.{row.name}", row.activation()
        self.has_skip = row.stride == 1 and inputs == row.width
        self.expand = nn.Conv2d(inputs, hidden, 1) if hidden != inputs else None
        self.mix = nn.Conv2d(hidden, hidden, row.kernel, row.stride, row.kernel // 2, groups=hidden)
        self.excite = None
        if row.squeezed:
            squeeze, widen = nn.Conv2d(hidden, row.squeezed, 1), nn.Conv2d(row.squeezed, hidden, 1)
            self.excite = nn.Sequential(squeeze, nn.ReLU(), widen, nn.Hardsigmoid())
        self.project = nn.Conv2d(hidden, row.width, 1)

    def forward(self, features: Tensor) -> Tensor:
        change = self.activation(self.expand(features)) if self.expand else features
        change = self.activation(self.mix(change))
        if self.excite:
            change = change * self.excite(change.mean((2, 3), keepdim=True))
        change = self.project(change)
        return features + change if self.has_skip else change

    def sources(self) -> list[tuple[nn.Module, str, str | None]]:
        """Each convolution, with timm's names for it and for its batch norm."""
        layers = [(self.mix, "conv_dw"), (self.project, "conv_pwl" if self.expand else "conv_pw")]
        layers = [(self.expand, "conv_pw"), *layers] if self.expand else layers
        found: list[tuple[nn.Module, str, str | None]] = [
            (layer, f"{self.name}.{name}", f"{self.name}.bn{number}")
            for number, (layer, name) in enumerate(layers, 1)
        ]
        if self.excite:
            found.append((self.excite[0], f"{self.name}.se.conv_reduce", None))
            found.append((self.excite[2], f"{self.name}.se.conv_expand", None))
        return found


class Backbone(nn.Module):
    """Standard scores (batch, 3, side, side) → a map at 1/16 of the side, and pooled features."""

    def __init__(self) -> None:
        super().__init__()
        rows = _TO_MAP + _TO_POOLED
        inputs = [_STEM_WIDTH, *(row.width for row in rows)]
        blocks = [_Bottleneck(*pair) for pair in zip(inputs, rows, strict=False)]
        self.stem = nn.Conv2d(3, _STEM_WIDTH, 3, 2, 1)
        self.to_map = nn.Sequential(nn.Hardswish(), *blocks[: len(_TO_MAP)])
        self.to_pooled = nn.Sequential(*blocks[len(_TO_MAP) :])
        self.widen = nn.Conv2d(inputs[-1], POOLED_WIDTH, 1)
        self.requires_grad_(False)

    def forward(self, scores: Tensor) -> tuple[Tensor, Tensor]:
        features = self.to_map(self.stem(scores))
        deepest = nn.functional.hardswish(self.widen(self.to_pooled(features)))
        return features, deepest.mean((2, 3))

    def load_pretrained(self) -> None:
        """Download the weights from huggingface.co. Trained networks hold their own copy."""
        from huggingface_hub import hf_hub_download
        from safetensors.torch import load_file

        stored = load_file(hf_hub_download(REPOSITORY, "model.safetensors"))
        sources: list[tuple[nn.Module, str, str | None]] = [
            (self.stem, "conv_stem", "bn1"),
            (self.widen, "blocks.4.1.conv_pw", "blocks.4.1.bn1"),
        ]
        for block in self.modules():
            sources += block.sources() if isinstance(block, _Bottleneck) else []
        for layer, name, norm in sources:
            weight, bias = stored[f"{name}.weight"], stored.get(f"{name}.bias")
            if norm:
                variance = stored[f"{norm}.running_var"] + _NORM_EPSILON
                gain = stored[f"{norm}.weight"] * torch.rsqrt(variance)
                weight = weight * gain[:, None, None, None]
                bias = stored[f"{norm}.bias"] - gain * stored[f"{norm}.running_mean"]
            layer.load_state_dict({"weight": weight, "bias": bias})
