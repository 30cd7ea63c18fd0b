"""Make and read small clips with ffmpeg."""

import io
from pathlib import Path

import numpy as np

from tests.support import ffmpeg, pixels, probe, save_dive
from uie_unfold.media.boxes import box, boxes, inside, places

H264 = "-c:v libx264 -preset veryfast -pix_fmt yuv420p"


def clip(name, options=H264, *, seconds=1, size=(160, 120), inputs=""):
    """A still scene with a tone, as input 0 and input 1."""
    source = ["-loop", 1, "-framerate", "30000/1001", "-i", save_dive(Path("still.png"), *size)]
    ffmpeg(
        *source, "-f", "lavfi", "-i", "sine", *inputs.split(), "-t", seconds, *options.split(), name
    )
    return Path(name)


def first_frame(path, *filters, depth="rgb24"):
    chain = ["scale=flags=accurate_rnd+full_chroma_int", f"format={depth}", *filters]
    ffmpeg("-i", path, "-frames:v", 1, "-vf", ",".join(chain), "frame.png")
    return pixels("frame.png")


def stream(path, kind="video"):
    return next(s for s in probe(path)["streams"] if s["codec_type"] == kind)


def frame_times(path):
    found = probe(
        path, "-select_streams", "v:0", "-show_entries", "frame=best_effort_timestamp_time"
    )
    return np.array([float(f.get("best_effort_timestamp_time", "nan")) for f in found["frames"]])


def packets(path, selector):
    entries = "-show_entries", "packet=pts_time,data_hash", "-show_data_hash", "md5"
    found = probe(path, "-select_streams", selector, *entries)["packets"]
    return [p["data_hash"] for p in found], np.array([float(p["pts_time"]) for p in found])


def assert_same_packets(first, second, selector):
    (data, times), (new_data, new_times) = packets(first, selector), packets(second, selector)
    assert data
    assert data == new_data
    np.testing.assert_allclose(times, new_times, atol=0.002)


def with_index(path, change, samples=b""):
    """Change the payload of an MP4's index. `change` also gets the offset of `samples`."""
    data = path.read_bytes()
    index = change(inside(data, b"moov"), len(data) + 8)
    # The new one goes at the end, so that the pictures stay where it says they are.
    old = next(place for place in places(io.BytesIO(data)) if place.kind == b"moov")
    data = data[: old.start + 4] + b"free" + data[old.payload :]
    path.write_bytes(data + box(b"mdat", samples) + box(b"moov", index))
    return path


def traks(path):
    return [p for kind, p in boxes(inside(Path(path).read_bytes(), b"moov")) if kind == b"trak"]


def notes_of(uie, *arguments):
    return uie("enhance", *arguments, "--overwrite", "--json").json["files"][0]["notes"]
