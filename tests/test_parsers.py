"""Our own parsers: what they write they read back, and damage gives only our own error."""

import io
import struct
from contextlib import suppress
from functools import cache
from html import escape

import imagecodecs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from tests.support import dive_picture
from uie_unfold import UserError
from uie_unfold.media import boxes, xmp
from uie_unfold.media.photo import (
    avif,
    exif,
    files,
    items,
    jpeg,
    panorama,
    png,
    raw_length,
    shading,
)
from uie_unfold.media.photo.ifd import Field, Tiff, structure
from uie_unfold.media.photo.sharing import without_location
from uie_unfold.media.photo.value import Photo

STAMP = {"EnhancedBy": "a test"}
OURS = "urn:test:"


@st.composite
def damaged(draw, originals):
    """With bytes overwritten, most of all by the extremes of a length, and perhaps cut off."""
    data = bytearray(draw(originals))
    extremes = st.sampled_from([b"\0", b"\1", b"\xff", bytes(4), b"\0\0\0\1", b"\xff" * 4])
    random = draw(st.randoms(use_true_random=True))  # hypothesis's own integers favour the ends
    for patch in draw(st.lists(extremes | st.binary(min_size=1, max_size=2), max_size=4)):
        at = random.randrange(len(data) + 1)
        data[at : at + len(patch)] = patch
    return bytes(data[: random.randrange(len(data) + 1)] if random.random() < 0.2 else data)


# Boxes

BOXES = st.lists(st.tuples(st.binary(min_size=4, max_size=4), st.binary(max_size=20)), max_size=5)


@given(BOXES, st.sampled_from(["short", "long", "open"]), st.binary(max_size=9))
def test_boxes_are_read_back_in_each_form_of_length(children, form, last):
    header = {
        "short": struct.pack(">I4s", len(last) + 8, b"last"),
        "long": struct.pack(">I4sQ", 1, b"last", len(last) + 16),
        "open": struct.pack(">I4s", 0, b"last"),
    }[form]
    assert boxes.boxes(boxes.joined(children) + header + last) == [*children, (b"last", last)]


@given(damaged(BOXES.map(boxes.joined)))
def test_damaged_boxes_follow_each_other_without_a_gap(data):
    places = list(boxes.places(io.BytesIO(data)))
    assert [place.start for place in places] == [0, *(place.end for place in places)][:-1]
    assert sum(len(payload) + 8 for _, payload in boxes.boxes(data)) <= len(data)


# Directories

SIZES = {1: 1, 2: 1, 3: 2, 4: 4, 5: 8, 7: 1, 8: 2, 10: 8, 11: 4, 12: 8}
TAGS = st.sampled_from([256, 270, 271, 273, 274, 279, 330, 37500, 40962, 42033, 50706])


@st.composite
def fields(draw):
    kind, count = draw(st.sampled_from(list(SIZES))), draw(st.integers(1, 5))
    length = count * SIZES[kind]
    return Field(kind, count, draw(st.binary(min_size=length, max_size=length)))


FIELDS = st.dictionaries(TAGS | st.integers(0, 30000), fields(), max_size=6)
ORDERS = st.sampled_from("<>")
BLOCKS = st.builds(lambda a, b, order: structure(a | {exif.EXIF: b}, order), FIELDS, FIELDS, ORDERS)


@given(FIELDS, FIELDS, ORDERS)
def test_directories_are_read_back(first, child, order):
    def plain(directory):
        return {tag: (f.type, f.count, f.data) for tag, f in directory.items() if tag != exif.EXIF}

    tiff = Tiff(structure(first | {exif.EXIF: child}, order))
    found = tiff.fields(tiff.first)
    assert (plain(found), plain(tiff.child(found, exif.EXIF))) == (plain(first), plain(child))
    assert [len(tiff.numbers(found[tag])) for tag in first] == [f.count for f in first.values()]
    assert not raw_length.is_short(tiff.data) or first.keys() & {330, 50706}


