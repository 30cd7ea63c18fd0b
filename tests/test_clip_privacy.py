"""`--remove-location` on clips whose free text holds coordinates."""

from pathlib import Path

import pytest

from tests.clips import H264, clip, notes_of
from tests.support import exiftool, ffmpeg, probe

PLACE = "12.3456 N 65.4321 E"
TEXTS = f""";FFMETADATA1
title=Reef at {PLACE}
location_title=Dahab
model=Phone 9
[CHAPTER]
TIMEBASE=1/1000
START=0
END=200
title=Descent
LOCATION=Dahab +12.3456+065.4321/
[CHAPTER]
TIMEBASE=1/1000
START=200
END=400
title=Wreck, {PLACE}
"""


@pytest.mark.parametrize(
    ("source", "result"), [("mkv", "mkv"), ("mkv", "mp4"), ("mp4", "mp4"), ("mov", "mkv")]
)
def test_only_text_without_coordinates_is_kept(uie, source, result):
    Path("meta").write_text(TEXTS)
    Path("dji.srt").write_text("1\n00:00:00,000 --> 00:00:00,300\n[latitude: 12.3456]\n")
    options = f"{H264} -c:a aac -map 0 -map 1 -map 2 -map_metadata 3 -map_chapters 3 "
    options += "-metadata:s title=12.3456,65.4321 -metadata:s handler_name=12.3456,65.4321 "
    attached = "-c:s srt -attach dji.srt -metadata:s:t mimetype=text/plain"
    options += attached if source == "mkv" else "-c:s mov_text"
    path = clip(f"a.{source}", options, seconds=0.4, inputs="-i dji.srt -i meta")
    if source != "mkv":
        exiftool("-overwrite_original", f"-XMP:Source={PLACE}", "-XMP:Title=Manta", path)
    notes = notes_of(uie, path, "-o", f"b.{result}", "--remove-location")
    data = Path(f"b.{result}").read_bytes()
    assert [text for text in (b"12.3456", b"65.4321", b"Dahab") if text in data] == []
    assert b"Phone 9" in data if source == "mkv" else b"Manta" in data
    chapters = probe(f"b.{result}")["chapters"]
    assert [chapter["tags"]["title"] for chapter in chapters] == ["Descent", "Chapter 2"]
    assert sum("was left out" in note for note in notes) == 1 + (source == "mkv")


def test_tags_within_the_sounds_own_header_are_removed(uie):
    sound = clip("sound.mka", "-map 1 -c:a libvorbis", seconds=0.3)
    sound.write_bytes(sound.read_bytes().replace(b"Xiph.Org libVorbis ", PLACE.encode()))
    ffmpeg("-i", clip("silent.mkv", f"{H264} -an", seconds=0.3), "-i", sound, "-c", "copy", "a.mkv")
    assert b"12.3456" in Path("a.mkv").read_bytes()
    assert "converted to AAC" in notes_of(uie, "a.mkv", "-o", "b.mkv", "--remove-location")[-1]
    assert b"12.3456" not in Path("b.mkv").read_bytes()
