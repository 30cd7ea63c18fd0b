"""Amending an MP4 or MOV file that FFmpeg has written, with the boxes that it can't write.

The index comes first in the file, and no picture may move. So the video track is given a title that
ends in spaces, and what is added takes their place.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from uie_unfold.errors import UserError
from uie_unfold.media.boxes import XMP_UUID, box, boxes, inside, joined, places
from uie_unfold.media.video.movie import METADATA, SAMPLE_TABLE, Boxes, Movie, Trak
from uie_unfold.media.video.projection import XML_UUID, Projection

VIDEO_ID = 1
_MEDIA_HEADERS = (b"nmhd", b"gmhd")
_HANDLER_FIELDS = 24  # bytes before its name
_TRACK_HEADER = 84  # bytes, in version 0
_AMBISONICS = re.compile(rb"\0\0..SA3D", re.DOTALL)


@dataclass(frozen=True)
class Amendments:
    movie: Movie | None  # whose boxes replace the tags that FFmpeg wrote
    projection: Projection
    video: Trak  # the input's
    data: dict[int, Trak]  # the input's tracks, by their IDs in the output
    sound: dict[int, Trak]  # likewise, for those that were not converted

    @property
    def are_needed(self) -> bool:
        return bool(self.movie or self.size)

    @property
    def size(self) -> int:
        """At least the bytes that they add to the index."""
        own = joined(self.movie.of_movie + self.movie.of_video) if self.movie else b""
        described = (_without_samples(trak.payload) for trak in self.data.values())
        parts = own, self.projection.boxes(), self.projection.xml, *described
        return sum(map(len, (*parts, *map(_ambisonics, self.sound.values()))))


def amend_movie(path: Path, amendments: Amendments, xmp: bytes) -> None:
    """`xmp` goes at the end."""
    with path.open("rb+") as stream:
        if amendments.are_needed:
            place = next(place for place in places(stream) if place.kind == b"moov")
            stream.seek(place.payload)
            written = boxes(stream.read(place.end - place.payload))
            rebuilt = box(b"moov", joined(_amended(written, amendments)))
            spare = place.end - place.start - len(rebuilt) - 8
            if spare < 0:
                raise UserError("has more metadata than could be carried over.")
            stream.seek(place.start)
            stream.write(rebuilt + box(b"free", bytes(spare)))
        stream.seek(0, 2)
        around = amendments.movie.around if amendments.movie else []
        stream.write(joined([*around, (b"uuid", XMP_UUID + xmp)]))


def _amended(written: Boxes, amendments: Amendments) -> Boxes:
    movie = amendments.movie
    sources = amendments.data | amendments.sound | {VIDEO_ID: amendments.video}
    new_ids = {trak.id: new for new, trak in sources.items()}

    def amended(trak: bytes) -> bytes:
        number = Trak(trak).id
        if number == VIDEO_ID:
            return _video(trak, movie, amendments.projection)
        if number in amendments.data:
            return _data(trak, amendments.data[number], new_ids)
        if number in amendments.sound and not _ambisonics(Trak(trak)):
            return _described(trak, _ambisonics(amendments.sound[number]))
        return trak

    children = [(kind, amended(part) if kind == b"trak" else part) for kind, part in written]
    if not movie:
        return children
    chapters = joined([c for c in boxes(inside(joined(written), b"udta")) if c[0] == b"chpl"])
    user = chapters + b"".join(payload for kind, payload in movie.of_movie if kind == b"udta")
    return [
        *(child for child in children if child[0] not in METADATA),
        *([(b"udta", user)] if user else []),
        *(child for child in movie.of_movie if child[0] != b"udta"),
    ]


def _changed(data: bytes, path: Sequence[bytes], change: Callable[[bytes], bytes]) -> bytes:
    """With `change` made to the payload that a path of types leads to."""
    if not path:
        return change(data)
    return joined(
        [(k, _changed(p, path[1:], change) if k == path[0] else p) for k, p in boxes(data)]
    )


def _only(data: bytes, kinds: Sequence[bytes]) -> bytes:
    return joined([child for child in boxes(data) if child[0] in kinds])


def _without(data: bytes, kinds: Sequence[bytes]) -> bytes:
    return joined([child for child in boxes(data) if child[0] not in kinds])


def _without_samples(trak: bytes) -> bytes:
    return _changed(trak, SAMPLE_TABLE, lambda table: _only(table, [b"stsd"]))


def _described(trak: bytes, more: bytes) -> bytes:
    """With more boxes in its sample description, of which FFmpeg writes one."""

    def extended(descriptions: bytes) -> bytes:
        ((kind, entry),) = boxes(descriptions[8:])
        return descriptions[:8] + box(kind, entry + more)

    return _changed(trak, (*SAMPLE_TABLE, b"stsd"), extended)


def _ambisonics(trak: Trak) -> bytes:
    """The box that marks sound as 360°. Where it starts depends on the description's version."""
    match = _AMBISONICS.search(trak.descriptions)
    return trak.descriptions[match.start() :][: int.from_bytes(match[0][:4])] if match else b""


