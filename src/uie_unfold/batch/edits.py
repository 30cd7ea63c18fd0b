"""Giving a batch what the studio holds for its pictures."""

from dataclasses import dataclass, replace
from pathlib import Path

from uie_unfold.batch.catalog import Catalog, default_path
from uie_unfold.batch.finder import File, Finder
from uie_unfold.batch.plan import Plan
from uie_unfold.batch.records import UNTOUCHED
from uie_unfold.errors import UserError

_IN_DOUBT = (
    "may not be the keeper: an earlier version took it and a retouched copy for one picture. "
    "Mark the right one again in the studio."
)


@dataclass(frozen=True)
class Found:
    catalog: Path
    files: int
    edits: int
    keepers: int

    def text(self) -> str:
        files = "1 file" if self.files == 1 else f"{self.files} files"
        keepers = "1 keeper" if self.keepers == 1 else f"{self.keepers} keepers"
        return f"Found edits for {self.edits} of {files}, and {keepers}, in {self.catalog}."


def _opened(path: Path) -> Catalog:
    if path.is_file():
        catalog = Catalog(path)
        stored = catalog.contents()
        if stored.records or stored.waiting or stored.early:
            return catalog
    raise UserError(
        f"{path}: the studio has saved no edits there. Name another catalog with --catalog."
    )


def with_edits(work: Plan, path: Path | None, *, keepers: bool) -> tuple[Plan, Found]:
    """Give each task its picture's look, and perhaps drop all but keepers."""
    catalog = _opened(path or default_path())
    finder = Finder(catalog)
    files = {task.source: File.of(task.source) for task in work.tasks if task.source.is_file()}
    unread = finder.search(list(files.values()))
    records = finder.records(list(files.values()))
    tasks, faults = [], dict(work.faults) | {file.path: why for file, why in unread.items()}
    for task in work.tasks:
        if task.source not in files:
            faults[task.source] = "is not a regular file."
            continue
        record = records.get(files[task.source].code, UNTOUCHED)
        if keepers and record.keeper is None:
            faults[task.source] = _IN_DOUBT
        if task.source not in faults and (record.keeper or not keepers):
            try:
                tasks.append(replace(task, look=catalog.look(record.look)))
            except UserError as error:
                faults[task.source] = str(error)
    if keepers and not tasks and faults == work.faults:
        raise UserError(f"None of these pictures is marked as a keeper in {catalog.path}.")
    found = [records[file.code] for file in files.values() if file.code in records]
    edited, marked = sum(bool(r.look) for r in found), sum(bool(r.keeper) for r in found)
    counts = Found(catalog.path, len(work.tasks), edited, marked)
    return replace(work, tasks=tasks, faults=faults), counts
