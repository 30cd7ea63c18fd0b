"""Properties of our RTP parser, against a sender written from RFC 3550, 6184 and 7798."""

import struct
from itertools import groupby
from typing import NamedTuple

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.feeds import arrived
from uie_unfold.media.video import payloads, rtp
from uie_unfold.media.video.programs import by_program


class Headers(NamedTuple):
    opening: bytes
    slice: bytes
    aggregate: bytes
    fragment: bytes


H264 = Headers(b"\x67", b"\x41", b"\x78", b"\x5c")
H265 = Headers(b"\x40\x01", b"\x02\x01", b"\x60\x01", b"\x62\x01")


def datagram(payload, number, time=0, *, last=False, source=7, extras=(0, None, 0)):
    contributors, extension, padding = extras
    flags = 0x80 | contributors | (0x10 if extension is not None else 0) | (0x20 if padding else 0)
    data = struct.pack(">BBHII", flags, 96 + 128 * last, number % 2**16, time % 2**32, source)
    data += b"CSRC" * contributors
    if extension is not None:
        data += struct.pack(">HH", 0xBEDE, extension) + b"more" * extension
    return data + payload + (bytes(padding - 1) + bytes([padding]) if padding else b"")


def packed(units, codec, room):
    """Units that fit share a packet, and larger ones are fragmented."""
    size = len(codec.slice)
    for fits, group in groupby(units, lambda unit: len(unit) <= room or unit[:size] != codec.slice):
        group = list(group)
        if fits and len(group) > 1:
            yield codec.aggregate + b"".join(len(unit).to_bytes(2) + unit for unit in group)
        elif fits:
            yield group[0]
        for unit in () if fits else group:
            starts = range(size, len(unit), room - size)
            for at in starts:
                flags = 128 * (at == size) + 64 * (at == starts[-1]) + 1
                yield codec.fragment + bytes([flags]) + unit[at : at + room - size]


class Sent(NamedTuple):
    pictures: list  # the units of each
    datagrams: list
    owners: list  # the picture of each datagram


@st.composite
def streams(draw, least=2, source=7):
    codec, room = draw(st.sampled_from([H264, H265])), draw(st.integers(8, 40))
    number = draw(st.sampled_from([0, 30000, 65530]))
    start, step = draw(st.sampled_from([0, 2**32 - 4000])), draw(st.sampled_from([0, 3000]))
    marked, extras = draw(st.booleans()) or not step, draw(EXTRAS)
    shapes = draw(st.lists(st.lists(st.integers(0, 40), min_size=1, max_size=2), min_size=1))
    sent = Sent([], [], [])
    for index in range(max(least, len(shapes))):
        units = [codec.opening + b"sets"] if index % 4 == 0 else []
        for place, size in enumerate(shapes[index % len(shapes)]):
            body = bytes((index + at) % 256 for at in range(size))
            units.append(codec.slice + bytes([place or 0x80, index]) + body)
        parts = list(packed(units, codec, room))
        for place, part in enumerate(parts, 1):
            last = place == len(parts) and (marked or index >= max(least, len(shapes)) - 1)
            header = number + len(sent.datagrams), start + step * index
            sent.datagrams.append(datagram(part, *header, last=last, source=source, extras=extras))
            sent.owners.append(index)
        sent.pictures.append(units)
    return sent


EXTRAS = st.tuples(st.integers(0, 15), st.none() | st.integers(0, 3), st.integers(0, 9))
# Most random bytes are not RTP, so these have a true header, and often a payload's too.
STARTS = st.sampled_from([b"", *H264, *H265, b"\x7c\x85", b"\x62\x01\x93", b"\x78\0\0"])
PLAUSIBLE = st.builds(
    datagram,
    st.builds(bytes.__add__, STARTS, st.binary(max_size=12)),
    st.integers(0, 12) | st.integers(0, 65535),
    st.integers(0, 2),
    last=st.booleans(),
    source=st.sampled_from([7, 7, 7, 8]),
)
TABLES = st.sampled_from([b"G\x40\0\x10\0\0\xb0", b"G\x50\0\x10\0\x02\xb0", b"G\x40\0\x30"])
JUNK = st.lists(st.binary(max_size=40) | PLAUSIBLE, max_size=60)


def received(datagrams):
    found = []
    for _, group in groupby(rtp.by_sender(datagrams), lambda pair: pair[0]):
        packets = rtp.in_order(data for _, data in group)
        found += [picture.units for picture in payloads.pictures(packets) if picture]
    return found


