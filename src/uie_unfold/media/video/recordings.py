"""The files that a live feed is recorded in. Each survives a kill, and has its date."""

from collections.abc import Mapping
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

import av
from av.container import OutputContainer

from uie_unfold.errors import UserError
from uie_unfold.media import xmp
from uie_unfold.media.boxes import XMP_UUID, box, boxes, joined, places

_HALF_SECOND = "500000"  # in microseconds
_FRAGMENTS = {
    "movflags": "+empty_moov+default_base_moof+frag_keyframe",
    "frag_duration": _HALF_SECOND,
}
TRANSPORT = {"omit_video_pes_length": "0"}
# Each suffix's muxer, with its options.
_FILES: dict[str, tuple[str, dict[str, str]]] = {
    ".mp4": ("mp4", _FRAGMENTS),
    ".mov": ("mov", _FRAGMENTS),
    ".mkv": ("matroska", {"cluster_time_limit": "500", "allow_raw_vfw": "1"}),
    ".ts": ("mpegts", TRANSPORT),
}
_BOX_HEADER = 8  # bytes


class Recording:
    """The named file and, if the feed changes more than one file can hold, NAME-2 and so on."""

    def __init__(self, path: Path, stamp: Mapping[str, str] | None = None) -> None:
        if path.suffix.lower() not in _FILES:
            raise UserError(f"{path}: a recording's name must end in {', '.join(_FILES)}.")
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path, self._xmp = path, xmp.stamped(None, stamp) if stamp else b""
        self.muxer, self._options = _FILES[path.suffix.lower()]
        self.parts: list[Path] = []

    def open(self, **options: str) -> OutputContainer:
        """The next part. `options` replace its muxer's own of the same names."""
        later = (self.path.with_stem(f"{self.path.stem}-{number}") for number in count(2))
        part = next(one for one in later if not one.exists()) if self.parts else self.path
        options = {name: options.get(name, own) for name, own in self._options.items()}
        options["flush_packets"] = "1"
        options["max_interleave_delta"] = _HALF_SECOND
        output = av.open(f"file:{part.absolute()}", "w", self.muxer, container_options=options)
        output.metadata.update(self._tags())
        self.parts.append(part)
        return output

    def _tags(self) -> dict[str, str]:
        date = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        if self.muxer == "mpegts":  # It has only these two, of 255 bytes in all.
            return {"service_name": date, "service_provider": xmp.NAMESPACE if self._xmp else ""}
        if not self._xmp:
            return {"creation_time": date}
        if self.muxer == "matroska":
            return {"creation_time": date, "XMP": self._xmp.decode()}
        return {"creation_time": date, "comment": " " * (len(self._xmp) + 64)}  # room for `start`

    def start(self, output: OutputContainer) -> None:
        """Write the header. A movie's stamp goes in now, since its end may never be written."""
        output.start_encoding()
        if self._xmp and self.muxer in ("mp4", "mov"):
            with self.parts[-1].open("rb+") as stream:
                place = next(place for place in places(stream) if place.kind == b"moov")
                stream.seek(place.payload)
                children = boxes(stream.read(place.end - place.payload))
                new = box(b"moov", joined([one for one in children if one[0] != b"udta"]))
                new += box(b"uuid", XMP_UUID + self._xmp)
                spare = place.end - place.start - len(new) - _BOX_HEADER
                stream.seek(place.start)
                stream.write(new + box(b"free", bytes(spare)))
