"""Everything that decides how a picture comes out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from uie_unfold.correction.edit import UNEDITED, Edit
from uie_unfold.correction.grey import grey_step
from uie_unfold.correction.value import Correction
from uie_unfold.image.framing import UNFRAMED, Framing
from uie_unfold.image.picture import Picture

Color = tuple[float, float, float]


@dataclass(frozen=True)
class Recipe:
    correction: Correction  # the model's or a saved one, before the user's edit
    edit: Edit = UNEDITED
    grey: Color | None = None  # as the correction leaves it; it is made neutral
    framing: Framing = UNFRAMED
    size: int | None = None  # the most pixels along a side

    @cached_property
    def colors(self) -> Correction:
        """With the user's edit. A grey stays grey at any strength that it was picked at."""
        if self.grey is None:
            return self.correction.adjusted(self.edit)
        balance = Correction(steps=[grey_step(np.array(self.grey))[0]])
        scaled = self.correction.adjusted(strength=self.edit.strength)
        return scaled.then(balance).adjusted(self.edit, strength=1)

    def after_framing(self, picture: Picture) -> "Recipe":
        """What is left to do to an upright picture once it has been framed.

        It gives very nearly the same, and spares a preview its turning at each move of a slider.
        """
        colors = self.colors.suited_to(picture).for_part(picture, self.framing.shares(picture.size))
        return Recipe(
            colors, Edit(specks=self.edit.specks, sharpen=self.edit.sharpen), size=self.size
        )
