"""`uie learn`."""

import tempfile
from pathlib import Path

from rich_click import IntRange, argument, option

from uie_unfold.cli import options
from uie_unfold.cli.output import progress_bar, say
from uie_unfold.errors import UserError
from uie_unfold.files import atomic

_NOTICEABLE = 0.95  # of `default`'s error
_FEW = 5  # held-back pairs


@argument("originals", type=options.PATH, help="A folder of photos as they left the camera.")
@argument("edited", type=options.PATH, help="A folder of your edits of them.")
@options.output(required=True, help="The .onnx file, for --model.")
@option("--steps", type=IntRange(1), help="By default, to suit the pairs.")
@options.overwrite
def learn(originals: Path, edited: Path, output: Path, steps: int | None, overwrite: bool) -> None:
    """Teach a copy of the default model your own look."""
    from uie_unfold.learning.check import compare
    from uie_unfold.learning.pairs import gather
    from uie_unfold.learning.tune import fine_tune

    if output.suffix.lower() != ".onnx":
        raise UserError(f"{output}: a model's name must end in .onnx.")
    sheet = output.with_name(f"{output.stem}_sheet.png")
    for path in (output, sheet):
        options.new_file(path, overwrite=overwrite, inputs=[])
    with tempfile.TemporaryDirectory(prefix="uie-learn-") as folder:
        with atomic(output) as partial:
            partial.touch()  # a place that can't be written fails now, and not after the work
            with progress_bar() as update:
                found = gather(
                    originals, edited, Path(folder), lambda done: update(done, "Aligning")
                )
            for fault in found.left_out.values():
                say(f"Left out {fault}")
            say(f"Learning from {found.trained}; {len(found.held_back)} pairs are held back.")
            with progress_bar() as update:
                model = fine_tune(
                    Path(folder), found.trained, steps, lambda done: update(done, "Learning")
                )
            partial.write_bytes(model)
        before, after, picture = compare(str(output), found.held_back)
    with atomic(sheet) as partial:
        picture.save(partial, "png")
    for name, scores in (("default", before), (output.name, after)):
        error, psnr = scores.mean("delta_e"), scores.mean("psnr")
        say(f"{name}: ΔE {error:.1f} from your held-back edits, PSNR {psnr:.1f} dB")
    if after.mean("delta_e") > _NOTICEABLE * before.mean("delta_e"):
        say("This model is no better than default on them. More pairs, edited alike, would help.")
    if len(found.held_back) < _FEW:
        say("So few pairs give only a rough figure.")
    say(f"Wrote {output} and {sheet}")
