"""`uie enhance`."""

import json
import math
import sys
from collections import Counter
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from uie_unfold.cli import options
from uie_unfold.cli.output import complain, progress_bar, say
from uie_unfold.errors import UserError
from uie_unfold.media.formats import VIDEO_SUFFIXES, WRITABLE, format_of

if TYPE_CHECKING:
    from uie_unfold.jobs.batch import Outcome
    from uie_unfold.jobs.plan import Plan, Task
    from uie_unfold.jobs.settings import Settings

_SURVEY, _VIDEO = "Surveys", "Video"


def _wanted_formats(name: str | None, codec: str | None) -> list[str]:
    wanted = []
    if name:
        chosen = format_of(Path("x." + name.lstrip(".")))
        if chosen not in WRITABLE:
            raise UserError(f"--format {name}: choose from {', '.join(WRITABLE)}.")
        wanted.append(chosen)
    if (codec or "").lower().startswith("prores") and not VIDEO_SUFFIXES.keys() & wanted:
        wanted.append("mov")
    return wanted


def enhance(
    inputs: Annotated[list[Path], Argument(readable=False, help="Photos, clips and folders.")],
    output: Annotated[
        Path | None,
        Option(
            "--output", "-o", help="A file or folder. By default, NAME_enhanced beside each input."
        ),
    ] = None,
    strength: options.Strength = 1.0,
    warmth: options.Warmth = 0.0,
    exposure: options.Exposure = 0.0,
    model: options.ModelName = "default",
    format_name: Annotated[
        str | None, Option("--format", help=f"Convert to {', '.join(WRITABLE)}.")
    ] = None,
    quality: Annotated[
        int | None, Option(min=1, max=100, help="Of lossy formats. The default shows no loss.")
    ] = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
    device: options.Device = "cpu",
    lock: Annotated[
        bool,
        Option("--lock", help="One uniform correction for all inputs.", rich_help_panel=_SURVEY),
    ] = False,
    save_correction: Annotated[
        Path | None, Option(help="Lock, and save the correction here.", rich_help_panel=_SURVEY)
    ] = None,
    correction: Annotated[
        Path | None, Option(help="Apply a saved correction.", rich_help_panel=_SURVEY)
    ] = None,
    scheduler: Annotated[
        str | None, Option(help="Run on the Dask cluster at this address.", rich_help_panel=_SURVEY)
    ] = None,
    codec: Annotated[
        str | None, Option(help="h264, hevc, prores or an FFmpeg encoder.", rich_help_panel=_VIDEO)
    ] = None,
    preset: Annotated[
        str | None, Option(help="The encoder's preset, such as slow.", rich_help_panel=_VIDEO)
    ] = None,
    start: options.Start = None,
    end: options.End = None,
) -> None:
    """Restore the colour of photos and clips. Inputs are never changed."""
    from uie_unfold.correction.value import Correction
    from uie_unfold.jobs.lock import estimate_lock
    from uie_unfold.jobs.plan import plan
    from uie_unfold.jobs.settings import Settings

    if correction and (lock or save_correction):
        raise UserError(
            "--correction applies a saved lock, so leave out --lock and --save-correction."
        )
    settings = Settings(
        model=model,
        device=device,
        correction=Correction.load(correction) if correction else None,
        strength=strength,
        warmth=warmth,
        exposure=exposure,
        quality=quality,
        codec=codec,
        preset=preset,
        start=start or 0.0,
        end=math.inf if end is None else end,
    )
    work = plan(inputs, output, _wanted_formats(format_name, codec))
    if not work.tasks and not work.faults:
        raise UserError(f"No photos or clips in {', '.join(map(str, inputs))}.")
    if (lock or save_correction) and work.tasks:
        sources = [task.source for task in work.tasks]
        settings = replace(settings, correction=estimate_lock(sources, settings).correction)
    if save_correction and settings.correction:
        saved = settings.adjust(settings.correction)
        if not _holds(save_correction, saved):
            options.new_file(save_correction, overwrite=overwrite, inputs=sources)
            saved.save(save_correction)
    outcomes = _run(work, settings, overwrite, scheduler)
    _summarize(outcomes, as_json)
    raise typer.Exit(any(outcome.status == "failed" for outcome in outcomes))


def _holds(path: Path, correction: object) -> bool:
    """So that a rerun needs no --overwrite."""
    from uie_unfold.correction.value import Correction

    try:
        return Correction.load(path) == correction
    except (OSError, UserError):
        return False


def _run(
    work: "Plan", settings: "Settings", overwrite: bool, scheduler: str | None
) -> list["Outcome"]:
    from uie_unfold.jobs.batch import run_batch

    outcomes: list[Outcome] = []
    total = len(work.tasks) + len(work.faults)
    with progress_bar(shown=sys.stderr.isatty()) as update:

        def report(task: "Task", share: float) -> None:
            update((len(outcomes) + share) / total, task.source.name)

        batch = run_batch(work, settings, overwrite=overwrite, scheduler=scheduler, report=report)
        with closing(batch):
            for outcome in batch:
                outcomes.append(outcome)
                if outcome.error:
                    complain(f"{outcome.input}: {outcome.error}")
                update(len(outcomes) / total, f"{len(outcomes)} of {total} files")
    return outcomes


def _summarize(outcomes: list["Outcome"], as_json: bool) -> None:
    outcomes = sorted(outcomes, key=lambda outcome: outcome.input)
    counts = Counter[str](outcome.status for outcome in outcomes)
    if as_json:
        totals = dict.fromkeys(("enhanced", "skipped", "failed"), 0) | counts
        print(json.dumps({**totals, "files": list(map(asdict, outcomes))}, default=str, indent=1))
        return
    noted: dict[str, list[Path]] = {}
    for outcome in outcomes:
        for note in outcome.notes:
            noted.setdefault(note, []).append(outcome.input)
    for note, (first, *others) in noted.items():
        say(f"{first}{f' and {len(others)} more' if others else ''}: {note}.")
    outputs = [outcome.output for outcome in outcomes if outcome.output]
    folders = {path.parent for path in outputs}
    where = outputs[0] if len(outputs) == 1 else folders.pop() if len(folders) == 1 else None
    say(
        "{enhanced} enhanced, {skipped} already done, {failed} failed.".format_map(counts)
        + (f" See {where}" if where else "")
    )
