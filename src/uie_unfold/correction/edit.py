"""What a user asks for, on top of the automatic result. This loads no numeric library."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any, NamedTuple


class Slider(NamedTuple):
    default: float | None
    low: float
    high: float
    help: str
    by_color: bool = True  # it needs no neighbouring pixels, so a LUT can hold it


def _slider(*description: Any) -> Any:
    slider = Slider(*description)
    return field(default=slider.default, metadata={"slider": slider})


@dataclass(frozen=True, kw_only=True)
class Edit:
    """The sliders. The command line's options and the studio's requests are made from this list.

    >>> Edit.from_dict(Edit(shadows=0.4).to_dict()) == Edit(shadows=0.4)
    True
    """

    strength: float = _slider(1.0, 0, 2, "0 changes nothing; 1 is the full change.")
    warmth: float = _slider(0.0, -1, 1, "Bluer below 0, redder above.")
    tint: float = _slider(0.0, -1, 1, "Greener below 0, more magenta above.")
    exposure: float = _slider(0.0, -3, 3, "In stops.")
    shadows: float = _slider(0.0, -1, 1, "Darker below 0, lifted above. Black stays black.")
    highlights: float = _slider(0.0, -1, 1, "Darker below 0, brighter above. White stays white.")
    saturation: float = _slider(0.0, -1, 1, "Grey at -1, and twice the colour at 1.")
    detail: float = _slider(0.0, -1, 1, "Local contrast: softer below 0, crisper above.", False)
    denoise: float | None = _slider(
        None, 0, 2, "Of the grain that correcting brings out. Usually 1; 0 is off.", False
    )
    specks: float = _slider(0.0, 0, 2, "Backscatter: gone at 1, and doubtful specks at 2.", False)
    sharpen: float = _slider(0.0, 0, 2, "Steeper edges, with no halos. Grain is left alone.", False)

    def __post_init__(self) -> None:
        for name, slider in SLIDERS.items():
            value = getattr(self, name)
            if value is None and slider.default is None:
                continue
            if not isinstance(value, Real):
                raise TypeError(f"{name} must be a number, got {value!r}.")
            if not slider.low <= float(value) <= slider.high:
                raise ValueError(f"{name} must be from {slider.low} to {slider.high}, got {value}.")
            object.__setattr__(self, name, float(value) + 0.0)  # −0.0 becomes 0.0

    def changed(self, **sliders: float | None) -> "Edit":
        return self.from_dict(self.to_dict() | sliders) if sliders else self

    def to_dict(self) -> dict[str, float]:
        """The sliders that are moved. So adding a slider changes nothing that was stored."""
        values = {name: getattr(self, name) for name in SLIDERS}
        return {name: value for name, value in values.items() if value != SLIDERS[name].default}

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "Edit":
        if unknown := sorted(values.keys() - SLIDERS.keys()):
            raise ValueError(f"There is no slider {unknown[0]}; choose from {', '.join(SLIDERS)}.")
        return cls(**values)


SLIDERS: dict[str, Slider] = {entry.name: entry.metadata["slider"] for entry in fields(Edit)}
UNEDITED = Edit()
