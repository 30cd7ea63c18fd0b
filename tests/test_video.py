import signal
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from benchmarks import SAMPLES
from tests.clips import H264, assert_same_packets, clip, first_frame, frame_times, packets, stream
from tests.support import (
    UIE,
    difference,
    dive_picture,
    ffmpeg,
    needs_shared,
    pixels,
    probe,
    running,
    save_dive,
    tags,
    wait_for,
)
from uie_unfold import Correction
from uie_unfold.color.spaces import coded_space
from uie_unfold.evaluation.metrics import psnr


@pytest.mark.parametrize("suffix", ["mp4", "mov", "mkv"])
def test_variable_timing_tracks_chapters_and_tags_survive(uie, suffix):
    Path("a.srt").write_text("1\n00:00:00,200 --> 00:00:00,900\nShark\n")
    Path("meta").write_text(
        ";FFMETADATA1\n[CHAPTER]\nTIMEBASE=1/1000\nSTART=0\nEND=1500\ntitle=Descent\n"
    )
    options = f"-map 1 -map 0 -map 1 -map 2 -map_chapters 3 {H264} -c:a aac -fps_mode vfr "
    options += "-vf select=lt(mod(n\\,7)\\,4) -metadata:s:a:1 language=fra -timecode 01:02:03:04 "
    options += "-metadata creation_time=2024-05-06T07:08:09Z -metadata location=+12.5000-070.2500/ "
    options += "-c:s srt" if suffix == "mkv" else "-c:s mov_text"
    source = clip(f"a.{suffix}", options, seconds=2, inputs="-i a.srt -i meta")
    result = uie("enhance", source, "-o", f"b.{suffix}", "--json").json
    assert result["files"][0]["notes"] == []
    np.testing.assert_allclose(frame_times(f"b.{suffix}"), frame_times(source), atol=0.001)
    for selector in ("a:0", "a:1", "s:0"):
        assert_same_packets(source, f"b.{suffix}", selector)
    written = probe(f"b.{suffix}")
    assert [chapter["tags"]["title"] for chapter in written["chapters"]] == ["Descent"]
    for text in ("2024-05-06T07:08:09", "+12.5000-070.2500/", "01:02:03:04", "fra"):
        assert text in str(written)


@pytest.mark.parametrize(
    ("name", "options", "size", "result"),
    [
        ("a.AVI", "-c:v mjpeg -c:a pcm_u8", (160, 120), "a.mov"),
        ("a.avi", f"{H264} -c:a mp3", (160, 120), "a.mov"),
        ("a.avi", "-c:v mpeg4 -bf 2 -c:a adpcm_ima_wav", (160, 120), "a.mov"),
        ("a.MTS", f"{H264} -c:a ac3 -f mpegts", (160, 120), "a.mp4"),
        ("a.ts", f"{H264} -c:a aac", (160, 120), "a.mp4"),
        ("a.m2ts", f"{H264} -c:a pcm_bluray -ar 48000", (160, 120), "a.mp4"),
        ("a.mkv", "-c:v ffv1 -c:a flac", (161, 121), "a.mkv"),
        ("a.mkv", "-c:v ffv1 -pix_fmt gray -c:a libopus", (161, 121), "a.mkv"),
        ("a.webm", "-c:v libvpx -c:a libvorbis", (160, 120), "a.mp4"),
        ("a.WEBM", "-c:v libvpx-vp9 -cpu-used 8 -c:a libopus", (160, 120), "a.mp4"),
        ("a.mpg", "-c:v mpeg1video -c:a mp2", (160, 120), "a.mp4"),
        ("a.MOD", "-c:v mpeg2video -bf 2 -c:a ac3 -f vob", (160, 120), "a.mp4"),
        ("a.mxf", "-c:v mpeg2video -ar 48000", (160, 120), "a.mov"),
        ("a.wmv", "-c:v wmv2 -c:a wmav2", (160, 120), "a.mp4"),
        ("a.mov", "-c:v prores_ks -c:a pcm_s24le", (160, 120), "a.mov"),
    ],
)
def test_other_containers_keep_every_frame_and_their_sound(uie, name, options, size, result):
    source, result = clip(name, options, size=size), f"out/{result}"
    uie("enhance", source, "-o", "out")
    assert "earlier output" in uie("enhance", Path("out").rename("moved"), "-o", "x").out
    Path("moved").rename("out")
    times = frame_times(result)
    assert len(times) == len(frame_times(source))
    np.testing.assert_allclose(np.diff(times)[1:], 1001 / 30000, atol=0.002)
    assert stream(result)["pix_fmt"] in ("yuv420p", "yuvj420p", "yuv420p10le")
    assert abs(times[0] - float(stream(result, "audio")["start_time"])) < 0.04
    assert len(ffmpeg("-i", result, "-ar", 8000, "-f", "u8", "-")) == pytest.approx(8000, rel=0.1)


