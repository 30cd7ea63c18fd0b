"""The `uie` command. Each command imports what it needs when it runs, so `--help` is quick."""

import atexit
import gc
import io
import sys
from collections.abc import Callable
from itertools import chain

import rich_click as click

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
from uie_unfold.cli.output import complain
from uie_unfold.errors import UserError, explain
from uie_unfold.version import VERSION

_TRAIN = "accelerate huggingface_hub onnx onnxscript safetensors scipy skimage tensorboard torch"
_EXTRAS = dict.fromkeys([*_TRAIN.split(), "torchmetrics"], "train") | {"distributed": "cluster"}

_INTERRUPTED = 130  # as shells report Ctrl-C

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


class _Group(click.RichGroup):
    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            sys.exit(_INTERRUPTED)


_PANELS = [{"name": name, "commands": [c.__name__ for c in own]} for name, own in _COMMANDS.items()]
# Otherwise these come last in a command that has panels of its own.
_FIRST = [{"name": "Arguments", "options": []}, {"name": "Options", "options": []}]
_HELP = {"command_groups": {"*": _PANELS}, "option_groups": {"* enhance": _FIRST, "* l*": _FIRST}}


@click.group(cls=_Group, context_settings={"show_default": True, "rich_help_config": _HELP})
@click.version_option(VERSION, message="uie-unfold %(version)s")
def app() -> None:
    """Restore colour in underwater photos and video."""


for command in chain(*_COMMANDS.values()):
    app.command()(command)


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