@given(st.binary(), st.integers(0, 65535), st.integers(0, 2**32 - 1), st.booleans(), EXTRAS)
def test_a_packet_reads_back_whatever_its_header_holds(payload, number, time, last, extras):
    packet = rtp.parse(datagram(payload, number, time, last=last, extras=extras))
    assert packet == ((b"\0\0\0\7", 96), number, time, last, payload)


def test_padding_or_an_extension_longer_than_its_packet_is_refused():
    assert rtp.parse(datagram(bytes(100), 0, extras=(0, None, 1))[:-1] + b"\x80") is None
    assert rtp.parse(datagram(b"", 0, extras=(0, 3, 0))[:-1]) is None


@given(streams())
def test_every_picture_comes_out_and_none_is_held_back(sent):
    assert received(sent.datagrams) == sent.pictures


@given(streams(), st.data())
def test_repeated_and_swapped_packets_change_nothing(sent, data):
    mixed, places = list(sent.datagrams), st.integers(1, len(sent.datagrams))
    for at in data.draw(st.sets(places.map(lambda at: at | 1))):
        mixed[at : at + 2] = mixed[at : at + 2][::-1]
    for at, delay in data.draw(st.lists(st.tuples(places, st.integers(0, 20)), max_size=20)):
        mixed.insert(at + delay, mixed[at - 1])
    assert received(mixed) == sent.pictures


@given(streams(least=20), st.data())
def test_loss_costs_only_the_pictures_that_it_touches(sent, data):
    lost = data.draw(st.sets(st.integers(1, sent.owners.index(12))))
    found = received([one for at, one in enumerate(sent.datagrams) if at not in lost])
    units = [unit for picture in found for unit in picture]
    slices = [unit for unit in units if not unit.endswith(b"sets")]
    every = [unit for picture in sent.pictures for unit in picture]
    assert slices == [unit for unit in every if unit in slices]  # none spliced, or out of order
    touched = {sent.owners[at] for at in lost}
    for index, picture in enumerate(sent.pictures):
        assert index in touched or picture[-1] in slices
    assert found[-6:] == sent.pictures[-6:]


@given(streams(), st.sampled_from([7, 8]).flatmap(lambda source: streams(80, source)))
def test_a_sender_may_restart_with_any_codec_numbers_and_name(first, second):
    # Numbers that were just used look like repeats for a while.
    assert received(first.datagrams[:32] + second.datagrams)[-40:] == second.pictures[-40:]


@given(streams(least=4), JUNK)
def test_strays_between_a_senders_packets_change_nothing(sent, junk):
    strays = [one for one in junk if one[8:12] != (7).to_bytes(4)]
    mixed = sent.datagrams[:2]
    for at, one in enumerate(sent.datagrams[2:]):
        mixed += [*strays[at : at + 1], one]
    assert received(mixed) == sent.pictures


@given(JUNK, streams(least=80))
def test_a_feed_recovers_from_any_bytes(junk, sent):
    assert received(junk + sent.datagrams)[-8:] == sent.pictures[-8:]


@settings(max_examples=50)
@given(JUNK)
def test_arbitrary_bytes_reach_the_decoders_and_give_no_picture(junk):
    assert not any(one.frames for one in arrived(junk))


@given(st.lists(st.builds(bytes.__add__, TABLES, st.binary(min_size=188, max_size=400))))
def test_arbitrary_program_tables_lose_no_piece(pieces):
    passed = iter(piece for _, piece in by_program(pieces))
    assert all(piece in passed for piece in pieces)


def test_a_packet_with_a_damaged_number_does_not_take_a_later_ones_place():
    packets = [datagram(b"\x41\x80", number, last=True) for number in range(100)]
    order, damaged = rtp.Order(), datagram(b"damaged", 90)
    passed = [p for one in (packets[0], damaged, *packets[1:]) for p in order.push(rtp.parse(one))]
    assert passed == list(map(rtp.parse, packets))


def test_a_picture_that_never_ends_is_not_held_for_ever(monkeypatch):
    monkeypatch.setattr(payloads, "_LARGEST", 1000)
    parts = [b"\x67sets", b"\x5c\x81\x80", *[b"\x5c\x01" + bytes(100)] * 20, b"\x5c\x41."]
    assert not received(datagram(part, at, last=at == 22) for at, part in enumerate(parts))
