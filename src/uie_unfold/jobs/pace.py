"""Whether a live feed can afford to be denoised. For a pilot, delay is worse than grain."""

import math
from collections import deque

_FRAMES = 20
_LATE = 0.02  # seconds: if all those frames waited this long for their turn, the feed is behind
_FIRST_REST, _LONGEST_REST = 10.0, 600.0  # seconds


class Pace:
    """Each time that the feed falls behind, denoising rests for twice as long."""

    def __init__(self) -> None:
        self._waits = deque[float](maxlen=_FRAMES)
        self._until, self._rest = -math.inf, _FIRST_REST
        self.is_resting = False

    def note(self, arrived: float, now: float) -> None:
        """As each frame's turn comes."""
        if now >= self._until:
            self._waits.append(now - arrived)
            if len(self._waits) == _FRAMES and min(self._waits) > _LATE:
                self._until, self._rest = now + self._rest, min(2 * self._rest, _LONGEST_REST)
                self._waits.clear()
        self.is_resting = now < self._until
