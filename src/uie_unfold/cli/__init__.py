"""The `uie` command. Each command imports what it needs when it runs, so `--help` is quick."""

import atexit
import gc
import io
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from uie_unfold.cli import (
    calibrate,
    enhance,
    evaluate,
    experiments,
    learn,
    live,
    looks,
    studio,
    study,
    train,
)
from uie_unfold.cli.output import complain, say
from uie_unfold.errors import UserError, explain
from uie_unfold.version import VERSION

_TRAIN = "accelerate huggingface_hub onnx onnxscript safetensors scipy skimage tensorboard torch"
_EXTRAS = dict.fromkeys([*_TRAIN.split(), "torchmetrics"], "train") | {"distributed": "cluster"}

app = typer.Typer(
    help="Restore colour in underwater photos and video.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_COMMANDS: dict[str, list[Callable[..., None]]] = {
    "Pictures": [enhance.enhance, studio.studio, live.live, looks.lut, looks.explain],
    "Your own truth": [calibrate.calibrate, learn.learn],
    "Research": [
        train.train,
        train.export,
        evaluate.evaluate,
        experiments.ablate,
        experiments.split,
        study.study,
    ],
}
for panel, commands in _COMMANDS.items():
    for command in commands:
        app.command(rich_help_panel=panel)(command)


def _show_version(asked: bool) -> None:
    if asked:
        say(f"uie-unfold {VERSION}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    atexit.register(gc.freeze)  # or Python would search every module for cycles as it exits
    if isinstance(sys.stdout, io.TextIOWrapper):  # redirected on Windows, it is a code page
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except UserError as error:
        complain(str(error))
    except OSError as error:
        complain(f"{error.filename}: {explain(error)}" if error.filename else explain(error))
    except ModuleNotFoundError as error:
        extra = _EXTRAS.get((error.name or "").partition(".")[0])
        if extra is None:
            raise
        complain(
            f'This needs the {extra} extra. In the project\'s folder: pip install ".[{extra}]"'
        )
    sys.exit(1)
