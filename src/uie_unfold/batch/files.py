"""Enhancing files from Python."""

import math
import os
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path

from uie_unfold.batch.job import placed, prepare
from uie_unfold.batch.run import Outcome, run_batch
from uie_unfold.batch.sharing import Sharing
from uie_unfold.color.lut import read_cube
from uie_unfold.correction.edit import UNEDITED, Edit
from uie_unfold.correction.value import Correction
from uie_unfold.estimation.loading import preloading
from uie_unfold.jobs.settings import Settings

Name = str | os.PathLike[str]


def enhance_files(
    inputs: Name | Iterable[Name],
    output: Name | None = None,
    *,
    model: Name = "default",
    edit: Edit = UNEDITED,
    correction: Correction | None = None,
    input_lut: Name | None = None,
    lock: bool = False,
    survey: bool = False,
    format: str | None = None,
    quality: int | None = None,
    size: int | None = None,
    remove_location: bool = False,
    overwrite: bool = False,
    device: str = "cpu",
    codec: str | None = None,
    preset: str | None = None,
    start: float = 0.0,
    end: float = math.inf,
    **sliders: float | None,
) -> list[Outcome]:
    """What `uie enhance` does with photos, clips and folders. A bad file gets an outcome too."""
    paths = [Path(inputs)] if isinstance(inputs, str | os.PathLike) else list(map(Path, inputs))
    settings = Settings(
        model=os.fspath(model),
        device=device,
        correction=correction,
        input_lut=None if input_lut is None else read_cube(Path(input_lut)),
        edit=edit.changed(**sliders),
        quality=quality,
        size=size,
        remove_location=remove_location,
        codec=codec,
        preset=preset,
        start=start,
        end=end,
    )
    target = None if output is None else Path(output)
    with nullcontext() if correction else preloading(settings.model, device):
        work, settings = prepare(paths, target, settings, format, lock=lock, survey=survey)
        sharing = Sharing.of(settings, keepers=False)
        work = placed(work, paths, target, sharing, overwrite=overwrite)
        outcomes = run_batch(work, settings, overwrite=overwrite)
        return sorted(outcomes, key=lambda outcome: outcome.input)
