"""The network and its parts, the loss, the metrics and the simulator. It needs the train extra."""

from uie_unfold.evaluation.lpips import load_lpips
from uie_unfold.evaluation.metrics import delta_e, psnr, ssim
from uie_unfold.evaluation.no_reference import uciqe, uiqm
from uie_unfold.network.color_prior import ColorPrior
from uie_unfold.network.config import HeadConfig, NetworkConfig
from uie_unfold.network.feature_net import FeatureNet
from uie_unfold.network.gradient_step import GradientStep
from uie_unfold.network.merge import Merge
from uie_unfold.network.transformer import InterStageTransformer
from uie_unfold.network.unfolding import Unfolded, UnfoldingNetwork
from uie_unfold.training.config import LossConfig
from uie_unfold.training.loss import paper_loss, pixel_loss
from uie_unfold.training.restorer import Restorer
from uie_unfold.training.water import Dive, submerge

__all__ = [
    "ColorPrior",
    "Dive",
    "FeatureNet",
    "GradientStep",
    "HeadConfig",
    "InterStageTransformer",
    "LossConfig",
    "Merge",
    "NetworkConfig",
    "Restorer",
    "Unfolded",
    "UnfoldingNetwork",
    "delta_e",
    "load_lpips",
    "paper_loss",
    "pixel_loss",
    "psnr",
    "ssim",
    "submerge",
    "uciqe",
    "uiqm",
]
