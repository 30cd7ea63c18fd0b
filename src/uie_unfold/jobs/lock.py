"""One uniform Correction for a whole set of pictures."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from uie_unfold.color.lut import Lut
from uie_unfold.color.spaces import ColorSpace
from uie_unfold.correction.value import Correction
from uie_unfold.errors import UserError
from uie_unfold.jobs.settings import Settings
from uie_unfold.jobs.spread import spread
from uie_unfold.media.formats import is_video

SAMPLES = 32


def _lock(sources: Sequence[Path], settings: Settings) -> tuple[Correction, set[ColorSpace | None]]:
    model = settings.load_model()
    samples = spread(sources, SAMPLES, settings, lambda _, p, __: (model.scene(p), p.space))
    scenes, spaces = zip(*samples, strict=True)
    return settings.correction or model.estimate_uniform(scenes), set(spaces)


def estimate_lock(sources: Sequence[Path], settings: Settings) -> Correction:
    return _lock(sources, settings)[0]


def lut_correction(
    sources: Sequence[Path], settings: Settings
) -> tuple[Correction, ColorSpace | None, Lut | None]:
    """What `--lock` or `--correction` would apply, as far as a LUT can; the space that it acts in;
    and the LUT that comes first."""
    if settings.correction and not settings.correction.is_uniform:
        raise UserError("This correction varies over the frame, which a LUT can't hold.")
    if settings.correction and not sources:
        return settings.recipe(settings.correction).colors, None, settings.input_lut
    correction, spaces = _lock(sources, settings)
    luts = {settings.input_lut if is_video(source) else None for source in sources}
    if len(spaces) > 1 or len(luts) > 1:
        raise UserError("These inputs have different colour spaces. Make one LUT for each camera.")
    by_color = replace(settings, edit=settings.edit.changed(detail=0))
    return by_color.recipe(correction).colors, spaces.pop(), luts.pop()
