"""What the studio holds for one picture, and changes to that."""

import math
from typing import Any, NamedTuple

import numpy as np

from uie_unfold.image.orientation import to_upright

Values = dict[str, Any]  # the flat form of a Look
UNUSABLE = "unusable"  # a look has only this, with the reason, in place of one that is damaged


class Change(NamedTuple):
    """Only what the user touched, so that two windows never undo each other's work."""

    look: Values  # None takes a part back to its default
    keeper: bool | None = None


class Record(NamedTuple):
    look: Values
    keeper: bool | None = False  # None if it can't be told which of two files was marked
    orientation: int = 1  # of the file in which it was cropped

    def changed(self, change: Change) -> "Record":
        look = self.look
        if change.look:
            merged = ({} if UNUSABLE in look else look) | change.look
            look = {name: part for name, part in merged.items() if part is not None}
            if look.get("start", 0) >= look.get("end", math.inf):  # trimmed in two windows
                del look["end" if change.look.get("start") else "start"]
        keeper = self.keeper if change.keeper is None else change.keeper
        return Record(look, keeper, self.orientation)

    def turned(self, orientation: int) -> "Record":
        """With the same part of the picture, in a file whose tag shows it another way up."""
        if orientation == self.orientation:
            return self
        look = dict(self.look)
        turn = to_upright(orientation) @ np.linalg.inv(to_upright(self.orientation))
        if "crop" in look:
            corners = np.reshape(look["crop"], (2, 2)) @ turn[:2, :2].T + turn[:2, 2]
            look["crop"] = np.sort(corners, axis=0).clip(0, 1).ravel().tolist()
        if "degrees" in look and np.linalg.det(turn) < 0:  # mirrored
            look["degrees"] = -look["degrees"]
        return Record(look, self.keeper, orientation)


UNTOUCHED = Record({})
