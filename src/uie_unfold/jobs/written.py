"""What there is to say about a file that was written."""

from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True)
class Written:
    """Each text reads on from the input's name."""

    notes: tuple[str, ...] = ()
    damage: str = ""  # if the input was not whole
    placement: np.ndarray | None = field(default=None, compare=False)  # as a `Photo` has it
