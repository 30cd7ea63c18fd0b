"""How the network got to its result, in pictures."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from uie_unfold.jobs.still import Still
from uie_unfold.models.model import Model

_SIDE, _GAP, _CAPTION = 640, 12, 40
_BACKGROUND, _INK = "#1b1b1b", "#e6e6e6"


def explanation_panels(still: Still, model: Model) -> dict[str, Image.Image]:
    """The input, the colour prior and each stage's result, by caption."""
    explanation = model.explain(still.picture)
    small = still.reduced(_SIDE)
    picture = small.display().convert("RGB")
    # The prior is signed and has no natural scale: mid grey is zero, and the extremes fill it.
    prior = 127.5 + 127.5 * explanation.prior / max(abs(explanation.prior).max(), 1e-6)
    panels = {
        "Input": picture,
        "Colour prior (grey is zero)": Image.fromarray(prior.astype(np.uint8)).resize(picture.size),
    }
    previous = np.asarray(picture)
    for number, correction in enumerate(explanation.stages, 1):
        result = np.asarray(still.previewed(small, correction).display().convert("RGB"))
        change, previous = abs(result - previous.astype(int)).mean(), result
        panels[f"Stage {number}: {change:.1f} levels' change"] = Image.fromarray(result)
    return panels


def explanation_sheet(still: Still, model: Model) -> Image.Image:
    """The input and the prior above, the stages below."""
    panels = explanation_panels(still, model)
    width, height = panels["Input"].size
    across, down = max(width, 280) + _GAP, height + _CAPTION + _GAP
    sheet = Image.new("RGB", (3 * across + _GAP, 2 * down + _GAP), _BACKGROUND)
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(20)
    places = (0.5, 0), (1.5, 0), (0, 1), (1, 1), (2, 1)
    for (caption, panel), (column, row) in zip(panels.items(), places, strict=True):
        left, top = _GAP + round(column * across), _GAP + row * down
        sheet.paste(panel, (left, top))
        draw.text((left, top + height + 8), caption, _INK, font)
    return sheet
