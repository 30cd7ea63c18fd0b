"""Log clips, and the `.cube` files that take them to Rec. 709."""

from pathlib import Path

import numpy as np
import pytest

from tests.clips import H264, clip, first_frame, stream
from tests.support import difference, ffmpeg, pixels, save_dive
from uie_unfold import UserError, enhance_files
from uie_unfold.color.lut import Lut, lattice, read_cube
from uie_unfold.image.picture import Picture
from uie_unfold.jobs.log import developed
from uie_unfold.kernels.layouts import Yuv
from uie_unfold.media.video.reader import open_clip
from uie_unfold.render.input_lut import through_lut

MIX = np.array([[0.8, 0.15, 0.05], [0.1, 0.8, 0.1], [0.05, 0.15, 0.8]])
TEN_BITS = "-c:v libx265 -x265-params log-level=none -crf 10 -preset ultrafast"


def to_log(colors):
    return 0.1 + 0.6 * np.log1p(4 * colors @ MIX.T) / np.log(5)


def from_log(colors):
    return np.expm1((colors - 0.1) / 0.6 * np.log(5)) / 4 @ np.linalg.inv(MIX).T


def write_cube(name, change, points=33):
    Path(name).write_text(Lut(change(lattice(points))).cube_text())
    return name


def log_clip(name, options, matrix="bt709"):
    """From normal.mp4, through FFmpeg's own LUT filter."""
    if not Path("normal.mp4").exists():
        clip("normal.mp4", f"{H264} -crf 10", seconds=0.2)
    write_cube("maker.cube", from_log)
    filters = f"format=gbrp16,lut3d={write_cube('to.cube', to_log)},scale=out_color_matrix={matrix}"
    ffmpeg("-i", "normal.mp4", "-vf", filters, *options.split(), name)
    return name


@pytest.mark.parametrize(
    ("options", "matrix"),
    [
        (f"{H264} -crf 10 -colorspace bt709", "bt709"),
        (f"{TEN_BITS} -pix_fmt yuv422p10le -colorspace bt709", "bt709"),
        (
            f"{TEN_BITS} -pix_fmt yuv420p10le -colorspace bt2020nc -color_primaries bt2020 "
            "-color_trc arib-std-b67",
            "bt2020",
        ),
    ],
    ids=["8 bits", "4:2:2", "BT.2020"],
)
def test_a_log_clip_comes_out_as_its_normal_twin_and_is_tagged_rec_709(uie, options, matrix):
    log_clip("log.mov", options, matrix)
    uie("enhance", "normal.mp4", "-o", "twin.mp4", "--quality", 100)
    uie("enhance", "log.mov", "-o", "flat.mp4", "--quality", 100)
    uie("enhance", "log.mov", "--input-lut", "maker.cube", "-o", "out.mp4", "--quality", 100)
    twin = first_frame("twin.mp4")
    assert difference(first_frame("out.mp4"), twin) < 4 < difference(first_frame("flat.mp4"), twin)
    tags = [stream("out.mp4")[f"color_{name}"] for name in ("space", "primaries", "transfer")]
    assert tags == ["bt709"] * 3


def test_uie_lut_writes_one_lut_from_the_log_signal_to_the_locked_result(uie):
    log_clip("log.mp4", f"{H264} -crf 10 -colorspace bt709")
    given = "log.mp4", "--input-lut", "maker.cube"
    uie("enhance", *given, "--lock", "-o", "locked.mp4", "--quality", 100, "--denoise", 0)
    uie("lut", *given, "-o", "both.cube")
    assert difference(first_frame("log.mp4", "lut3d=both.cube"), first_frame("locked.mp4")) < 3
    assert "is an input" in uie("lut", *given, "-o", "maker.cube", "--overwrite", status=1).err


def test_a_frame_keeps_its_turn_and_fields_and_is_itself_left_alone(uie):
    clip("fields.mp4", f"{H264} -vf setfield=tff -flags +ildct+ilme", seconds=0.2)
    ffmpeg("-i", "fields.mp4", "-c", "copy", "-metadata:s:v", "rotate=90", "turned.mp4")
    lut = read_cube(Path(write_cube("negative.cube", lambda colors: 1 - colors, 2)))
    with open_clip(Path("turned.mp4")) as opened:
        frame = next(opened.frames())
        before = frame.to_ndarray(format="rgb24").copy()
        result = developed(frame, lut)
        assert (result.rotation, result.interlaced_frame) == (frame.rotation, True)
        assert (result.pts, result.time_base) == (frame.pts, frame.time_base)
        assert difference(result.to_ndarray(format="rgb24"), 255 - before) < 3
        assert np.array_equal(frame.to_ndarray(format="rgb24"), before)


