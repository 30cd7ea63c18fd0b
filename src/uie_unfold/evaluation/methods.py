"""Everything that `--model` can name, as a function from a pair to an 8-bit result."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from uie_unfold.correction.thumbnail import thumbnail
from uie_unfold.correction.value import Correction
from uie_unfold.errors import UserError
from uie_unfold.evaluation.baselines import BASELINES
from uie_unfold.models.model import Model, load_model, shipped_models

Method = Callable[[np.ndarray], np.ndarray]


def _rounded(picture: np.ndarray) -> np.ndarray:
    return np.rint(picture.clip(0, 1) * 255).astype(np.uint8)


def _exported(model: Model) -> Method:
    def method(picture: np.ndarray) -> np.ndarray:
        small = thumbnail(picture, model.side)
        if model.returns_pixels and small.shape == picture.shape:
            return _rounded(model.run(small)[-1])
        return model.estimate(small).apply(picture)

    return method


def _trained(path: Path) -> Method:
    import torch  # slow, and only weights need it

    from uie_unfold.training.storage import load_weights

    network, config = load_weights(path)
    head = config.network.head

    def method(picture: np.ndarray) -> np.ndarray:
        seen = thumbnail(picture, head.thumbnail) if head else picture / np.float32(255)
        with torch.no_grad():
            output = network(torch.from_numpy(seen).permute(2, 0, 1)[None]).stage3[0]
        result = output.permute(1, 2, 0).numpy()
        if head is None:
            return _rounded(result)
        return Correction(result.reshape(head.grid, head.grid, 3, 4)).apply(picture)

    return method


def load_method(name: str) -> Method:
    """A baseline, a shipped model, an exported model, a weights file or a run's folder."""
    if baseline := BASELINES.get(name.lower()):
        return lambda picture: _rounded(baseline(picture / 255))
    path, known = Path(name), [*shipped_models(), *BASELINES]
    if name.lower() not in known and not path.exists():
        raise UserError(f"{name}: neither a file nor a method ({', '.join(known)}).")
    if name.lower() not in known and (path.is_dir() or path.suffix.lower() == ".safetensors"):
        return _trained(path)
    return _exported(load_model(name))
