"""What decides an output's content."""

import hashlib
import json
import math
from dataclasses import dataclass, fields

from uie_unfold.correction.value import Correction
from uie_unfold.errors import UserError
from uie_unfold.models.model import Model, load_model


@dataclass(frozen=True, kw_only=True)
class Settings:
    model: str = "default"
    device: str = "cpu"
    correction: Correction | None = None  # for every input, in place of the model's estimates
    strength: float = 1.0
    warmth: float = 0.0
    exposure: float = 0.0
    quality: int | None = None
    codec: str | None = None
    preset: str | None = None
    start: float = 0.0
    end: float = math.inf

    def __post_init__(self) -> None:
        if self.end <= self.start:
            raise UserError("--end must be later than --start.")

    def load_model(self) -> Model:
        return load_model(self.model, device=self.device)

    def adjust(self, correction: Correction) -> Correction:
        return correction.adjusted(
            strength=self.strength, warmth=self.warmth, exposure=self.exposure
        )

    def digest(self, *, video: bool) -> str:
        """Equal for settings that give the same output."""
        ignored = {"model", "device", "correction"}
        ignored |= set() if video else {"codec", "preset", "start", "end"}
        values = {f.name: getattr(self, f.name) for f in fields(self) if f.name not in ignored}
        colors = self.correction.grid.tolist() if self.correction else self.load_model().digest
        return hashlib.sha256(json.dumps([values, colors]).encode()).hexdigest()[:16]
