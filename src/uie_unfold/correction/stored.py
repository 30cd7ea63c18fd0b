"""A Correction's parts as a JSON file."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from uie_unfold.correction.level import Level
from uie_unfold.correction.step import Step
from uie_unfold.errors import UserError

FORMAT = "uie-unfold correction"
FORMAT_VERSION = 3
_ADDED = ("linear", "level", "camera")
_MOST_STEPS = 16  # each lengthens the kernel that is compiled
_MOST_BYTES = 64 << 20


def parts(values: Mapping[str, Any]) -> dict[str, Any]:
    """What version 3 added is left out unless it is used, so that digests stay as they were."""

    def used(named: Mapping[str, Any]) -> dict[str, Any]:
        return {name: part for name, part in named.items() if name not in _ADDED or part}

    steps = [
        {name: np.asarray(part, float).tolist() for name, part in used(vars(step)).items()}
        for step in values["steps"]
    ]
    return {**used(values), "steps": steps}


def _step(stored: dict[str, Any]) -> Step:
    level = Level(*map(float, stored["level"])) if "level" in stored else None
    numbers = {name: float(stored[name]) for name in ("softness", "shadows", "highlights")}
    return Step(**{**stored, **numbers, "linear": bool(stored.get("linear")), "level": level})


def to_json(values: Mapping[str, Any]) -> str:
    return json.dumps({"format": FORMAT, "version": FORMAT_VERSION} | parts(values)) + "\n"


def _checked(stored: dict[str, Any]) -> dict[str, Any]:
    if stored["version"] == 1:
        return {"steps": [Step(stored["grid"])]}
    if not 1 <= len(stored["steps"]) <= _MOST_STEPS:
        raise ValueError(f"It must have 1 to {_MOST_STEPS} steps.")
    detail, denoise = float(stored["detail"]), float(stored["denoise"])
    if not math.isfinite(detail + denoise) or denoise < 0:
        raise ValueError("Its detail must be finite, and its denoise from 0 up.")
    if stored["orientation"] not in range(1, 9):
        raise ValueError("Its orientation must be from 1 to 8.")
    return {
        "steps": list(map(_step, stored["steps"])),
        "detail": detail,
        "denoise": denoise,
        "orientation": int(stored["orientation"]),
        "camera": str(stored.get("camera", "")),
    }


def read(path: Path) -> dict[str, Any]:
    if path.stat().st_size > _MOST_BYTES:
        raise UserError(f"{path}: not a saved correction: it is over {_MOST_BYTES >> 20} MB.")
    return from_json(path.read_bytes(), path)


def from_json(text: str | bytes, path: object) -> dict[str, Any]:
    """The arguments of `Correction`, from any version. `path` names it in messages."""
    foreign = f"{path}: not a saved correction:"
    try:
        stored = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{foreign} it is not JSON, or is cut off ({error}).") from error
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise UserError(f'{foreign} its "format" is not "{FORMAT}".')
    try:
        if stored["version"] > FORMAT_VERSION:
            raise UserError(f"{path}: was saved by a newer uie-unfold. Upgrade to open it.")
        with np.errstate(over="raise"):
            return _checked(stored)
    except KeyError as error:
        raise UserError(f"{path}: is a damaged correction. It has no {error}.") from error
    except (ValueError, TypeError, ArithmeticError) as error:
        raise UserError(f"{path}: is a damaged correction. {error}") from error
