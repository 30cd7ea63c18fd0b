"""What decides an output's content."""

import hashlib
import json
import math
from dataclasses import dataclass

from uie_unfold.color.lut import Lut
from uie_unfold.correction.edit import UNEDITED, Edit
from uie_unfold.correction.value import Correction
from uie_unfold.errors import UserError
from uie_unfold.estimation.loading import shipped_models
from uie_unfold.estimation.model import Model, load_model
from uie_unfold.image.framing import UNFRAMED, Framing
from uie_unfold.image.orientation import Sensor
from uie_unfold.image.picture import Picture
from uie_unfold.render.recipe import Color, Recipe
from uie_unfold.version import VERSION

# What version 1 of the record digested, in its order. Anything newer counts only when it is set,
# so that no finished output comes to look like one with other settings.
_ALWAYS = ("strength", "warmth", "exposure")
_EARLIER_DEFAULTS = ("7c34bda2ac3b49fdba5a3ec7d2606177ecfe76c6a2e5797349ff714e3ed30348",)  # 0.1.0's


SMALLEST_SIZE = 16


@dataclass(frozen=True, kw_only=True)
class Settings:
    model: str = "default"
    device: str = "cpu"
    correction: Correction | None = None  # for every input, in place of the model's estimates
    locked: bool = False  # that correction is the model's own, for a whole survey
    input_lut: Lut | None = None  # takes clips to Rec. 709, before anything else
    edit: Edit = UNEDITED
    grey: Color | None = None  # as the correction leaves it; it is made neutral
    framing: Framing = UNFRAMED  # of photos
    size: int | None = None  # the most pixels along a side
    remove_location: bool = False
    quality: int | None = None
    codec: str | None = None
    preset: str | None = None
    start: float = 0.0
    end: float = math.inf

    def __post_init__(self) -> None:
        if self.end <= self.start:
            raise UserError("--end must be later than --start.")
        if self.start < 0 or self.quality not in (None, *range(1, 101)):
            raise ValueError("start must be from 0 up, and quality from 1 to 100.")
        if self.size is not None and self.size < SMALLEST_SIZE:
            raise ValueError(f"size must be from {SMALLEST_SIZE} up.")

    def load_model(self) -> Model:
        return load_model(self.model, device=self.device)

    def automatic(self, picture: Picture, sensor: Sensor) -> Correction:
        """For an upright photo, before the user's adjustments."""
        if self.correction:
            return self.correction.on(sensor)
        return self.load_model().estimate(picture)

    def recipe(self, automatic: Correction, *, video: bool = False) -> Recipe:
        """A clip has no framing, and is shrunk as it is decoded."""
        if video:
            return Recipe(automatic, self.edit, self.grey)
        return Recipe(automatic, self.edit, self.grey, self.framing, self.size)

    def notes(self, *, left_alone: bool) -> tuple[str, ...]:
        """For the summary, given whether the automatic correction changed nothing."""
        if self.correction or not left_alone:
            return ()
        what = (
            "left as it is"
            if (self.edit, self.grey) == (UNEDITED, None)
            else "given only your adjustments"
        )
        return (f"{what}, since it shows no underwater cast to correct",)

    def stamp(self, *, video: bool) -> dict[str, str]:
        """What an output records of how it was made. It holds no path, since outputs are shared."""
        model = "a saved correction"
        if self.locked or not self.correction:
            shipped = self.model.lower() in shipped_models()
            model = f"{self.model.lower() if shipped else 'own'} {self.load_model().digest[:12]}"
        values = {name: v for name, v in self._values(video).items() if v not in (None, math.inf)}
        if self.correction:
            values["correction"] = _hashed(self.correction.digest())
        return {
            "EnhancedBy": f"uie-unfold {VERSION}",
            "EnhancementModel": model,
            "EnhancementSettings": json.dumps(values),
        }

    def digest(self, *, video: bool) -> str:
        """Equal for settings that give the same output."""
        colors = self.correction.digest() if self.correction else self.load_model().digest
        return self._digest(colors, video)

    def earlier_digests(self, *, video: bool) -> list[str]:
        """What `digest` was when `default` named another model."""
        by_default = not self.correction and self.model.lower() == "default"
        return [self._digest(model, video) for model in _EARLIER_DEFAULTS if by_default]

    def _values(self, video: bool) -> dict[str, object]:
        values = {name: getattr(self.edit, name) for name in _ALWAYS} | self.edit.to_dict()
        names = ("quality", "codec", "preset", "start", "end") if video else ("quality",)
        newer: dict[str, object]
        newer = {"grey": self.grey, "size": self.size, "remove_location": self.remove_location}
        newer |= vars(self.framing) if self.framing != UNFRAMED and not video else {}
        newer |= {"input_lut": self.input_lut.digest} if self.input_lut and video else {}
        values |= {name: getattr(self, name) for name in names}
        return values | {name: value for name, value in newer.items() if value}

    def _digest(self, colors: object, video: bool) -> str:
        return _hashed([self._values(video), colors])


def _hashed(values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:16]
