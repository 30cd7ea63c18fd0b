"""An exported network that estimates Corrections."""

import hashlib
import os
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import onnxruntime

from uie_unfold.correction.fit import fit_grid, fit_uniform
from uie_unfold.correction.value import Correction
from uie_unfold.errors import UserError

WEIGHTS = Path(__file__).with_name("weights")
FORMAT_KEY = "uie-unfold.version"
FORMAT_VERSION = 1
INPUT = "image"
OUTPUTS = ("prior", "stage1", "stage2", "stage3")
PROVIDERS = {
    "cpu": "CPUExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "coreml": "CoreMLExecutionProvider",
    "directml": "DmlExecutionProvider",
}


@dataclass(frozen=True)
class Explanation:
    """How the network got to its answer."""

    prior: np.ndarray  # (height, width, 3), signed
    stages: tuple[Correction, ...]


class Model:
    """Takes upright (side, side, 3) float sRGB thumbnails. Safe to share between threads."""

    def __init__(self, serialized: bytes, *, name: str, device: str = "cpu") -> None:
        provider = PROVIDERS.get(device)
        if provider not in onnxruntime.get_available_providers():
            usable = [d for d, p in PROVIDERS.items() if p in onnxruntime.get_available_providers()]
            raise UserError(
                f"This ONNX Runtime has no {device} device, only {', '.join(usable)}. "
                "Install its build for that device."
            )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the work is too small to share out
        options.log_severity_level = 3
        foreign = f"{name}: not a model written by `uie export`."
        try:
            self._session = onnxruntime.InferenceSession(serialized, options, [provider])
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise UserError(foreign) from error
        version = self._session.get_modelmeta().custom_metadata_map.get(FORMAT_KEY)
        if version is None:
            raise UserError(foreign)
        if int(version) > FORMAT_VERSION:
            raise UserError(f"{name}: was exported by a newer uie-unfold. Upgrade to open it.")
        self.side: int = self._session.get_inputs()[0].shape[2]
        self.returns_pixels: bool = self._session.get_outputs()[-1].shape[1] == 3
        self.digest = hashlib.sha256(serialized).hexdigest()

    def run(self, thumbnail: np.ndarray) -> list[np.ndarray]:
        """The network's `OUTPUTS`, channels last."""
        batch = np.ascontiguousarray(thumbnail.transpose(2, 0, 1)[None], np.float32)
        return [output[0].transpose(1, 2, 0) for output in self._session.run(None, {INPUT: batch})]

    def _correction(self, thumbnail: np.ndarray, output: np.ndarray) -> Correction:
        if self.returns_pixels:
            return fit_grid(thumbnail, output)
        return Correction(output.reshape(*output.shape[:2], 3, 4))

    def estimate(self, thumbnail: np.ndarray) -> Correction:
        return self._correction(thumbnail, self.run(thumbnail)[-1])

    def estimate_uniform(self, thumbnails: list[np.ndarray]) -> Correction:
        """One matrix for all of these pictures."""
        return fit_uniform(thumbnails, [self.estimate(thumbnail) for thumbnail in thumbnails])

    def explain(self, thumbnail: np.ndarray) -> Explanation:
        prior, *stages = self.run(thumbnail)
        return Explanation(prior, tuple(self._correction(thumbnail, stage) for stage in stages))


def shipped_models() -> dict[str, Path]:
    return {path.stem: path for path in sorted(WEIGHTS.glob("*.onnx"))}


def load_model(name: str | os.PathLike[str] = "default", *, device: str = "cpu") -> Model:
    """A shipped model by its name, or an exported one by its path."""
    path = shipped_models().get(str(name).lower(), Path(name))
    if path.suffix.lower() == ".safetensors" or (path / "best.safetensors").is_file():
        raise UserError(f"{name}: export it first, with `uie export {name} -o model.onnx`.")
    if not path.is_file():
        raise UserError(f"{name}: neither a file nor a model ({', '.join(shipped_models())}).")
    return _load(path.resolve(), path.stat().st_mtime_ns, device)


@lru_cache(maxsize=4)
def _load(path: Path, _modified: int, device: str) -> Model:
    return Model(path.read_bytes(), name=str(path), device=device)
