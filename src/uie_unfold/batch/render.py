"""One file's work, as a thread or another machine does it."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path

from uie_unfold.batch.ledger import Input
from uie_unfold.batch.plan import Task
from uie_unfold.errors import UserError, explain
from uie_unfold.files import flush, partial_path
from uie_unfold.jobs.photo import enhance_photo
from uie_unfold.jobs.settings import Settings
from uie_unfold.jobs.written import Written
from uie_unfold.media.formats import format_of, is_video


class Cancelled(Exception):
    """Raised by a callback to stop the work on a file."""


@dataclass(frozen=True)
class Rendered:
    """A whole output under a hidden name, or the reason why there is none."""

    partial: Path | None = None
    input: Input | None = None
    written: Written = field(default_factory=Written)
    error: str = ""


def render(
    task: Task,
    settings: Settings,
    threads: int | None = None,
    report: Callable[[float], None] = lambda share: None,
    core: Callable[[], AbstractContextManager[None]] = nullcontext,
) -> Rendered:
    """A photo's pixels are worked on inside `core`, and its waits for the disk are outside."""
    source, partial, name = task.source, partial_path(task.target), format_of(task.target) or ""
    settings = task.settings(settings)
    try:
        try:
            if not source.is_file():
                raise UserError("is not a regular file.")
            read, times = Input.of(source), source.stat()
            partial.parent.mkdir(parents=True, exist_ok=True)
            if is_video(source):
                from uie_unfold.jobs.video import enhance_video  # PyAV is slow to import

                written = enhance_video(source, partial, name, settings, report)
            else:
                with core():
                    written = enhance_photo(source, partial, name, settings, threads=threads)
            flush(partial)
            try:
                os.utime(partial, ns=(times.st_atime_ns, times.st_mtime_ns))
            except OSError:
                note = "has today's date on disk, as the destination would not take the input's"
                written = replace(written, notes=(*written.notes, note))
        except BaseException:
            if partial.exists():
                partial.unlink()
            raise
    except Cancelled:
        raise
    except Exception as error:  # whatever one file does to a decoder, the others go on
        writing = getattr(error, "filename", None) not in (None, str(source), source)
        return Rendered(error=f"can't write {task.target}: " * writing + explain(error))
    return Rendered(partial, read, written)