def test_a_single_silent_frame_works_and_starts_fast(uie):
    uie("enhance", clip("a.mp4", f"{H264} -an -frames:v 1"), "-o", "b.mp4")
    data = Path("b.mp4").read_bytes()
    assert len(frame_times("b.mp4")) == 1
    assert data.index(b"moov") < data.index(b"mdat")


def test_interlacing_and_pixel_shape_survive(uie):
    source = clip(
        "a.mts", f"{H264} -vf setsar=4/3,setfield=tff -flags +ildct+ilme -top 1 -f mpegts"
    )
    uie("enhance", source, "-o", "b.mp4")
    frame = probe("b.mp4", "-select_streams", "v", "-show_frames")["frames"][5]
    assert (frame["interlaced_frame"], frame["top_field_first"]) == (1, 1)
    assert frame["sample_aspect_ratio"] == "4:3"
    assert first_frame("b.mp4")[..., 0].mean() > dive_picture()[..., 0].mean() + 15


@pytest.mark.parametrize(
    ("matrix", "levels", "form"),
    [
        ("bt709", "tv", "yuv420p"),
        ("smpte170m", "pc", "yuv420p"),
        ("bt709", "tv", "yuv422p10le"),
        ("bt709", "pc", "yuv444p"),
    ],
)
@pytest.mark.parametrize("codec", ["hevc", "prores"])
def test_range_and_matrix_are_honoured_and_tagged(uie, matrix, levels, form, codec):
    options = f"-vf scale=out_color_matrix={matrix}:out_range={levels} -pix_fmt {form} -c:v ffv1 "
    source = clip("a.mkv", f"{options} -colorspace {matrix} -color_range {levels} -an", seconds=0.2)
    uie(
        "enhance",
        source,
        "-o",
        "b.mov",
        "--codec",
        codec,
        "--save-correction",
        "c.json",
        "--quality",
        100,
    )
    expected = Correction.load("c.json").apply(first_frame(source))
    assert abs(first_frame("b.mov").mean((0, 1)) - expected.mean((0, 1))).max() < 1.5
    assert difference(first_frame("b.mov"), expected) < 4.5
    written = stream("b.mov")
    assert written["color_space"] == matrix
    assert written["codec_tag_string"] == ("hvc1" if codec == "hevc" else "apch")
    assert ("10" in written["pix_fmt"]) == ("10" in form or codec == "prores")


@pytest.mark.parametrize(("transfer", "code"), [("arib-std-b67", 18), ("smpte2084", 16)])
def test_hdr_stays_hdr_and_looks_like_its_sdr_twins_result(uie, transfer, code):
    twin = clip("twin.mkv", "-c:v ffv1 -pix_fmt yuv420p -an", seconds=0.2)
    convert = f"zscale=tin=iec61966-2-1:pin=bt709:t={transfer}:p=bt2020:m=bt2020nc:r=tv:npl=203"
    options = f"-vf {convert},format=yuv420p10le -c:v ffv1 -an -color_trc {transfer} "
    source = clip("a.mkv", options + "-color_primaries bt2020 -colorspace bt2020nc", seconds=0.2)
    uie("enhance", source, twin, "-o", "out", "--format", "mp4")
    written = stream("out/a.mp4")
    colors = [written[key] for key in ("pix_fmt", "color_transfer", "color_primaries")]
    assert colors == ["yuv420p10le", transfer, "bt2020"]
    seen, expected = (
        coded_space(9, code).as_srgb(first_frame("out/a.mp4") / 255) * 255,
        first_frame("out/twin.mp4"),
    )
    assert difference(seen, expected) < 12
    assert seen.std() > 0.9 * expected.std()


