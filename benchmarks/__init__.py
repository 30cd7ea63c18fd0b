"""Measurements. `python -m benchmarks` runs them all; see docs/performance.md."""

import os
from pathlib import Path

SHARED = Path(os.environ.get("UIE_SHARED", Path(__file__).resolve().parents[2] / "shared"))
DATA, SAMPLES = SHARED / "data", SHARED / "samples"
