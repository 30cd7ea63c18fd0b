"""How a 360° or stereo clip's frame is to be shown, by Google's spherical video specifications.

Version 1 is XML in the track. Version 2 is boxes in its sample description, and Matroska has
elements with the same contents.
"""

import re
import struct
from dataclasses import dataclass, replace

import av
from av.sidedata.sidedata import Type as SideData

from uie_unfold.media.boxes import box, boxes, inside
from uie_unfold.media.location import has_coordinates

XML_UUID = bytes.fromhex("ffcc8263f8554a938814587a02521fdd")
XML_TAG = "SPHERICAL-VIDEO"  # where Matroska has version 1
MONO, TOP_BOTTOM, LEFT_RIGHT = 0, 1, 2  # as the st3d box numbers them
MATROSKA_STEREO = {TOP_BOTTOM: "top_bottom", LEFT_RIGHT: "left_right"}
_XML_STEREO = {b"top-bottom": TOP_BOTTOM, b"left-right": LEFT_RIGHT}
_FFMPEG_STEREO = {(1, 0): LEFT_RIGHT, (2, 0): TOP_BOTTOM}  # by AVStereo3D's type and flags
_EQUIRECTANGULAR, _CUBEMAP, _TILE, _HALF = range(4)  # AVSphericalProjection
_MAPPING = struct.Struct("=4i5I")  # AVSphericalMapping
_WHOLE = 1 << 32  # bounds are shares of this
_XML_PIXELS = re.compile(rb"(:(?:FullPano|CroppedArea)\w*Pixels>)\s*(\d{1,9})")
_XML_TIME = re.compile(rb"(:Timestamp>)\s*(\d{1,19})")


@dataclass(frozen=True)
class Projection:
    kind: bytes = b""  # equi, cbmp or mshp; empty for a flat picture
    details: bytes = b""  # the payload of that box
    pose: tuple[int, ...] = (0, 0, 0)  # yaw, pitch and roll, in 65,536ths of a degree
    stereo: int = MONO
    xml: bytes = b""  # version 1, if the clip has it

    @property
    def wraps(self) -> bool:
        """Whether its left edge meets its right. The last two bounds are those edges'."""
        return self.kind == b"equi" and not any(self.details[12:])

    @property
    def is_tiled(self) -> bool:
        """Whether the frame holds several pictures: one for each eye, or a cube's faces."""
        return self.stereo != MONO or self.kind in (b"cbmp", b"mshp")

    def boxes(self) -> bytes:
        """Version 2."""
        stereo = box(b"st3d", struct.pack(">4xB", self.stereo)) if self.stereo != MONO else b""
        if not self.kind:
            return stereo
        shape = box(b"prhd", struct.pack(">4x3i", *self.pose)) + box(self.kind, self.details)
        return stereo + box(b"sv3d", box(b"svhd", bytes(4) + b"uie-unfold\0") + box(b"proj", shape))

    def resized(self, across: float, down: float) -> "Projection":
        def scaled(match: re.Match[bytes]) -> bytes:
            scale = down if re.search(rb"Height|Top", match[1]) else across
            return b"%b%d" % (match[1], round(int(match[2]) * scale))

        details = self.details
        if self.kind == b"cbmp":  # it ends with the pixels around each face
            details = details[:8] + round(int.from_bytes(details[8:12]) * across).to_bytes(4)
        return replace(self, details=details, xml=_XML_PIXELS.sub(scaled, self.xml))

    def later(self, seconds: float) -> "Projection":
        """For an excerpt. Version 1 may have the first frame's Unix time."""
        moved = _XML_TIME.sub(lambda m: b"%b%d" % (m[1], int(m[2]) + round(seconds)), self.xml)
        return replace(self, xml=moved)

    def without_location(self) -> "Projection":
        return replace(self, xml=b"") if has_coordinates(self.xml.decode("latin-1")) else self


def projection_of(frame: av.VideoFrame, description: bytes, xml: bytes) -> Projection:
    """From a frame as it was decoded, the boxes in its sample description, and version 1's XML.

    FFmpeg reads neither meshes nor version 1's crop, so what the file itself says comes first.
    """
    found = replace(_from_frame(frame), xml=xml)
    if _field(xml, b"ProjectionType") == b"equirectangular":
        stereo = _XML_STEREO.get(_field(xml, b"StereoMode"), found.stereo)
        found = replace(found, kind=b"equi", details=_xml_bounds(xml), stereo=stereo)
    if stereo_mode := inside(description, b"st3d")[4:]:
        found = replace(found, stereo=stereo_mode[0])
    for kind, payload in boxes(inside(description, b"sv3d", b"proj")):
        if kind == b"prhd" and len(payload) == 16:
            found = replace(found, pose=struct.unpack(">4x3i", payload))
        elif kind in (b"equi", b"cbmp", b"mshp"):
            found = replace(found, kind=kind, details=payload)
    return found


def _from_frame(frame: av.VideoFrame) -> Projection:
    found = Projection()
    if eyes := frame.side_data.get(SideData.STEREO3D):
        found = Projection(stereo=_FFMPEG_STEREO.get(struct.unpack_from("=2i", bytes(eyes)), MONO))
    if mapping := frame.side_data.get(SideData.SPHERICAL):
        kind, *pose, left, top, right, bottom, padding = _MAPPING.unpack_from(bytes(mapping))
        found = replace(found, pose=tuple(pose))
        if kind == _CUBEMAP:
            return replace(found, kind=b"cbmp", details=struct.pack(">8xI", padding))
        if kind == _HALF:
            left = right = _WHOLE // 4
        if kind in (_EQUIRECTANGULAR, _TILE, _HALF):
            bounds = struct.pack(">4x4I", top, bottom, left, right)
            return replace(found, kind=b"equi", details=bounds)
    return found


def _field(xml: bytes, name: bytes) -> bytes:
    match = re.search(rb":%b>\s*([\w-]{1,32})" % name, xml)
    return match[1].lower() if match else b""


def _xml_bounds(xml: bytes) -> bytes:
    """The payload of an equi box: what is cut from the top, the bottom, the left and the right."""
    bounds = []
    for side, edge in ((b"Height", b"Top"), (b"Width", b"Left")):
        names = b"FullPano" + side, b"CroppedAreaImage" + side, b"CroppedArea" + edge
        texts = (_field(xml, name + b"Pixels") for name in names)
        whole, kept, before = (int(text) if text.isdigit() else 0 for text in texts)
        cuts = (before, whole - kept - before) if 0 < kept <= whole - before else (0, 0)
        bounds += [cut * _WHOLE // max(whole, 1) for cut in cuts]
    return struct.pack(">4x4I", *bounds)
