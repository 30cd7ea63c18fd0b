"""Weights and checkpoints on disk. Both are safetensors with their config; nothing is pickled."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from uie_unfold.errors import UserError
from uie_unfold.estimation.loading import shipped_models
from uie_unfold.files import atomic
from uie_unfold.network.grain import GrainNet
from uie_unfold.network.specks import SpeckNet
from uie_unfold.network.unfolding import UnfoldingNetwork
from uie_unfold.training.config import TrainingConfig, parse_config

FORMAT_VERSION = 1

Network = UnfoldingNetwork | GrainNet | SpeckNet


@dataclass(frozen=True)
class Progress:
    """How far a run has come."""

    step: int = 0
    seconds: float = 0.0
    samples: int = 0
    best_psnr: float | None = None


def _write(
    path: Path, kind: str, tensors: dict[str, Tensor], config: TrainingConfig, progress: Progress
) -> None:
    header = {
        "kind": kind,
        "version": FORMAT_VERSION,
        "config": asdict(config),
        "progress": asdict(progress),
    }
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    with atomic(path) as partial:
        partial.write_bytes(save(tensors, {"uie-unfold": json.dumps(header)}))


def _read(path: Path, kind: str) -> tuple[dict[str, Tensor], TrainingConfig, Progress]:
    try:
        with safe_open(path, "pt") as stored:
            header = json.loads((stored.metadata() or {})["uie-unfold"])
            tensors = {name: stored.get_tensor(name) for name in stored.keys()}  # noqa: SIM118
    except (OSError, SafetensorError, KeyError) as error:
        raise UserError(f"{path}: not a {kind} file written by `uie train`.") from error
    if header["kind"] != kind:
        raise UserError(f"{path}: is a {header['kind']} file, and a {kind} file is needed.")
    if header["version"] > FORMAT_VERSION:
        raise UserError(f"{path}: was written by a newer uie-unfold. Upgrade to open it.")
    return tensors, parse_config(header["config"], path), Progress(**header["progress"])


def save_weights(path: Path, network: nn.Module, config: TrainingConfig, at: Progress) -> None:
    _write(path, "weights", network.state_dict(), config, at)


def weights_path(name: str | os.PathLike[str]) -> Path:
    """Of a shipped model's name, a weights file, or a run's folder."""
    if isinstance(name, str) and (shipped := shipped_models().get(name.lower())):
        return shipped.with_suffix(".safetensors")
    path = Path(name)
    if not path.exists():
        raise UserError(f"{name}: neither a file nor a model ({', '.join(shipped_models())}).")
    return path / "best.safetensors" if path.is_dir() else path


def new_network(config: TrainingConfig) -> Network:
    if config.task == "color":
        return UnfoldingNetwork(config.network)
    return GrainNet() if config.task == "grain" else SpeckNet()


def load_network(name: str | os.PathLike[str]) -> tuple[Network, TrainingConfig]:
    """The network at `weights_path`, and its recipe."""
    tensors, config, _ = _read(weights_path(name), "weights")
    network = new_network(config)
    network.load_state_dict(tensors)
    return network.eval(), config


def load_weights(name: str | os.PathLike[str]) -> tuple[UnfoldingNetwork, TrainingConfig]:
    """As `load_network`, for one that restores colour."""
    network, config = load_network(name)
    if not isinstance(network, UnfoldingNetwork):
        raise UserError(f"{name}: is a network for {config.task}, and restores no colour.")
    return network, config


def save_checkpoint(
    path: Path,
    networks: nn.Module,
    optimizer: torch.optim.Optimizer,
    config: TrainingConfig,
    at: Progress,
) -> None:
    """The schedule and all randomness follow from `at` and the seed, so this is the whole state."""
    tensors = dict(networks.state_dict())
    for index, state in optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer.{index}.{name}": value for name, value in state.items()}
    _write(path, "checkpoint", tensors, config, at)


def load_checkpoint(
    path: Path, networks: nn.Module, optimizer: torch.optim.Optimizer, config: TrainingConfig
) -> Progress:
    tensors, stored, progress = _read(path, "checkpoint")
    if changed := [key for key, value in asdict(config).items() if asdict(stored)[key] != value]:
        raise UserError(
            f"{path.parent}: holds a run with other settings ({', '.join(changed)}). "
            "Repeat its settings to resume it, or choose another --output."
        )
    parameters = [p for group in optimizer.param_groups for p in group["params"]]
    state: dict[int, dict[str, Tensor]] = {}
    for key in [key for key in tensors if key.startswith("optimizer.")]:
        _, index, name = key.split(".")
        value = tensors.pop(key)
        if value.ndim:  # fused AdamW needs the moments laid out in memory like their parameter
            value = torch.empty_like(parameters[int(index)]).copy_(value)
        state.setdefault(int(index), {})[name] = value
    networks.load_state_dict(tensors)
    optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
    return progress
