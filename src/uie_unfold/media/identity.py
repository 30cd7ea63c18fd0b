"""Which picture a file holds, whatever its name and its metadata.

A key is a digest of all the bytes that code the picture. Its first part, the sketch, is of the
first few alone: it is quick, and can only show that two files hold different pictures.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from uie_unfold.errors import UserError
from uie_unfold.media.formats import is_video
from uie_unfold.media.photo import coded, exif
from uie_unfold.media.photo.files import read_photo
from uie_unfold.media.photo.ifd import Tiff

_SKETCHED = 16384  # bytes
_DATE_TIME_ORIGINAL = 36867  # EXIF's tag
_Pieces = Generator[tuple[str, bytes]]  # each with the name of its track


class Identity(NamedTuple):
    key: str
    orientation: int  # of a photo, as EXIF numbers it


def _photo_pieces(path: Path) -> _Pieces:
    with path.open("rb") as stream:
        yield from (("picture", piece) for piece in coded.pieces(coded.FileBytes(stream)))


def _file_pieces(path: Path) -> _Pieces:
    with path.open("rb") as stream:
        data = coded.FileBytes(stream)
        yield from (("picture", piece) for piece in data.pieces(0, len(data)))


def _clip_pieces(path: Path) -> _Pieces:
    """The packets of its pictures and its sound, which a program that writes tags only copies."""
    import av  # slow to import

    from uie_unfold.media.video.demux import open_container, read

    try:
        with open_container(path) as container:
            cover = av.stream.Disposition.attached_pic
            videos = [track for track in container.streams.video if not track.disposition & cover]
            names = {track.index: f"sound {n}" for n, track in enumerate(container.streams.audio)}
            names |= {
                track.index: f"view {n}" if n else "picture" for n, track in enumerate(videos)
            }
            for packet in read(container):
                if packet is None:
                    raise coded.UnknownLayout
                if name := names.get(packet.stream_index):
                    hidden = packet.is_discard and packet.stream.type == "video"  # by a trim
                    yield name, b"hidden" if hidden else bytes(packet)
    except (UserError, av.FFmpegError) as error:
        raise coded.UnknownLayout from error


def _digested(path: Path, digest: Callable[[Iterable[tuple[str, bytes]]], str]) -> str:
    """Of the whole file, if the picture's own bytes can't be found."""
    own = _clip_pieces if is_video(path) else _photo_pieces
    with suppress(coded.UnknownLayout), closing(own(path)) as pieces:
        if found := digest(pieces):
            return found
    with closing(_file_pieces(path)) as pieces:
        return digest(pieces) or "empty"


def sketch(path: Path) -> str:
    def of_start(pieces: Iterable[tuple[str, bytes]]) -> str:
        start = b""
        for track, piece in pieces:
            start += piece if track == "picture" else b""
            if len(start) >= _SKETCHED:
                break
        return hashlib.sha256(start[:_SKETCHED]).hexdigest()[:16] if start else ""

    return _digested(path, of_start)


def sketch_in(key: str) -> str:
    return key.partition(".")[0]


def identify(path: Path, check: Callable[[], None] = lambda: None) -> Identity:
    """Reads all of the file. `check` is called often, and may raise to stop that."""

    def of_all(pieces: Iterable[tuple[str, bytes]]) -> str:
        tracks = defaultdict(hashlib.sha256)  # type: ignore[var-annotated]
        for track, piece in pieces:
            check()
            tracks[track].update(piece)
        together = b"".join(tracks[name].digest() for name in sorted(tracks))
        return hashlib.sha256(together).hexdigest()[:32] if "picture" in tracks else ""

    key = f"{sketch(path)}.{_digested(path, of_all)}"
    if is_video(path):
        return Identity(key, 1)
    with path.open("rb") as stream:
        orientation = coded.orientation(coded.FileBytes(stream))
    return Identity(key, orientation if orientation in range(1, 9) else 1)


def time_taken(path: Path) -> str:
    """As its camera wrote it, or empty. A photo is decoded for this."""
    if is_video(path):
        from uie_unfold.media.video.demux import open_container

        with open_container(path) as container:
            return container.metadata.get("creation_time", "")
    tiff = Tiff(read_photo(path).exif or b"")
    field = tiff.child(tiff.fields(tiff.first), exif.EXIF).get(_DATE_TIME_ORIGINAL)
    return field.data.decode(errors="replace") if field else ""
