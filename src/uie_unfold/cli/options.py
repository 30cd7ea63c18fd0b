"""Options that several commands share."""

import inspect
import math
import re
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Option

from uie_unfold.correction.edit import SLIDERS, Edit
from uie_unfold.errors import UserError

if TYPE_CHECKING:
    from uie_unfold.correction.value import Correction

Command = Callable[..., None]


def _number(value: float | None) -> float | None:
    if value is not None and math.isnan(value):
        raise typer.BadParameter("must be a number.")
    return value


def _seconds(text: str) -> float:
    if not re.fullmatch(r"(\d+:){0,2}\d*\.?\d+", text):
        raise typer.BadParameter("give seconds, or [hours:]minutes:seconds.")
    return sum(float(part) * 60**power for power, part in enumerate(reversed(text.split(":"))))


def with_edit(*names: str) -> Callable[[Command], Command]:
    """Give a command an option for each of these sliders, in place of its `edit` parameter."""

    def option(name: str) -> inspect.Parameter:
        default, low, high, text, _ = SLIDERS[name]
        details = Option(min=low, max=high, callback=_number, help=text, rich_help_panel="Look")
        kind = inspect.Parameter.KEYWORD_ONLY
        return inspect.Parameter(
            name, kind, default=default, annotation=Annotated[float | None, details]
        )

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**values: Any) -> None:
            command(edit=Edit(**{name: values.pop(name) for name in names}), **values)

        signature = inspect.signature(command)
        parameters = [p for p in signature.parameters.values() if p.name != "edit"]
        parameters += map(option, names)
        run.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def saved(path: Path | None) -> "Correction | None":
    from uie_unfold.correction.value import Correction

    return Correction.load(path) if path else None


def new_file(path: Path, *, overwrite: bool, inputs: list[Path]) -> None:
    """Refuse a path that the user would lose something by."""
    if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
        raise UserError(f"{path}: is an input, and is never replaced.")
    if path.exists() and not overwrite:
        raise UserError(f"{path}: already exists. Use --overwrite to replace it.")


ModelName = Annotated[str, Option("--model", help="default, benchmark, paper, or an .onnx file.")]
Device = Annotated[
    Literal["cpu", "cuda", "coreml", "directml"],
    Option(case_sensitive=False, help="Where the network runs."),
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace existing outputs (never inputs).")]
Json = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]
Saved = Annotated[
    Path | None, Option("--correction", help="A saved lock, calibration or survey, to apply.")
]
STUDIO = "The studio's edits"
Catalog = Annotated[
    Path | None,
    Option(help="Their file, in place of the one in your user data.", rich_help_panel=STUDIO),
]
Time = Annotated[
    float | None, Option(parser=_seconds, metavar="TIME", help="Where in a clip to look.")
]
Port = Annotated[int, Option(min=0, max=65535, help="On this machine only; 0 picks a free one.")]
Browser = Annotated[bool, Option(help="Open the page.")]
Start = Annotated[
    float | None, Option(parser=_seconds, metavar="TIME", help="Where in a clip to begin.")
]
End = Annotated[
    float | None, Option(parser=_seconds, metavar="TIME", help="Where in a clip to stop.")
]
