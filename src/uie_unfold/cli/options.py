"""Options that several commands share."""

import math
import os
import re
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import rich_click as click

from uie_unfold.correction.edit import SLIDERS, Edit
from uie_unfold.errors import UserError
from uie_unfold.files import is_same

if TYPE_CHECKING:
    from uie_unfold.color.lut import Lut
    from uie_unfold.correction.value import Correction

Command = Callable[..., None]
PATH = click.Path(path_type=Path, readable=False)  # our own messages say what is wrong with one
STUDIO = "The studio's edits"


def _number(_context: object, _option: object, value: float | None) -> float | None:
    if value is not None and math.isnan(value):
        raise click.BadParameter("must be a number.")
    return value


def _seconds(text: str) -> float:
    if not re.fullmatch(r"(\d+:){0,2}\d*\.?\d+", text):
        raise click.BadParameter("give seconds, or [hours:]minutes:seconds.")
    return sum(float(part) * 60**power for power, part in enumerate(reversed(text.split(":"))))


def with_edit(*names: str) -> Callable[[Command], Command]:
    """Give a command an option for each of these sliders, in place of its `edit` parameter."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**values: Any) -> None:
            command(edit=Edit(**{name: values.pop(name) for name in names}), **values)

        decorated: Command = run
        for name in reversed(names):
            default, low, high, text, _ = SLIDERS[name]
            slider = partial(click.option, callback=_number, metavar="NUMBER", panel="Look")
            limits = click.FloatRange(low, high)
            decorated = slider(f"--{name}", type=limits, default=default, help=text)(decorated)
        return decorated

    return decorate


def with_model(command: Command) -> Command:
    """Give a command --model, which loads while the command imports and reads what it needs."""

    @wraps(command)
    def run(**values: Any) -> None:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # they spin, and ours need the cores
        from uie_unfold.estimation.loading import preloading

        device, needed = values.get("device", "cpu"), not values.get("correction")
        with preloading(values["model"], device) if needed else nullcontext():
            command(**values)

    text = "default, benchmark, paper, or an .onnx file."
    return click.option("--model", default="default", help=text)(run)


def saved(file: Path | None) -> "Correction | None":
    from uie_unfold.correction.value import Correction

    return Correction.load(file) if file else None


def lut(file: Path | None) -> "Lut | None":
    if file is None:
        return None
    from uie_unfold.color.lut import read_cube

    return read_cube(file)


def new_file(file: Path, *, overwrite: bool, inputs: list[Path]) -> None:
    """Refuse a path that the user would lose something by."""
    if any(is_same(file, other) for other in inputs):
        raise UserError(f"{file}: is an input, and is never replaced.")
    if file.exists() and not overwrite:
        raise UserError(f"{file}: already exists. Use --overwrite to replace it.")


flag = partial(click.option, is_flag=True)
path = partial(click.option, type=PATH)
output = partial(path, "--output", "-o")
_time = partial(click.option, type=_seconds, metavar="TIME")

device = click.option(
    "--device",
    type=click.Choice(["cpu", "cuda", "coreml", "directml"], case_sensitive=False),
    default="cpu",
    metavar="NAME",
    help="Where the network runs: cpu, cuda, coreml or directml.",
)
overwrite = flag("--overwrite", help="Replace existing outputs (never inputs).")
as_json = flag("--json", "as_json", help="Print the result as one JSON object.")
correction = path("--correction", help="A saved lock, calibration or survey, to apply.")
input_lut = path("--input-lut", help="The camera maker's .cube, for log clips.")
catalog = path("--catalog", help="Their file, in place of the one in your user data.", panel=STUDIO)
time = _time("--time", help="Where in a clip to look.")
start = _time("--start", help="Where in a clip to begin.")
end = _time("--end", help="Where in a clip to stop.")
PORT = click.IntRange(0, 65535)
port = click.option(
    "--port", type=PORT, help="By default, the same as last time; 0 picks a free one."
)
browser = click.option("--browser/--no-browser", default=True, help="Open the page.")
