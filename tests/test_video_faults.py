"""Clips that are odd or damaged: no frame is lost in silence, and no sound slips."""

from pathlib import Path

import numpy as np
import pytest

from tests.clips import H264, clip, first_frame, frame_times, packets, stream
from tests.support import ffmpeg, probe
from uie_unfold.jobs.still import read_still
from uie_unfold.media.video import writer
from uie_unfold.media.video.decode import Decoder
from uie_unfold.media.video.reader import open_clip

X265 = "-c:v libx265 -preset ultrafast -x265-params log-level=none:keyint=25"
STEP = 2  # levels of grey from one frame to the next
PERIOD = 100  # frames


def counted(name, options=H264, seconds=6):
    """25 frames a second, each as grey as its number; a beep starts each second."""
    frames = f"nullsrc=s=64x48:r=25,geq=lum=20+{STEP}*mod(N\\,{PERIOD}):cb=128:cr=128"
    beeps = "aevalsrc=sin(4000*t)*lt(mod(t\\,1)\\,0.1):s=48000"
    inputs = "-f", "lavfi", "-i", frames, "-f", "lavfi", "-i", beeps
    ffmpeg(*inputs, "-t", seconds, *options.split(), name)
    return Path(name)


def numbers(path):
    raw = ffmpeg(
        "-i", path, "-fps_mode", "passthrough", "-pix_fmt", "yuv420p", "-f", "rawvideo", "-"
    )
    frames = np.frombuffer(raw, np.uint8).reshape(-1, 64 * 48 * 3 // 2)[:, : 64 * 48]
    return np.rint((frames.mean(1) - 20) / STEP).astype(int).tolist()


def beeps(path):
    """When each starts."""
    fill = "aresample=8000:async=1:first_pts=0:min_hard_comp=0.005"
    raw = ffmpeg("-copyts", "-i", path, "-af", fill, "-ac", 1, "-f", "s16le", "-")
    loud = np.flatnonzero(abs(np.frombuffer(raw, np.int16).astype(int)) > 12000) / 8000
    return loud[np.diff(loud, prepend=-1) > 0.3]


def assert_in_step(path, tolerance=0.045):
    seconds = frame_times(path)[np.array(numbers(path)) % 25 == 0]
    heard = beeps(path)
    assert len(heard) >= len(seconds) - 1 > 0
    assert abs(heard[:, None] - seconds).min(1).max() < tolerance


def copy(uie, source, *options, status=0):
    """Strength 0, so that frames keep their numbers."""
    command = "enhance", source, "-o", "b.mp4", "--strength", 0, "--overwrite", "--json"
    return uie(*command, *options, status=status).json["files"][0]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("wraps.ts", f"{H264} -output_ts_offset 95440"),
        ("long.ts", f"{H264} -g 250 -sc_threshold 0"),
        ("long.mpg", "-c:v mpeg2video -g 300 -bf 2 -q:v 2"),
        ("open.mp4", f"{H264} -x264-params open-gop=1:keyint=30:b-adapt=0:scenecut=0"),
        ("open.mkv", f"{X265} -c:a aac"),
        ("refresh.ts", f"{H264} -x264-params intra-refresh=1:keyint=25"),
        ("xvid.avi", "-c:v libxvid -bf 2 -q:v 2 -c:a pcm_s16le"),
        ("divx.avi", "-c:v mpeg4 -bf 2 -q:v 2 -c:a pcm_s16le"),
        ("a.wmv", "-c:v wmv2 -q:v 2"),
        ("a.mxf", "-c:v mpeg2video -q:v 2 -bf 2"),
    ],
)
def test_a_valid_clip_gives_exactly_its_frames_whole_or_in_part(uie, name, options):
    source, tolerance = counted(name, options, 10), 0.06 if "wmv" in name else 0.045
    copy(uie, source)
    assert numbers("b.mp4") == numbers(source)
    copy(uie, source, "--start", 6.9, "--end", 9.3)
    found = numbers("b.mp4")
    assert found == [n % PERIOD for n in range(found[0], found[0] + 60)]
    assert abs(found[0] - 73) <= 1
    assert_in_step("b.mp4", tolerance)
    assert read_still(source, 7.5).pixels.mean() == pytest.approx(
        (4 + STEP * 87) * 255 / 219, abs=4
    )
    uie("lut", source, "-o", "a.cube")


def test_a_lossless_trim_of_an_open_gop_is_not_damaged(uie):
    source = counted("a.mp4", f"{H264} -x264-params open-gop=1:keyint=30:b-adapt=0:scenecut=0")
    for name in ("trim.mp4", "trim.mkv"):
        ffmpeg("-ss", 3, "-i", source, "-c", "copy", name)
        copy(uie, name)
        assert numbers("b.mp4") == numbers(name)


