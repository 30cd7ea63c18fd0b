"""LPIPS version 0.1 (Zhang et al., 2018), from pretrained weights."""

from collections.abc import Callable, Mapping
from importlib.resources import files
from importlib.util import find_spec

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from torch import Tensor
from torch.nn.functional import conv2d, max_pool2d

from uie_unfold.errors import UserError

BACKBONE = "timm/vgg16.tv_in1k", "model.safetensors"
# VGG-16's convolutions by their index in `features`. LPIPS reads the end of each group.
GROUPS = ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28))
_IMAGENET_MEAN, _IMAGENET_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def _batch(*pictures: np.ndarray) -> Tensor:
    return torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2) / 255


class VggLpips:
    """The VGG form, which needs no torchvision."""

    def __init__(self, backbone: Mapping[str, Tensor]) -> None:
        self.backbone = backbone
        with (files("torchmetrics") / "functional/image/lpips_models/vgg.pth").open("rb") as stream:
            self.heads = torch.load(stream, map_location="cpu", weights_only=True)

    @torch.no_grad()
    def __call__(self, result: np.ndarray, target: np.ndarray) -> float:
        mean, spread = torch.tensor([_IMAGENET_MEAN, _IMAGENET_SPREAD])[..., None, None]
        features, distance = (_batch(result, target) - mean) / spread, 0.0
        for index, group in enumerate(GROUPS):
            features = max_pool2d(features, 2) if index else features
            for layer in group:
                weight, bias = (self.backbone[f"features.{layer}.{p}"] for p in ("weight", "bias"))
                features = conv2d(features, weight, bias, padding=1).relu()
            unit = features / (features.norm(dim=1, keepdim=True) + 1e-10)
            head = self.heads[f"lin{index}.model.1.weight"]
            distance += conv2d((unit[:1] - unit[1:]) ** 2, head).mean().item()
        return distance


def load_lpips(form: str) -> Callable[[np.ndarray, np.ndarray], float]:
    """ "vgg" or "alex". The backbone is downloaded on first use."""
    if form == "alex":
        if find_spec("torchvision") is None:
            raise UserError(
                "LPIPS's AlexNet form needs torchvision. Install it, or use --lpips vgg."
            )
        from torchmetrics.image.lpip import LearnedPerceptualImagePatchSimilarity

        metric = LearnedPerceptualImagePatchSimilarity("alex", normalize=True)
        return lambda result, target: float(metric(_batch(result), _batch(target)))
    try:
        path = hf_hub_download(*BACKBONE)
    except OSError as error:
        raise UserError(f"Can't download {BACKBONE[0]} from huggingface.co for LPIPS.") from error
    with safe_open(path, "pt") as stored:
        names = [name for name in stored.keys() if name.startswith("features.")]  # noqa: SIM118
        return VggLpips({name: stored.get_tensor(name) for name in names})