def test_photos_on_the_same_card_are_not_put_through_it_and_a_new_lut_is_new_work(uie):
    Path("card").mkdir()
    log_clip("card/log.mp4", H264)
    save_dive(Path("card/photo.png"))
    uie("enhance", "card/photo.png", "-o", "plain.png")
    _, photo = sorted(enhance_files("card", "out", input_lut="maker.cube"), key=lambda o: o.input)
    assert "was not applied" in photo.notes[-1]
    assert np.array_equal(pixels(photo.output), pixels("plain.png"))
    assert "2 already done" in uie("enhance", "card", "-o", "out", "--input-lut", "maker.cube").out
    other = uie("enhance", "card", "-o", "out", "--input-lut", "to.cube", "--json", status=1).json
    assert (other["skipped"], other["failed"]) == (1, 1)


def test_the_kernel_is_the_plain_formula():
    rng, layout = np.random.default_rng(0), Yuv(10, 1, 1, True, 0.2126, 0.0722)
    lut, to_yuv = Lut(rng.random((3, 3, 3, 3), np.float32)), layout.from_rgb()[:3]
    colors = np.concatenate([rng.random((9, 37, 3)), rng.integers(0, 3, (9, 37, 3)) / 2])
    samples = np.rint(colors @ to_yuv[:, :3].T + to_yuv[:, 3]).clip(0, 1023)
    planes = [np.ascontiguousarray(plane, "u2") for plane in samples.transpose(2, 0, 1)]
    into = [np.empty_like(plane) for plane in planes]
    through_lut(Picture(planes, yuv=layout), lut, layout, into)
    expected = lut.look_up(samples @ layout.to_rgb[:3, :3].T + layout.to_rgb[:3, 3])
    assert abs(np.dstack(into) - (expected @ to_yuv[:, :3].T + to_yuv[:, 3])).max() < 0.51


def test_looking_up_agrees_with_ffmpeg(uie):
    table = np.random.default_rng(0).random((4, 4, 4, 3))
    lut = read_cube(Path(write_cube("random.cube", lambda _: table)))
    ffmpeg("-i", save_dive(Path("a.png")), "-vf", "lut3d=random.cube", "b.png")
    assert abs(255 * lut.look_up(pixels("a.png") / 255) - pixels("b.png")).max() < 1.1


CORNERS = "".join(f"{r} {g} {b}\n" for b in "01" for g in "01" for r in "01")
HALVES = CORNERS.replace("1", "0.5")


@pytest.mark.parametrize(
    "text",
    [
        f"LUT_3D_SIZE 2\n{HALVES}",
        f'\ufeff# é\r\nTITLE "a # b"\r\n\r\nlut_3d_size\t2 # c\r\n{HALVES}\r\n\r\n',
        f"LUT_3D_SIZE 2\n{HALVES.replace('.', ',')}",
        f"DOMAIN_MIN 0 0 0\nDOMAIN_MAX 2 2 2\nLUT_3D_SIZE 2\n{CORNERS}",
        f"LUT_3D_SIZE 2\nLUT_3D_INPUT_RANGE 0.0 2.0\n{CORNERS}",
        "LUT_1D_SIZE 2\n0 0 0\n5e-1 .5 +0.5\n",
        f"LUT_1D_SIZE 2\nLUT_3D_SIZE 2\n0 0 0\n.5 .5 .5\n{CORNERS}",
    ],
    ids=["plain", "untidy", "commas", "domain", "range", "curves", "shaper"],
)
def test_every_way_of_writing_one_lut_reads_alike(tmp_path, text):
    (tmp_path / "a.CUBE").write_bytes(text.encode())
    colors = np.random.default_rng(0).random((50, 3))
    np.testing.assert_allclose(
        read_cube(tmp_path / "a.CUBE").look_up(colors), colors / 2, atol=1e-6
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "does not begin"),
        (f"0 64 128 192\n{CORNERS}", "does not begin"),
        (f"LUT_3D_SIZE 2\n{CORNERS[6:]}", "has 7 rows"),
        ("LUT_3D_SIZE 2\n0 0\n", "line 2"),
        ("LUT_3D_SIZE 100000\n", "from 2 to 129"),
        (f"LUT_3D_SIZE 2\n{CORNERS.replace('1', '1023')}", "white at 1"),
        (f"LUT_3D_SIZE 2\n{CORNERS.replace('1', 'nan')}", "finite"),
        (f"LUT_3D_SIZE 2\nDOMAIN_MAX 0 0 0\n{CORNERS}", "low to high"),
    ],
)
def test_a_wrong_file_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "a.cube").write_text(text)
    with pytest.raises(UserError, match=rf"a\.cube: .*{cause}"):
        read_cube(tmp_path / "a.cube")
