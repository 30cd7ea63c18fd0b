"""AVCHD keeps its date, camera and position inside the pictures' stream, as "MDPM" records."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, timezone

from uie_unfold.media import xmp

_MARK = bytes.fromhex("17ee8c60f84d11d98cd60800200c9a66") + b"MDPM"
_DATE, _TIME, _MAKE, _MODEL = 0x18, 0x19, 0xE0, (0xE4, 0xE5, 0xE6)
_LATITUDE, _LONGITUDE = 0xB1, 0xB5  # a hemisphere; then degrees, minutes and seconds follow
_MAKES = {0x0103: "Panasonic", 0x0108: "Sony", 0x1011: "Canon", 0x1104: "JVC"}


@dataclass(frozen=True)
class Camera:
    tags: dict[str, str] = field(default_factory=dict)  # by FFmpeg's names
    descriptions: tuple[bytes, ...] = ()  # the same, for XMP


def _taken(records: dict[int, bytes]) -> datetime | None:
    with suppress(KeyError, ValueError):
        zone, digits = records[_DATE][0], (records[_DATE][1:] + records[_TIME]).hex()
        offset = timedelta(minutes=30 * (zone & 0x1F)) * (-1 if zone & 0x20 else 1)
        return datetime.strptime(digits, "%Y%m%d%H%M%S").replace(tzinfo=timezone(offset))
    return None


def _degrees(records: dict[int, bytes], first: int) -> float:
    parts = (records[first + n] for n in (1, 2, 3))
    values = [int.from_bytes(part[:2]) / int.from_bytes(part[2:]) for part in parts]
    return (values[0] + values[1] / 60 + values[2] / 3600) * (
        -1 if records[first][0] in b"SW" else 1
    )


def camera_of(packet: bytes, seconds: float = 0.0) -> Camera | None:
    """From a key frame's packet, for a clip that starts that much later."""
    # H.264 breaks up runs of zeros with a 3.
    block = packet.replace(b"\0\0\3", b"\0\0").partition(_MARK)[2]
    if not block:
        return None
    block = block[1 : 1 + 5 * block[0]]
    records = {block[at]: block[at + 1 : at + 5] for at in range(0, len(block) - 4, 5)}
    model = b"".join(records.get(tag, b"") for tag in _MODEL).partition(b"\0")[0]
    make = _MAKES.get(int.from_bytes(records.get(_MAKE, b"")[:2]), "")
    names = {"Make": make, "Model": model.decode("ascii", "ignore")}
    names = {name: text for name, text in names.items() if text}
    tags = {name.lower(): text for name, text in names.items()}
    descriptions = [xmp.description("tiff", "http://ns.adobe.com/tiff/1.0/", names)]
    if taken := _taken(records):
        taken += timedelta(seconds=round(seconds))
        tags["creation_time"] = taken.astimezone(UTC).isoformat()
        original = {"DateTimeOriginal": taken.isoformat()}
        descriptions.append(xmp.description("exif", "http://ns.adobe.com/exif/1.0/", original))
    with suppress(KeyError, ZeroDivisionError):
        place = _degrees(records, _LATITUDE), _degrees(records, _LONGITUDE)
        tags["location"] = "{:+09.5f}{:+010.5f}/".format(*place)
    return Camera(tags, tuple(descriptions))
