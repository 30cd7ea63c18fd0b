"""Everything that `--model` can name, as a function from a pair to an 8-bit result."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from uie_unfold.correction.thumbnail import Picture
from uie_unfold.datasets.pairs import Pair, pictures
from uie_unfold.errors import UserError
from uie_unfold.evaluation.baselines import BASELINES
from uie_unfold.models.loading import shipped_models
from uie_unfold.models.model import Model, load_model

Method = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Saved:
    """Another method's outputs."""

    paths: dict[Pair, Path]

    @classmethod
    def of(cls, folder: Path, pairs: list[Pair]) -> "Saved":
        found = pictures(folder)
        paths = {
            p: found.get(p.name.casefold()) or found.get(p.input.stem.casefold()) for p in pairs
        }
        if missing := [pair.input.name for pair, path in paths.items() if not path]:
            more = f" and {len(missing) - 5} more" if missing[5:] else ""
            raise UserError(f"{folder}: has no output for {', '.join(missing[:5])}{more}.")
        return cls({pair: path for pair, path in paths.items() if path})


def _rounded(picture: np.ndarray) -> np.ndarray:
    return np.rint(picture.clip(0, 1) * 255).astype(np.uint8)


def _estimated(model: Model) -> Method:
    def method(picture: np.ndarray) -> np.ndarray:
        if model.kind == "pixels" and picture.shape[:2] == (model.side, model.side):
            return _rounded(model.run(picture / np.float32(255))[-1])
        return model.estimate(Picture.of(picture)).apply(picture)

    return method


def _trained(path: Path) -> Method:
    import torch  # slow, and only weights need it

    from uie_unfold.training.export import as_model
    from uie_unfold.training.storage import load_weights

    network, config = load_weights(path)
    model = as_model(network.to(torch.accelerator.current_accelerator(True) or "cpu"), config)
    if model.kind == "pixels":  # unlike its export, it takes any size
        return lambda picture: _rounded(model.run(picture / np.float32(255))[-1])
    return _estimated(model)


def load_method(name: str) -> Method:
    """A baseline, a shipped model, an exported model, a weights file or a run's folder."""
    if baseline := BASELINES.get(name.lower()):
        return lambda picture: _rounded(baseline(picture / 255))
    path, known = Path(name), [*shipped_models(), *BASELINES]
    if name.lower() not in known and not path.exists():
        raise UserError(f"{name}: neither a file nor a method ({', '.join(known)}).")
    if name.lower() not in known and (path.is_dir() or path.suffix.lower() == ".safetensors"):
        return _trained(path)
    return _estimated(load_model(name))
