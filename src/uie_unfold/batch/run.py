"""Many files. Workers render; this thread alone records results and gives them their names."""

import threading
from collections import defaultdict
from collections.abc import Callable, Generator, Hashable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from uie_unfold.batch.ledger import Entry, Ledger, fingerprint
from uie_unfold.batch.locks import locked
from uie_unfold.batch.plan import Plan, Task
from uie_unfold.batch.render import Cancelled, Rendered, render
from uie_unfold.batch.sidecars import Sidecars, sidecar_paths
from uie_unfold.errors import UserError, explain
from uie_unfold.estimation.loading import is_sure_to_open
from uie_unfold.files import place_on_disk, remove_partials
from uie_unfold.jobs.look import Look
from uie_unfold.jobs.settings import Settings
from uie_unfold.kernels.threads import cores
from uie_unfold.media.formats import is_video

Report = Callable[[Task, float], None]  # a clip, and the share of it that is done
_FOLDERS_AT_ONCE = 64  # each holds a file open
_POLL = 0.25  # seconds; on Windows, a wait with no limit is deaf to Ctrl-C


@dataclass(frozen=True)
class Outcome:
    """What became of one file. `error` says why it failed, or where a recovered one is damaged."""

    input: Path
    output: Path | None
    status: Literal["enhanced", "recovered", "skipped", "passed_over", "failed"]
    error: str | None = None
    notes: tuple[str, ...] = ()


def _failed(source: Path, error: str) -> Outcome:
    return Outcome(source, None, "failed", error)


def run_batch(
    plan: Plan,
    settings: Settings,
    *,
    overwrite: bool = False,
    scheduler: str | None = None,
    report: Report = lambda task, share: None,
    waiting: Callable[[Path], None] = lambda folder: None,
) -> Generator[Outcome]:
    """Yield each file's outcome as it is known. Closing the iterator stops the work."""
    yield from (_failed(path, error) for path, error in plan.faults.items())
    for path, why in plan.passed_over.items():
        yield Outcome(path, None, "passed_over", notes=(why,))
    inputs = {place_on_disk(task.source) for task in plan.tasks if task.source.exists()}
    run = _Run(settings, inputs, overwrite)
    if not (settings.correction or is_sure_to_open(settings.model, settings.device)):
        settings.load_model()  # a wrong model is the run's fault, and not each file's
    with closing(_under_locks(plan.tasks, waiting)) as groups:
        for tasks in groups:
            yield from run.outcomes(tasks, scheduler, report)


def _under_locks(all_tasks: list[Task], waiting: Callable[[Path], None]) -> Generator[list[Task]]:
    """A few folders' tasks at a time, while no other run writes there."""
    by_folder = defaultdict(list)
    for task in all_tasks:
        by_folder[task.target.parent].append(task)
    # Every run takes folders in the same order, so none waits for one that waits for it.
    folders = sorted(by_folder, key=Path.resolve)
    for first in range(0, len(folders), _FOLDERS_AT_ONCE):
        with ExitStack() as held:
            taken, tasks = set(), []
            for folder in folders[first : first + _FOLDERS_AT_ONCE]:
                with suppress(OSError):
                    folder.mkdir(parents=True, exist_ok=True)
                    if place_on_disk(folder) not in taken:  # one folder may have several names
                        taken.add(place_on_disk(folder))
                        held.enter_context(locked(folder, waiting))
                tasks += by_folder[folder]
            yield tasks


def in_the_way(tasks: list[Task], settings: Settings) -> list[Task]:
    """Those whose target holds something else than they would write."""
    run, ledger = _Run(settings, set(), overwrite=True), Ledger()
    unsettled = [task for task in tasks if task.target.exists() and not run.settled(task, ledger)]
    return [task for task in unsettled if task.target not in run.unfinished]


