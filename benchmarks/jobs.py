"""Whole commands on awkward inputs: many small files, 4K HDR, and estimates from a long clip."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import inputs, memory, photos
from benchmarks.inputs import FFMPEG, UIE, run
from benchmarks.speed import CODEC_ONLY, duration, once
from uie_unfold.cli.output import show_table
from uie_unfold.jobs.lock import estimate_lock
from uie_unfold.jobs.settings import Settings
from uie_unfold.jobs.survey import estimate_survey
from uie_unfold.kernels.threads import cores


def _time(*command: object) -> str:
    return duration(once(partial(run, *command)))


def _time_and_peak(*command: object) -> str:
    peaks = []
    seconds = once(lambda: peaks.append(memory.peak_of(*command)))
    return f"{duration(seconds)} and {peaks[0]}"


def small_files(scratch: Path, count: int = 10_000) -> Iterator[list[str]]:
    card = inputs.folder(scratch / "card", inputs.photo(scratch / "a.jpg", 320, 240), count)
    ours = *UIE, "enhance", card, "-o", scratch / "out"
    floor = sys.executable, CODEC_ONLY, "imagecodecs", cores(), scratch / "floor", *card.iterdir()
    yield [f"{count:,} JPEGs of 320×240", _time(*ours), f"imagecodecs: {_time(*floor)}"]
    yield ["The same again, all done", _time(*ours), ""]


def hdr(scratch: Path) -> Iterator[list[str]]:
    encoder = "-c:v", "libx265", "-x265-params", "log-level=error", "-pix_fmt", "yuv420p10le"
    tags = "-color_primaries", "bt2020", "-color_trc", "arib-std-b67", "-colorspace", "bt2020nc"
    plain, clip = inputs.clip(scratch / "4k.mp4", 3840, 2160, 1), scratch / "hlg.mp4"
    run(*FFMPEG, "-i", plain, *encoder, "-preset", "ultrafast", *tags, clip)
    ours = _time_and_peak(*UIE, "enhance", clip)
    floor = _time_and_peak(*FFMPEG, "-i", clip, *encoder, "-preset", "veryfast", "-crf", 18, plain)
    yield ["1 s of 4K 10-bit HLG", ours, f"FFmpeg: {floor}"]


def long_clip(scratch: Path) -> Iterator[list[str]]:
    short = inputs.clip(scratch / "short.mp4", 1920, 1080, 2)
    clip = inputs.repeated(scratch / "long.mp4", short, 300)
    yield ["`uie lut`, 10 min of 1080p", _time(*UIE, "lut", clip, "-o", scratch / "a.cube"), ""]
    estimate_lock([short], Settings())  # loads and compiles what the rest of a run needs anyway
    for name, estimate in (("`--lock`", estimate_lock), ("`--survey`", estimate_survey)):
        yield [f"What {name} adds to it", duration(once(partial(estimate, [clip], Settings()))), ""]
    chart = "-loop", 1, "-i", list(photos.charts())[-1], "-t", 2, "-vf", "scale=-2:1080"
    run(*FFMPEG, *chart, "-preset", "veryfast", "-pix_fmt", "yuv420p", short)
    calibrate = *UIE, "calibrate", inputs.repeated(clip, short, 300), "--time", "9:00"
    yield ["`uie calibrate` at 9:00 of one", _time(*calibrate), ""]


def report() -> None:
    with TemporaryDirectory() as name:
        rows = [row for part in (small_files, hdr, long_clip) for row in part(Path(name))]
    show_table(["Work", "Ours", "The codec alone"], rows)
