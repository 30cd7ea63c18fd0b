"""A place in a clip. Moving a little forward, as playing does, costs only the frames between."""

from collections.abc import Generator
from itertools import chain
from pathlib import Path

import av

from uie_unfold.correction.value import Correction
from uie_unfold.errors import UserError
from uie_unfold.image.framing import fitted
from uie_unfold.jobs.log import developed
from uie_unfold.jobs.settings import Settings
from uie_unfold.jobs.still import Still
from uie_unfold.jobs.video import corrections
from uie_unfold.media.video.frames import FrameFormat
from uie_unfold.media.video.reader import open_clip
from uie_unfold.web.studio.views import View

_RUN_UP = 3.0  # seconds, after which the colour is what a whole run would have reached


def _views(source: Path, start: float, settings: Settings) -> Generator[View]:
    with open_clip(source) as clip:
        duration = clip.duration
        decoded = clip.frames(start if start < duration else max(duration - _RUN_UP, 0))
        frames = (developed(frame, settings.input_lut) for frame in decoded)
        first = next(frames, None)
        if first is None:
            raise UserError("has no frames that can be decoded.")
        form, stored = FrameFormat.of(first), (round(first.width * clip.pixel), first.height)
        size = stored[::-1] if form.quarter_turns % 2 else stored

        def view(frame: av.VideoFrame, correction: Correction) -> View:
            def scaled(longest: int) -> Still:
                pixels = form.rgb(frame, fitted(stored, longest))
                return Still(pixels, form.space, duration, sensor=form.sensor)

            return View(size, scaled, lambda: correction, clip.time(frame))

        for frame, correction in corrections(clip, chain([first], frames), form, settings):
            yield view(frame, correction)


class Reel:
    """For one thread at a time."""

    def __init__(self, source: Path, settings: Settings) -> None:
        self.source, self._settings = source, settings
        self._views: Generator[View] | None = None
        self._view: View | None = None
        self._asked = 0.0

    def at(self, time: float, start: float) -> View:
        """The first frame from that time on, in a run that begins at `start`."""
        if not (self._views and self._view and self._asked <= time < self._view.time + _RUN_UP):
            self.close()
            begin = max(time - _RUN_UP, start if start <= time else 0)
            self._views = _views(self.source, begin, self._settings)
            self._view = next(self._views)
        self._asked = time
        while self._view.time < time - 1e-4 and (later := next(self._views, None)):
            self._view = later
        return self._view

    def close(self) -> None:
        if self._views:
            self._views.close()
        self._views = self._view = None
