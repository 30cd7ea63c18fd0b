"""Our time beside a yardstick's. The two take turns, so both meet the same machine."""

import shutil
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import torch

import uie_unfold
from benchmarks import inputs
from benchmarks.inputs import FFMPEG, REEF, UIE, run
from uie_unfold.cli.output import show_table
from uie_unfold.jobs.settings import Settings
from uie_unfold.jobs.video import corrections, rendered
from uie_unfold.kernels import compiled
from uie_unfold.kernels.threads import cores
from uie_unfold.media.video.frames import FrameFormat
from uie_unfold.media.video.reader import open_clip
from uie_unfold.network.config import NetworkConfig
from uie_unfold.network.unfolding import UnfoldingNetwork
from uie_unfold.render.recipe import Recipe
from uie_unfold.render.temporal import History

Timer = Callable[[], float]  # seconds
CODEC_ONLY = Path(__file__).with_name("codec_only.py")
FAST = "imagecodecs"


@dataclass(frozen=True)
class Race:
    work: str
    ours: Timer
    yardstick: str
    theirs: Timer
    goal: float  # the most that ours / theirs should be

    def row(self, rounds: int) -> list[str]:
        times = [(self.ours(), self.theirs()) for _ in range(rounds)]
        ours, theirs = map(statistics.median, zip(*times, strict=True))
        ratios = [_ratio(ours / theirs, self.goal), _ratio(self.goal, self.goal)]
        return [self.work, duration(ours), self.yardstick, duration(theirs), *ratios]


def duration(seconds: float) -> str:
    return f"{1000 * seconds:.3g} ms" if seconds < 1 else f"{seconds:.3g} s"


def _ratio(ratio: float, goal: float) -> str:
    return f"{ratio:.3g}× the time" if goal > 1 else f"{1 / ratio:.3g}× faster"


