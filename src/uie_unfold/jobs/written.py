"""What there is to say about a file that was written."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Written:
    """Each text reads on from the input's name."""

    notes: tuple[str, ...] = ()
    damage: str = ""  # if the input was not whole
