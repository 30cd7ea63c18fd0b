"""Writing a clip's new frames together with everything else that it holds."""

import struct
from collections.abc import Mapping
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

import av
from av.sidedata.sidedata import Type as SideData

from uie_unfold.errors import UserError
from uie_unfold.media import xmp
from uie_unfold.media.boxes import joined
from uie_unfold.media.video import demux, tracks
from uie_unfold.media.video.avchd import camera_of
from uie_unfold.media.video.demux import exact
from uie_unfold.media.video.encoder import Encoding, open_encoder
from uie_unfold.media.video.frames import FrameFormat
from uie_unfold.media.video.movie import finish_movie, read_movie
from uie_unfold.media.video.reader import Clip

if TYPE_CHECKING:
    from av.container.core import Chapter

_MUXERS = {"mp4": "mp4", "mov": "mov", "mkv": "matroska"}
# Tags about the old encoding, Matroska's statistics among them.
_OUTDATED = ("major_brand", "minor_version", "compatible_brands", "encoder", "vendor_id")
_OUTDATED_PREFIXES = (*_OUTDATED, "duration", "bps", "number_of_", "_statistics")
_INTERLACING = ("h264", "prores", "mpeg2video", "mpeg4", "dnxhd")  # codecs that can say so
_PLACELESS = ("creation_time", "creationdate", "timecode", "language", "make", "model", "title")
_XMP_TAG = "XMP"  # Matroska has no place of its own for it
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


def _placeless(tags: dict[str, str]) -> dict[str, str]:
    return {key: text for key, text in tags.items() if key.lower().endswith(_PLACELESS)}


