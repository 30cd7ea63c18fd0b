"""LPIPS version 0.1 (Zhang et al., 2018), from pretrained weights. It needs no torchvision."""

from collections.abc import Mapping
from importlib.resources import files
from typing import NamedTuple

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from torch import Tensor
from torch.nn.functional import conv2d, max_pool2d

from uie_unfold.errors import UserError

VGG = "timm/vgg16.tv_in1k", "model.safetensors"
ALEXNET = "https://download.pytorch.org/models/alexnet-owt-7be5be79.pth"
_IMAGENET_MEAN, _IMAGENET_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Group(NamedTuple):
    """Layers of a backbone, at whose end LPIPS reads."""

    pool: int  # the side of a max pool of stride 2 before them, or 0
    layers: tuple[int, ...]  # convolutions, by their index in `features`
    stride: int = 1
    padding: int = 1


GROUPS = {
    "vgg": [
        Group(0, (0, 2)),
        Group(2, (5, 7)),
        *(Group(2, (n, n + 2, n + 4)) for n in (10, 17, 24)),
    ],
    "alex": [
        Group(0, (0,), 4, 2),
        Group(3, (3,), 1, 2),
        Group(3, (6,)),
        Group(0, (8,)),
        Group(0, (10,)),
    ],
}


class Lpips:
    """The distance between two 8-bit RGB arrays."""

    def __init__(self, form: str, backbone: Mapping[str, Tensor]) -> None:
        self.groups, self.backbone = GROUPS[form], backbone
        heads = files("torchmetrics") / f"functional/image/lpips_models/{form}.pth"
        with heads.open("rb") as stream:
            self.heads = torch.load(stream, map_location="cpu", weights_only=True)

    @torch.no_grad()
    def __call__(self, result: np.ndarray, target: np.ndarray) -> float:
        if self.groups[0].stride > 1 and min(result.shape[:2]) < 31:
            raise UserError("LPIPS's AlexNet form needs pictures of at least 31 pixels a side.")
        mean, spread = torch.tensor([_IMAGENET_MEAN, _IMAGENET_SPREAD])[..., None, None]
        both = torch.from_numpy(np.stack([result, target])).permute(0, 3, 1, 2) / 255
        features, distance = (both - mean) / spread, 0.0
        for index, (pool, layers, stride, padding) in enumerate(self.groups):
            features = max_pool2d(features, pool, 2) if pool else features
            for layer in layers:
                weight, bias = (self.backbone[f"features.{layer}.{p}"] for p in ("weight", "bias"))
                features = conv2d(features, weight, bias, stride, padding).relu()
            unit = features / (features.norm(dim=1, keepdim=True) + 1e-10)
            head = self.heads[f"lin{index}.model.1.weight"]
            distance += conv2d((unit[:1] - unit[1:]) ** 2, head).mean().item()
        return distance


def _alexnet() -> Mapping[str, Tensor]:
    try:
        return torch.hub.load_state_dict_from_url(
            ALEXNET, map_location="cpu", progress=False, check_hash=True, weights_only=True
        )
    except (OSError, RuntimeError) as error:
        raise UserError(
            f"Can't download {ALEXNET} for LPIPS. Put it in {torch.hub.get_dir()}/checkpoints, "
            "or use --lpips vgg."
        ) from error


def _vgg() -> Mapping[str, Tensor]:
    try:
        path = hf_hub_download(*VGG)
    except OSError as error:
        raise UserError(f"Can't download {VGG[0]} from huggingface.co for LPIPS.") from error
    with safe_open(path, "pt") as stored:
        return {n: stored.get_tensor(n) for n in stored.keys() if n.startswith("features.")}  # noqa: SIM118


def load_lpips(form: str) -> Lpips:
    """The form is "vgg" or "alex". Its backbone is downloaded on first use."""
    return Lpips(form, _alexnet() if form == "alex" else _vgg())
