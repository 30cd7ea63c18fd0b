"""XMP packets: the stamp that marks our outputs, and what must not outlive the old pixels."""

import re
from collections.abc import Iterable, Mapping
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from uie_unfold.media.formats import WRITABLE, format_of

if TYPE_CHECKING:
    from uie_unfold.media.rdf import Packet, Property

NAMESPACE = "urn:uie-unfold:output:1:"
NOTE = "http://ns.adobe.com/xmp/note/"
PANORAMA = "http://ns.google.com/photos/1.0/panorama/"
_BASIC, _DUBLIN_CORE = "http://ns.adobe.com/xap/1.0/", "http://purl.org/dc/elements/1.1/"
_TIFF = "http://ns.adobe.com/tiff/1.0/"
_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_EMPTY = f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{_RDF}"></rdf:RDF></x:xmpmeta>'
_OPENING = '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>'
_END = re.compile(rb"</[\w.-]+:RDF\s*>")
_PADDING = re.compile(rb"(?<!\s)\s{64,}(?=<\?xpacket end)")
_SEARCHED = 132 << 10  # bytes: JPEG's EXIF and XMP take up to 64 kB each
_STAMPED_FIRST = ("jpeg", "mkv")
_RECORDED = ("mp4", "mov", "mts")  # a live recording is stamped first, as it may have no end

_CAMERA_RAW = "http://ns.adobe.com/camera-raw-settings/1.0/"
# A namespace, the start of its stale properties' names, and how the summary calls them.
_STALE = (
    ("http://ns.adobe.com/hdr-gain-map/1.0/", "", "the gain map"),
    ("http://ns.google.com/photos/1.0/container/", "", ""),
    ("http://ns.google.com/photos/1.0/camera/", "MotionPhoto", "the motion clip"),
    ("http://ns.google.com/photos/1.0/camera/", "MicroVideo", "the motion clip"),
    ("http://ns.google.com/photos/1.0/image/", "", "the unedited picture in the XMP"),
    ("http://ns.google.com/photos/1.0/depthmap/", "", "the depth map"),
    (_BASIC, "Thumbnails", "the XMP's thumbnail"),
    (NOTE, "HasExtendedXMP", ""),  # the writer makes its own
    (_CAMERA_RAW, "", "Lightroom's unapplied settings"),  # they were chosen for the old colours
)
SIZES = (
    ("http://ns.adobe.com/exif/1.0/", "Pixel", ""),
    (_TIFF, "ImageWidth", ""),
    (_TIFF, "ImageLength", ""),
)
REGIONS = ("http://www.metadataworkinggroup.com/schemas/regions/", "", "")  # such as faces
# What every reader should find: the title, keywords, author, rights, dates, rating and projection.
_ESSENTIAL = (_DUBLIN_CORE, _BASIC, "http://ns.adobe.com/xap/1.0/rights/", PANORAMA)
NO_LOCATION = "the location was removed, with the makers' data and other metadata that can hold it"
_APPLIED = re.compile(rb"AlreadyApplied(=.|>)True")


def description(prefix: str, namespace: str, values: Mapping[str, str]) -> bytes:
    names = f'xmlns:rdf="{_RDF}" xmlns:{prefix}="{namespace}"'
    fields = "".join(f' {prefix}:{name}="{escape(text)}"' for name, text in values.items())
    return f'<rdf:Description rdf:about="" {names}{fields}/>'.encode(errors="replace")


def extended(packet: bytes | None, descriptions: Iterable[bytes]) -> bytes:
    """The packet, or a new one, with more descriptions at its end."""
    ends = list(_END.finditer(packet or b""))
    if not packet or not ends:
        return extended(f'{_OPENING}{_EMPTY}<?xpacket end="w"?>'.encode(), descriptions)
    packet = packet[: ends[-1].start()] + b"".join(descriptions) + packet[ends[-1].start() :]
    return _PADDING.sub(b"\n", packet)


def is_empty(packet: bytes) -> bool:
    """Whether nothing is left but RDF's own frame."""
    return not re.search(rb"<(?!/|\?|x:xmpmeta|rdf:)|\s(?!xmlns|x:|rdf:)[\w.-]+:[\w.-]+=", packet)


def _parsed(packet: bytes | None) -> "Packet | None":
    from uie_unfold.media.rdf import Packet  # XML is slow to import, and few files need it

    return Packet.parse(packet or b"")


def merged(packet: bytes | None, other: bytes) -> bytes:
    """One packet with the descriptions of both."""
    parsed = _parsed(other)
    return extended(packet, parsed.descriptions() if parsed else [])


