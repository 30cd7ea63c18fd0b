"""What an output says about itself: the input's metadata, moved on to an excerpt's start, and
without the location if that is asked for."""

import re
from collections.abc import Mapping
from functools import partial

from uie_unfold.media import xmp
from uie_unfold.media.boxes import joined
from uie_unfold.media.location import has_coordinates
from uie_unfold.media.video import dates, demux
from uie_unfold.media.video.avchd import Camera, camera_of
from uie_unfold.media.video.projection import MATROSKA_STEREO, XML_TAG
from uie_unfold.media.video.reader import Clip

# Tags about the old encoding, Matroska's statistics among them.
_OUTDATED = ("major_brand", "minor_version", "compatible_brands", "encoder", "vendor_id")
_OUTDATED_PREFIXES = (*_OUTDATED, "duration", "bps", "number_of_", "_statistics")
_PLACELESS = re.compile(
    r"(com\.apple\.quicktime\.|com\.android\.)?"
    r"(creation_time|creationdate|timecode|language|make|model|title|stereo_mode)",
    re.IGNORECASE,
)
_XMP_TAG = "XMP"  # Matroska has no place of its own for it


def _current(tags: dict[str, str]) -> dict[str, str]:
    return {
        key: text for key, text in tags.items() if not key.lower().startswith(_OUTDATED_PREFIXES)
    }


def _placeless(tags: dict[str, str]) -> dict[str, str]:
    """The date, the camera, the language and the title, unless they hold a coordinate."""
    return {
        key: text
        for key, text in tags.items()
        if _PLACELESS.fullmatch(key) and not has_coordinates(text)
    }


def _taken_out(tags: dict[str, str], name: str) -> str:
    """Remove a tag in any letter case, and return its text. Matroska's names are in capitals."""
    texts = [tags.pop(key) for key in list(tags) if key.lower() == name]
    return texts[0] if texts else ""


def _camera(clip: Clip, offset: float) -> Camera | None:
    """AVCHD's, at `offset` seconds. Cameras date each key frame; a copy may have only one date."""
    if not offset:
        return camera_of(clip.opening)
    with demux.open_container(clip.path) as container:
        own = (p for p in demux.read(container) if p and p.stream_index == clip.video.index)
        first = bytes(next(own, b""))
    if camera_of(clip.opening) in (None, camera_of(first)):
        return camera_of(first, offset)
    return camera_of(clip.opening, offset - clip.opening_time)


class Metadata:
    """For an output that starts `offset` seconds into a clip, whose first frame has been read."""

    def __init__(
        self,
        clip: Clip,
        offset: float,
        stamp: Mapping[str, str],
        *,
        matroska: bool,
        placeless: bool,
    ) -> None:
        self._clip, self._offset, self._placeless = clip, offset, placeless
        self.movie, self.projection = clip.movie, clip.projection
        self.notes = list(self.movie.notes) if self.movie else []
        tags = _current(clip.container.metadata)
        if self.movie:
            self.xmp = self.movie.xmp or b""
        else:
            self.xmp = tags.pop(_XMP_TAG, "").encode(errors=demux.TAG_ERRORS)
        if placeless:
            self.movie, self.projection = None, self.projection.without_location()
            self.notes = [xmp.NO_LOCATION]
        if offset:
            self._move_dates_in_boxes()
        self.tags = self.of_part(tags)
        self.own_tag_names = set(self.tags)
        if camera := _camera(clip, offset):
            self.tags = (_placeless(camera.tags) if placeless else camera.tags) | self.tags
            self.xmp = xmp.extended(self.xmp, camera.descriptions)
            self.notes.append("AVCHD's exposure, focus and timecode of each frame were left out")
        self.xmp = xmp.stamped(xmp.without_location(self.xmp) if placeless else self.xmp, stamp)
        self.video_tags = self.of_part(_current(clip.video.metadata))
        _taken_out(self.video_tags, XML_TAG.lower())  # the projection takes its place
        if timecode := self._timecode():
            self.video_tags["timecode"] = timecode
        if matroska:
            self._fit_to_matroska()
        elif self.movie and offset and b"HMMT" in joined(self.movie.of_movie):
            self.notes.append("any HiLights still count from the start of the whole clip")

    def of_part(self, tags: dict[str, str]) -> dict[str, str]:
        """What is kept of the file's, a track's or a chapter's tags. Timecode is set apart."""
        tags = _placeless(tags) if self._placeless else dict(tags)
        _taken_out(tags, "timecode")
        return dates.later_tags(tags, self._offset) if self._offset else tags

    def _move_dates_in_boxes(self) -> None:
        clip = self._clip
        of_xmp = partial(dates.later_xmp, seconds=self._offset, rate=clip.rate)
        self.xmp, self.projection = of_xmp(self.xmp), self.projection.later(self._offset)
        if self.movie:
            captions = dates.captions(clip.container.metadata | clip.video.metadata)
            of_others = partial(dates.later, seconds=self._offset, sparing=captions)
            self.movie = self.movie.changed(of_others, of_xmp)

    def _timecode(self) -> str | None:
        clip = self._clip
        holders = [clip.video.metadata, clip.container.metadata]
        holders += [stream.metadata for stream in clip.container.streams]
        found = (_taken_out(dict(tags), "timecode") for tags in holders)
        # It counts from the first picture, which may come after the first sound.
        delay = float((clip.video.start_time or 0) * clip.time_base - clip.origin)
        seconds = max(self._offset - max(delay, 0), 0)
        moved = (dates.later_timecode(text, seconds, clip.rate) for text in found)
        return next(filter(None, moved), None)

    def _fit_to_matroska(self) -> None:
        self.tags[_XMP_TAG] = self.xmp.decode(errors="replace")
        if self.projection.stereo in MATROSKA_STEREO:
            self.video_tags.setdefault("stereo_mode", MATROSKA_STEREO[self.projection.stereo])
        if self.movie and self.movie.has_makers_data:
            self.notes.append("the camera's own metadata was left out, as MKV can't hold it")
        self.movie = None
