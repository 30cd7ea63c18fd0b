"""From what a user names to a batch that is ready to run."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from uie_unfold.batch.ledger import fingerprint
from uie_unfold.batch.plan import Plan, plan
from uie_unfold.errors import UserError
from uie_unfold.jobs.lock import estimate_lock
from uie_unfold.jobs.settings import Settings
from uie_unfold.jobs.survey import estimate_survey
from uie_unfold.media.formats import PHOTO_NAMES, VIDEO_NAMES, VIDEO_SUFFIXES, WRITABLE, format_of


def wanted_formats(name: str | None, codec: str | None) -> list[str]:
    wanted = []
    if name:
        chosen = format_of(Path("x." + name.lstrip(".")))
        if chosen not in WRITABLE:
            raise UserError(f"--format {name}: choose from {', '.join(WRITABLE)}.")
        wanted.append(chosen)
    if (codec or "").lower().startswith("prores") and not VIDEO_SUFFIXES.keys() & wanted:
        wanted.append("mov")
    return wanted


def with_edits(work: Plan, catalog: Path | None, *, keepers: bool) -> Plan:
    """Give each task what the studio holds for its picture, and perhaps drop all but keepers."""
    from uie_unfold.batch.catalog import Catalog, Record, default_path

    path = catalog or default_path()
    if not path.is_file():
        raise UserError(f"{path}: the studio has saved no edits there.")
    stored, tasks = Catalog(path), []
    records = stored.records()
    for task in work.tasks:
        try:
            look, keeper = records.get(fingerprint(task.source), Record({}, False))
        except OSError:
            look, keeper = {}, True  # reading it will name the fault
        tasks += [replace(task, look=stored.look(look))] * (keeper or not keepers)
    if keepers and not tasks:
        raise UserError("None of these pictures is marked as a keeper in the studio.")
    return replace(work, tasks=tasks)


def prepare(
    inputs: Sequence[Path],
    output: Path | None,
    settings: Settings,
    name: str | None,
    *,
    lock: bool,
    survey: bool = False,
) -> tuple[Plan, Settings]:
    """`name` is a format to convert to. A lock or a survey gives the settings one Correction."""
    if lock and settings.correction and not survey:
        raise UserError(
            "--correction applies a saved lock, so leave out --lock and --save-correction."
        )
    work = plan(inputs, output, wanted_formats(name, settings.codec))
    unread = [path.name for path in work.passed_over if not format_of(path)]
    if not (work.tasks or work.faults) and len(unread) == len(work.passed_over):
        raise UserError(
            f"No photos ({PHOTO_NAMES}) or clips ({VIDEO_NAMES}) in {', '.join(map(str, inputs))}."
            + (f" {unread[0]} can't be read." if unread else "")
        )
    if (lock or survey) and work.tasks:
        sources = [task.source for task in work.tasks]
        found = estimate_survey(sources, settings) if survey else estimate_lock(sources, settings)
        settings = replace(settings, correction=found, locked=not settings.correction)
    return work, settings
