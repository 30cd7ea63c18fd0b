"""Recording a live feed's packets as they came. Only their clock is ours."""

import heapq
from contextlib import suppress
from pathlib import Path
from threading import Lock

import av
from av.bitstream import BitStreamFilterContext
from av.container import OutputContainer
from av.stream import Stream

from uie_unfold.errors import UserError
from uie_unfold.media.video import tracks
from uie_unfold.media.video.arrivals import TICK, Arrival
from uie_unfold.media.video.demux import exact
from uie_unfold.media.video.movie import Trak
from uie_unfold.media.video.payloads import CODECS
from uie_unfold.media.video.recordings import Recording

_STEP = 90  # ticks: a millisecond, which Matroska counts in
_USUAL_FRAME = 3000  # ticks
_JUMP = 5.0  # seconds: a sender's clock that moves further at once has been reset
_LENGTH_PREFIXED = b"\x01"  # how the header of such H.264 and H.265 begins (ISO/IEC 14496-15)
# A movie's header waits for the first packets, which say how their sound is coded.
_LATE_HEADER = "+delay_moov+default_base_moof+frag_keyframe"
# A packet that was damaged on its way may be refused, which is no reason to stop.
_REFUSED = av.InvalidDataError, av.error.PatchWelcomeError
# FFmpeg writes any other codec into MPEG-TS as nameless data, which nothing plays.
_IN_TRANSPORT = "h264 hevc mpeg1video mpeg2video mpeg4 aac aac_latm ac3 eac3 mp2 mp3 opus"


def _is_named(decoder: av.CodecContext, muxer: str) -> bool:
    return muxer != "mpegts" or decoder.codec.canonical_name in _IN_TRANSPORT.split()


def _cannot_hold(arrival: Arrival) -> UserError:
    return UserError(f"such a file can't hold {arrival.origin.decoder.name}. Use an .mkv file.")


def _ticks(packet: av.Packet) -> int | None:
    return None if packet.pts is None else round(packet.pts * exact(packet.time_base) / TICK)


class _Clock:
    """The sender's while that runs. Where it stands still, jumps or is missing, the arrival's."""

    def __init__(self, reordered: int, now: float) -> None:
        self._sent: int | None = None
        self._arrived = now
        self._shown = self._latest = reordered * _USUAL_FRAME - _STEP
        self._decoded = -_STEP
        # Pictures are decoded at the times of showing, in rising order and `reordered` behind.
        self._pending = [number * _USUAL_FRAME for number in range(reordered)]

    def reset(self) -> None:
        self._sent = None

    def picture(self, arrival: Arrival, now: float) -> tuple[int, int]:
        """When it is shown, and when decoded."""
        sent, reordered = _ticks(arrival.packet), arrival.origin.decoder.reorder_depth
        while len(self._pending) < reordered:  # a decoder may learn of it late
            heapq.heappush(self._pending, self._decoded)
        step = 0 if sent is None or self._sent is None else sent - self._sent
        # A key frame is shown after all that came before it.
        earliest = self._latest if arrival.packet.is_keyframe else self._decoded
        runs = step and self._shown + step > earliest
        if runs and step * TICK < max(_JUMP, 2 * (now - self._arrived)):
            self._shown += step
        else:
            self._shown = self._latest + max(round((now - self._arrived) / TICK), _STEP)
        self._decoded = max(heapq.heappushpop(self._pending, self._shown), self._decoded + _STEP)
        self._sent, self._arrived, self._latest = sent, now, max(self._latest, self._shown)
        return max(self._shown, self._decoded), self._decoded

    def sound(self, sent: int | None) -> int | None:
        """None unless it is near the last picture."""
        if sent is None or self._sent is None or abs(sent - self._sent) * TICK > _JUMP:
            return None
        return self._shown + sent - self._sent


def _describes_itself(arrival: Arrival) -> bool:
    """Whether the packet has its parameter sets, which are newer than any header's."""
    decoder = arrival.origin.decoder
    codec = CODECS.get(decoder.name)
    if codec is None or (decoder.extradata or b"").startswith(_LENGTH_PREFIXED):
        return False
    return codec.has_parameter_sets(bytes(arrival.packet))


def _can_begin(arrival: Arrival) -> bool:
    if not (arrival.packet.is_keyframe and arrival.origin.decoder.width):
        return False
    return arrival.origin.video is not None or _describes_itself(arrival)