def once(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def typical(work: Callable[[], object], calls: int = 41) -> Timer:
    return lambda: statistics.median(once(work) for _ in range(calls))


def command(output: Path, *arguments: object) -> Timer:
    """Start-up included. `output` is a folder that the command fills."""

    def timer() -> float:
        shutil.rmtree(output, ignore_errors=True)
        return once(partial(run, *arguments))

    return timer


def grayworld_frame(clip: Path, frames: int = 60) -> float:
    """What the filter, with the conversions that it needs, adds to decoding a frame."""
    decode = *FFMPEG, "-i", clip, "-an", "-frames:v", frames, "-pix_fmt", "yuv420p"
    plain, filtered = (
        once(partial(run, *decode, "-vf", name, "-f", "null", "-"))
        for name in ("null", "grayworld")
    )
    return (filtered - plain) / frames


def stream_frame(path: Path, count: int = 90) -> float:
    """Estimating, smoothing and applying, on frames that are already decoded."""
    with open_clip(path) as clip:
        frames = list(islice(clip.frames(), count))
        form = FrameFormat.of(frames[0])
        time.sleep(0.2)  # the decoder's threads run ahead
        started, history = time.perf_counter(), History()
        for frame, correction in corrections(clip, iter(frames), form, Settings()):
            rendered(frame, form, Recipe(correction), history)
        return (time.perf_counter() - started) / count


def array_races(grayworld: Timer) -> Iterator[Race]:
    large, medium, small = (inputs.frame(*s) for s in ((3840, 2160), (1920, 1080), (256, 256)))
    correction = uie_unfold.estimate(large)
    cv2.setNumThreads(cores())
    ours = typical(partial(correction.adjusted(denoise=0).apply, large))
    theirs = typical(partial(cv2.transform, large, correction.grid[0, 0]))
    yield Race("Apply to 4K, without denoising", ours, "`cv2.transform`", theirs, 2)
    ours = typical(partial(correction.apply, large))
    yield Race("Apply to 4K", ours, "`cv2.transform`", theirs, 2)
    ours, theirs = (
        typical(partial(uie_unfold.estimate, medium, model=name))
        for name in ("default", "benchmark")
    )
    yield Race("`estimate`, 1080p array", ours, "with `benchmark`", theirs, 1 / 2)
    ours = typical(partial(uie_unfold.enhance, medium))
    yield Race("`enhance`, 1080p array", ours, "a frame of `grayworld`", grayworld, 1 / 8)
    ours = typical(partial(uie_unfold.enhance, medium, denoise=0))
    yield Race("The same, `denoise=0`", ours, "a frame of `grayworld`", grayworld, 1 / 8)
    network = torch.no_grad()(UnfoldingNetwork(NetworkConfig()).eval())
    theirs = typical(partial(network, torch.rand(1, 3, 256, 256)), 3)
    ours = typical(partial(uie_unfold.enhance, small))
    yield Race("`enhance`, 256×256 array", ours, "`paper` network in PyTorch", theirs, 1 / 300)


def photo_races(scratch: Path) -> Iterator[Race]:
    """The reef photo is 4:2:2, which we keep. The yardstick always writes 4:2:0, which is less."""
    usual, out = inputs.photo(scratch / "420.jpg", 4000, 3000), scratch / "out"
    grainy = inputs.folder(scratch / "grainy", inputs.grainy_photo(scratch / "grainy.jpg"), 40)
    usual, plain = inputs.folder(scratch / "420", usual, 40), ("--denoise", 0)
    for work, source, options, libraries, goal in (
        ("40 grainy JPEGs of 12 MP", grainy, (), (FAST, "Pillow"), 5),
        ("40 JPEGs of a bright reef", usual, (), (FAST,), 5),
        ("The same, `--denoise 0`", usual, plain, (FAST,), 1.25),
        ("In 4:2:2, `--denoise 0`", inputs.folder(scratch / "422", REEF, 40), plain, (FAST,), 1.25),
        ("One JPEG of 12 MP, 4:2:2", REEF, (), (FAST, "Pillow"), 4),
    ):
        ours = command(out, *UIE, "enhance", source, "-o", out, *options)
        files = list(source.iterdir()) if source.is_dir() else [source]
        for library in libraries:
            floor = command(out, sys.executable, CODEC_ONLY, library, cores(), out, *files)
            yield Race(work, ours, f"decode and encode, {library}", floor, goal)

    def first_run() -> float:
        for kept in compiled.FOLDER.glob("*.kernel"):
            kept.unlink()
        return ours()

    yield Race("One JPEG, compiling its kernels", first_run, "a later run", ours, 2)


def video_races(scratch: Path, clip: Path, grayworld: Timer) -> Iterator[Race]:
    out = scratch / "out"
    encoder = "-c:v", "libx264", "-preset", "veryfast", "-crf", 18, "-pix_fmt", "yuv420p"
    transcode = *FFMPEG, "-i", clip, *encoder, "-c:a", "copy", "-movflags", "+faststart"
    ours = command(out, *UIE, "enhance", clip, "-o", out)
    plain = command(out, *transcode, scratch / "plain.mp4")
    filtered = command(out, *transcode, "-vf", "grayworld", scratch / "filtered.mp4")
    yield Race("20 s of 1080p video", ours, "plain transcode", plain, 1.15)
    yield Race("20 s of 1080p video", ours, "transcode through `grayworld`", filtered, 1 / 2)
    ours = partial(stream_frame, clip)
    yield Race("A 1080p frame, without the codec", ours, "a frame of `grayworld`", grayworld, 1 / 8)


def report(rounds: int) -> None:
    with TemporaryDirectory() as name:
        scratch = Path(name)
        clip = inputs.clip(scratch / "clip.mp4", 1920, 1080, 20)
        grayworld = partial(grayworld_frame, clip)
        rows = [race.row(rounds) for race in (*array_races(grayworld), *photo_races(scratch))]
        rows += [race.row(min(rounds, 3)) for race in video_races(scratch, clip, grayworld)]
    show_table(["Work", "Ours", "Yardstick", "Its time", "Ours is", "Goal"], rows)
