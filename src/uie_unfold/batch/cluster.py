"""Render a batch on a Dask cluster whose machines see the same files at the same paths."""

from collections.abc import Generator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from distributed import Client, as_completed

from uie_unfold.batch.plan import Task
from uie_unfold.batch.render import Rendered, render
from uie_unfold.errors import UserError, explain
from uie_unfold.estimation.loading import shipped_models
from uie_unfold.jobs.settings import Settings

_IN_FLIGHT = 2048  # tasks that the scheduler holds at once


def render_on_cluster(
    tasks: list[Task], settings: Settings, address: str
) -> Generator[tuple[Task, Rendered]]:
    """The scheduler reruns what a lost worker had; each try has its own hidden file."""
    if settings.model.lower() not in shipped_models():
        settings = replace(settings, model=str(Path(settings.model).absolute()))
    try:
        client = Client(address, timeout=15)
    except (OSError, ValueError) as error:
        raise UserError(f"No Dask scheduler answers at {address}.") from error
    with client:
        waiting, running, finished = iter(tasks), {}, as_completed()

        def submit(count: int) -> None:
            for task in islice(waiting, count):
                absolute = replace(
                    task, source=task.source.absolute(), target=task.target.absolute()
                )
                future = client.submit(render, absolute, settings, 1, pure=False)
                running[future] = task
                finished.add(future)

        submit(_IN_FLIGHT)
        for future in finished:
            try:
                rendered = future.result()
            except Exception as error:  # it killed every worker that tried it, or none is left
                rendered = Rendered(error=explain(error))
            yield running.pop(future), rendered
            submit(1)
