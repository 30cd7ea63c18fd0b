"""Peak resident memory of `uie enhance`. Linux only."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import inputs
from benchmarks.inputs import REEF, UIE, run
from uie_unfold.cli.output import show_table

# A child's peak starts at its parent's size, so a small process stands in between.
_WATCH = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def peak_of(*command: object) -> str:
    printed = run(sys.executable, "-c", _WATCH, *command)
    return f"{int(printed.split()[-1]) * 1024 / 1e6:,.0f} MB"


def peak(source: Path) -> str:
    with TemporaryDirectory() as output:
        return peak_of(*UIE, "enhance", source, "-o", output)


def report() -> None:
    with TemporaryDirectory() as name:
        scratch = Path(name)
        clip = inputs.clip(scratch / "short.mp4", 3840, 2160, 2)
        sources = {
            "One JPEG of 27 MP": inputs.photo(scratch / "27.jpg", 5568, 4872),
            "One JPEG of 200 MP": inputs.photo(scratch / "200.jpg", 16330, 12248),
            "20 JPEGs of 12 MP": inputs.folder(scratch / "20", REEF, 20),
            "200 JPEGs of 12 MP": inputs.folder(scratch / "200", REEF, 200),
            "2 s of 4K video": clip,
            "6 s of 4K video": inputs.repeated(scratch / "long.mp4", clip, 3),
        }
        show_table(["Input", "Peak"], [[what, peak(path)] for what, path in sources.items()])