@pytest.mark.parametrize(
    ("suffix", "offset"), [("ts", 0), ("ts", 4.1), ("ts", 500), ("mpg", 0), ("mpg", 500)]
)
def test_joined_recordings_follow_each_other_in_step(uie, suffix, offset):
    options = f"{H264} -c:a aac" if suffix == "ts" else "-q:v 2"
    parts = (
        counted(f"{n}.{suffix}", f"{options} -output_ts_offset {n * offset}", 4) for n in (0, 1)
    )
    source = Path(f"a.{suffix}")
    source.write_bytes(b"".join(part.read_bytes() for part in parts))
    copy(uie, source)
    assert numbers("b.mp4") == 2 * list(range(100))
    assert frame_times("b.mp4")[-1] < 8.3
    assert_in_step("b.mp4")
    copy(uie, source, "--start", 5, "--end", 7)
    assert numbers("b.mp4")[0] == pytest.approx(24, abs=4)
    assert read_still(source).duration == pytest.approx(8, abs=0.3)


def test_a_joined_recording_with_other_tracks_is_not_lost_in_silence(uie):
    first = counted("1.ts", H264, 10).read_bytes()
    second = counted("2.ts", f"{H264} -mpegts_start_pid 900", 10).read_bytes()
    Path("a.ts").write_bytes(first + second)
    assert "cut off at 10.0 s" in copy(uie, "a.ts", status=1)["error"]


def test_a_change_of_shape_gets_bars_and_no_squashing(uie):
    parts = (clip(f"{w}.ts", f"{H264} -an", size=(w, h)) for w, h in ((160, 120), (320, 180)))
    Path("a.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert "changes its size" in copy(uie, "a.ts")["notes"][0]
    lit = first_frame("b.mp4", "select=eq(n\\,45)").mean((1, 2)) > 20
    assert (lit.sum(), lit[0], lit[-1]) == (90, False, False)


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_an_excerpt_keeps_the_subtitle_that_is_already_showing(uie, suffix):
    Path("a.srt").write_text("1\n00:00:01,000 --> 00:00:08,000\nShark\n")
    codec = "mov_text" if suffix == "mp4" else "srt"
    options = f"{H264} -g 15 -map 0 -map 2 -c:s {codec}"
    source = clip(f"a.{suffix}", options, seconds=9, size=(64, 48), inputs="-i a.srt")
    uie("enhance", source, "-o", f"b.{suffix}", "--start", 6)
    lines = ffmpeg("-i", f"b.{suffix}", "-f", "srt", "-").decode()
    assert "00:00:00,000 --> 00:00:01,99" in lines
    assert "Shark" in lines


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", f"{H264} -movflags faststart"),
        ("a.mp4", f"{H264} -movflags frag_keyframe+empty_moov"),
        ("a.mkv", H264),
        ("a.mkv", X265),
        ("a.avi", H264),
        ("a.avi", "-c:v mjpeg -q:v 5"),
        ("a.mts", H264),
        ("a.ts", f"{X265} -c:a aac"),
    ],
)
@pytest.mark.parametrize("harm", ["cut", "zeroed"])
def test_a_damaged_clip_is_recovered_and_an_excerpt_that_avoids_it_is_clean(
    uie, name, options, harm
):
    data = clip(name, f"{options} -g 15 -vf noise=alls=20:allf=t", seconds=3).read_bytes()
    middle = len(data) // 2 + 7
    rest = (bytes(3000) + data[middle + 3000 :]) * (harm == "zeroed")
    Path(name).write_bytes(data[:middle] + rest)
    for _ in ("first run", "rerun"):
        outcome = copy(uie, name, status=1)
        assert outcome["status"] == "recovered"
        assert " at 1." in outcome["error"]
    decodable = int(
        probe(name, "-count_frames", "-select_streams", "v", "-show_streams")["streams"][0][
            "nb_read_frames"
        ]
    )
    assert len(frame_times("b.mp4")) >= decodable - 1 > 30
    assert copy(uie, name, "--end", 1)["status"] == "enhanced"
    if harm == "zeroed":
        assert copy(uie, name, "--start", 2.55)["status"] == "enhanced"


@pytest.mark.parametrize("sound", ["aac", "mp2"])
def test_sound_stays_in_step_after_lost_packets(uie, sound):
    data = counted("a.ts", f"{H264} -g 25 -c:a {sound}").read_bytes()
    cut = len(data) // 188 * 4 // 10 * 188
    Path("a.ts").write_bytes(data[:cut] + data[cut + 30 * 188 :])
    assert "damaged at 2." in copy(uie, "a.ts", status=1)["error"]
    assert beeps("b.mp4")[-1] == pytest.approx(frame_times("b.mp4")[-25], abs=0.045)


