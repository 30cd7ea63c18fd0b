"""An export that runs behind the page."""

import threading
import zipfile
from contextlib import closing
from pathlib import Path

from uie_unfold.batch.plan import Plan, Task
from uie_unfold.batch.render import Cancelled
from uie_unfold.batch.run import Outcome, run_batch
from uie_unfold.errors import explain
from uie_unfold.jobs.settings import Settings
from uie_unfold.web.studio.library import Item


class Export:
    def __init__(self, items: dict[int, Item], settings: Settings, *, overwrite: bool) -> None:
        self.items = items
        self.outcomes: dict[int, Outcome] = {}
        self.error: str | None = None
        self._share = 0.0  # of the clip in hand
        self._cancelled = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(settings, overwrite))
        self._thread.start()

    @property
    def running(self) -> bool:
        return self._thread.is_alive()

    def cancel(self) -> None:
        self._cancelled.set()
        self._thread.join()

    def _report(self, _: Task | None, share: float) -> None:
        if self._cancelled.is_set():
            raise Cancelled
        self._share = share

    def _run(self, settings: Settings, overwrite: bool) -> None:
        numbers = {item.task.source: number for number, item in self.items.items()}
        try:
            for uploaded in (False, True):
                tasks = [item.task for item in self.items.values() if item.uploaded == uploaded]
                replace = overwrite or uploaded  # an upload's result is in our own scratch folder
                batch = run_batch(
                    Plan(tasks, {}),
                    settings,
                    overwrite=replace,
                    report=self._report,
                    waiting=lambda _: self._report(None, 0),
                )
                with closing(batch):
                    for outcome in batch:
                        self.outcomes[numbers[outcome.input]] = outcome
                        self._report(tasks[0], 0)
        except Cancelled:
            pass
        except Exception as error:  # nobody else would hear of it
            self.error = explain(error)

    def status(self) -> dict[str, object]:
        running, outcomes = self.running, dict(self.outcomes)
        saved = [n for n, o in outcomes.items() if o.output]
        folders = {
            str(self.items[n].task.target.parent) for n in saved if not self.items[n].uploaded
        }
        return {
            "running": running,
            "cancelled": self._cancelled.is_set(),
            "error": self.error,
            "total": len(self.items),
            "saved": len(saved),
            "progress": (len(outcomes) + self._share) / len(self.items),
            "folder": min(folders, key=len, default=None),
            "downloads": [n for n in saved if self.items[n].uploaded],
            "messages": [
                {"name": self.items[n].name, "failed": bool(o.error), "text": _for_page(o)}
                for n, o in outcomes.items()
                if o.error or o.notes
            ],
        }

    def download(self, archive: Path) -> Path | None:
        """The result of the one upload, or `archive` filled with those of several."""
        outcomes = dict(self.outcomes)
        results = [o.output for n, o in outcomes.items() if o.output and self.items[n].uploaded]
        if len(results) < 2:
            return next(iter(results), None)
        with zipfile.ZipFile(archive, "w", strict_timestamps=False) as packed:
            for index, path in enumerate(results):
                taken = path.name.casefold() in map(str.casefold, packed.namelist())
                packed.write(path, f"{path.stem}_{index}{path.suffix}" if taken else path.name)
        return archive


def _for_page(outcome: Outcome) -> str:
    text = outcome.error or "; ".join(outcome.notes)
    return text.replace("Use --overwrite", "Tick “Replace earlier exports”")
