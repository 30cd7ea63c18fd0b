"""`uie live --record` and `--record-original`."""

import time
from datetime import UTC, datetime
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

from tests.clips import H264, clip, first_frame, frame_times, packets, stream
from tests.feeds import arrived, feeding, is_enhanced, shows, vehicle
from tests.support import ffmpeg, free_port, probe, tags, wait_for
from uie_unfold.jobs.settings import Settings
from uie_unfold.media import xmp
from uie_unfold.media.video import udp
from uie_unfold.media.video.frames import FrameFormat
from uie_unfold.media.video.live_frame import LiveFrame
from uie_unfold.media.video.original import Original
from uie_unfold.media.video.recordings import Recording
from uie_unfold.media.video.sinks import FileSink

SUFFIXES = [".mp4", ".mov", ".mkv", ".ts"]
GREEN = 30, 170, 60


def age(path):
    found = probe(path, "-show_format", "-show_programs")
    named = found["programs"] and found["programs"][0]["tags"]["service_name"]
    date = datetime.fromisoformat(named or found["format"]["tags"]["creation_time"])
    return (datetime.now(UTC) - date).total_seconds()


def checksums(path):
    """Of the decoded pictures."""
    listed = ffmpeg("-i", path, "-an", "-fps_mode", "passthrough", "-f", "framemd5", "-").decode()
    return [line.split()[-1] for line in listed.splitlines() if line[0] != "#"]


def send_on(uie, *arguments, status=0):
    with udp.bound(address := f"udp://127.0.0.1:{free_port()}"):
        return uie("live", *arguments, "--to", address, status=status)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_recording_has_a_date_and_a_stamp_and_the_original_only_a_date(uie, suffix):
    source, result, original = clip("a.mp4", seconds=0.4), Path(f"r{suffix}"), Path(f"o{suffix}")
    send_on(uie, source, "--record", result, "--record-original", original)
    assert 0 <= age(result) < 120 and 0 <= age(original) < 120
    assert xmp.is_stamped(result) and not xmp.is_stamped(original)
    if suffix in (".mp4", ".mov"):
        assert tags(result, "-EnhancedBy")["EnhancedBy"].startswith("uie-unfold")
    assert is_enhanced(first_frame(result))
    assert checksums(original) == checksums(source)
    np.testing.assert_allclose(np.diff(frame_times(original)), 1001 / 30000, atol=0.002)
    assert stream(original, "audio")["codec_name"] == "aac"
    if suffix != ".ts":  # which frames them in another way
        assert packets(original, "v")[0] == packets(source, "v")[0]


def green(width, height, pixel=1, *, turns=0, matrix=6, bits=8, transfer=1):
    form = FrameFormat((width, height), "420", bits, False, matrix, 1, transfer, turns)
    rgb = av.VideoFrame.from_ndarray(np.full((height, width, 3), GREEN, np.uint8))
    frame = rgb.reformat(
        format=form.name, dst_colorspace="ITU709" if matrix == 1 else "ITU601", dst_color_range=1
    )
    form.tag(frame)
    return LiveFrame(frame, form, time.monotonic(), Fraction(pixel))


@pytest.mark.parametrize(
    ("later", "size"),
    [
        (green(120, 120), (120, 120)),
        (green(320, 120, matrix=1, bits=10), (160, 60)),
        (green(160, 120, 2), (160, 60)),
        (green(160, 120, turns=1), (90, 120)),
    ],
)
def test_a_feed_that_changes_shape_is_fitted_and_keeps_its_colours(uie, later, size):
    sink = FileSink(Recording(Path("a.mkv")))
    for frame in (green(160, 120), later):
        sink.send(frame)
    sink.close()
    picture = first_frame("a.mkv", "select=n")
    assert picture.shape == (120, 160, 3)
    assert ((picture[60, :, 1] > 85).sum(), (picture[:, 80, 1] > 85).sum()) == size
    np.testing.assert_allclose(picture[60, 80], GREEN, atol=5)


