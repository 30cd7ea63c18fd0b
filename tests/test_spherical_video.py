"""360° and stereo clips."""

import struct
from pathlib import Path

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tests.clips import H264, clip, first_frame, notes_of, stream, traks, with_index
from tests.support import dive_picture, ffmpeg, probe, tags
from uie_unfold.color.lab import delta_e
from uie_unfold.media.boxes import box, boxes, inside, joined
from uie_unfold.media.video.matroska import add_projection, mesh_boxes
from uie_unfold.media.video.projection import Projection, projection_of

EQUIRECTANGULAR = box(b"equi", bytes(20))
AMBISONICS = box(b"SA3D", struct.pack(">BBIBBI4I", 0, 0, 1, 0, 0, 4, 0, 1, 2, 3))


def version_1(**fields):
    fields |= {"Spherical": "true", "Stitched": "true", "ProjectionType": "equirectangular"}
    fields.setdefault("StitchingSoftware", "Stitcher")
    xml = "".join(f"<GSpherical:{name}>{text}</GSpherical:{name}>" for name, text in fields.items())
    names = 'xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" '
    names += 'xmlns:GSpherical="http://ns.google.com/videos/1.0/spherical/"'
    xml = f"<rdf:SphericalVideo {names}>{xml}</rdf:SphericalVideo>"
    return box(b"uuid", bytes.fromhex("ffcc8263f8554a938814587a02521fdd") + xml.encode())


def version_2(shape=EQUIRECTANGULAR, stereo=0):
    pose = box(b"prhd", struct.pack(">4x3i", 90 << 16, -10 << 16, 0))
    sphere = box(b"svhd", bytes(4) + b"Stitcher\0") + box(b"proj", pose + shape)
    return (box(b"st3d", struct.pack(">4xB", stereo)) if stereo else b"") + box(b"sv3d", sphere)


def marked(path, in_track=b"", in_description=b"", number=1):
    def extended(data, first, *rest):
        if first == b"stsd":
            ((kind, entry),) = boxes(inside(data, first)[8:])
            new = inside(data, first)[:8] + box(kind, entry + in_description)
        else:
            new = extended(inside(data, first), *rest)
        return joined([(kind, new if kind == first else old) for kind, old in boxes(data)])

    def change(index, _):
        children = boxes(index)  # the movie's header, and then its tracks
        trak = extended(children[number][1], b"mdia", b"minf", b"stbl", b"stsd")
        children[number] = b"trak", trak + in_track
        return joined(children)

    return with_index(path, change)


def flat(options=f"{H264} -an"):
    return clip("a.mp4", options, seconds=0.1, size=(256, 128))


def shown(path):
    """What FFmpeg makes of it."""
    return sorted(stream(path)["side_data_list"], key=lambda data: data["side_data_type"])


@pytest.mark.parametrize(
    ("in_track", "in_description"),
    [
        (version_1(), b""),
        (version_1(StereoMode="top-bottom"), b""),
        (b"", version_2(stereo=2)),
        (b"", version_2(box(b"cbmp", bytes(12)))),
    ],
    ids=["version 1", "version 1 in stereo", "version 2 in stereo", "cube"],
)
def test_the_projection_survives_each_container_and_shrinking(uie, in_track, in_description):
    source = marked(flat(), in_track, in_description)
    for step in ("a.mp4 b.mov --size 200", "b.mov c.mkv", "c.mkv d.mp4 --remove-location"):
        before, after, *options = step.split()
        assert "left out" not in str(notes_of(uie, before, "-o", after, *options))
        assert shown(after) == shown(source)
        assert stream(after)["width"] == 200
        assert b" " * 64 not in Path(after).read_bytes()


