"""The metadata of MP4 and MOV files that FFmpeg drops or moves, read as the boxes that it is."""

import struct
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from uie_unfold.media.boxes import XMP_UUID, boxes, inside, joined, places

Boxes = list[tuple[bytes, bytes]]

METADATA = (b"udta", b"meta", b"uuid")
SAMPLE_TABLE = (b"mdia", b"minf", b"stbl")  # within a track
_STRUCTURE = b"ftyp styp mdat moof mfra sidx ssix free skip wide pdin prft emsg".split()
_REWRITTEN = (b"chpl", b"free", b"hnti", b"hinf")  # chapters, padding and streaming hints
_PICTURE_STARTS = (b"\xff\xd8\xff", b"\x89PNG")
_OF_THE_ENCODING = b"PROF"  # the start of the UUID of Sony's list of codecs and rates
_LARGEST = 256 << 20  # bytes in a box that is not the pictures and sound
_VISUAL_FIELDS = 78  # bytes of a video's sample description, before its boxes


@dataclass(frozen=True)
class Trak:
    """The payload of a track's box. It is empty for the tracks of other containers."""

    payload: bytes = b""

    @property
    def id(self) -> int:
        header = inside(self.payload, b"tkhd")
        return int.from_bytes(header[20:24] if header[:1] == b"\1" else header[12:16])

    @property
    def descriptions(self) -> bytes:
        """The payload of the box that says what its samples are."""
        return inside(self.payload, *SAMPLE_TABLE, b"stsd")

    @property
    def format(self) -> bytes:
        """Such as b"tmcd"."""
        return self.descriptions[12:16]

    @property
    def visual_boxes(self) -> bytes:
        return inside(self.descriptions[8:], self.format)[_VISUAL_FIELDS:]

    @property
    def changes_description(self) -> bool:
        """Whether any of its samples has another description than the first."""
        runs = inside(self.payload, *SAMPLE_TABLE, b"stsc")[8:]
        return any(n != 1 for (n,) in struct.iter_unpack(">8xI", runs[: len(runs) // 12 * 12]))

    def extension(self, uuid: bytes) -> bytes:
        found = (payload for kind, payload in boxes(self.payload) if kind == b"uuid")
        return next((payload[len(uuid) :] for payload in found if payload.startswith(uuid)), b"")


@dataclass
class Movie:
    """What an input holds."""

    around: Boxes = field(default_factory=list)  # at the top of the file
    of_movie: Boxes = field(default_factory=list)
    of_video: Boxes = field(default_factory=list)
    xmp: bytes | None = None
    traks: dict[int, Trak] = field(default_factory=dict)  # by their IDs
    notes: list[str] = field(default_factory=list)

    @property
    def has_makers_data(self) -> bool:
        """Anything but the lists of tags that FFmpeg reads."""
        kinds = [kind for kind, _ in boxes(inside(joined(self.of_movie), b"udta"))]
        return bool(self.around) or any(
            k not in (b"meta", b"loci", b"XMP_") and k[0] != 0xA9 for k in kinds
        )

    def changed(
        self, change: Callable[[bytes], bytes], of_xmp: Callable[[bytes], bytes]
    ) -> "Movie":
        """With `change`, which keeps a payload's length, made to each box but XMP's."""

        def each(found: Boxes) -> Boxes:
            changes = {b"udta": lambda payload: joined(each(boxes(payload))), b"XMP_": of_xmp}
            return [(kind, changes.get(kind, change)(payload)) for kind, payload in found]

        return replace(
            self,
            around=each(self.around),
            of_movie=each(self.of_movie),
            of_video=each(self.of_video),
        )

    def _kept(self, found: Boxes) -> Boxes:
        """Without previews, which show the old colours."""
        kept = []
        for kind, payload in found:
            if kind == b"XMP_" or (kind == b"uuid" and payload.startswith(XMP_UUID)):
                self.xmp = payload.removeprefix(XMP_UUID)
                kept += [(kind, payload)] * (kind == b"XMP_")
            elif kind in _REWRITTEN or (kind == b"uuid" and payload.startswith(_OF_THE_ENCODING)):
                continue
            elif kind == b"udta":
                kept.append((kind, joined(self._kept(boxes(payload)))))
            elif kind == b"meta" and b"ilst" in payload and b"covr" in payload:
                version = payload[:4] if payload[4:8] != b"hdlr" else b""  # QuickTime's has none
                children = [
                    (k, joined([c for c in boxes(p) if c[0] != b"covr"]) if k == b"ilst" else p)
                    for k, p in boxes(payload[len(version) :])
                ]
                kept.append((kind, version + joined(children)))
            elif b"iloc" in payload[:256] or any(
                start in payload
                for start in _PICTURE_STARTS
                if len(payload) > 512 and kind != b"GPMF"
            ):
                self.notes.append(f"the preview in its {_name(kind)} box was left out")
            else:
                kept.append((kind, payload))
        return kept


def _name(kind: bytes) -> str:
    return kind.decode("latin-1").strip()


def read_movie(path: Path, video: int) -> Movie:
    """`video` is the ID of the track that is enhanced."""
    movie = Movie()
    with path.open("rb") as stream:
        length = path.stat().st_size
        for kind, _, start, end in places(stream):
            if kind in _STRUCTURE:
                continue
            if kind == b"sefd":
                movie.notes.append("Samsung's trailer (slow-motion and other data) was left out")
                continue
            if kind not in (b"moov", *METADATA) or end > length or end - start > _LARGEST:
                movie.notes.append("the camera's own data after the recording was left out")
                break
            stream.seek(start)
            payload = stream.read(end - start)
            if kind != b"moov":
                movie.around += movie._kept([(kind, payload)])
                continue
            children = boxes(payload)
            movie.of_movie = movie._kept([child for child in children if child[0] in METADATA])
            traks = (Trak(payload) for kind, payload in children if kind == b"trak")
            movie.traks = {trak.id: trak for trak in traks}
            of_video = boxes(movie.traks.get(video, Trak()).payload)
            movie.of_video = movie._kept([child for child in of_video if child[0] in METADATA[:2]])
    return movie
