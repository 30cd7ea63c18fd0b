"""Writing a clip's new frames together with everything else that it holds."""

import math
import struct
from collections.abc import Mapping
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

import av
from av.sidedata.sidedata import Type as SideData
from av.stream import Stream

from uie_unfold.errors import UserError
from uie_unfold.media.video import demux, tracks
from uie_unfold.media.video.amend import VIDEO_ID, Amendments, amend_movie
from uie_unfold.media.video.demux import exact
from uie_unfold.media.video.encoder import Encoding, open_encoder
from uie_unfold.media.video.frames import FrameFormat
from uie_unfold.media.video.matroska import add_projection
from uie_unfold.media.video.metadata import Metadata
from uie_unfold.media.video.movie import Trak
from uie_unfold.media.video.reader import Clip

if TYPE_CHECKING:
    from av.container.core import Chapter

_MUXERS = {"mp4": "mp4", "mov": "mov", "mkv": "matroska"}
_INTERLACING = ("h264", "prores", "mpeg2video", "mpeg4", "dnxhd")  # codecs that can say so
_NOT_KEPT = {
    "DOVI_METADATA": "Dolby Vision's scene metadata",
    "DYNAMIC_HDR_PLUS": "HDR10+'s scene metadata",
    "MASTERING_DISPLAY_METADATA": "the mastering display's description",
}
_SPARE_ROOM = 256  # bytes, for the headers of what is added to the index


