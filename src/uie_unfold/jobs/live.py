"""A live feed. One thread receives, one enhances and one sends, and none lets frames queue up."""

import math
import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import av

from uie_unfold.errors import UserError, explain
from uie_unfold.jobs.newest import Newest
from uie_unfold.jobs.pace import Pace
from uie_unfold.jobs.settings import Settings
from uie_unfold.jobs.stream import StreamEnhancer
from uie_unfold.jobs.video import rendered
from uie_unfold.media.video import streams
from uie_unfold.media.video.arrivals import Arrival, arrivals, from_file
from uie_unfold.media.video.demux import exact
from uie_unfold.media.video.live_frame import LiveFrame
from uie_unfold.media.video.original import Original
from uie_unfold.media.video.reader import open_clip
from uie_unfold.media.video.recordings import Recording
from uie_unfold.media.video.sinks import FileSink, StreamSink

_RETRY = 0.5  # seconds
_FROZEN = 0.6  # seconds without a frame, as on the page


class LiveFeed:
    """Runs from `start` until `stop`. A file that is sent on plays once, and then the feed ends.

    Otherwise a file plays each time that `play` is called.
    """

    def __init__(
        self,
        source: str,
        settings: Settings,
        to: str | None = None,
        record: Path | None = None,
        original: Path | None = None,
    ) -> None:
        streams.check_source(source)
        self._source, self._settings, self.name = source, settings, streams.public_name(source)
        self._sink = StreamSink(to) if to else None
        self._recorder = FileSink(Recording(record, settings.stamp(video=True))) if record else None
        self._original = Original(original) if original else None
        self.recordings = [one.recording for one in (self._recorder, self._original) if one]
        self._stopped: list[Recording] = []
        self._enhancer = StreamEnhancer(
            model=settings.model, device=settings.device, correction=settings.correction
        )
        self._pace = Pace()
        self._received = Newest[LiveFrame]()
        self.enhanced = Newest[tuple[LiveFrame, LiveFrame]]()  # before and after
        self._recent = deque[tuple[float, float]](maxlen=60)  # when each frame left, and its delay
        self._source_ended, self.ended, self._wanted = (threading.Event() for _ in range(3))
        self._state = "Ready" if streams.is_file(source) else "Connecting"
        self._sink_fault, self._dropped, self._retry_at = "", 0, 0.0
        self._last_frame = -math.inf
        self.error: str | None = None
        self.recording_error: str | None = None
        self._threads = [
            threading.Thread(target=t, daemon=True) for t in (self._receive, self._enhance)
        ]

    def play(self) -> None:
        self._wanted.set()

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self.ended.set()
        self._threads[1].join()
        self._threads[0].join(1)  # it may be waiting for a silent source
        if self._original:
            with self._noting_faults(self._original.recording):
                self._original.close()

    def _is_frozen(self) -> bool:
        return time.monotonic() > self._last_frame + _FROZEN

    def status(self) -> dict[str, object]:
        """Delay is from a frame's decoding to its being ready to show, or sent."""
        recent = [(at, delay) for at, delay in self._recent.copy() if at > time.monotonic() - 2]
        rate = (len(recent) - 1) / (recent[-1][0] - recent[0][0]) if len(recent) > 1 else 0.0
        state = "No picture" if self._state == "Live" and self._is_frozen() else self._state
        return {
            "source": self.name,
            "state": self.error or self.recording_error or self._sink_fault or state,
            "recording": len(self._stopped) < len(self.recordings),
            "fps": round(rate, 1),
            "delay_ms": round(1000 * sum(delay for _, delay in recent) / max(len(recent), 1)),
            "dropped": self._dropped,
            "hurried": self._pace.is_resting,
        }

    def _file_frames(self) -> Iterator[LiveFrame]:
        while not self.ended.is_set():
            if not (self._sink or self._wanted.wait(0.1)):
                continue
            yield from self._played_once()
            if self._sink:
                return
            self._wanted.clear()
            self._state = "Ended"

    def _played_once(self) -> Iterator[LiveFrame]:
        path = Path(self._source)
        with open_clip(path) as clip:
            stored = from_file(path, clip.video.index) if self._original else iter(())
            began, pixel = None, exact(clip.video.sample_aspect_ratio) or clip.pixel
            for frame in clip.frames():
                if began is None:  # compiling and the first estimate must cost no frames
                    self._corrected(LiveFrame.now(frame, pixel))
                    began = time.monotonic() - clip.time(frame)
                self.ended.wait(began + clip.time(frame) - time.monotonic())
                yield LiveFrame.now(frame, pixel)
                for arrival in stored:  # up to a picture's packet
                    self._keep(arrival)
                    if not arrival.is_sound:
                        break
            for arrival in stored:
                self._keep(arrival)

    def _stream_frames(self) -> Iterator[LiveFrame]:
        while not self.ended.is_set():
            reason = "no data"
            try:
                for arrival in arrivals(self._source, self.ended):
                    if arrival:
                        yield from (LiveFrame.now(one, arrival.pixel) for one in arrival.frames)
                        self._keep(arrival)
                    if self._is_frozen():
                        self._state = "Waiting for an H.264 or H.265 key frame"
            except av.ProtocolNotFoundError:
                raise
            except av.FFmpegError as error:
                # Its full text holds the URL.
                reason = reason if isinstance(error, av.ExitError) else str(error.strerror)
                self.ended.wait(_RETRY)
            self._state = f"Reconnecting ({reason})"
            self.ended.wait(_RETRY / 10)

    def _receive(self) -> None:
        try:
            for received in (
                self._file_frames() if streams.is_file(self._source) else self._stream_frames()
            ):
                if self.ended.is_set():
                    break
                self._state, self._last_frame = "Live", received.arrived
                self._received.put(received)
        except Exception as error:
            self._fail(error)
        self._state = "Ended"
        self._source_ended.set()

    def _enhanced_frames(self) -> Iterator[LiveFrame]:
        seen = 0
        while not self.ended.is_set():
            if newest := self._received.after(seen, 0.1):
                self._dropped += newest[0] - seen - 1
                seen, received = newest
                if self._settings.edit.denoise is None:
                    self._pace.note(received.arrived, time.monotonic())
                enhanced = replace(received, frame=self._corrected(received))
                self.enhanced.put((received, enhanced))
                yield enhanced
            elif self._source_ended.is_set():
                break

    def _enhance(self) -> None:
        try:
            with ThreadPoolExecutor(1, "uie-send") as sender:
                sent = sender.submit(lambda: None)
                for enhanced in self._enhanced_frames():
                    sent.result()
                    sent = sender.submit(self._deliver, enhanced)
                sent.result()
        except Exception as error:
            self._fail(error)
        for sink in filter(None, (self._sink, self._recorder)):
            sink.close()
        self.ended.set()

    def _fail(self, error: Exception) -> None:
        safe = isinstance(error, UserError | OSError | av.FFmpegError)  # no URL in their reasons
        self.error = f"{self.name}: {explain(error) if safe else type(error).__name__}"

    def _corrected(self, received: LiveFrame) -> av.VideoFrame:
        form, frame = received.form, received.frame
        automatic = self._enhancer.follow(form.picture(frame), form.sensor, received.arrived)
        recipe = self._settings.recipe(automatic, video=True)
        if self._pace.is_resting:
            recipe = replace(recipe, edit=recipe.edit.changed(denoise=0))
        return rendered(frame, form, recipe, self._enhancer.history, keep=True)

    def _deliver(self, enhanced: LiveFrame) -> None:
        """No output can stop another, or the page."""
        arrived = enhanced.arrived
        if self._sink and arrived >= self._retry_at:
            try:
                self._sink.send(enhanced)
                self._sink_fault = ""
            except av.ProtocolNotFoundError:
                raise
            except av.FFmpegError as error:
                self._sink.close()
                self._sink_fault = f"Reconnecting the output ({error.strerror})"
                self._retry_at = time.monotonic() + _RETRY
        if not self._sink_fault:
            self._recent.append((time.monotonic(), time.monotonic() - arrived))
        if self._recorder and self._recorder.recording not in self._stopped:
            with self._noting_faults(self._recorder.recording):
                self._recorder.send(enhanced)

    def _keep(self, arrival: Arrival) -> None:
        if self._original and self._original.recording not in self._stopped:
            with self._noting_faults(self._original.recording):
                self._original.write(arrival, time.monotonic())

    @contextmanager
    def _noting_faults(self, recording: Recording) -> Iterator[None]:
        try:
            yield
        except (av.FFmpegError, OSError, UserError) as error:
            if recording not in self._stopped:
                self._stopped.append(recording)
                self.recording_error = f"The recording {recording.path} stopped: {explain(error)}"
