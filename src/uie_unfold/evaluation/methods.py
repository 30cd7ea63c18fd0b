"""Everything that `--model` can name, as a function from a pair to an 8-bit result."""

import filecmp
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from uie_unfold.datasets.pairs import Pair, listed, only, pictures_by_stem
from uie_unfold.errors import UserError
from uie_unfold.estimation.loading import open_session, shipped_models
from uie_unfold.estimation.model import CONFIG_KEY, Model, load_model
from uie_unfold.evaluation.baselines import BASELINES
from uie_unfold.image.picture import Picture

Method = Callable[[np.ndarray], np.ndarray]

FITTED = "paper-fitted"  # `paper` as `uie enhance` applies it


@dataclass(frozen=True)
class Saved:
    """Another method's outputs."""

    folder: Path
    paths: dict[Pair, Path]
    extra: list[str]  # pictures in the folder that belong to no pair

    @classmethod
    def of(cls, folder: Path, pairs: list[Pair]) -> "Saved":
        found = pictures_by_stem(folder)
        own = {p: found.get(p.name.casefold()) or found.get(p.input.stem.casefold()) for p in pairs}
        if missing := [pair.input.name for pair, paths in own.items() if not paths]:
            raise UserError(f"{folder}: has no output for {listed(missing)}.")
        paths = {pair: only(paths) for pair, paths in own.items() if paths}
        extra = {path for namesakes in found.values() for path in namesakes} - {*paths.values()}
        return cls(folder, paths, sorted(path.name for path in extra))


def _rounded(picture: np.ndarray) -> np.ndarray:
    return np.rint(picture.clip(0, 1) * 255).astype(np.uint8)


def _estimated(model: Model) -> Method:
    def method(picture: np.ndarray) -> np.ndarray:
        if model.kind == "pixels" and picture.shape[:2] == (model.side, model.side):
            return _rounded(model.run(picture / np.float32(255))[-1])
        return model.estimate(Picture.of(picture)).apply(picture)

    return method


def _trained(weights: str | Path, *, fit_larger: bool = False) -> Method:
    """A network that returns pixels gives its own, unless told to fit those above its size."""
    import torch  # slow, and only weights need it

    from uie_unfold.training.export import as_model
    from uie_unfold.training.storage import load_weights

    network, config = load_weights(weights)
    model = as_model(network.to(torch.accelerator.current_accelerator(True) or "cpu"), config)
    estimated = _estimated(model)

    def method(picture: np.ndarray) -> np.ndarray:
        if model.kind != "pixels" or (fit_larger and max(picture.shape[:2]) > config.size):
            return estimated(picture)
        return _rounded(model.run(picture / np.float32(255), ["stage3"])[0])

    return method


def load_method(name: str) -> Method:
    """A baseline, a shipped model, an exported model, a weights file or a run's folder."""
    if baseline := BASELINES.get(name.lower()):
        return lambda picture: _rounded(baseline(picture / 255))
    if name.lower() == "paper":
        return _trained("paper", fit_larger=True)
    if name.lower() == FITTED:
        return _estimated(load_model("paper"))
    path, known = Path(name), [*shipped_models(), FITTED, *BASELINES]
    if name.lower() not in known and not path.exists():
        raise UserError(f"{name}: neither a file nor a method ({', '.join(known)}).")
    if name.lower() not in known and (path.is_dir() or path.suffix.lower() == ".safetensors"):
        return _trained(path)
    return _estimated(load_model(name))


def _shipped_as(name: str) -> Path | None:
    """The export of the shipped model that this names, or is a copy of."""
    if export := shipped_models().get("paper" if name.lower() == FITTED else name.lower()):
        return export
    for export in shipped_models().values():
        files = export, export.with_suffix(".safetensors")
        if Path(name).is_file() and any(filecmp.cmp(name, own, shallow=False) for own in files):
            return export
    return None


def training_sets(name: str) -> set[str]:
    """The shipped splits that this method learned from; none unless it is a shipped model."""
    export = _shipped_as(name)
    if export is None:
        return set()
    config = json.loads(open_session(export, "cpu").notes[CONFIG_KEY])
    return {source["folder"] for source in config["sources"]}