@settings(max_examples=300)
@given(damaged(BLOCKS))
def test_a_damaged_exif_block_gives_what_is_left(block):
    assert exif.orientation_of(block) >= 0
    assert "\0" not in exif.camera_of(block)
    assert len(exif.with_size(block, 640, 480)) == len(block)
    assert len(exif.without_outside_preview(block)) == len(block)
    assert raw_length.is_short(block) in (False, True)
    private = exif.without_location(block)
    assert exif.without_location(private) == private
    assert not exif.has_maker_note(private)


def test_fields_that_all_claim_the_same_bytes_are_not_each_copied():
    entries = b"".join(struct.pack("<HHII", tag, 7, 200_000, 8) for tag in range(2000))
    block = (b"II*\0\x08\0\0\0" + struct.pack("<H", 2000) + entries).ljust(200_008, b"\0")
    assert sum(len(field.data) for field in Tiff(block).fields(8).values()) < 10 * len(block)


OPCODES = struct.pack(
    ">5I4i6I4dI4f", 2, 9, 0, 0, 92, 0, 0, 8, 8, 0, 1, 2, 2, 2, 2, 1, 1, 0, 0, 1, *[2] * 4
) + struct.pack(">4I7d", 3, 0, 0, 56, 1, 0, 0, 0, 0, 0.5, 0.5)


@settings(max_examples=300)
@given(damaged(st.just(OPCODES)))
def test_damaged_opcodes_are_refused_or_give_a_gain_for_each_place(opcodes):
    places = np.linspace(0, 1, 3)
    with suppress(UserError), np.errstate(all="ignore"):
        for found in shading.shadings(opcodes, 8, 8):
            assert found.gains(0, places, places[:2]).shape == (3, 2)


# XMP

NAMES = st.sampled_from(["Rating", "Title", "History", "Label", "Notes"])
TEXTS = st.text(st.characters(exclude_categories=["Cc", "Cs", "Cn"]), max_size=30).map(str.strip)
VALUES = st.dictionaries(NAMES, TEXTS, min_size=1)


def packet_of(values, as_elements, namespace=OURS):
    """The elements' prefix is declared above their description."""
    if not as_elements:
        return xmp.extended(None, [xmp.description("t", namespace, values)])
    body = "".join(f"<t:{name}>{escape(text)}</t:{name}>" for name, text in values.items())
    packet = xmp.extended(None, [f"<rdf:Description>{body}</rdf:Description>".encode()])
    return packet.replace(b"<rdf:RDF", f'<rdf:RDF xmlns:t="{namespace}"'.encode())


@given(VALUES, VALUES, st.booleans())
def test_xmp_is_read_back_after_stamping_merging_and_changing(values, changes, as_elements):
    packet = packet_of(values, as_elements)
    twice = xmp.stamped(xmp.stamped(xmp.merged(None, packet), {"Old": "1"}), STAMP)
    assert (xmp.values(twice, OURS), xmp.values(twice, xmp.NAMESPACE)) == (values, STAMP)
    assert xmp.values(xmp.with_values(packet, "t", OURS, changes), OURS) == values | changes
    assert xmp.is_empty(xmp.without(packet, [(OURS, "", "")])[0])


@given(VALUES, st.booleans(), st.integers(550, 800))
def test_a_split_packet_fits_keeps_its_stamp_and_loses_nothing(values, as_elements, room):
    kept, moved = xmp.split(xmp.stamped(packet_of(values, as_elements), STAMP), room)
    assert len(kept) <= room
    assert xmp.values(kept, xmp.NAMESPACE) == STAMP
    assert xmp.values(xmp.merged(kept, moved), OURS) == values


SPHERE = {"ProjectionType": "equirectangular", "FullPanoWidthPixels": "64"}
PACKETS = st.builds(packet_of, st.just(SPHERE) | VALUES, st.booleans(), st.just(xmp.PANORAMA))
STRANGE = [
    b'<?xml version="1.0" encoding="unheard-of"?><a/>',
    b'<?xml version="1.0" encoding="shift_jis"?><a/>',
    b'<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>',
    packet_of({"a": "b"}, True).replace(b">b<", b">" + b"<t:c>" * 3000 + b"</t:c>" * 3000 + b"<"),
    packet_of({"a": "b"}, True).replace(b"<?xpacket end", b" " * 300_000 + b"x"),
    packet_of({"a": "b"}, True).decode().encode("utf-16"),
    b"<a/>",
]


