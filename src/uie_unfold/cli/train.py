"""`uie train` and `uie export`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from uie_unfold.cli import options
from uie_unfold.cli.output import progress_bar, say
from uie_unfold.errors import UserError
from uie_unfold.files import atomic

if TYPE_CHECKING:
    from uie_unfold.training.config import TrainingConfig

Data = Annotated[Path, Option(help="The folder that the config's sources are under.")]
Steps = Annotated[int | None, Option(min=1, help="A budget of steps, in place of the config's.")]
Seed = Annotated[int | None, Option(min=0, help="In place of the config's.")]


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
    config: "TrainingConfig", data: Path, folder: Path, start: str | None = None
) -> float | None:
    """The best validation PSNR; None in all processes but the main one."""
    from uie_unfold.training.storage import Progress
    from uie_unfold.training.trainer import Trainer

    trainer = Trainer(config, data, folder, start=start)
    main = trainer.accelerator.is_main_process
    with progress_bar(shown=main) as update:

        def report(spent: float, at: Progress) -> None:
            best = "" if at.best_psnr is None else f", best {at.best_psnr:.2f} dB"
            update(spent, f"{folder.name}: step {at.step}{best}")

        finished = trainer.run(report)
    return finished.best_psnr if main else None


def train(
    config: Annotated[str, Argument(help="paper, default, benchmark, ablation or a TOML file.")],
    data: Data,
    output: Annotated[
        Path | None, Option("--output", "-o", help="The run's folder. By default, runs/CONFIG.")
    ] = None,
    steps: Steps = None,
    minutes: Annotated[float | None, Option(help="A budget of time, in place of steps.")] = None,
    seed: Seed = None,
    start: Annotated[
        str | None,
        Option("--from", help="Begin with these weights: a shipped model, a file or a run."),
    ] = None,
) -> None:
    """Train a network. The same command resumes a run that was stopped."""
    import torch  # noqa: F401  # its absence is the first thing to report

    folder = output or Path("runs", Path(config).stem)
    best = run_training(recipe(config, steps, minutes, seed), data, folder, start)
    if best is not None:
        say(f"Best validation PSNR {best:.2f} dB: {folder / 'best.safetensors'}")


def export(
    model: Annotated[
        str, Argument(help="A run's folder, a .safetensors or .onnx file, or a shipped model.")
    ],
    output: Annotated[
        Path | None, Option("--output", "-o", help="By default, beside the weights.")
    ] = None,
    whole: Annotated[
        bool, Option("--standalone", help="From picture to picture, for other programs.")
    ] = False,
    half: Annotated[bool, Option("--half", help="Store the weights in half precision.")] = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Write trained weights as an ONNX model, for --model or for other programs."""
    from uie_unfold.models.model import model_path, parse_model, shipped_models
    from uie_unfold.training.export import export_onnx
    from uie_unfold.training.standalone import standalone
    from uie_unfold.training.storage import load_weights, weights_path

    shipped = model.lower() in shipped_models()
    exported = whole and (shipped or model.lower().endswith(".onnx"))
    source = model_path(model) if exported else weights_path(model)
    named = Path(source.name) if shipped else source
    output = output or named.with_name(named.stem + "_standalone" * whole + ".onnx")
    options.new_file(output, overwrite=overwrite, inputs=[source])
    serialized = source.read_bytes() if exported else export_onnx(*load_weights(source), half=half)
    if whole:
        serialized = standalone(serialized, parse_model(serialized, model))
    with atomic(output) as partial:
        partial.write_bytes(serialized)
    say(f"Wrote {output}")