def _video(trak: bytes, movie: Movie | None, projection: Projection) -> bytes:
    if movie:
        metadata = movie.of_video
    else:
        title = inside(trak, b"udta", b"name").rstrip(b" ")
        metadata = [(b"udta", box(b"name", title))] if title else []
    version_1 = [(b"uuid", XML_UUID + projection.xml)] if projection.xml else []
    return _described(_without(trak, METADATA), projection.boxes()) + joined(version_1 + metadata)


def _data(trak: bytes, source: Trak, new_ids: dict[int, int]) -> bytes:
    """FFmpeg's table of the samples, with all that the input's track says about them."""
    own, media = source.payload, SAMPLE_TABLE[:2]
    header = _only(inside(own, *media), _MEDIA_HEADERS)
    trak = _changed(trak, (*SAMPLE_TABLE, b"stsd"), lambda _: source.descriptions)
    trak = _changed(trak, media, lambda written: header + _without(written, _MEDIA_HEADERS))
    trak = _changed(trak, (b"mdia", b"hdlr"), lambda written: _handler(written, own))
    trak = _changed(trak, [b"tkhd"], lambda written: _track_header(written, own))
    references = []
    for kind, listed in boxes(inside(own, b"tref")):
        old = (int.from_bytes(listed[at : at + 4]) for at in range(0, len(listed), 4))
        if new := b"".join(new_ids[number].to_bytes(4) for number in old if number in new_ids):
            references.append((kind, new))
    referring = box(b"tref", joined(references)) if references else b""
    first = _only(trak, (b"tkhd", b"edts"))
    return first + referring + _only(trak, [b"mdia"]) + _only(own, METADATA)


def _handler(written: bytes, source: bytes) -> bytes:
    """The input's. QuickTime puts the name's length before it, and MP4 a zero after it."""
    own = inside(source, b"mdia", b"hdlr").ljust(_HANDLER_FIELDS, b"\0")
    name = own[_HANDLER_FIELDS:]
    name = (name[1:] if name and name[0] == len(name) - 1 else name).rstrip(b"\0")[:255]
    is_quicktime = written[4:8] == b"mhlr"
    ending = bytes([len(name)]) + name if is_quicktime else name + b"\0"
    return written[:8] + own[8:_HANDLER_FIELDS] + ending


def _track_header(written: bytes, source: bytes) -> bytes:
    """With the input's flags and group. FFmpeg makes data tracks each other's alternatives."""
    own, header = inside(source, b"tkhd"), bytearray(written)
    group = slice(-50, -48)  # from the end, where both versions are alike
    if len(own) >= _TRACK_HEADER:
        header[1:4], header[group] = own[1:4], own[group]
    return bytes(header)