@settings(max_examples=300)
@given(damaged(PACKETS) | st.sampled_from(STRANGE))
def test_damaged_xmp_never_stops_a_photo_or_hides_its_stamp(packet):
    assert panorama.wraps(packet) in (False, True)
    assert xmp.orientation_of(packet) == 1
    smaller = panorama.reframed(packet, np.eye(2, 3), (64, 32), (32, 16))
    for changed in (smaller, xmp.without_location(packet), xmp.without_stale(packet)[0]):
        assert xmp.NAMESPACE.encode() in xmp.split(xmp.stamped(changed, STAMP), 2000)[0]


# Items, and whole files


@cache
def photo(channels=4):
    block = Image.Exif()
    block[274], block[270] = 6, "Manta"
    pixels = np.dstack([dive_picture(24, 16), np.full((16, 24), 200, np.uint8)])[..., :channels]
    packet = packet_of(SPHERE, False, xmp.PANORAMA)
    return Photo(pixels=pixels, format="png", exif=block.tobytes()[6:], xmp=packet)


@settings(max_examples=25)
@given(st.integers(1, 8), st.binary(min_size=1, max_size=40), st.sampled_from([3, 4]))
def test_an_avifs_items_are_read_back(orientation, packet, channels):
    bare = bytes(imagecodecs.avif_encode(np.ascontiguousarray(photo(channels).pixels), speed=10))
    data = items.with_metadata(bare, exif=None, xmp=packet, icc=None, orientation=orientation)
    found = avif.read(items.with_stamp(data, STAMP), lambda width, height: None)
    assert (found.orientation, found.xmp) == (orientation, packet)
    assert np.array_equal(found.pixels, imagecodecs.avif_decode(bare))


@pytest.mark.filterwarnings("ignore")  # the decoders' own, about the damage
@pytest.mark.parametrize("name", ["jpeg", "png", "tiff", "webp", "heic", "avif"])
def test_a_damaged_file_is_refused_by_name_or_can_be_written(tmp_path, name):
    source, copy = tmp_path / f"a.{name}", tmp_path / "copy"
    files.write_photo(photo(3 if name == "jpeg" else 4), source, name, None, STAMP)

    @settings(max_examples=60)
    @given(damaged(st.just(source.read_bytes())))
    def check(data):
        source.write_bytes(data)
        with suppress(UserError):
            found = files.read_photo(source, refuse_large)
            assert found.picture.planes[0].size
            files.copy_photo(source, copy, found.format, STAMP)
            files.write_photo(without_location(found, "png"), copy, "png", None, STAMP)
            files.write_photo(found, copy, "tiff", None, STAMP)

    check()


def refuse_large(width, height):
    if width * height > 1 << 20:
        raise UserError("is too large for a quick test.")


@pytest.mark.parametrize(
    ("suffix", "old", "new"),
    [
        ("png", b"IHDR", None),
        ("avif", b"meta", b"mete"),
        ("tif", b"\0\1\4\0\1", b"\0\1\0\0\1"),  # the width's type
        ("tif", b"\x11\1\4\0", b"\x12\7\4\0"),  # the strips' tag
    ],
)
def test_damage_that_once_reached_a_wrong_index_is_named(tmp_path, suffix, old, new):
    path = tmp_path / f"a.{suffix}"
    Image.new("RGB", (8, 8)).save(path)
    data = path.read_bytes()
    path.write_bytes(data.replace(old, new) if new else data[: data.index(old)])
    with pytest.raises(UserError, match="cut off"):
        files.read_photo(path)


def test_our_own_wrong_key_is_not_called_damage(tmp_path, monkeypatch):
    files.write_photo(photo(), tmp_path / "a.png", "png", None, STAMP)
    monkeypatch.setattr(png, "_described_profile", lambda chunks: {}["mistake"])
    with pytest.raises(KeyError, match="mistake"):
        files.read_photo(tmp_path / "a.png")


@given(st.binary(min_size=1, max_size=30), st.integers(1, 6000))
def test_extended_xmp_is_read_back(piece, times):
    segments = jpeg._xmp_segments(xmp.stamped(None, STAMP), piece * times)
    assert jpeg._extension(segments[::-1]) == piece * times
