"""XMP packets: the stamp that marks our outputs, and what must not outlive the old pixels."""

import re
from collections.abc import Callable, Iterable, Mapping
from html import escape
from pathlib import Path

from uie_unfold.media.formats import WRITABLE, format_of

NAMESPACE = "urn:uie-unfold:output:1:"
NOTE = "http://ns.adobe.com/xmp/note/"
_RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
_EMPTY = f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="{_RDF}"></rdf:RDF></x:xmpmeta>'
_OPENING = '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>'
_END = re.compile(rb"</[\w.-]+:RDF\s*>")
_PADDING = re.compile(rb"\s{64,}(?=<\?xpacket end)")
_SEARCHED = 132 << 10  # bytes: JPEG's EXIF and XMP take up to 64 kB each
_STAMPED_FIRST = ("jpeg", "png", "mkv")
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
    ("http://ns.adobe.com/xap/1.0/", "Thumbnails", "the XMP's thumbnail"),
    (NOTE, "HasExtendedXMP", ""),  # the writer makes its own
    (_CAMERA_RAW, "", "Lightroom's unapplied settings"),  # they were chosen for the old colours
)
_OF_THE_FRAME = (
    ("http://ns.adobe.com/exif/1.0/", "Pixel"),
    ("http://ns.adobe.com/tiff/1.0/", "ImageWidth"),
    ("http://ns.adobe.com/tiff/1.0/", "ImageLength"),
    ("http://ns.google.com/photos/1.0/panorama/", ""),
    ("http://www.metadataworkinggroup.com/schemas/regions/", ""),
)
_PLACELESS = (
    _RDF,
    "http://www.w3.org/2000/xmlns/",
    "http://purl.org/dc/elements/1.1/",
    "http://ns.adobe.com/xap/1.0/",
    "http://ns.adobe.com/xap/1.0/rights/",
)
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


def merged(packet: bytes | None, other: bytes) -> bytes:
    """One packet with the descriptions of both."""
    body = re.search(rb"<[\w.-]+:RDF\b[^>]*>(.*)" + _END.pattern, other, re.S)
    return extended(packet, [body[1]] if body else [])


def _filtered(packet: bytes, is_unwanted: Callable[[str, str], bool]) -> bytes | None:
    """`is_unwanted` gets each property's namespace and name. None if the packet is no XML."""
    from xml.dom import minidom  # slow to import, and few files need it
    from xml.parsers.expat import ExpatError

    try:
        document = minidom.parseString(packet.rstrip(b"\0"))
    except ExpatError:
        return None
    changed = False
    for holder in document.getElementsByTagNameNS(_RDF, "Description"):
        for node in [*holder.attributes.values(), *holder.childNodes]:
            if is_unwanted(node.namespaceURI or "", node.localName or ""):
                changed = True
                if isinstance(node, minidom.Attr):
                    holder.removeAttributeNode(node)
                else:
                    holder.removeChild(node)
    return "".join(node.toxml() for node in document.childNodes).encode() if changed else packet


def without(packet: bytes, unwanted: Iterable[tuple[str, str, str]]) -> tuple[bytes, list[str]]:
    """The packet without some properties, and what those that it had are called."""
    unwanted = [entry for entry in unwanted if entry[0].encode() in packet]
    if not any(start.encode() in packet for _, start, _ in unwanted):
        return packet, []
    found: list[str] = []

    def is_unwanted(namespace: str, name: str) -> bool:
        matches = [
            what for own, start, what in unwanted if own == namespace and name.startswith(start)
        ]
        found.extend(matches)
        return bool(matches)

    # No reader gets anything from a packet that is not XML.
    return _filtered(packet, is_unwanted) or packet, list(filter(None, dict.fromkeys(found)))


def without_geometry(packet: bytes) -> bytes:
    """Without what describes the old frame."""
    return without(packet, ((namespace, start, "") for namespace, start in _OF_THE_FRAME))[0]


def without_location(packet: bytes) -> bytes:
    """Only the title, keywords, author, rights, dates and rating."""
    return (
        _filtered(packet, lambda space, name: space not in _PLACELESS or name == "coverage") or b""
    )


def without_stale(packet: bytes) -> tuple[bytes, list[str]]:
    applied = _APPLIED.search(packet)
    return without(packet, (e for e in _STALE if not (applied and e[0] == _CAMERA_RAW)))


def stamped(packet: bytes | None, stamp: Mapping[str, str]) -> bytes:
    """With `stamp` in place of any earlier one."""
    packet = packet and without(packet, [(NAMESPACE, "", "")])[0]
    return extended(packet, [description("uie", NAMESPACE, stamp)])


def only_stamp(packet: bytes) -> bytes:
    """A packet with nothing but the stamp that `stamped` put in this one."""
    return extended(
        None, re.findall(rb"<rdf:Description [^>]*%b[^>]*/>" % NAMESPACE.encode(), packet)
    )


def is_stamped(path: Path) -> bool:
    """Each format's writer puts the stamp near one end of the file."""
    name = format_of(path)
    if name not in (*WRITABLE, *_RECORDED):
        return False
    with path.open("rb") as stream:
        if name in _RECORDED and NAMESPACE.encode() in stream.read(_SEARCHED):
            return True
        stream.seek(0 if name in _STAMPED_FIRST else max(stream.seek(0, 2) - _SEARCHED, 0))
        return NAMESPACE.encode() in stream.read(_SEARCHED)
