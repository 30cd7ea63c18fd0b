"""An excerpt is dated by its own first frame."""

from fractions import Fraction
from itertools import zip_longest
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.clips import H264, clip, stream
from tests.support import exiftool, ffmpeg, probe, tags
from uie_unfold.media.boxes import box
from uie_unfold.media.video.dates import later, later_timecode

NTSC = Fraction(30000, 1001)
DATED = "-metadata creation_time=2025-12-31T23:59:58Z"


@pytest.mark.parametrize(
    ("source", "result"),
    [("mp4", "mp4"), ("mov", "mkv"), ("mkv", "mov"), ("mkv", "mkv"), ("mxf", "mov")],
)
def test_the_date_and_the_timecode_move_on(uie, source, result):
    codec = "-c:v mpeg2video -ar 48000" if source == "mxf" else f"{H264} -c:a aac"
    clip(f"a.{source}", f"{codec} {DATED} -timecode 01:00:58;00", seconds=3.3, size=(64, 48))
    uie("enhance", f"a.{source}", "-o", f"b.{result}", "--start", 3)
    written = str(probe(f"b.{result}"))
    assert "2026-01-01T00:00:01" in written
    assert "01:01:01;02" in written  # 90 frames on, past a minute that drops two numbers
    assert "23:59:58" not in written
    assert "01:00:58" not in written


@pytest.mark.parametrize("options", [[], ["--remove-location"]])
def test_dates_in_keys_boxes_and_xmp_move_on_but_not_those_in_a_title(uie, options):
    source, when = clip("a.mov", f"{H264} {DATED}", seconds=2.2), "2025:06:01 10:20:00+02:00"
    names = ["Keys:CreationDate", "XMP:CreateDate", "XMP-dc:Date"]
    if not options:
        names += ["UserData:DateTimeOriginal", "ItemList:ContentCreateDate", "XMP:DateTimeOriginal"]
    title, timecode = "Dive of 2025-06-01 10:20:00", "-XMP:StartTimecodeTimeValue"
    written = *(f"-{name}={when}" for name in names), f"{timecode}=10:20:00:00"
    exiftool("-overwrite_original", *written, f"-Keys:Title={title}", source)
    sony = box(b"meta", bytes(4) + box(b"xml ", b'<CreationDate value="2025-06-01T10:20:00Z"/>'))
    source.write_bytes(source.read_bytes() + sony)
    uie("enhance", source, "-o", "b.mov", "--start", 2, *options)
    found = tags("b.mov", "-G1", "-a", *(f"-{name}" for name in names))
    assert list(found.values()) == ["2025:06:01 10:20:02+02:00"] * len(names)
    assert tags("b.mov", "-Title") == {"Title": title}
    if not options:
        assert b'value="2025-06-01T10:20:02Z"' in Path("b.mov").read_bytes()
        assert list(tags("b.mov", timecode).values()) == ["10:20:02:00"]


@pytest.mark.parametrize(("seconds", "wanted"), [("01456789", 39), ("00000000", 37), ("0", 37)])
def test_avchds_date_moves_on(uie, seconds, wanted):
    """Its key frames' dates run on (with a pause), stand still, or are not repeated."""
    options, key = f"{H264} -an -r 25 -g 25 -bf 0 -sc_threshold 0", b"\0\0\1\x65"
    data, *groups = clip("a.h264", options, seconds=8, size=(64, 48)).read_bytes().split(key)
    mark = "000001 060520 17ee8c60f84d11d98cd60800200c9a66 4d44504d"
    for group, second in zip_longest(groups, seconds):
        dated = bytes.fromhex(f"{mark} 02 1804202506 190110203{second} 0080") if second else b""
        data += dated + key + group
    Path("a.h264").write_bytes(data)
    ffmpeg("-r", 25, "-i", "a.h264", "-c", "copy", "-f", "mpegts", "a.mts")
    uie("enhance", "a.mts", "-o", "b.mp4", "--start", 7)
    assert tags("b.mp4", "-DateTimeOriginal", "-QuickTime:CreateDate") == {
        "DateTimeOriginal": f"2025:06:01 10:20:{wanted}+02:00",
        "CreateDate": f"2025:06:01 08:20:{wanted}",
    }


def test_a_clip_that_is_only_cut_short_keeps_its_date(uie):
    source = clip("a.mp4", f"{H264} {DATED} -timecode 01:00:58:00")
    uie("enhance", source, "-o", "b.mp4", "--end", 0.3)
    found = stream("b.mp4")["tags"]
    assert (found["creation_time"][11:19], found["timecode"]) == ("23:59:58", "01:00:58:00")


@pytest.mark.parametrize(
    ("start", "frames", "rate", "wanted"),
    [
        ("00:00:59;29", 1, NTSC, "00:01:00;02"),
        ("00:00:59;28", 1, NTSC, "00:00:59;29"),
        ("00:09:59;29", 1, NTSC, "00:10:00;00"),
        ("00:00:00;00", 107892, NTSC, "01:00:00;00"),
        ("00:00:59;59", 1, 2 * NTSC, "00:01:00;04"),
        ("00:00:59:29", 1, NTSC, "00:01:00:00"),
        ("23:59:59:24", 2, Fraction(25), "00:00:00:01"),
        ("220:69:233;230", 1, NTSC, None),
    ],
)
def test_timecode_counts_as_smpte_does(start, frames, rate, wanted):
    assert later_timecode(start, float(frames / rate), rate) == wanted


@given(st.from_regex(rb"\A[^\n]{0,4}20\d\d-?\d\d-?\d\dT[\d:.]{4,16}\Z"), st.floats(0, 1e6))
def test_moving_dates_never_changes_a_boxs_size(data, seconds):
    assert len(later(data, seconds)) == len(data)
