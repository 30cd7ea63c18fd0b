"""`uie lut` and `uie explain`."""

import math
from pathlib import Path

from rich_click import argument

from uie_unfold.cli import options
from uie_unfold.cli.output import say
from uie_unfold.correction.edit import SLIDERS, Edit
from uie_unfold.errors import UserError
from uie_unfold.files import atomic
from uie_unfold.media.formats import format_of


@argument("inputs", nargs=-1, type=options.PATH, help="Photos, clips and folders.")
@options.output(required=True, help="The .cube file to write.")
@options.correction
@options.input_lut
@options.with_model
@options.start
@options.end
@options.overwrite
@options.with_edit(*(name for name, slider in SLIDERS.items() if slider.by_color))
def lut(
    inputs: tuple[Path, ...],
    output: Path,
    correction: Path | None,
    input_lut: Path | None,
    model: str,
    start: float | None,
    end: float | None,
    overwrite: bool,
    edit: Edit,
) -> None:
    """Write a lock or a calibration as a LUT for Resolve, Premiere, Final Cut and OBS."""
    from uie_unfold.batch.plan import plan
    from uie_unfold.correction.cube import cube_text
    from uie_unfold.jobs.lock import lut_correction
    from uie_unfold.jobs.settings import Settings

    if output.suffix.lower() != ".cube":
        raise UserError(f"{output}: a LUT's name must end in .cube.")
    work = plan(inputs, None)
    for path, fault in work.faults.items():
        raise UserError(f"{path}: {fault}")
    sources = [task.source for task in work.tasks]
    options.new_file(output, overwrite=overwrite, inputs=[*sources, *filter(None, [input_lut])])
    settings = Settings(
        model=model,
        correction=options.saved(correction),
        input_lut=options.lut(input_lut),
        edit=edit,
        start=start or 0.0,
        end=math.inf if end is None else end,
    )
    text = cube_text(*lut_correction(sources, settings))
    with atomic(output) as partial:
        partial.write_text(text)
    say(f"Wrote {output}")


@argument("photo", type=options.PATH, help="A photo.")
@options.output(help="PNG or JPEG. By default, NAME_explained.png.")
@options.with_model
@options.overwrite
def explain(photo: Path, output: Path | None, model: str, overwrite: bool) -> None:
    """Save one picture that shows the input, the colour prior and the three stages."""
    from uie_unfold.estimation.model import load_model
    from uie_unfold.jobs.explain import explanation_sheet
    from uie_unfold.jobs.still import read_still

    output = output or photo.with_name(f"{photo.stem}_explained.png")
    if format_of(output) not in ("png", "jpeg"):
        raise UserError(f"{output}: the name must end in .png or .jpg.")
    options.new_file(output, overwrite=overwrite, inputs=[photo])
    loaded = load_model(model)
    try:
        still = read_still(photo)
    except UserError as error:
        raise UserError(f"{photo}: {error}") from error
    with atomic(output) as partial:
        explanation_sheet(still, loaded).save(partial, format_of(output), quality=95)
    say(f"Wrote {output}")
