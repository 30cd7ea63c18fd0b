"""`uie calibrate`."""

import json
import re
from pathlib import Path

from rich_click import argument, option

from uie_unfold.cli import options
from uie_unfold.cli.output import say
from uie_unfold.errors import UserError
from uie_unfold.files import atomic


def _points(option: str, words: list[str], count: int) -> list[list[float]]:
    numbers = re.split(r"[\s,;()]+", " ".join(words).strip(" ()"))
    if len(numbers) != 2 * count or not all(re.fullmatch(r"\d*\.?\d+", n) for n in numbers):
        raise UserError(f"{option} takes {' '.join(['X,Y'] * count)}, in pixels from the top left.")
    return [[float(x), float(y)] for x, y in zip(numbers[::2], numbers[1::2], strict=True)]


@argument("photo", type=options.PATH, help="A photo or clip of a colour chart or a grey card.")
@argument(
    "more_corners", nargs=-1, metavar="", help="The rest of --corners, if they are not quoted."
)
@options.output(help="By default, NAME_calibration.json.")
@option("--corners", metavar="X,Y X,Y X,Y X,Y", help="The chart's corner patches, in any order.")
@option("--grey", "--gray", metavar="X,Y", help="A grey card or a white slate.")
@option(
    "--reference",
    metavar="NAME|FILE",
    help="since-2014 (the default) or before-2014, for a ColorChecker made since or before "
    "November 2014; or a CSV or CGATS file of another chart's colours.",
)
@options.time
@options.input_lut
@options.overwrite
@options.as_json
def calibrate(
    photo: Path,
    more_corners: tuple[str, ...],
    output: Path | None,
    corners: str | None,
    grey: str | None,
    reference: str | None,
    time: float | None,
    input_lut: Path | None,
    overwrite: bool,
    as_json: bool,
) -> None:
    """Measure a correction on a colour chart, for --correction."""
    from uie_unfold.calibration.calibrate import calibrate as measure
    from uie_unfold.calibration.sheet import calibration_sheet

    if grey and (corners or reference):
        raise UserError("Give --grey for a grey card, or --corners and --reference for a chart.")
    if more_corners and not corners:
        raise UserError("Give one photo.")
    output = output or photo.with_name(f"{photo.stem}_calibration.json")
    if output.suffix.lower() != ".json":
        raise UserError(f"{output}: a correction's name must end in .json.")
    sheet = output.with_name(f"{output.stem}_sheet.png")
    for path in (output, sheet):
        options.new_file(path, overwrite=overwrite, inputs=[photo])
    spot = _points("--grey", [grey], 1)[0] if grey else None
    ends = _points("--corners", [corners, *more_corners], 4) if corners else None
    found = measure(
        photo,
        reference=reference or "since-2014",
        corners=ends,
        grey=spot,
        time=time or 0.0,
        input_lut=input_lut,
    )
    found.correction.save(output)
    with atomic(sheet) as partial:
        calibration_sheet(found).save(partial, "png", compress_level=1)
    scores = found.scores()
    if as_json:
        centers = found.outlines.mean(1).round(1).tolist()
        files = {"correction": str(output), "sheet": str(sheet)}
        print(json.dumps({**files, "delta_e": scores, "patches": centers, "notes": found.notes}))
        return
    unseen = (
        f", {scores['left_out']:.1f} with each patch left out of the fit" if spot is None else ""
    )
    say(f"Mean ΔE: {scores['before']:.1f} before, {scores['after']:.1f} after{unseen}.")
    for note in found.notes:
        say(note)
    say(f"Wrote {output}. Check {sheet} before you use it.")
