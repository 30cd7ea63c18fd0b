"""ONNX Runtime, without its telemetry."""

import hashlib
import os
import threading
from contextlib import nullcontext
from typing import Any

import numpy as np

from uie_unfold.errors import UserError

# Unless this is set first, importing it stores a device id in the home folder and calls out.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

NOT_A_MODEL = "not a model that `uie export` wrote for --model."
PROVIDERS = {
    "cpu": "CPUExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "coreml": "CoreMLExecutionProvider",
    "directml": "DmlExecutionProvider",
}


class Session:
    """A loaded graph. Safe to share between threads. `name` is for messages."""

    def __init__(self, serialized: bytes, name: object, device: str = "cpu") -> None:
        self.name, self.digest = name, hashlib.sha256(serialized).hexdigest()
        available = onnxruntime.get_available_providers()
        if PROVIDERS.get(device) not in available:
            usable = [name for name, provider in PROVIDERS.items() if provider in available]
            raise UserError(
                f"This ONNX Runtime has no {device} device, only {', '.join(usable)}. "
                "Install its build for that device."
            )
        onnxruntime.disable_telemetry_events()  # in case the user's program imported it first
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the work is too small to share out
        options.log_severity_level = 3
        # DirectML takes no memory patterns, and one run at a time.
        options.enable_mem_pattern = device != "directml"
        self._one_at_a_time: Any = threading.Lock() if device == "directml" else nullcontext()
        try:
            self._session = onnxruntime.InferenceSession(serialized, options, [PROVIDERS[device]])
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise UserError(f"{name}: {NOT_A_MODEL}") from error
        # Where a device fails, ONNX Runtime moves to the CPU, at the start or in any later run.
        if PROVIDERS[device] not in self._session.get_providers():
            raise UserError(
                f"ONNX Runtime could not start its {device} device. Install the driver and the "
                "libraries that its build needs, or use the cpu device."
            )
        self._session.disable_fallback()
        self.notes: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        self.inputs, self.outputs = self._session.get_inputs(), self._session.get_outputs()

    def run(self, batch: np.ndarray, outputs: list[str], *others: np.ndarray) -> list[np.ndarray]:
        """`others` are for the inputs after the first."""
        given = {one.name: array for one, array in zip(self.inputs, (batch, *others), strict=True)}
        with self._one_at_a_time:
            return self._session.run(outputs, given)
