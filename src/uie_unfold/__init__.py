"""Restore colour in underwater photos and video."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from uie_unfold.api import enhance as enhance
    from uie_unfold.api import estimate as estimate
    from uie_unfold.batch.files import enhance_files as enhance_files
    from uie_unfold.batch.run import Outcome as Outcome
    from uie_unfold.calibration.calibrate import calibrate as calibrate
    from uie_unfold.correction.edit import Edit as Edit
    from uie_unfold.correction.value import Correction as Correction
    from uie_unfold.errors import UserError as UserError
    from uie_unfold.jobs.stream import StreamEnhancer as StreamEnhancer

# Imported on first use, so that `uie --help` loads no numeric library.
_EXPORTS = {
    "Correction": "correction.value",
    "Edit": "correction.edit",
    "Outcome": "batch.run",
    "StreamEnhancer": "jobs.stream",
    "UserError": "errors",
    "calibrate": "calibration.calibrate",
    "enhance": "api",
    "enhance_files": "batch.files",
    "estimate": "api",
}
__all__ = list(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_EXPORTS[name]}"), name)
