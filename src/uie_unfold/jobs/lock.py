"""One uniform Correction for a whole set of pictures."""

from collections.abc import Sequence
from pathlib import Path

from uie_unfold.correction.colorspace import ColorSpace
from uie_unfold.correction.cube import cube_text
from uie_unfold.correction.value import Correction
from uie_unfold.errors import UserError
from uie_unfold.jobs.settings import Settings
from uie_unfold.jobs.spread import spread

SAMPLES = 32


def _lock(sources: Sequence[Path], settings: Settings) -> tuple[Correction, set[ColorSpace | None]]:
    model = settings.load_model()
    samples = spread(sources, SAMPLES, settings, lambda _, p, __: (model.look(p), p.space))
    scenes, spaces = zip(*samples, strict=True)
    return settings.correction or model.estimate_uniform(scenes), set(spaces)


def estimate_lock(sources: Sequence[Path], settings: Settings) -> Correction:
    return _lock(sources, settings)[0]


def lut_text(sources: Sequence[Path], settings: Settings) -> str:
    """What `--lock` or `--correction` would apply, as a `.cube` for the inputs' colour space."""
    if settings.correction and not settings.correction.is_uniform:
        raise UserError(
            "This correction varies over the frame, which a LUT can't. Use uie enhance."
        )
    saved_alone = settings.correction and not sources
    correction, spaces = (settings.correction, {None}) if saved_alone else _lock(sources, settings)
    if len(spaces) > 1:
        raise UserError("These inputs have different colour spaces. Make one LUT for each camera.")
    assert correction
    return cube_text(correction.adjusted(settings.edit), *spaces)
