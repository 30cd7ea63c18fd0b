"""Cameras' data tracks, which stabilisers and map tools read."""

import struct
from pathlib import Path

import numpy as np
import pytest

from benchmarks import SAMPLES
from tests.clips import H264, assert_same_packets, clip, notes_of, packets, traks, with_index
from tests.support import needs_shared, probe, tags
from uie_unfold.media.boxes import box, inside, joined

FORMATS = [b"djmd", b"dbgi", b"rtmd", b"mebx", b"gpmd"]
SAMPLE = b"GPS 12.34567 reading %03d"
DESCRIPTIONS = b"mdia", b"minf", b"stbl", b"stsd"


def table(kind, *numbers):
    return box(kind, struct.pack(f">4x{len(numbers)}I", *numbers))


def with_data(path, form, *, count=20, each=100, start=0, description=1):
    """Add a track of `count` samples of `each` milliseconds, which describes the video."""

    def add(index, offset):
        entry = box(form, struct.pack(">6xH", 1) + box(b"keys", b"what its samples mean"))
        samples = box(b"stsd", struct.pack(">4xI", description) + entry * description)
        samples += table(b"stts", 1, count, each) + table(b"stsc", 1, 1, count, description)
        samples += table(b"stsz", len(SAMPLE % 0), count) + table(b"stco", 1, offset)
        media = table(b"mdhd", 0, 0, 1000, count * each, 0)
        media += box(b"hdlr", bytes(8) + b"meta" + bytes(12) + b"Maker's data\0")
        media += box(b"minf", table(b"nmhd") + box(b"stbl", samples))
        header = table(b"tkhd", 0, 0, 20 + index.count(b"tkhd"), 0, count * each, *[0] * 15)
        edits = table(b"elst", 1, count * each - start, start, 1 << 16)
        parts = (b"edts", edits), (b"tref", box(b"cdsc", (2).to_bytes(4))), (b"mdia", media)
        return index + box(b"trak", header + joined(parts))

    return with_index(path, add, b"".join(SAMPLE % number for number in range(count)))


def filmed(name="a.mp4"):
    """Its sound comes first, so its tracks' IDs change."""
    return clip(name, f"-map 1 -map 0 {H264} -r 20", seconds=2, size=(64, 48))


@pytest.mark.parametrize(("source", "result"), [("mp4", "mp4"), ("mp4", "mov"), ("mov", "mp4")])
def test_each_makers_track_is_kept_packet_for_packet_with_its_description(uie, source, result):
    source, result = filmed(f"a.{source}"), f"b.{result}"
    for form in FORMATS:
        with_data(source, form)
    assert notes_of(uie, source, "-o", result) == []
    assert_same_packets(source, result, "d:0")
    assert sorted(packets(result, "d")[0]) == sorted(packets(source, "d")[0])
    found = [(s["codec_tag_string"], s["tags"]["handler_name"]) for s in probe(result)["streams"]]
    assert found[2:] == [(form.decode(), "Maker's data") for form in FORMATS]
    for old, new in zip(traks(source)[2:], traks(result)[2:], strict=True):
        assert inside(new, *DESCRIPTIONS) == inside(old, *DESCRIPTIONS)
        assert inside(new, b"mdia", b"hdlr")[8:12] == b"meta"
        assert inside(new, b"tref", b"cdsc") == (1).to_bytes(4)


def test_an_excerpt_has_its_own_readings_and_the_one_that_still_holds(uie):
    source = with_data(with_data(filmed(), b"rtmd"), b"mebx", count=1, each=2000)
    with_data(source, b"djmd", count=2)
    (note,) = notes_of(uie, source, "-o", "b.mp4", "--start", 1, "--end", 1.5)
    assert "djmd) has nothing in this part" in note
    data, times = packets("b.mp4", "d:0")
    assert data == packets(source, "d:0")[0][10:15]
    np.testing.assert_allclose(times, np.arange(5) / 10, atol=1e-3)
    assert packets("b.mp4", "d:1")[0] == packets(source, "d:1")[0]
    assert float(probe("b.mp4")["format"]["duration"]) == pytest.approx(0.5, abs=0.05)


def test_a_track_that_an_editor_trimmed_is_kept_and_is_no_damage(uie):
    source = with_data(filmed(), b"mebx", start=350)
    assert notes_of(uie, source, "-o", "b.mp4") == []
    (old, old_times), (new, new_times) = packets(source, "d"), packets("b.mp4", "d")
    assert new[-16:] == old[-16:]
    np.testing.assert_allclose(new_times[-16:], old_times[-16:], atol=1e-3)


@pytest.mark.parametrize(
    ("result", "options", "description"),
    [("b.mp4", ["--remove-location"], 1), ("b.mkv", [], 1), ("b.mp4", [], 2)],
)
def test_a_track_that_is_left_out_is_named(uie, result, options, description):
    source = with_data(filmed(), b"djmd", description=description)
    assert "djmd) was left out" in notes_of(uie, source, "-o", result, *options)[-1]
    assert b"12.34567" not in Path(result).read_bytes()


@needs_shared
def test_an_iphones_tracks_read_the_same(uie):
    source = SAMPLES / "formats/video/dolbyVision-hdr.MOV"
    uie("enhance", source, "-o", "b.mov", "--size", 160)
    names = "-ee", "-G1", "-VideoOrientation", "-LivePhotoInfo", "-MetaFormat"
    assert len(tags(source, *names)) > 3
    assert tags("b.mov", *names) == tags(source, *names)
