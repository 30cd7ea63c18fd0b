"""The two small networks that clean a picture. `uie train grain` and `specks` made them."""

import threading
from functools import cache
from pathlib import Path

import numpy as np

from uie_unfold.runtime import Session

WEIGHTS = Path(__file__).with_name("weights")
OUTPUT = "found"
_opening = threading.Lock()


@cache
def _session(name: str) -> Session:
    path = WEIGHTS / f"{name}.onnx"
    return Session(path.read_bytes(), path)


def run_network(name: str, first: np.ndarray, *others: np.ndarray) -> np.ndarray:
    """On one picture, so nothing here has a batch's axis."""
    with _opening:
        session = _session(name)
    return session.run(first[None], [OUTPUT], *(other[None] for other in others))[0][0]