class _Run:
    def __init__(self, settings: Settings, inputs: set[Hashable], overwrite: bool) -> None:
        self.settings, self.inputs, self.overwrite = settings, inputs, overwrite
        self._digests: dict[tuple[Look, bool], list[str]] = {}
        self._sidecars = Sidecars(settings)
        self.unfinished: set[Path] = set()  # our own outputs, whose sidecars are out of date

    def digests(self, task: Task) -> list[str]:
        """Today's, then those of earlier default models."""
        video = is_video(task.source)
        if (task.look, video) not in self._digests:
            own = task.settings(self.settings)
            found = [own.digest(video=video), *own.earlier_digests(video=video)]
            self._digests[task.look, video] = found
        return self._digests[task.look, video]

    def outcomes(
        self, tasks: list[Task], scheduler: str | None, report: Report
    ) -> Iterator[Outcome]:
        ledger, pending = Ledger(), []
        for task in tasks:
            try:
                outcome = self.settled(task, ledger)
            except OSError as error:
                outcome = _failed(task.source, explain(error))
            if outcome:
                yield outcome
            else:
                pending.append(task)

        if scheduler:
            from uie_unfold.batch.cluster import render_on_cluster

            results = render_on_cluster(pending, self.settings, scheduler)
        else:
            results = _render_here(pending, self.settings, report)
        outputs = [path for task in pending for path in (task.target, *sidecar_paths(task.target))]
        # A killed run's may lie beside an output that is done, and may hold its location.
        remove_partials([*outputs, *(task.target for task in tasks)])
        try:
            with closing(results):
                for task, rendered in results:
                    yield self._publish(task, rendered)
        finally:
            remove_partials(outputs)

    def settled(self, task: Task, ledger: Ledger) -> Outcome | None:
        """The outcome of a task that needs no work, or must not be done."""
        source, target = task.source, task.target
        if not target.exists():
            return None
        if place_on_disk(target) in self.inputs:
            return _failed(
                source, f"{target} is an input, and is never replaced. Choose another -o."
            )
        entry, (digest, *earlier) = ledger.newest(target), self.digests(task)
        # Version 2's copies without location could still hold one in free text.
        holds = entry and entry.no_location == self.settings.remove_location
        made = entry.settings if entry and holds and entry.is_from(source) else None
        if made == digest and not self._sidecars.are_current(task, digest):
            self.unfinished.add(target)
            return None
        if entry and made == digest:
            damage = entry.damage
            return Outcome(source, target, "recovered" if damage else "skipped", damage or None)
        if self.overwrite:
            return None
        if made in earlier:
            note = "was enhanced by an earlier default model; --overwrite does it again"
            return Outcome(source, target, "skipped", notes=(note,))
        why = "was made from another input or with other settings" if entry else "already exists"
        return _failed(source, f"{target} {why}. Use --overwrite to replace it.")

    def _publish(self, task: Task, rendered: Rendered) -> Outcome:
        source, target, damage = task.source, task.target, rendered.written.damage
        if rendered.partial is None or rendered.input is None:
            return _failed(source, rendered.error)
        if target.exists() and not (self.overwrite or target in self.unfinished):
            return _failed(source, f"{target} appeared meanwhile. Use --overwrite to replace it.")
        try:
            digest = self.digests(task)[0]
            entry = Entry(
                name=target.name,
                settings=digest,
                output=fingerprint(rendered.partial),
                damage=damage,
                no_location=self.settings.remove_location,
                **rendered.input._asdict(),
            )
            self._sidecars.write(task, digest, rendered.written.placement)
            Ledger.add(target.parent, entry)
            rendered.partial.replace(target)
        except UserError as error:
            return _failed(source, str(error))
        except OSError as error:
            return _failed(source, f"can't write {target}: {explain(error)}")
        status: Literal["recovered", "enhanced"] = "recovered" if damage else "enhanced"
        notes = rendered.written.notes + task.notes
        return Outcome(source, target, status, damage or None, notes)


def _render_here(
    tasks: list[Task], settings: Settings, report: Report
) -> Generator[tuple[Task, Rendered]]:
    """Photos side by side, one to a core while as many wait for the disk; then clips one by one,
    as a codec uses every core."""
    stopping, free = threading.Event(), threading.Semaphore(cores())

    @contextmanager
    def core() -> Iterator[None]:
        with free:
            if stopping.is_set():
                raise Cancelled
            yield

    def progress(task: Task, share: float) -> None:
        if stopping.is_set():
            raise Cancelled
        report(task, share)

    photos = [task for task in tasks if not is_video(task.source)]
    clips = [task for task in tasks if is_video(task.source)]
    threads = max(1, cores() // max(len(photos), 1))
    for group, workers in ((photos, 2 * cores()), (clips, 1)):
        pool = ThreadPoolExecutor(workers, "uie-file")
        waiting = group[::-1]
        running: dict[Future[Rendered], Task] = {}
        try:
            while waiting or running:
                while waiting and len(running) < 2 * workers:
                    task = waiting.pop()
                    work = task, settings, threads, partial(progress, task), core
                    running[pool.submit(render, *work)] = task
                for future in wait(running, _POLL, FIRST_COMPLETED).done:
                    yield running.pop(future), future.result()
        except BaseException:
            stopping.set()
            raise
        finally:
            pool.shutdown(cancel_futures=True)
