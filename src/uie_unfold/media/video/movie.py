"""The metadata of MP4 and MOV files that FFmpeg drops or moves, copied as the boxes that it is."""

from dataclasses import dataclass, field
from pathlib import Path

from uie_unfold.errors import UserError
from uie_unfold.media.boxes import XMP_UUID, box, boxes, inside, joined, places

Boxes = list[tuple[bytes, bytes]]

_METADATA = (b"udta", b"meta", b"uuid")
_STRUCTURE = b"ftyp styp mdat moof mfra sidx ssix free skip wide pdin prft emsg".split()
_REWRITTEN = (b"chpl", b"free", b"hnti", b"hinf")  # chapters, padding and streaming hints
_PICTURE_STARTS = (b"\xff\xd8\xff", b"\x89PNG")
_OF_THE_ENCODING = b"PROF"  # the start of the UUID of Sony's list of codecs and rates
_LARGEST = 256 << 20  # bytes in a box that is not the pictures and sound


@dataclass
class Movie:
    """What an input holds."""

    around: Boxes = field(default_factory=list)  # at the top of the file
    of_movie: Boxes = field(default_factory=list)
    of_video: Boxes = field(default_factory=list)
    xmp: bytes | None = None
    formats: list[bytes] = field(default_factory=list)  # each track's, such as b"tmcd"
    notes: list[str] = field(default_factory=list)

    @property
    def size(self) -> int:
        return len(joined(self.of_movie + self.of_video))

    @property
    def has_makers_data(self) -> bool:
        """Anything but the lists of tags that FFmpeg reads."""
        kinds = [kind for kind, _ in boxes(inside(joined(self.of_movie), b"udta"))]
        return bool(self.around) or any(
            k not in (b"meta", b"loci", b"XMP_") and k[0] != 0xA9 for k in kinds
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
    """`video` is the number of the track that is enhanced."""
    movie = Movie()
    with path.open("rb") as stream:
        length = path.stat().st_size
        for kind, _, start, end in places(stream):
            if kind in _STRUCTURE:
                continue
            if kind == b"sefd":
                movie.notes.append("Samsung's trailer (slow-motion and other data) was left out")
                continue
            if kind not in (b"moov", *_METADATA) or end > length or end - start > _LARGEST:
                movie.notes.append("the camera's own data after the recording was left out")
                break
            stream.seek(start)
            payload = stream.read(end - start)
            if kind != b"moov":
                movie.around += movie._kept([(kind, payload)])
                continue
            children = boxes(payload)
            movie.of_movie = movie._kept([child for child in children if child[0] in _METADATA])
            for index, track in enumerate(payload for kind, payload in children if kind == b"trak"):
                movie.formats.append(inside(track, b"mdia", b"minf", b"stbl", b"stsd")[12:16])
                if index == video:
                    movie.of_video = movie._kept([c for c in boxes(track) if c[0] in _METADATA[:2]])
    return movie


def finish_movie(path: Path, movie: Movie | None, xmp: bytes) -> None:
    """Put an input's boxes in place of the tags that FFmpeg wrote, and `xmp` at the end.

    Those tags must take at least `movie.size` and 16 bytes, so that no picture has to move.
    """
    with path.open("rb+") as stream:
        if movie:
            place = next(place for place in places(stream) if place.kind == b"moov")
            stream.seek(place.payload)
            written = boxes(stream.read(place.end - place.payload))
            rebuilt = box(b"moov", joined(_with_metadata(written, movie)))
            spare = place.end - place.start - len(rebuilt) - 8
            if spare < 0:
                raise UserError("has more metadata than could be carried over.")
            stream.seek(place.start)
            stream.write(rebuilt + box(b"free", bytes(spare)))
        stream.seek(0, 2)
        stream.write(joined([*(movie.around if movie else []), (b"uuid", XMP_UUID + xmp)]))


def _with_metadata(written: Boxes, movie: Movie) -> Boxes:
    children = [child for child in written if child[0] not in _METADATA]
    first = next(index for index, (kind, _) in enumerate(children) if kind == b"trak")
    track = [child for child in boxes(children[first][1]) if child[0] not in _METADATA[:2]]
    children[first] = b"trak", joined(track + movie.of_video)
    chapters = joined([c for c in boxes(inside(joined(written), b"udta")) if c[0] == b"chpl"])
    user = chapters + b"".join(payload for kind, payload in movie.of_movie if kind == b"udta")
    return (
        children + [(b"udta", user)] * bool(user) + [c for c in movie.of_movie if c[0] != b"udta"]
    )