def test_a_recording_is_as_anamorphic_as_its_feed_and_goes_on_in_a_new_file_as_hdr(uie):
    sink = FileSink(Recording(Path("a.mp4")))
    Path("a-2.mp4").write_text("another dive")
    for frame in (green(160, 120, 2), green(160, 120, bits=10, transfer=18)):
        sink.send(frame)
    sink.close()
    assert stream("a.mp4")["sample_aspect_ratio"] == "2:1"
    assert stream("a-3.mp4")["color_transfer"] == "arib-std-b67"
    assert Path("a-2.mp4").read_text() == "another dive"


def keep(arrivals, name):
    original = Original(Path(name))
    for number, arrival in enumerate(arrivals):
        original.write(arrival, number / 25)
    original.close()


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_transport_stream_is_kept_with_its_sound_through_a_restart(uie, suffix):
    data = clip("a.ts", f"{H264} -c:a aac").read_bytes()
    twice = data * 2
    keep(arrived(twice[at : at + 1316] for at in range(0, len(twice), 1316)), f"o{suffix}")
    assert checksums(f"o{suffix}") == checksums("a.ts") * 2
    assert (np.diff(frame_times(f"o{suffix}")) > 0).all()
    assert len(packets(f"o{suffix}", "a")[0]) > 1.6 * len(packets("a.ts", "a")[0])


@pytest.mark.parametrize("standing", [False, True])
@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_rtp_is_kept_picture_for_picture_with_any_clock(uie, suffix, standing):
    address = f"rtp://127.0.0.1:{free_port()}"
    options = f"-frames:v 25 {H264} {'-bf 0' if standing else ''} a.ts"
    ffmpeg("-f", "lavfi", "-i", "testsrc2=96x64", *options.split())
    with udp.datagrams(address, 0.3) as arriving:
        ffmpeg("-i", "a.ts", "-c", "copy", "-rtpflags", "skip_rtcp", "-f", "rtp", address)
        sent = [one[:4] + bytes(4) + one[8:] if standing else one for one in arriving]
    keep(arrived(sent), f"o{suffix}")
    assert checksums(f"o{suffix}") == checksums("a.ts")
    np.testing.assert_allclose(np.diff(frame_times(f"o{suffix}")), 0.04, atol=0.002)


def test_the_original_goes_on_in_a_new_file_when_the_codec_changes(uie):
    port = free_port()
    files = {"record": Path("r.mp4"), "original": Path("o.mp4")}
    with feeding(f"udp://127.0.0.1:{port}", Settings(), **files) as feed:
        for codec, width in (("h264", 320), ("h265", 352)):
            with vehicle(port, codec, width):
                for _ in range(3):
                    wait_for(lambda: shows(feed, width), 30)  # noqa: B023
    assert feed.recording_error is None
    found = [stream(name) for name in ("o.mp4", "o-2.mp4", "r.mp4")]
    assert [(one["codec_name"], one["width"]) for one in found] == [
        ("h264", 320),
        ("hevc", 352),
        ("h264", 320),
    ]
    assert not is_enhanced(first_frame("o-2.mp4"))


@pytest.mark.parametrize(("codec", "name"), [("mjpeg", "o.ts"), ("libvpx", "o.mov")])
def test_an_original_that_would_not_play_is_an_error(uie, codec, name):
    source = clip("a.mkv", f"-c:v {codec}", seconds=0.2)
    assert "Use an .mkv file" in send_on(uie, source, "--record-original", name, status=1).err


def test_the_original_keeps_a_shape_that_only_its_container_gave(uie):
    ffmpeg("-i", clip("a.mp4", seconds=0.2), "-c", "copy", "-aspect", 2, "wide.mp4")
    send_on(uie, "wide.mp4", "--record-original", "o.mp4")
    assert stream("o.mp4")["sample_aspect_ratio"] == "3:2"


def test_no_recording_replaces_another_file(uie):
    source = clip("a.mp4")
    assert "is an input" in uie("live", source, "--record-original", source, status=1).err
    same = "--record", "b.mp4", "--record-original", "./B.MP4"
    assert "a file each" in uie("live", source, *same, status=1).err
