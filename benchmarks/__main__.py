"""python -m benchmarks [NAME ...] [--model NAME_OR_PATH]"""

import argparse
import compileall
from functools import partial
from pathlib import Path

import uie_unfold
from benchmarks import (
    SHARED,
    formats,
    grain,
    harm,
    jobs,
    memory,
    pages,
    paper,
    picture,
    quality,
    sheets,
    specks,
    speed,
    steadiness,
    survey,
    truth,
)

parser = argparse.ArgumentParser(description="Print each benchmark's table.")
parser.add_argument("names", nargs="*", metavar="NAME", help="By default, all of them.")
parser.add_argument("--model", action="append", help="picture and sheets take several, to compare.")
parser.add_argument("--sheets", type=Path, default=Path("build/sheets"), help="Where they go.")
parser.add_argument("--rounds", type=int, default=5, help="Of each speed race.")
options = parser.parse_args()
models = options.model or ["default"]

REPORTS = {
    "speed": partial(speed.report, options.rounds),
    "formats": formats.report,
    "jobs": jobs.report,
    "studio": pages.studio,
    "live": pages.live,
    "memory": memory.report,
    "quality": partial(quality.report, models[0]),
    "picture": partial(picture.report, models, options.sheets),
    "grain": partial(grain.report, options.sheets),
    "specks": partial(specks.report, options.sheets),
    "harm": partial(harm.report, models[0]),
    "steadiness": steadiness.report,
    "survey": survey.report,
    "charts": truth.charts,
    "learn": truth.learn,
    "sheets": partial(sheets.report, models, options.sheets),
    "paper": paper.report,
}
if unknown := set(options.names) - set(REPORTS):
    parser.error(f"no benchmark named {', '.join(unknown)}; choose from {', '.join(REPORTS)}")
if not SHARED.is_dir():
    parser.error(f"{SHARED} is absent; set UIE_SHARED to the folder with data/ and samples/")
compileall.compile_dir(Path(uie_unfold.__file__).parent, quiet=1)  # as installing does
for name in options.names or REPORTS:
    print(f"\n## {name}\n", flush=True)
    REPORTS[name]()