class ClipWriter:
    """Within `with`, `begin` with the first decoded frame, `write` each new one, then `finish`."""

    def __init__(
        self,
        clip: Clip,
        path: Path,
        format_name: str,
        encoding: Encoding,
        start: float,
        end: float,
        *,
        remove_location: bool,
    ) -> None:
        self.clip, self.encoding, self.start, self.end = clip, encoding, start, end
        self.path, self.muxer = path, _MUXERS[format_name]
        self.notes: list[str] = []
        self._placeless = remove_location
        self.output = av.open(str(path.absolute()), "w", self.muxer)
        self._tracks: dict[int, tracks.Track] = {}
        self._lasting = {
            stream.index
            for stream in clip.container.streams
            if tracks.is_lasting(stream, clip.trak(stream).format)
        }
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
        offset = float(self._shift - clip.origin)
        self._metadata = metadata = Metadata(
            clip, offset, stamp, matroska=self.muxer == "matroska", placeless=self._placeless
        )
        self.notes += metadata.notes
        self.output.metadata.update(metadata.tags)
        self.output.container_options.update(self._muxer_options())
        self._add_video(first, form)
        chapters = self._chapters()
        self.output.set_chapters(chapters)
        for stream in clip.container.streams:
            rebuilt = tracks.is_rebuilt(stream, clip.trak(stream).format, chapters=bool(chapters))
            if stream.index != clip.video.index and not rebuilt:
                self._add_track(stream)
        self._prepare_amendments(first)
        open_encoder(self.video)
        self.output.start_encoding()
        early, self._early = self._early or [], None
        for packet in early:
            self.carry(packet)
        return form

    def _muxer_options(self) -> dict[str, str]:
        if self.muxer == "matroska":
            return {}
        # Free-form keys hold any tag, but displace the standard boxes for place and title.
        names = self._metadata.own_tag_names
        free_form = (
            not self._metadata.movie and names - {"creation_time"} and "location" not in names
        )
        flags = "+faststart+use_metadata_tags" if free_form else "+faststart"
        return {"movflags": flags, "movie_timescale": "90000", "use_stream_ids_as_track_ids": "1"}

    def _add_video(self, first: av.VideoFrame, form: FrameFormat) -> None:
        clip = self.clip
        options = {"flags": "+ildct+ilme"} if first.interlaced_frame else {}
        if self._placeless:
            options["a53cc"] = "0"  # closed captions, which come with an interlaced frame
        self.video = self.encoding.add_stream(
            self.output, form, clip.rate, clip.time_base, **options
        )
        self.video.id = VIDEO_ID
        self.video.metadata.update(self._metadata.video_tags)
        if pixel := exact(clip.video.sample_aspect_ratio):
            self.video.codec_context.sample_aspect_ratio = pixel
        if (
            first.interlaced_frame
            and self.video.codec_context.codec.canonical_name not in _INTERLACING
        ):
            self.notes.append("is no longer marked as interlaced (--codec h264 keeps that)")
        if matrix := first.side_data.get(SideData.DISPLAYMATRIX):
            self.video.set_display_matrix(struct.unpack("9i", bytes(matrix)))
        present = {kind.name for kind in first.side_data.keys()}  # noqa: SIM118
        self.notes += [
            f"{what} was left out" for kind, what in _NOT_KEPT.items() if kind in present
        ]
        if "SPHERICAL" in present and not clip.projection.kind:
            self.notes.append("its lens's projection tag was left out")
        if form.size != form.source_size:
            self.notes.append("was padded to {}×{}, as its codec needs".format(*form.size))
        if form.chroma == "420" and first.format.chroma_height(2) == 2 and len(first.planes) > 1:
            self.notes.append("colour is stored as 4:2:0 (--codec prores keeps 4:2:2)")

    def _add_track(self, stream: Stream) -> None:
        trak = self.clip.trak(stream)
        # Telemetry, subtitles and attachments can all hold the location.
        private = self._placeless and (
            stream.type != "audio" or tracks.header_has_coordinates(stream)
        )
        if not private and tracks.can_copy(stream, trak, self.muxer):
            kind = tracks.DataTrack if stream.type == "data" else tracks.Track
        elif tracks.has_sound(stream):
            kind = tracks.ConvertedAudio
            self.notes.append(f"{tracks.describe(stream, trak.format)} was converted to AAC")
        else:
            self.notes.append(f"{tracks.describe(stream, trak.format)} was left out")
            return
        track = self._tracks[stream.index] = kind(stream, self.output)
        track.stream.id = VIDEO_ID + track.stream.index
        track.stream.metadata.update(self._metadata.of_part(stream.metadata))

    def _prepare_amendments(self, first: av.VideoFrame) -> None:
        """What is added once FFmpeg has finished replaces spaces in the video's title."""
        clip, (width, height) = self.clip, self.clip.size

        def sources(kind: type[tracks.Track]) -> dict[int, Trak]:
            return {
                track.stream.id: clip.trak(clip.container.streams[index])
                for index, track in self._tracks.items()
                if type(track) is kind
            }

        self._amendments = amendments = Amendments(
            movie=self._metadata.movie,
            projection=self._metadata.projection.resized(
                first.width / width, first.height / height
            ),
            video=clip.trak(clip.video),
            data=sources(tracks.DataTrack),
            sound=sources(tracks.Track),
        )
        if amendments.projection.kind if self.muxer == "matroska" else amendments.are_needed:
            title = self.video.metadata.get("title", "")
            self.video.metadata["title"] = title + " " * (amendments.size + _SPARE_ROOM)

    def _chapters(self) -> list["Chapter"]:
        kept: list[Chapter] = []
        for chapter in self.clip.container.chapters():
            unit = exact(chapter["time_base"]) or Fraction(1, 1000)
            start = max(float(chapter["start"] * unit - self._shift), 0)
            end = min(float(chapter["end"] * unit - self._shift), self.end - self.start)
            if start < end:
                chapter["start"], chapter["end"] = round(start / unit), round(end / unit)
                chapter["id"] = len(kept) + 1
                tags = self._metadata.of_part(chapter["metadata"])
                if self._placeless:  # an MP4's chapter is nothing without a title
                    tags.setdefault("title", f"Chapter {chapter['id']}")
                chapter["metadata"] = tags
                kept.append(chapter)
        return kept

    def carry(self, packet: av.Packet) -> None:
        """Pass on a packet of another track, if it falls within the excerpt."""
        time = (demux.seconds(packet) or 0) - float(self.clip.origin)
        lasting = packet.stream_index in self._lasting
        lasts = time + max(demux.length(packet) - 1e-3, 0) if lasting else time
        first = max(self.start, float(self._shift - self.clip.origin)) if lasting else self.start
        if time >= self.end or (self.start and lasts < first):
            return
        if self._early is not None:
            self._early.append(packet)
        elif track := self._tracks.get(packet.stream_index):
            if lasting:
                # Data that a whole clip's edit list hides is kept, as sound is.
                whole = not self.start and packet.stream.type == "data"
                since = -math.inf if whole else float(self._shift)
                tracks.trim(packet, since, self.end + float(self.clip.origin))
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
        for index, track in self._tracks.items():
            self.output.mux(track.finish())
            if isinstance(track, tracks.DataTrack) and track.is_empty:
                source = self.clip.container.streams[index]
                name = tracks.describe(source, self.clip.trak(source).format)
                self.notes.append(f"{name} has nothing in this part, and was left out")
        self.output.close()
        if self.muxer != "matroska":
            amend_movie(self.path, self._amendments, self._metadata.xmp)
        elif self._amendments.projection.kind:
            add_projection(self.path, self._amendments.projection)