def split(packet: bytes, room: int) -> tuple[bytes, bytes]:
    """A packet of at most `room` bytes, and one with the properties that it has no room for.

    The stamp and what is essential are the last to move, and the largest are the first.
    """
    kept, moved = _parsed(packet), _parsed(packet)
    if not kept or not moved:
        return _only_stamp(packet), packet
    kept.keep_only_properties()
    moved.keep_only_properties()

    def rank(pair: "tuple[Property, Property]") -> tuple[bool, bool, int]:
        return pair[0].namespace != NAMESPACE, pair[0].namespace not in _ESSENTIAL, pair[0].size

    pairs = sorted(zip(kept.properties(), moved.properties(), strict=True), key=rank)
    left = room - len(bytes(kept)) + sum(own.size for own, _ in pairs)
    if left < 0 or not pairs:  # its frame alone is too large, or is not RDF's
        return _only_stamp(packet), packet
    for own, twin in pairs:
        if own.size <= left:
            left -= own.size
            twin.remove()
        else:
            own.remove()
    return bytes(kept), bytes(moved)


def values(packet: bytes | None, namespace: str) -> dict[str, str]:
    """The simple properties of one namespace."""
    parsed = _parsed(packet) if packet and namespace.encode() in packet else None
    found = parsed.properties() if parsed else []
    return {one.name: one.value for one in found if one.namespace == namespace}


def with_values(packet: bytes, prefix: str, namespace: str, texts: Mapping[str, str]) -> bytes:
    """With simple properties changed where they stand, or else added."""
    if not (parsed := _parsed(packet)):
        return packet
    missing = dict(texts)
    for one in parsed.properties():
        if one.namespace == namespace and one.name in texts:
            one.value = texts[one.name]
            missing.pop(one.name, None)
    return extended(bytes(parsed), [description(prefix, namespace, missing)] if missing else [])


def orientation_of(packet: bytes | None) -> int:
    text = values(packet, _TIFF).get("Orientation", "")
    return int(text) if re.fullmatch("[1-8]", text) else 1


def with_orientation(packet: bytes | None, orientation: int) -> bytes | None:
    """An orientation that it states is made to agree with this one."""
    if not packet or values(packet, _TIFF).get("Orientation") in (None, str(orientation)):
        return packet
    return with_values(packet, "tiff", _TIFF, {"Orientation": str(orientation)})


def without(packet: bytes, unwanted: Iterable[tuple[str, str, str]]) -> tuple[bytes, list[str]]:
    """The packet without some properties, and what those that it had are called."""
    unwanted = [entry for entry in unwanted if entry[0].encode() in packet]
    if not any(start.encode() in packet for _, start, _ in unwanted):
        return packet, []
    parsed, found = _parsed(packet), list[str]()
    for one in parsed.properties() if parsed else []:
        names = [
            w for own, start, w in unwanted if own == one.namespace and one.name.startswith(start)
        ]
        if names:
            one.remove()
            found += names
    changed = bytes(parsed) if parsed and found else packet
    return changed, list(filter(None, dict.fromkeys(found)))


def without_location(packet: bytes) -> bytes:
    """Only what is essential, and of that only what holds nothing like a coordinate."""
    from uie_unfold.media.location import has_coordinates

    if not (parsed := _parsed(packet)):
        return b""
    parsed.keep_only_properties()
    for one in parsed.properties():
        if one.namespace == PANORAMA and one.name.endswith("Degrees"):
            continue  # where the camera pointed
        essential = one.namespace in _ESSENTIAL and one.name != "coverage"
        items = one.items() if essential else []
        placed = [item for item in items if has_coordinates(item.text)]
        for item in placed if len(placed) < len(items) else []:
            item.remove()
        # A position that is spread over two keywords shows only when they are read together.
        turns = (one.namespace, one.name) == (_TIFF, "Orientation")
        if not (essential or turns) or has_coordinates(one.text):
            one.remove()
    return bytes(parsed)


def without_stale(packet: bytes) -> tuple[bytes, list[str]]:
    applied = _APPLIED.search(packet)
    return without(packet, (e for e in _STALE if not (applied and e[0] == _CAMERA_RAW)))


def stamped(packet: bytes | None, stamp: Mapping[str, str]) -> bytes:
    """With `stamp` in place of any earlier one."""
    packet = packet and without(packet, [(NAMESPACE, "", "")])[0]
    return extended(packet, [description("uie", NAMESPACE, stamp)])


def _only_stamp(packet: bytes) -> bytes:
    """A packet with nothing but the stamp that `stamped` put in this one."""
    return extended(
        None, re.findall(rb"<rdf:Description [^>]*%b[^>]*/>" % NAMESPACE.encode(), packet)
    )


def is_stamped(path: Path) -> bool:
    """But for PNG's and TIFF's, each format's writer puts the stamp near one end of the file."""
    name = format_of(path)
    if name not in (*WRITABLE, *_RECORDED):
        return False
    with path.open("rb") as stream:
        if name in ("png", "tiff"):
            from uie_unfold.media.photo import coded

            return NAMESPACE.encode() in coded.with_xmp(coded.FileBytes(stream))
        if name in _RECORDED and NAMESPACE.encode() in stream.read(_SEARCHED):
            return True
        stream.seek(0 if name in _STAMPED_FIRST else max(stream.seek(0, 2) - _SEARCHED, 0))
        return NAMESPACE.encode() in stream.read(_SEARCHED)
