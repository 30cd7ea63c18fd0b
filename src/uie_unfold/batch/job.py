"""From what a user names to a batch that is ready to run."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from uie_unfold.batch.ledger import Ledger
from uie_unfold.batch.plan import ENHANCED, Plan, each_once, mirror, plan
from uie_unfold.batch.sharing import SHARED, Sharing
from uie_unfold.errors import UserError
from uie_unfold.jobs.lock import estimate_lock
from uie_unfold.jobs.settings import Settings
from uie_unfold.jobs.survey import estimate_survey
from uie_unfold.media.formats import PHOTO_NAMES, VIDEO_NAMES, VIDEO_SUFFIXES, WRITABLE, format_of


def wanted_formats(format_name: str | None, codec: str | None) -> list[str]:
    wanted = []
    if format_name:
        chosen = format_of(Path("x." + format_name.lstrip(".")))
        if chosen not in WRITABLE:
            raise UserError(f"--format {format_name}: choose from {', '.join(WRITABLE)}.")
        wanted.append(chosen)
    if (codec or "").lower().startswith("prores") and not VIDEO_SUFFIXES.keys() & wanted:
        wanted.append("mov")
    return wanted


def placed(
    work: Plan, inputs: Sequence[Path], output: Path | None, sharing: Sharing, *, overwrite: bool
) -> Plan:
    """With outputs that replace no other picture's, in folders that are safe to share."""
    if work.file_named or not work.tasks:
        return work
    if output:
        tasks = sharing.checked(work.tasks, output, overwrite=overwrite)
    else:
        tasks, rest = [], work.tasks
        for folder in (path for path in inputs if path.is_dir()):
            usual = mirror(folder, [folder], None)
            name = usual.name.removesuffix(ENHANCED)
            spare = usual.with_name(sharing.folder_name(name) + SHARED)
            own = [task for task in rest if task.target.is_relative_to(usual)]
            rest = [task for task in rest if not task.target.is_relative_to(usual)]
            tasks += sharing.placed(own, usual, spare, overwrite=overwrite)
        tasks += sharing.named(rest, None, overwrite=overwrite)
    return replace(work, tasks=each_once(tasks, Ledger()))


def prepare(
    inputs: Sequence[Path],
    output: Path | None,
    settings: Settings,
    format_name: str | None,
    *,
    lock: bool,
    survey: bool = False,
) -> tuple[Plan, Settings]:
    """It converts to `format_name`. A lock or a survey gives the settings one Correction."""
    if lock and settings.correction and not survey:
        raise UserError(
            "--correction applies a saved lock, so leave out --lock and --save-correction."
        )
    work = plan(inputs, output, wanted_formats(format_name, settings.codec))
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
