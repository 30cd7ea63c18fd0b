"""Writing a clip's new frames together with everything else that it holds."""

import struct
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

import av
from av.sidedata.sidedata import Type as SideData

from uie_unfold.media.video import tracks
from uie_unfold.media.video.encoder import Encoding, open_encoder
from uie_unfold.media.video.frames import FrameFormat
from uie_unfold.media.video.reader import Clip

if TYPE_CHECKING:
    from av.container.core import Chapter

_MUXERS = {"mp4": "mp4", "mov": "mov", "mkv": "matroska"}
# Tags about the old encoding, Matroska's statistics among them.
_OUTDATED = ("major_brand", "minor_version", "compatible_brands", "encoder", "vendor_id")
_OUTDATED_PREFIXES = (*_OUTDATED, "duration", "bps", "number_of_", "_statistics")
_NOT_KEPT = {
    "DOVI_METADATA": "Dolby Vision's scene metadata",
    "DYNAMIC_HDR_PLUS": "HDR10+'s scene metadata",
    "MASTERING_DISPLAY_METADATA": "the mastering display's description",
    "SPHERICAL": "the 360° projection tag",
}


def _current(tags: dict[str, str]) -> dict[str, str]:
    return {
        key: text for key, text in tags.items() if not key.lower().startswith(_OUTDATED_PREFIXES)
    }


class ClipWriter:
    """Call `begin` with the first decoded frame, then `write` each new one, then `finish`."""

    def __init__(
        self, clip: Clip, path: Path, name: str, encoding: Encoding, start: float, end: float
    ) -> None:
        self.clip, self.encoding, self.start, self.end = clip, encoding, start, end
        self.muxer, self.notes = _MUXERS[name], list[str]()
        tags = _current(clip.container.metadata)
        # Free-form keys carry iPhone's location, but displace the standard location box.
        flags = "+faststart" + ("" if "location" in tags else "+use_metadata_tags")
        options = {} if name == "mkv" else {"movflags": flags, "movie_timescale": "90000"}
        self.output = av.open(str(path.absolute()), "w", self.muxer, container_options=options)
        self.output.metadata.update(tags)
        self._tracks: dict[int, tracks.Track] = {}
        self._early: list[av.Packet] | None = []
        self._durations: dict[int | None, int] = {}
        self._shift = clip.origin

    def begin(self, first: av.VideoFrame) -> FrameFormat:
        """Set up every track. Returns the form that `write` takes."""
        clip, form = self.clip, self.encoding.adapt(FrameFormat.of(first))
        if self.start:
            self._shift = (first.pts or 0) * clip.time_base
        self._add_video(first, form)
        chapters = self._chapters()
        self.output.set_chapters(chapters)
        for stream in clip.container.streams:
            if stream.index == clip.video.index or tracks.is_rebuilt(
                stream, chapters=bool(chapters)
            ):
                continue
            if tracks.can_copy(stream, self.muxer):
                self._tracks[stream.index] = tracks.Track(stream, self.output)
            elif stream.type == "audio" and stream.codec_context:
                self._tracks[stream.index] = tracks.ConvertedAudio(stream, self.output)
                self.notes.append(f"{tracks.describe(stream)} was converted to AAC")
            else:
                self.notes.append(f"{tracks.describe(stream)} was left out")
        open_encoder(self.video)
        self.output.start_encoding()
        early, self._early = self._early or [], None
        for packet in early:
            self.carry(packet)
        return form

    def _add_video(self, first: av.VideoFrame, form: FrameFormat) -> None:
        clip = self.clip
        options = {"flags": "+ildct+ilme"} if first.interlaced_frame else {}
        self.video = self.encoding.add_stream(
            self.output, form, clip.rate, clip.time_base, **options
        )
        self.video.metadata.update(_current(clip.video.metadata))
        if clip.video.sample_aspect_ratio:
            self.video.codec_context.sample_aspect_ratio = clip.video.sample_aspect_ratio
        holders = [self.video.metadata, self.output.metadata]
        holders += [dict(stream.metadata) for stream in clip.container.streams]
        timecodes = [tags.pop(k) for tags in holders for k in list(tags) if k.lower() == "timecode"]
        if timecodes and self.start:
            self.notes.append("the start timecode was left out of this excerpt")
        elif timecodes:
            self.video.metadata["timecode"] = timecodes[0]
        if matrix := first.side_data.get(SideData.DISPLAYMATRIX):
            self.video.set_display_matrix(struct.unpack("9i", bytes(matrix)))
        present = {kind.name for kind in first.side_data.keys()}  # noqa: SIM118
        self.notes += [
            f"{what} was left out" for kind, what in _NOT_KEPT.items() if kind in present
        ]
        if form.size != form.source_size:
            self.notes.append("was padded to {}×{}, as its codec needs".format(*form.size))
        if form.chroma == "420" and first.format.chroma_height(2) == 2 and len(first.planes) > 1:
            self.notes.append("colour is stored as 4:2:0 (--codec prores keeps 4:2:2)")

    def _chapters(self) -> list["Chapter"]:
        kept: list[Chapter] = []
        for chapter in self.clip.container.chapters():
            unit = chapter["time_base"] or Fraction(1, 1000)
            start = max(float(chapter["start"] * unit - self._shift), 0)
            end = min(float(chapter["end"] * unit - self._shift), self.end - self.start)
            if start < end:
                chapter["start"], chapter["end"] = round(start / unit), round(end / unit)
                chapter["id"] = len(kept) + 1
                kept.append(chapter)
        return kept

    def carry(self, packet: av.Packet) -> None:
        """Pass on a packet of another track, if it falls within the excerpt."""
        stamp = packet.dts if packet.pts is None else packet.pts
        time = (stamp or 0) * packet.time_base - self.clip.origin
        if time >= self.end or (self.start and time < self.start):
            return
        if self._early is not None:
            self._early.append(packet)
        elif track := self._tracks.get(packet.stream_index):
            self.output.mux(list(track.carry(packet, self._shift)))

    def write(self, frame: av.VideoFrame | None) -> None:
        if frame is not None:
            frame.pts = (frame.pts or 0) - round(self._shift / self.clip.time_base)
            self._durations[frame.pts] = frame.duration
        for packet in self.video.encode(frame):
            packet.duration = self._durations.pop(packet.pts, 0)
            self.output.mux(packet)

    def finish(self) -> None:
        self.write(None)
        for track in self._tracks.values():
            self.output.mux(track.finish())
