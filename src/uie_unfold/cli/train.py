"""`uie train` and `uie export`."""

import math
import time
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from rich_click import FloatRange, IntRange, argument, option

from uie_unfold.cli import options
from uie_unfold.cli.output import complain, progress_bar, say
from uie_unfold.errors import UserError
from uie_unfold.files import atomic

if TYPE_CHECKING:
    from uie_unfold.training.config import TrainingConfig
    from uie_unfold.training.trainer import Trainer

data_option = options.path(
    "--data", required=True, help="The folder that the config's sources are under."
)
steps_option = option(
    "--steps", type=IntRange(1), help="A budget of steps, in place of the config's."
)
pause_option = option(
    "--pause-after",
    "deadline",
    type=FloatRange(0, min_open=True),
    callback=lambda _context, _option, minutes: time.monotonic() + 60 * (minutes or math.inf),
    metavar="MINUTES",
    help="Save and stop after this long. The same command goes on.",
)


def recipe(
    name: str, steps: int | None, minutes: float | None, seed: int | None
) -> "TrainingConfig":
    """A config with the command line's changes."""
    from uie_unfold.training.config import load_config, parse_config

    if steps and minutes is not None:
        raise UserError("Give --steps or --minutes, not both.")
    values = asdict(load_config(name))
    if steps or minutes is not None:
        values |= {"steps": steps, "minutes": minutes}
    if seed is not None:
        values["seed"] = seed
    return parse_config(values, "The options")


def run_training(
    config: "TrainingConfig", data: Path, folder: Path, deadline: float, start: str | None = None
) -> "Trainer":
    """Train to the end, or to the deadline."""
    from uie_unfold.training.storage import Progress
    from uie_unfold.training.trainer import Trainer

    trainer = Trainer(config, data, folder, start=start)
    main = trainer.accelerator.is_main_process
    with progress_bar(shown=main) as update:

        def report(spent: float, at: Progress) -> None:
            best = "" if at.best_psnr is None else f", best {at.best_psnr:.2f} dB"
            update(spent, f"{folder.name}: step {at.step}{best}")

        at = trainer.run(report, deadline=deadline)
    if main and trainer.spent < 1:
        minutes_left = math.ceil(at.seconds * (1 / trainer.spent - 1) / 60)
        complain(
            f"{folder}: paused at step {at.step}, with {trainer.spent:.1%} done and about "
            f"{minutes_left} min to go. The same command goes on."
        )
    return trainer


@argument("config", help="A preset, such as paper, default or grain, or a TOML file.")
@data_option
@options.output(help="The run's folder. By default, runs/CONFIG.")
@steps_option
@option("--minutes", type=float, help="A budget of time, in place of steps.")
@option("--seed", type=IntRange(0), help="In place of the config's.")
@option("--from", "start", help="Begin with these weights: a shipped model, a file or a run.")
@pause_option
def train(
    config: str,
    data: Path,
    output: Path | None,
    steps: int | None,
    minutes: float | None,
    seed: int | None,
    start: str | None,
    deadline: float,
) -> None:
    """Train a network. The same command resumes a run that was stopped."""
    import torch  # noqa: F401  # its absence is the first thing to report

    folder = output or Path("runs", Path(config).stem)
    trainer = run_training(recipe(config, steps, minutes, seed), data, folder, deadline, start)
    if trainer.accelerator.is_main_process and trainer.spent >= 1:
        best = trainer.progress.best_psnr
        say(f"Best validation PSNR {best:.2f} dB: {folder / 'best.safetensors'}")


@argument("model", help="A run's folder, a .safetensors or .onnx file, or a shipped model.")
@options.output(help="By default, beside the weights.")
@options.flag("--standalone", "whole", help="From picture to picture, for other programs.")
@options.flag("--half", help="Store the weights in half precision.")
@options.overwrite
def export(model: str, output: Path | None, whole: bool, half: bool, overwrite: bool) -> None:
    """Write trained weights as an ONNX model, for --model or for other programs."""
    from uie_unfold.estimation.loading import model_path, shipped_models
    from uie_unfold.estimation.model import model_of
    from uie_unfold.runtime import Session
    from uie_unfold.training.export import export_onnx
    from uie_unfold.training.standalone import standalone
    from uie_unfold.training.storage import load_network, weights_path

    shipped = model.lower() in shipped_models()
    exported = whole and (shipped or model.lower().endswith(".onnx"))
    source = model_path(model) if exported else weights_path(model)
    named = Path(source.name) if shipped else source
    output = output or named.with_name(named.stem + "_standalone" * whole + ".onnx")
    options.new_file(output, overwrite=overwrite, inputs=[source])
    serialized = source.read_bytes() if exported else export_onnx(*load_network(source), half=half)
    if whole:
        serialized = standalone(serialized, model_of(Session(serialized, model)))
    with atomic(output) as partial:
        partial.write_bytes(serialized)
    say(f"Wrote {output}")