@pytest.mark.parametrize("name", ["a.mp4", "a.mts"])
def test_an_excerpt_has_its_frames_and_sound(uie, name):
    source = clip(name, f"{H264} -c:a aac -g 40", seconds=9)
    uie("enhance", source, "-o", "b.mp4", "--start", "0:06", "--end", 7.5)
    times, sound = frame_times("b.mp4"), packets("b.mp4", "a")[1]
    assert (len(times), times[0]) == (45, 0)
    assert (sound[0], sound[-1]) == pytest.approx((0, 1.5), abs=0.07)
    assert "no frames" in uie("enhance", source, "-o", "c.mp4", "--start", 99, status=1).err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--codec", "nope"], "no video encoder"),
        (["--preset", "nope"], "no preset"),
        (["--codec", "h264_nvenc", "--preset", "nope"], "h264_nvenc would not start"),
    ],
)
def test_a_wrong_encoder_gets_one_line(uie, options, cause):
    (line,) = uie("enhance", clip("a.mp4"), *options, status=1).err.splitlines()
    assert cause in line


def test_a_playlist_in_disguise_opens_no_other_file(uie):
    Path("b.mp4").write_text(f"ffconcat version 1.0\nfile {clip('a.mp4')}\n")
    assert "is not an MP4" in uie("enhance", "b.mp4", status=1).err


def test_an_interrupted_clip_leaves_nothing(uie):
    source = clip("a.mp4", "-c:v libx264 -preset ultrafast -pix_fmt yuv420p", seconds=60)
    with running(*UIE, "enhance", source, "-o", "out", "--preset", "placebo") as process:
        wait_for(lambda: list(Path("out").glob("*.partial")))
        process.send_signal(signal.SIGINT)
        assert process.wait(60) != 0
    assert not list(Path("out").iterdir())


def test_a_lut_matches_lock_for_photos(uie):
    photo = save_dive(Path("a.png"), 320, 240)
    uie("enhance", photo, "-o", "b.png", "--lock", "--warmth", 0.2, "--denoise", 0)
    uie("lut", "a.png", "-o", "dive.cube", "--warmth", 0.2)
    assert "LUT_3D_SIZE 33" in Path("dive.cube").read_text()
    assert psnr(first_frame("a.png", "lut3d=dive.cube"), pixels("b.png")) > 40


def test_a_lut_matches_lock_for_clips(uie):
    source = clip("a.mp4", size=(1280, 720), options=f"{H264} -colorspace bt709", seconds=0.2)
    uie("enhance", source, "-o", "b.mp4", "--lock", "--quality", 100)
    uie("lut", source, "-o", "dive.cube")
    assert psnr(first_frame(source, "lut3d=dive.cube"), first_frame("b.mp4")) > 40


def test_explain_saves_one_picture(uie):
    uie("explain", save_dive(Path("a.jpg"), 400, 300))
    assert Image.open("a_explained.png").width > 3 * 400
    assert "never replaced" in uie("explain", "a.jpg", "-o", "a.jpg", "--overwrite", status=1).err


@needs_shared
@pytest.mark.parametrize(
    "name",
    [
        "formats/video/max-heromode.mp4",
        "formats/video/dolbyVision-hdr.MOV",
        "formats/video/hlg10-color-test.mp4",
        "formats/video/portrait_4k60.mp4",
        "video/V4361_20211006T162656Z_h265_1sec.mp4",
        "video/aqualoc_snippet.mp4",
        "survey/sparus_snippet.mp4",
    ],
)
def test_real_clips_lose_nothing_unnamed(uie, name):
    source, result = SAMPLES / name, Path("out", Path(name).name)
    notes = uie("enhance", source, "-o", "out", "--preset", "ultrafast", "--json").json["files"][0][
        "notes"
    ]
    np.testing.assert_allclose(frame_times(result), frame_times(source), atol=0.001)
    before, after = probe(source)["streams"], probe(result)["streams"]
    assert len(after) + sum(note.startswith("track") for note in notes) == len(before)
    if any(s["codec_type"] == "audio" for s in before):
        assert_same_packets(source, result, "a")
    names = "-Rotation", "-CreateDate", "-GPSLatitude"
    assert tags(result, *names) == pytest.approx(tags(source, *names), abs=2e-5)  # 16.16 bits
    if "max-heromode" in name:
        with av.open(str(source)) as old, av.open(str(result)) as new:
            assert list(map(bytes, old.demux(old.streams[3]))) == list(
                map(bytes, new.demux(new.streams[2]))
            )
        assert stream(result)["tags"]["timecode"] == stream(source)["tags"]["timecode"]
