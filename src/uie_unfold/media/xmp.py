"""XMP packets: the stamp that marks our outputs, and what must not outlive the old pixels."""

import re
from collections.abc import Iterable, Mapping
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


def without(packet: bytes, unwanted: Iterable[tuple[str, str, str]]) -> tuple[bytes, list[str]]:
    """The packet without some properties, and what those that it had are called."""
    unwanted = [entry for entry in unwanted if entry[0].encode() in packet]
    if not any(start.encode() in packet for _, start, _ in unwanted):
        return packet, []

    from xml.dom import minidom  # slow to import, and few files need it
    from xml.parsers.expat import ExpatError

    try:
        document = minidom.parseString(packet.rstrip(b"\0"))
    except ExpatError:
        return packet, []  # then no reader gets anything from it either
    found = []
    for holder in document.getElementsByTagNameNS(_RDF, "Description"):
        for node in [*holder.attributes.values(), *holder.childNodes]:
            for namespace, start, called in unwanted:
                if node.namespaceURI == namespace and (node.localName or "").startswith(start):
                    found.append(called)
                    if isinstance(node, minidom.Attr):
                        holder.removeAttributeNode(node)
                    else:
                        holder.removeChild(node)
    if not found:
        return packet, []
    text = "".join(node.toxml() for node in document.childNodes)
    return text.encode(), [called for called in dict.fromkeys(found) if called]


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
    if name not in WRITABLE:
        return False
    with path.open("rb") as stream:
        stream.seek(0 if name in _STAMPED_FIRST else max(stream.seek(0, 2) - _SEARCHED, 0))
        return NAMESPACE.encode() in stream.read(_SEARCHED)
