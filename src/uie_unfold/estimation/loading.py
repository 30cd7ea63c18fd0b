"""Finding and opening models' files. This imports little, so that a command can start it early."""

import os
import threading
from contextlib import AbstractContextManager, nullcontext
from functools import cache, lru_cache, partial
from pathlib import Path

from uie_unfold.errors import UserError
from uie_unfold.kernels.threads import meanwhile
from uie_unfold.runtime import Session

WEIGHTS = Path(__file__).with_name("weights")
_opening = threading.Lock()


@cache
def shipped_models() -> dict[str, Path]:
    return {path.stem: path for path in sorted(WEIGHTS.glob("*.onnx"))}


def model_path(name: str | os.PathLike[str]) -> Path:
    if shipped := shipped_models().get(str(name).lower()):
        return shipped
    path = Path(name)
    if path.suffix.lower() == ".safetensors" or (path / "best.safetensors").is_file():
        raise UserError(f"{name}: export it first, with `uie export {name} -o model.onnx`.")
    if not path.is_file():
        raise UserError(f"{name}: neither a file nor a model ({', '.join(shipped_models())}).")
    return path.absolute()


def open_session(path: Path, device: str) -> Session:
    with _opening:
        return _session(path, path.stat().st_mtime_ns, device)


@lru_cache(maxsize=4)
def _session(path: Path, _modified: int, device: str) -> Session:
    return Session(path.read_bytes(), path, device)


def is_sure_to_open(name: str, device: str) -> bool:
    return name in shipped_models() and device == "cpu"


def preloading(name: str, device: str) -> AbstractContextManager[None]:
    """A model that `is_sure_to_open` does so during the block."""
    if not is_sure_to_open(name, device):
        return nullcontext()
    return meanwhile(partial(open_session, model_path(name), device))