def test_version_1s_sizes_are_scaled_and_its_crop_reaches_matroska(uie):
    sizes = {"FullPanoWidthPixels": 512, "FullPanoHeightPixels": 128, "CroppedAreaLeftPixels": 64}
    sizes |= {"CroppedAreaImageWidthPixels": 256, "CroppedAreaImageHeightPixels": 128}
    source = marked(flat(f"{H264} -an -metadata:s:v title=Reef"), version_1(**sizes, Timestamp=7))
    uie("enhance", source, "-o", "b.mp4", "--size", 128)
    assert tags("b.mp4", "-XMP:*Pixels") == {name: size // 2 for name, size in sizes.items()}
    uie("enhance", source, "-o", "b.mkv")
    bounds = [shown("b.mkv")[0][f"bound_{side}"] for side in ("left", "right")]
    assert bounds == pytest.approx([64, 192], abs=2)


def test_a_mesh_and_360_degree_sound_are_kept_as_they_are(uie):
    mesh = box(b"mshp", bytes(range(200)))
    source = marked(flat(f"{H264} -c:a aac -ac 4"), b"", version_2(mesh, stereo=2))
    uie("enhance", marked(source, b"", AMBISONICS, number=2), "-o", "b.mp4")
    video, sound = traks("b.mp4")
    assert mesh in video
    assert sound.count(AMBISONICS) == 1
    assert len(probe("b.mp4")["streams"]) == 2


def test_a_mesh_comes_back_out_of_matroska(uie):
    source = marked(flat(), b"", version_2(box(b"mshp", bytes(range(200))), stereo=2))
    uie("enhance", source, "-o", "b.mkv"), uie("enhance", "b.mkv", "-o", "c.mp4")
    shape = version_2(box(b"mshp", bytes(range(200)))).partition(b"proj")[2]
    assert shape in traks("c.mp4")[0]
    assert box(b"st3d", struct.pack(">4xB", 2)) in traks("c.mp4")[0]


@given(st.dictionaries(st.integers(0, 600), st.sampled_from([0, 1, 128, 255]), max_size=8))
def test_a_damaged_matroska_header_gives_a_mesh_or_nothing(with_mesh, changes):
    data = bytearray(with_mesh.read_bytes())
    for at, value in changes.items():
        data[at] = value
    with_mesh.with_stem("damaged").write_bytes(data)
    found = mesh_boxes(with_mesh.with_stem("damaged"), 0)
    assert b"mshp" in found or (changes and not found)


@pytest.fixture(scope="module")
def with_mesh(tmp_path_factory):
    path, room = tmp_path_factory.mktemp("mesh") / "a.mkv", "title=" + " " * 200
    ffmpeg("-f", "lavfi", "-i", "color=s=16x16:d=0.04", "-metadata:s:v", room, path)
    add_projection(path, Projection(b"mshp", b"vertices"))
    return path


def test_a_place_in_the_projections_text_is_removed(uie):
    source = marked(flat(), version_1(StitchingSoftware="Logger at 12.3456, 65.4321"))
    uie("enhance", source, "-o", "b.mp4", "--remove-location")
    assert b"12.3456" not in Path("b.mp4").read_bytes()
    assert shown("b.mp4") == shown(source)


@pytest.mark.parametrize(("eyes", "options"), [(1, []), (1, ["--detail", 1]), (2, [])])
def test_no_seam_is_left_and_both_eyes_agree(uie, eyes, options):
    half = dive_picture(160, 160) * np.linspace(0.5, 1.3, 160)[:, None]
    around = np.roll(np.hstack([half, half[:, ::-1]]).clip(0, 255).astype(np.uint8), 80, axis=1)
    around[:, :16] = around[:, -16:] = around[:, :1]
    Image.fromarray(np.hstack([around] * eyes)).save("a.png")
    ffmpeg("-i", "a.png", *H264.split(), "-qp", 0, "a.mp4")

    def seam():
        uie("enhance", "a.mp4", "-o", "b.mp4", "--quality", 100, "--overwrite", *options)
        frame = first_frame("b.mp4") / 255
        return delta_e(frame[:, 0], frame[:, 319]).mean(), frame

    as_flat = seam()[0]
    marked(Path("a.mp4"), b"", version_2(stereo=2 * (eyes - 1)))
    as_sphere, frame = seam()
    assert as_sphere < 1.5 < as_flat
    assert delta_e(frame[:, :320], frame[:, -320:]).mean() < 1.5


KINDS = b"st3d sv3d proj prhd equi cbmp mshp".split()
NESTED = st.recursive(
    st.binary(max_size=24),
    lambda inner: st.lists(st.tuples(st.sampled_from(KINDS), inner), max_size=3).map(joined),
)
SIZES = ["FullPanoWidthPixels", "CroppedAreaImageWidthPixels", "CroppedAreaLeftPixels"]


@given(NESTED, st.dictionaries(st.sampled_from(SIZES), st.integers(-9, 10**40)))
def test_whatever_projection_is_read_can_be_written_and_read_again(data, sizes):
    frame = av.VideoFrame(2, 2)
    description = data + box(b"sv3d", box(b"proj", data))
    found = projection_of(frame, description, version_1(**sizes)).resized(0.5, 0.5)
    assert projection_of(frame, found.boxes(), b"").boxes() == found.boxes()
