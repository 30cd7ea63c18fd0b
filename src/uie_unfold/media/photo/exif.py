"""EXIF blocks. They are copied whole where possible: MakerNotes break if anything moves."""

from collections.abc import Mapping

from uie_unfold.media.photo.ifd import Directory, Field, Tiff, structure

PREFIX = b"Exif\0\0"
ORIENTATION, EXIF, GPS, INTEROPERABILITY, MAKER_NOTE = 274, 34665, 34853, 40965, 37500
# Tags of a first directory that describe the photo, and not how its pixels are stored: the
# description, camera, orientation, resolution, software, dates, artist, rating and copyright.
_DESCRIPTIVE = {270, 271, 272, 274, 282, 283, 296, 305, 306, 315, 18246, 33432, 36867}
NO_MAKER_NOTE = "the MakerNote was left out, as it can't be moved into TIFF"
_USER_COMMENT = 37510  # some cameras and loggers write a position there
_STANDARD = range(33434, 42241)  # EXIF 3.0's settings; a maker's own tags can hold anything
_TEXT_TYPES = (1, 2, 7, 129)  # bytes, ASCII, undefined and UTF-8
_OLYMPUS = b"OLYMPUS\0", b"OM SYSTEM\0\0\0"


def orientation_of(exif: bytes | None, default: int = 1) -> int:
    tiff = Tiff(exif or b"")
    field = tiff.fields(tiff.first).get(ORIENTATION)
    return tiff.integer(field.data) if field else default


def camera_of(exif: bytes | None) -> str:
    """The make, model and serial number, as far as they are given."""
    tiff = Tiff(exif or b"")
    first = tiff.fields(tiff.first)
    fields = first.get(271), first.get(272), tiff.child(first, EXIF).get(42033)
    text = b" ".join(field.data.partition(b"\0")[0] for field in fields if field)
    return " ".join(text.decode(errors="replace").split())


def declares_adobe_rgb(exif: bytes | None) -> bool:
    """Cameras set to Adobe RGB embed no profile; they mark the file as DCF's "R03"."""
    tiff = Tiff(exif or b"")
    index = tiff.child(tiff.child(tiff.fields(tiff.first), EXIF), INTEROPERABILITY).get(1)
    return index is not None and index.data.startswith(b"R03")


def movable(settings: Mapping[int, Field]) -> dict[int, Field]:
    """An Exif directory without the fields that hold offsets."""
    return {tag: f for tag, f in settings.items() if tag not in (MAKER_NOTE, INTEROPERABILITY)}


def description(tiff: Tiff) -> dict[int, Field | Directory]:
    """The date, camera, lens, settings and GPS, in a form that can move to another structure."""
    first = tiff.fields(tiff.first)
    children = {EXIF: movable(tiff.child(first, EXIF)), GPS: tiff.child(first, GPS)}
    found: dict[int, Field | Directory] = {t: f for t, f in first.items() if t in _DESCRIPTIVE}
    found.update({tag: child for tag, child in children.items() if child})
    return found


def without_location(exif: bytes) -> bytes:
    """Built anew, so that no byte of GPS or of the MakerNote stays behind."""
    from uie_unfold.media.location import has_coordinates

    def is_placeless(field: Field) -> bool:
        text = field.data.decode(errors="replace") if field.type in _TEXT_TYPES else ""
        return not (has_coordinates(text) or has_coordinates(text.replace("\0", " ")))

    tiff = Tiff(exif)
    first = tiff.fields(tiff.first)
    kept: dict[int, Field | Directory] = {
        tag: field for tag, field in first.items() if tag in _DESCRIPTIVE and is_placeless(field)
    }
    settings = {
        tag: field
        for tag, field in movable(tiff.child(first, EXIF)).items()
        if tag in _STANDARD and tag != _USER_COMMENT and is_placeless(field)
    }
    return structure(kept | {EXIF: settings} if settings else kept, tiff.order)


def with_size(exif: bytes, width: int, height: int) -> bytes:
    """Sizes that it states are changed in place."""
    tiff, patched = Tiff(exif), bytearray(exif)
    first = tiff.fields(tiff.first)
    fields = first | tiff.child(first, EXIF)
    for tag, value in ((256, width), (257, height), (40962, width), (40963, height)):
        if (field := fields.get(tag)) and value < 256 ** len(field.data):
            data = value.to_bytes(len(field.data), "big" if tiff.order == ">" else "little")
            patched[field.position : field.position + len(data)] = data
    return bytes(patched)


def has_maker_note(exif: bytes | None) -> bool:
    tiff = Tiff(exif or b"")
    return MAKER_NOTE in tiff.child(tiff.fields(tiff.first), EXIF)


def without_outside_preview(exif: bytes) -> bytes:
    """Olympus's MakerNote points to a preview after the JPEG's end. Mark it as absent."""
    tiff = Tiff(exif)
    note = tiff.child(tiff.fields(tiff.first), EXIF).get(MAKER_NOTE)
    signature = next((s for s in _OLYMPUS if note and note.data.startswith(s)), None)
    if note is None or signature is None:
        return exif
    base, patched = note.position, bytearray(exif)
    if pointer := tiff.fields(base + len(signature) + 4, base=base).get(0x2020):
        start = base + tiff.integer(pointer.data) if pointer.count == 1 else pointer.position
        for tag, field in tiff.fields(start, base=base).items():
            if tag in (0x100, 0x101, 0x102):  # the preview's validity, start and length
                patched[field.position : field.position + len(field.data)] = bytes(len(field.data))
    return bytes(patched)
