"""Many files. Workers render; this thread alone records results and gives them their names."""

import threading
from collections.abc import Callable, Generator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from uie_unfold.correction.apply import cores
from uie_unfold.errors import explain
from uie_unfold.files import remove_partials
from uie_unfold.jobs.ledger import Entry, Ledger, fingerprint, source_identity
from uie_unfold.jobs.plan import Plan, Task
from uie_unfold.jobs.render import Cancelled, Rendered, render
from uie_unfold.jobs.settings import Settings
from uie_unfold.media.formats import is_video

Report = Callable[[Task, float], None]  # a clip, and the share of it that is done


@dataclass(frozen=True)
class Outcome:
    input: Path
    output: Path | None
    status: Literal["enhanced", "skipped", "failed"]
    error: str | None = None
    notes: tuple[str, ...] = ()


def _failed(source: Path, error: str) -> Outcome:
    return Outcome(source, None, "failed", error)


def _inode(path: Path) -> tuple[int, int]:
    stat = path.stat()
    return stat.st_dev, stat.st_ino


def run_batch(
    plan: Plan,
    settings: Settings,
    *,
    overwrite: bool = False,
    scheduler: str | None = None,
    report: Report = lambda task, share: None,
) -> Generator[Outcome]:
    """Yield each file's outcome as it is known. Closing the iterator stops the work."""
    yield from (_failed(path, error) for path, error in plan.faults.items())
    digests = {video: settings.digest(video=video) for video in (False, True)}
    inputs = {_inode(task.source) for task in plan.tasks if task.source.exists()}
    ledger, pending = Ledger(), []
    for task in plan.tasks:
        try:
            outcome = _settled(task, digests[is_video(task.source)], inputs, ledger, overwrite)
        except OSError as error:
            outcome = _failed(task.source, explain(error))
        if outcome:
            yield outcome
        else:
            pending.append(task)

    if scheduler:
        from uie_unfold.jobs.cluster import render_on_cluster

        results = render_on_cluster(pending, settings, scheduler)
    else:
        results = _render_here(pending, settings, report)
    remove_partials([task.target for task in pending])
    try:
        with closing(results):
            for task, rendered in results:
                yield _publish(task, rendered, digests[is_video(task.source)], overwrite)
    finally:
        remove_partials([task.target for task in pending])


def _settled(
    task: Task, digest: str, inputs: set[tuple[int, int]], ledger: Ledger, overwrite: bool
) -> Outcome | None:
    """The outcome of a task that needs no work, or must not be done."""
    source, target = task.source, task.target
    if not target.exists():
        return None
    if _inode(target) in inputs:
        return _failed(source, f"{target} is an input, and is never replaced. Choose another -o.")
    entries, identity = ledger.wrote(target), source_identity(source)
    if any((entry.source, entry.settings) == (identity, digest) for entry in entries):
        return Outcome(source, target, "skipped")
    if overwrite:
        return None
    why = "was made from another input or with other settings" if entries else "already exists"
    return _failed(source, f"{target} {why}. Use --overwrite to replace it.")


def _publish(task: Task, rendered: Rendered, digest: str, overwrite: bool) -> Outcome:
    source, target = task.source, task.target
    if rendered.partial is None:
        return _failed(source, rendered.error)
    if target.exists() and not overwrite:
        return _failed(source, f"{target} appeared meanwhile. Use --overwrite to replace it.")
    try:
        entry = Entry(target.name, rendered.source, digest, fingerprint(rendered.partial))
        Ledger.add(target.parent, entry)
        rendered.partial.replace(target)
    except OSError as error:
        return _failed(source, f"can't write {target}: {explain(error)}")
    return Outcome(source, target, "enhanced", notes=rendered.notes)


def _render_here(
    tasks: list[Task], settings: Settings, report: Report
) -> Generator[tuple[Task, Rendered]]:
    """Photos side by side, one to a core; then clips one by one, as a codec uses every core."""
    stopping = threading.Event()

    def progress(task: Task, share: float) -> None:
        if stopping.is_set():
            raise Cancelled
        report(task, share)

    photos = [task for task in tasks if not is_video(task.source)]
    clips = [task for task in tasks if is_video(task.source)]
    threads = max(1, cores() // max(len(photos), 1))
    for group, workers in ((photos, cores()), (clips, 1)):
        pool = ThreadPoolExecutor(workers, "uie-file")
        waiting = group[::-1]
        running: dict[Future[Rendered], Task] = {}
        try:
            while waiting or running:
                while waiting and len(running) < 2 * workers:
                    task = waiting.pop()
                    running[
                        pool.submit(render, task, settings, threads, partial(progress, task))
                    ] = task
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    yield running.pop(future), future.result()
        except BaseException:
            stopping.set()
            raise
        finally:
            pool.shutdown(cancel_futures=True)
