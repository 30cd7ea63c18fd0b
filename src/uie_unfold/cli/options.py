"""Options that several commands share."""

import math
import re
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from uie_unfold.errors import UserError


def _number(value: float) -> float:
    if math.isnan(value):
        raise typer.BadParameter("must be a number.")
    return value


def _seconds(text: str) -> float:
    if not re.fullmatch(r"(\d+:){0,2}\d*\.?\d+", text):
        raise typer.BadParameter("give seconds, or [hours:]minutes:seconds.")
    return sum(float(part) * 60**power for power, part in enumerate(reversed(text.split(":"))))


def new_file(path: Path, *, overwrite: bool, inputs: list[Path]) -> None:
    """Refuse a path that the user would lose something by."""
    if path.exists() and any(other.exists() and path.samefile(other) for other in inputs):
        raise UserError(f"{path}: is an input, and is never replaced.")
    if path.exists() and not overwrite:
        raise UserError(f"{path}: already exists. Use --overwrite to replace it.")


ModelName = Annotated[str, Option("--model", help="default, benchmark, or an exported .onnx file.")]
Device = Annotated[
    Literal["cpu", "cuda", "coreml", "directml"],
    Option(case_sensitive=False, help="Where the network runs."),
]
Strength = Annotated[
    float, Option(min=0, max=2, callback=_number, help="0 changes nothing; 1 is the full change.")
]
Warmth = Annotated[
    float, Option(min=-1, max=1, callback=_number, help="Bluer below 0, redder above.")
]
Exposure = Annotated[float, Option(min=-3, max=3, callback=_number, help="In stops.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace existing outputs (never inputs).")]
Json = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]
Port = Annotated[int, Option(min=0, max=65535, help="On this machine only; 0 picks a free one.")]
Browser = Annotated[bool, Option(help="Open the page.")]
Start = Annotated[
    float | None, Option(parser=_seconds, metavar="TIME", help="Where in a clip to begin.")
]
End = Annotated[
    float | None, Option(parser=_seconds, metavar="TIME", help="Where in a clip to stop.")
]