def _layout(arrival: Arrival) -> object:
    """What can't change within a file."""
    decoder, sound = arrival.origin.decoder, arrival.origin.sound
    header = decoder.extradata or b""
    picture = decoder.name, decoder.width, decoder.height, decoder.pix_fmt
    voices = [one.codec_context and one.codec_context.name for one in sound]
    return picture, header if header.startswith(_LENGTH_PREFIXED) else b"", voices


class _Sound:
    def __init__(self, source: Stream, output: OutputContainer) -> None:
        self.track = output.add_stream_from_template(source)
        # Only MPEG-TS has a header before each piece of AAC, and fragmented movies don't see to it.
        bare = source.codec_context.name == "aac" and output.format.name != "mpegts"
        self.filter = BitStreamFilterContext("aac_adtstoasc" if bare else "null", source)
        self.next = 0  # the earliest time that is free


class Original:
    """Each part begins at a key frame. `close` may be called from another thread."""

    def __init__(self, path: Path) -> None:
        self.recording, self._lock, self._closed = Recording(path), Lock(), False
        self._output: OutputContainer | None = None
        self._has_begun = False
        self._origin: object = None
        self._layout: object = None
        self._clock = _Clock(0, 0.0)
        self._sound: dict[int, _Sound] = {}  # by its place among the origin's

    def write(self, arrival: Arrival, now: float) -> None:
        with self._lock:
            if self._closed:
                return
            if arrival.is_sound:
                with suppress(*_REFUSED):
                    self._write_sound(arrival)
                return
            if _can_begin(arrival):
                self._follow(arrival, now)
            if self._output and arrival.origin is self._origin:
                times = self._clock.picture(arrival, now)
                try:
                    self._mux(arrival.packet, self._output.streams[0], *times)
                    self._has_begun = True
                except _REFUSED as error:
                    if not self._has_begun:  # so it is the header that was refused
                        raise _cannot_hold(arrival) from error

    def _follow(self, arrival: Arrival, now: float) -> None:
        """At a key frame, take up a new origin, in a new part if it differs."""
        if _layout(arrival) != self._layout:
            self._finish()
            self._begin(arrival)
            self._clock = _Clock(arrival.origin.decoder.reorder_depth, now)
        elif arrival.origin is not self._origin:
            self._clock.reset()
        self._origin, self._layout = arrival.origin, _layout(arrival)

    def _begin(self, arrival: Arrival) -> None:
        origin, decoder, muxer = arrival.origin, arrival.origin.decoder, self.recording.muxer
        if not _is_named(decoder, muxer):
            raise _cannot_hold(arrival)
        self._output = output = self.recording.open(movflags=_LATE_HEADER)
        self._has_begun = False
        try:
            if origin.video is None or _describes_itself(arrival):
                size = {"width": decoder.width, "height": decoder.height}
                output.add_mux_stream(decoder.name, time_base=TICK, **size)
            else:
                track = output.add_stream_from_template(origin.video, opaque=True, time_base=TICK)
                track.codec_context.sample_aspect_ratio = arrival.pixel
        except ValueError as error:
            raise _cannot_hold(arrival) from error
        self._sound = {
            place: _Sound(one, output)
            for place, one in enumerate(origin.sound)
            if tracks.can_copy(one, Trak(), muxer) and _is_named(one.codec_context, muxer)
        }

    def _write_sound(self, arrival: Arrival) -> None:
        if arrival.origin is not self._origin:
            return
        place = [one.index for one in arrival.origin.sound].index(arrival.packet.stream_index)
        time = self._clock.sound(_ticks(arrival.packet))
        if (sound := self._sound.get(place)) and time is not None and time >= sound.next:
            sound.next, unit = time + _STEP, arrival.packet.time_base
            for packet in sound.filter.filter(arrival.packet):
                packet.time_base = unit
                self._mux(packet, sound.track, time, time)

    def _mux(self, packet: av.Packet, track: Stream, shown: int, decoded: int) -> None:
        assert self._output is not None
        packet.duration = round((packet.duration or 0) * exact(packet.time_base) / TICK)
        packet.stream, packet.time_base, packet.pts, packet.dts = track, TICK, shown, decoded
        self._output.mux(packet)

    def _finish(self) -> None:
        output, self._output = self._output, None
        if output:
            output.close()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._finish()
