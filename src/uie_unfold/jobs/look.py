"""All that a user chose for one picture."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from uie_unfold.correction.edit import UNEDITED, Edit
from uie_unfold.correction.value import Correction
from uie_unfold.image.framing import UNFRAMED, Framing
from uie_unfold.jobs.settings import Settings
from uie_unfold.render.recipe import Color


@dataclass(frozen=True)
class Look:
    """Each part that is set takes the place of the batch's own, slider by slider."""

    edit: Edit = UNEDITED
    correction: Correction | None = None
    grey: Color | None = None
    framing: Framing = UNFRAMED
    start: float = 0.0
    end: float = math.inf

    @classmethod
    def from_dict(cls, values: Mapping[str, Any], find: Callable[[str], Correction]) -> "Look":
        """From the flat form that is stored. Raises `ValueError` or `TypeError` for a wrong one."""
        rest = dict(values)
        name, grey = rest.pop("correction", None), rest.pop("grey", None)
        framing = Framing(rest.pop("crop", UNFRAMED.crop), rest.pop("degrees", 0))
        start, end = float(rest.pop("start", 0)), float(rest.pop("end", math.inf))
        if not 0 <= start < end:
            raise ValueError("A clip must end after it starts.")
        if grey is not None:
            red, green, blue = map(float, grey)
            grey = red, green, blue
            if not all(0 <= part <= 1 for part in grey):
                raise ValueError("grey must be R, G and B from 0 to 1.")
        correction = None if name is None else find(name)
        return cls(Edit.from_dict(rest), correction, grey, framing, start, end)

    def over(self, shared: Settings) -> Settings:
        own = {name: part for name, part in vars(self).items() if part != getattr(Look, name)}
        own["edit"] = shared.edit.changed(**self.edit.to_dict())
        if self.start or self.end < math.inf:
            own |= {"start": self.start, "end": self.end}
        return replace(shared, **own, locked=shared.locked and not self.correction)
