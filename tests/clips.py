"""Make and read small clips with ffmpeg."""

from pathlib import Path

from tests.support import ffmpeg, pixels, save_dive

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