def test_an_mp4_with_no_index_names_a_repair_tool(uie):
    data = clip("a.mp4").read_bytes()
    Path("a.mp4").write_bytes(data[: data.rindex(b"moov") - 100])
    assert "untrunc" in uie("enhance", "a.mp4", status=1).err


def test_frames_that_the_decoder_swallows_are_reported(uie, monkeypatch):
    attempt = Decoder._attempt
    lossy = lambda *a: [f for f in attempt(*a) if not 2 <= f.time < 2.5]  # noqa: E731
    monkeypatch.setattr(Decoder, "_attempt", lossy)
    assert "damaged at 2.0–2.5 s" in copy(uie, counted("a.mp4"), status=1)["error"]


def test_frames_that_the_encoder_swallows_fail_the_clip(uie, monkeypatch):
    write = writer.ClipWriter.write
    monkeypatch.setattr(
        writer.ClipWriter, "write", lambda self, frame: frame and write(self, frame)
    )
    assert "frames in the encoder" in copy(uie, counted("a.mp4"), status=1)["error"]


def test_pcm_sound_in_an_mp4_becomes_sound_that_phones_play(uie):
    source = clip("a.mov", f"{H264} -c:a pcm_s16be").rename("a.mp4")
    assert "converted to AAC" in copy(uie, source)["notes"][-1]
    assert stream("b.mp4", "audio")["codec_name"] == "aac"
    assert len(packets("b.mp4", "a")[0]) > 40


def test_a_tag_that_is_not_utf8_is_no_obstacle(uie):
    data = clip("a.mkv", f"{H264} -metadata title=Recif").read_bytes()
    Path("a.mkv").write_bytes(data.replace(b"Recif", b"R\xe9cif"))
    assert copy(uie, "a.mkv")["status"] == "enhanced"


@pytest.mark.parametrize(
    ("size", "coded", "options", "wanted"),
    [
        ((192, 108), H264, ["--size", 104], (104, 60)),
        ((192, 108), "-c:v mpeg2video -pix_fmt yuv422p", ["--size", 90], (90, 52)),
        ((108, 192), H264, ["--size", 90], (50, 88)),
        ((192, 108), H264, ["--size", 104, "--codec", "prores"], (104, 60)),
        ((160, 90), "-c:v prores_ks", ["--codec", "h264"], (160, 92)),
        ((161, 91), "-c:v ffv1 -pix_fmt yuv444p", [], (162, 92)),
        ((160, 90), "-c:v prores_ks", ["--codec", "prores"], (160, 90)),
    ],
)
def test_an_interlaced_clip_takes_any_size_and_keeps_its_fields(uie, size, coded, options, wanted):
    fields = "-vf format=yuv444p,geq=lum=60+100*mod(Y\\,2):cb=128:cr=128,setfield=tff"
    fields += " -flags +ildct+ilme -top 1"
    source = clip("a.mkv", f"{coded} {fields} -q:v 1 -an", seconds=0.1, size=size)
    uie("enhance", source, "-o", "b.mov", "--strength", 0, *options)
    frame = probe("b.mov", "-select_streams", "v", "-show_frames")["frames"][1]
    assert (frame["width"], frame["height"]) == wanted
    assert (frame["interlaced_frame"], frame["top_field_first"]) == (1, 1)
    rows = first_frame("b.mov")[:-2].mean((1, 2))
    assert (rows[1::2] - rows[::2]).min() > 90


def test_interlacing_that_hevc_drops_is_named(uie):
    source = clip("a.mts", f"{H264} -vf setfield=tff -flags +ildct+ilme -f mpegts", seconds=0.3)
    assert "interlaced" in str(copy(uie, source, "--codec", "hevc")["notes"])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", f"{H264} -g 30"),
        ("a.ts", f"{H264} -g 30 -flags +ildct+ilme"),
        ("a.mkv", f"{H264} -g 30 -x264-params open-gop=1"),
        ("a.avi", "-c:v mpeg4 -q:v 2 -g 30"),
    ],
)
def test_samples_of_a_clip_come_from_their_own_times(uie, name, options):
    ramp = "color=s=64x48:r=30:d=8,geq=lum=16+25*T:cb=128:cr=128"
    ffmpeg(
        "-f", "lavfi", "-i", ramp, *options.split(), "-sc_threshold", 10**9 * ("avi" in name), name
    )
    times = [0.2, 1.5, 1.6, 7.5]

    def shown(frames):
        return [(frame.to_ndarray()[:48].mean() - 16) / 25 for frame in frames]

    with open_clip(Path(name)) as opened:
        assert shown(opened.frames_at(times)) == pytest.approx(times, abs=0.1)
    with open_clip(Path(name)) as opened:
        keys = shown(map(opened.key_frame, [*times, 0.2]))
    assert keys == pytest.approx([0, 1, 1, 7, 0], abs=0.15)