class ClipWriter:
    """Within `with`, `begin` with the first decoded frame, `write` each new one, then `finish`."""

    def __init__(
        self,
        clip: Clip,
        path: Path,
        name: str,
        encoding: Encoding,
        start: float,
        end: float,
        *,
        remove_location: bool,
    ) -> None:
        self.clip, self.encoding, self.start, self.end = clip, encoding, start, end
        self.path, self.muxer = path, _MUXERS[name]
        self._movie = read_movie(clip.path, clip.video.index) if clip.kind == "mov" else None
        self.notes = list(self._movie.notes) if self._movie else []
        self._tags = _current(clip.container.metadata)
        self._xmp = self._movie.xmp if self._movie else self._tags.pop(_XMP_TAG, "").encode()
        self._formats = dict(enumerate(self._movie.formats if self._movie else []))
        self._placeless = remove_location
        if remove_location:
            self._movie, self._tags, self.notes = None, _placeless(self._tags), [xmp.NO_LOCATION]
        # Free-form keys hold any tag, but displace the standard boxes for place and title.
        free_form = not self._movie and self._tags.keys() - {"creation_time"}
        flags = "+faststart" + "+use_metadata_tags" * bool(
            free_form and "location" not in self._tags
        )
        options = {} if name == "mkv" else {"movflags": flags, "movie_timescale": "90000"}
        self.output = av.open(str(path.absolute()), "w", self.muxer, container_options=options)
        self._tracks: dict[int, tracks.Track] = {}
        self._early: list[av.Packet] | None = []
        self._durations: dict[int | None, int] = {}
        self._shift = clip.origin
        self._unwritten = 0  # frames

    def __enter__(self) -> "ClipWriter":
        return self

    def __exit__(self, *_: object) -> None:
        self.output.close()

    def begin(self, first: av.VideoFrame, stamp: Mapping[str, str]) -> FrameFormat:
        """Set up every track. Returns the form that `write` takes."""
        clip, form = self.clip, self.encoding.adapt(FrameFormat.of(first))
        if self.start:
            self._shift = (first.pts or 0) * clip.time_base
        self._add_tags(stamp)
        self._add_video(first, form)
        chapters = self._chapters()
        self.output.set_chapters(chapters)
        for stream in clip.container.streams:
            code = self._formats.get(stream.index, b"")
            rebuilt = tracks.is_rebuilt(stream, code, chapters=bool(chapters))
            if stream.index == clip.video.index or rebuilt:
                continue
            if self._placeless and stream.type != "audio":  # telemetry and subtitles can hold it
                self.notes.append(f"{tracks.describe(stream, code)} was left out")
            elif tracks.can_copy(stream, self.muxer):
                self._tracks[stream.index] = tracks.Track(stream, self.output)
            elif tracks.has_sound(stream):
                self._tracks[stream.index] = tracks.ConvertedAudio(stream, self.output)
                self.notes.append(f"{tracks.describe(stream, code)} was converted to AAC")
            else:
                self.notes.append(f"{tracks.describe(stream, code)} was left out")
        for written in self.output.streams if self._placeless else ():
            for key in written.metadata.keys() - _placeless(written.metadata):
                del written.metadata[key]
        open_encoder(self.video)
        self.output.start_encoding()
        early, self._early = self._early or [], None
        for packet in early:
            self.carry(packet)
        return form

    def _add_tags(self, stamp: Mapping[str, str]) -> None:
        tags, movie = self._tags, self._movie
        if camera := camera_of(self.clip.opening):
            tags = camera.tags | tags
            self._xmp = xmp.extended(self._xmp, camera.descriptions)
            self.notes.append("AVCHD's exposure, focus and timecode of each frame were left out")
        if self._placeless:
            tags, self._xmp = _placeless(tags), xmp.without_location(self._xmp or b"")
        self._xmp = xmp.stamped(self._xmp, stamp)
        if self.muxer == "matroska":
            tags[_XMP_TAG] = self._xmp.decode(errors="replace")
            if movie and movie.has_makers_data:
                self.notes.append("the camera's own metadata was left out, as MKV can't hold it")
        elif movie:  # its boxes will take the place of this tag
            tags["comment"] = " " * (movie.size + 64)
            if self.start and b"HMMT" in joined(movie.of_movie):
                self.notes.append("any HiLights still count from the start of the whole clip")
        self.output.metadata.update(tags)

    def _add_video(self, first: av.VideoFrame, form: FrameFormat) -> None:
        clip = self.clip
        options = {"flags": "+ildct+ilme"} if first.interlaced_frame else {}
        self.video = self.encoding.add_stream(
            self.output, form, clip.rate, clip.time_base, **options
        )
        self.video.metadata.update(_current(clip.video.metadata))
        if pixel := exact(clip.video.sample_aspect_ratio):
            self.video.codec_context.sample_aspect_ratio = pixel
        if (
            first.interlaced_frame
            and self.video.codec_context.codec.canonical_name not in _INTERLACING
        ):
            self.notes.append("is no longer marked as interlaced (--codec h264 keeps that)")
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
            unit = exact(chapter["time_base"]) or Fraction(1, 1000)
            start = max(float(chapter["start"] * unit - self._shift), 0)
            end = min(float(chapter["end"] * unit - self._shift), self.end - self.start)
            if start < end:
                chapter["start"], chapter["end"] = round(start / unit), round(end / unit)
                chapter["id"] = len(kept) + 1
                kept.append(chapter)
        return kept

    def carry(self, packet: av.Packet) -> None:
        """Pass on a packet of another track, if it falls within the excerpt."""
        time = (demux.seconds(packet) or 0) - float(self.clip.origin)
        subtitle = packet.stream.type == "subtitle"
        lasts = time + demux.length(packet) - 1e-3 if subtitle else time
        first = max(self.start, float(self._shift - self.clip.origin)) if subtitle else self.start
        if time >= self.end or (self.start and lasts < first):
            return
        if self._early is not None:
            self._early.append(packet)
        elif track := self._tracks.get(packet.stream_index):
            try:
                self.output.mux(list(track.carry(packet, self._shift)))
            except (av.InvalidDataError, av.error.PatchWelcomeError, av.error.ArgumentError):
                self.clip.damage.add(time, picture=False)

    def write(self, frame: av.VideoFrame | None) -> None:
        if frame is not None:
            frame.pts = (frame.pts or 0) - round(self._shift / self.clip.time_base)
            self._durations[frame.pts] = frame.duration
            self._unwritten += 1
        for packet in self.video.encode(frame):
            packet.duration = self._durations.pop(packet.pts, 0)
            self._unwritten -= 1
            self.output.mux(packet)

    def finish(self) -> None:
        self.write(None)
        if self._unwritten > 0:
            raise UserError(f"lost {self._unwritten} frames in the encoder. Try another --codec.")
        for track in self._tracks.values():
            self.output.mux(track.finish())
        self.output.close()
        if self.muxer != "matroska":
            finish_movie(self.path, self._movie, self._xmp or b"")
