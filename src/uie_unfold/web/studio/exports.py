"""An export that runs behind the page."""

import os
import secrets
import threading
import zipfile
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from uie_unfold.batch.names import renamed
from uie_unfold.batch.plan import Plan, Task
from uie_unfold.batch.records import UNTOUCHED, Change, Record, Values
from uie_unfold.batch.render import Cancelled
from uie_unfold.batch.run import Outcome, in_the_way, run_batch
from uie_unfold.batch.sharing import SHARED, Sharing
from uie_unfold.errors import UserError, explain
from uie_unfold.jobs.settings import Settings
from uie_unfold.web.studio.library import Item, readable
from uie_unfold.web.studio.state import Studio

_UNMARKED = "is exported, but the catalog could not note that"


def _folder(output: Path, settings: Settings) -> Path:
    """Copies have folders of their own, so that they neither replace nor join the full exports."""
    size = f"{settings.size}px" if settings.size else ""
    return output / ((size + SHARED).lstrip("_") if settings.remove_location else size)


def _records(studio: Studio, items: list[Item], unsaved: dict[str, Change]) -> dict[str, Record]:
    """As the page shows them."""
    studio.finder.search([item.file for item in items])
    records = studio.finder.records([item.file for item in studio.library.items])
    return records | {
        code: records.get(code, UNTOUCHED).changed(change) for code, change in unsaved.items()
    }


@dataclass(frozen=True)
class Job:
    item: Item
    look: Values
    task: Task


class Export:
    """Planned when it is made, and begun by `start`. `names` holds the page's name for each id."""

    def __init__(
        self,
        studio: Studio,
        names: dict[str, str],
        unsaved: dict[str, Change],
        settings: Settings,
        wanted: list[str],
    ) -> None:
        self._studio, self._settings, library = studio, settings, studio.library
        self.id, self.total = secrets.token_hex(8), len(names)
        self.jobs: dict[Path, Job] = {}
        self._failures: list[tuple[str, str]] = []
        self._outcomes: list[Outcome] = []
        self._kept = 0  # files in the way that were to be left
        self._share = 0.0  # of the clip in hand
        self._cancelled = threading.Event()
        self._thread: threading.Thread | None = None
        folder = library.output and _folder(library.output, settings)
        tasks = library.tasks(wanted, folder)
        records = _records(studio, [item for item in library.items if item.id in names], unsaved)
        for code, name in names.items():
            try:
                item = studio.item(code)
                look = records.get(item.file.code, UNTOUCHED).look
                task = replace(tasks[item.source], look=studio.catalog.look(look))
                self.jobs[item.source] = Job(item, look, task)
            except (UserError, OSError) as error:
                self._failures.append((name, explain(error)))
        self._missing = len(self._failures)
        for source, job in self.jobs.items():
            if job.item.uploaded and settings.remove_location:
                self.jobs[source] = replace(job, task=renamed(job.task, library.uploads.results))
        saved = [job.task for job in self.jobs.values() if not job.item.uploaded]
        if folder and saved:
            own = [item for item in library.items if not item.uploaded]
            keepers = {item.id for item in own if records.get(item.file.code, UNTOUCHED).keeper}
            chosen = {item.id for item in own if item.id in names}
            sharing = Sharing.of(settings, keepers=chosen == keepers)
            saved = sharing.placed(saved, folder, folder, overwrite=False)
            self.jobs |= {t.source: replace(self.jobs[t.source], task=t) for t in saved}
        self.folder = os.path.commonpath([task.target.parent for task in saved]) if saved else None
        self.in_the_way = [self.jobs[task.source] for task in in_the_way(saved, settings)]

    def start(self, replacing: set[str]) -> None:
        """Only the files of the ids in `replacing` are replaced."""
        kept = {job.item.id for job in self.in_the_way} - replacing
        self._kept = len(kept)
        groups: dict[bool, list[Task]] = {False: [], True: []}
        for job in self.jobs.values():
            if job.item.id not in kept:  # an upload's result is in our own folder
                groups[job.item.uploaded or job.item.id in replacing].append(job.task)
        self._thread = threading.Thread(target=self._run, args=(groups,))
        self._thread.start()

    @property
    def running(self) -> bool:
        return bool(self._thread and self._thread.is_alive())

    def cancel(self) -> None:
        self._cancelled.set()
        if self._thread:
            self._thread.join()

    def _report(self, _: object = None, share: float = 0.0) -> None:
        if self._cancelled.is_set():
            raise Cancelled
        self._share = share

    def _run(self, groups: dict[bool, list[Task]]) -> None:
        try:
            for overwrite, tasks in groups.items():
                batch = run_batch(
                    Plan(tasks, {}),
                    self._settings,
                    overwrite=overwrite,
                    report=self._report,
                    waiting=self._report,
                )
                with closing(batch):
                    for outcome in batch:
                        job = self.jobs[outcome.input]
                        if outcome.output and not self._noted(job, outcome.output):
                            outcome = replace(outcome, notes=(*outcome.notes, _UNMARKED))
                        if outcome.error:
                            text = outcome.error.replace("Use --overwrite", "Export again")
                            self._failures.append((job.item.label, text))
                        self._outcomes.append(outcome)
                        self._report()
        except Cancelled:
            pass
        except Exception as error:  # nobody else would hear of it
            self._failures.append(("The export stopped", explain(error)))
        self._studio.finder.store()

    def _noted(self, job: Job, output: Path) -> bool:
        try:
            identity = self._studio.finder.identify(job.item.file)
            self._studio.catalog.add_export(output, identity.key, job.look)
        except (UserError, OSError):
            return False
        return True

    def results(self) -> list[Path]:
        """Those of uploads, which the page must download."""
        return [o.output for o in self._outcomes if o.output and self.jobs[o.input].item.uploaded]

    def status(self) -> dict[str, object]:
        running, outcomes = self.running, list(self._outcomes)
        noted: dict[str, list[str]] = {}
        for outcome in outcomes:
            for note in outcome.notes:
                noted.setdefault(note, []).append(self.jobs[outcome.input].item.label)
        hide = self._studio.library.uploads.hide
        return {
            "id": self.id,
            "running": running,
            "cancelled": self._cancelled.is_set(),
            "total": self.total,
            "saved": sum(bool(outcome.output) for outcome in outcomes),
            "kept": self._kept,
            "progress": (len(outcomes) + self._kept + self._missing + self._share) / self.total,
            "folder": self.folder and readable(self.folder),
            "downloads": len(self.results()),
            "failures": [f"{name}: {readable(hide(text))}" for name, text in self._failures],
            "notes": [
                {"text": note, "name": names[0], "more": len(names) - 1}
                for note, names in noted.items()
            ],
        }


def pack(results: list[Path], root: Path, archive: Path) -> None:
    with zipfile.ZipFile(archive, "w", strict_timestamps=False) as packed:
        for path in results:
            packed.write(path, path.relative_to(root))
