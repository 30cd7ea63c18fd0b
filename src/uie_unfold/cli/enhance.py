"""`uie enhance`."""

import json
import math
import sys
from collections import Counter
from contextlib import closing
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from rich_click import IntRange, argument, option

from uie_unfold.cli import options
from uie_unfold.cli.output import complain, progress_bar, say
from uie_unfold.correction.edit import SLIDERS, Edit
from uie_unfold.errors import UserError
from uie_unfold.media.formats import WRITABLE

if TYPE_CHECKING:
    from uie_unfold.batch.plan import Plan, Task
    from uie_unfold.batch.run import Outcome
    from uie_unfold.jobs.settings import Settings

_SURVEY, _STUDIO, _VIDEO = "Surveys", options.STUDIO, "Video"
_MOST_NAMED = 3  # files that share a note; --json has them all


@argument("inputs", nargs=-1, required=True, type=options.PATH, help="Photos, clips and folders.")
@options.output(help="A file or folder. By default, NAME_enhanced beside each input.")
@options.with_model
@options.correction
@options.input_lut
@option("--format", "format_name", help=f"Convert to {', '.join(WRITABLE)}.")
@option(
    "--quality",
    type=IntRange(1, 100),
    metavar="NUMBER",
    help="Of lossy formats. The default shows no loss.",
)
@option("--size", type=IntRange(16), metavar="PIXELS", help="Shrink the longest side to this.")
@options.flag("--remove-location", help="Leave out GPS, and metadata that can hold a place.")
@options.overwrite
@options.as_json
@options.device
@options.with_edit(*SLIDERS)
@options.flag("--lock", help="One uniform correction for all inputs.", panel=_SURVEY)
@options.flag(
    "--survey",
    help="Lock, even out one rig's light over the frame, and level the exposure.",
    panel=_SURVEY,
)
@options.path("--save-correction", help="Save the lock or the survey here.", panel=_SURVEY)
@option("--scheduler", help="Run on the Dask cluster at this address.", panel=_SURVEY)
@options.flag("--edits", help="Give each picture its edit.", panel=_STUDIO)
@options.flag("--keepers", help="As --edits, for keepers only.", panel=_STUDIO)
@options.catalog
@option("--codec", help="h264, hevc, prores or an FFmpeg encoder.", panel=_VIDEO)
@option("--preset", help="The encoder's preset, such as slow.", panel=_VIDEO)
@options.start
@options.end
def enhance(
    inputs: tuple[Path, ...],
    output: Path | None,
    model: str,
    correction: Path | None,
    input_lut: Path | None,
    format_name: str | None,
    as_json: bool,
    overwrite: bool,
    lock: bool,
    survey: bool,
    save_correction: Path | None,
    scheduler: str | None,
    edits: bool,
    keepers: bool,
    catalog: Path | None,
    quality: int | None,
    size: int | None,
    remove_location: bool,
    device: str,
    edit: Edit,
    codec: str | None,
    preset: str | None,
    start: float | None,
    end: float | None,
) -> None:
    """Restore the colour of photos and clips. Inputs are never changed."""
    from uie_unfold.batch.job import placed, prepare
    from uie_unfold.batch.sharing import Sharing, listed, others_in
    from uie_unfold.jobs.settings import Settings

    settings = Settings(
        model=model,
        device=device,
        correction=options.saved(correction),
        input_lut=options.lut(input_lut),
        edit=edit,
        quality=quality,
        size=size,
        remove_location=remove_location,
        codec=codec,
        preset=preset,
        start=start or 0.0,
        end=math.inf if end is None else end,
    )
    work, settings = prepare(
        inputs, output, settings, format_name, lock=lock or bool(save_correction), survey=survey
    )
    found = {}
    if edits or keepers or catalog:
        from uie_unfold.batch.edits import with_edits

        work, counts = with_edits(work, catalog, keepers=keepers)
        found = {"edits": counts.edits, "keepers": counts.keepers}
        if not as_json:
            say(counts.text())
    work = placed(work, inputs, output, Sharing.of(settings, keepers=keepers), overwrite=overwrite)
    if keepers and output and (names := listed(others_in(output, work.tasks), output)):
        complain(f"{output}: holds other files beside these keepers: {names}.")
    if save_correction and settings.correction:
        saved = settings.correction.adjusted(edit)
        if not _holds(save_correction, saved):
            options.new_file(
                save_correction,
                overwrite=overwrite,
                inputs=[task.source for task in work.tasks],
            )
            saved.save(save_correction)
    outcomes = _run(work, settings, overwrite, scheduler)
    _summarize(outcomes, as_json, found)
    sys.exit(int(any(outcome.error for outcome in outcomes)))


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
    from uie_unfold.batch.run import run_batch

    outcomes: list[Outcome] = []
    total = len(work.tasks) + len(work.faults) + len(work.passed_over)
    with progress_bar(shown=sys.stderr.isatty()) as update:

        def report(task: "Task", share: float) -> None:
            update((len(outcomes) + share) / total, task.source.name)

        @cache
        def waiting(folder: Path) -> None:
            complain(f"Waiting for another run that is writing to {folder}.")

        batch = run_batch(
            work, settings, overwrite=overwrite, scheduler=scheduler, report=report, waiting=waiting
        )
        with closing(batch):
            for outcome in batch:
                outcomes.append(outcome)
                if outcome.error:
                    complain(f"{outcome.input}: {outcome.error}")
                update(len(outcomes) / total, f"{len(outcomes)} of {total} files")
    return outcomes


def _place(written: list["Outcome"]) -> Path | None:
    """The one output, or the folder that holds them all and is not merely around the inputs."""
    outputs = [outcome.output for outcome in written if outcome.output]
    if len(outputs) < 2:
        return next(iter(outputs), None)
    for folder in outputs[0].parents:
        if all(path.is_relative_to(folder) for path in outputs):
            around = written[0].input.resolve().is_relative_to(folder.resolve())
            return None if around and any(path.parent != folder for path in outputs) else folder
    return None


def _summarize(outcomes: list["Outcome"], as_json: bool, found: dict[str, int]) -> None:
    outcomes = sorted(outcomes, key=lambda outcome: outcome.input)
    counts = Counter[str](outcome.status for outcome in outcomes)
    if as_json:
        totals = (
            dict.fromkeys(("enhanced", "recovered", "skipped", "passed_over", "failed"), 0) | counts
        )
        files = list(map(asdict, outcomes))
        print(json.dumps({**totals, **found, "files": files}, default=str, indent=1))
        return
    noted: dict[str, list[Path]] = {}
    for outcome in outcomes:
        for note in outcome.notes:
            noted.setdefault(note, []).append(outcome.input)
    for note, (first, *others) in noted.items():
        named = ", ".join(map(str, [first, *others][:_MOST_NAMED]))
        more = f" and {len(others) + 1 - _MOST_NAMED} more" if others[_MOST_NAMED - 1 :] else ""
        say(f"{named}{more}: {note}.")
    where = _place([outcome for outcome in outcomes if outcome.output])
    rarer = "".join(
        f"{counts[s]} {s.replace('_', ' ')}, " for s in ("recovered", "passed_over") if counts[s]
    )
    say(
        f"{counts['enhanced']} enhanced, {counts['skipped']} already done, {rarer}"
        f"{counts['failed']} failed." + (f" See {where}" if where else "")
    )
