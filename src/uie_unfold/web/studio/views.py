"""A photo or a moment of a clip, decoded once for many slider moves."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from uie_unfold.correction.value import Correction
from uie_unfold.image.framing import Framing, Region, Size
from uie_unfold.jobs.settings import Settings
from uie_unfold.jobs.still import Still
from uie_unfold.render.recipe import Recipe

_STEPS = 4  # sizes to an octave at which a picture is kept, so that resizing a window is cheap


@dataclass(frozen=True)
class Rendering:
    """8-bit sRGB."""

    before: Still
    after: np.ndarray
    size: Size  # of the whole result at full size
    left_alone: bool


class View:
    """`scaled(longest)` gives it upright and at its true shape, up to its full `size`."""

    def __init__(
        self,
        size: Size,
        scaled: Callable[[int], Still],
        automatic: Callable[[], Correction],
        time: float = 0.0,
    ) -> None:
        self.size, self.time = size, time
        self.scaled = lru_cache(maxsize=4)(scaled)
        self.automatic = lru_cache(maxsize=1)(automatic)
        self._before = lru_cache(maxsize=4)(self._before_anew)

    @classmethod
    def of(cls, still: Still, settings: Settings) -> "View":
        size = still.pixels.shape[1], still.pixels.shape[0]
        return cls(
            size,
            lambda longest: still if longest >= max(size) else still.reduced(longest),
            lambda: settings.load_model().estimate(still.picture),
        )

    @property
    def whole(self) -> Still:
        return self.scaled(max(self.size))

    def _before_anew(self, longest: int, framing: Framing, region: Region | None) -> Still:
        return self.scaled(longest).rendered(Recipe(Correction.identity(), framing=framing), region)

    def render(self, settings: Settings, room: Size, region: Region | None = None) -> Rendering:
        """Large enough to fill `room`, or a region at full size, by the code that makes exports."""
        size = settings.framing.placement(self.size)[1]
        scale = 1 if region else min(room[0] / size[0], room[1] / size[1], 1)
        scale = 2 ** (math.ceil(_STEPS * math.log2(scale)) / _STEPS)
        longest = math.ceil(scale * max(self.size))
        still, before = self.scaled(longest), self._before(longest, settings.framing, region)
        base = settings.correction.on(still.sensor) if settings.correction else self.automatic()
        recipe = replace(settings.recipe(base), size=None)
        if scale < 1:
            after = before.rendered(recipe.after_framing(still.picture), scale=scale)
        else:
            after = still.rendered(recipe, region)
        return Rendering(before, after.srgb(), size, base.is_identity and not settings.correction)
