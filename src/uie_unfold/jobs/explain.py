"""How the network got to its result, in pictures."""

import numpy as np
from PIL import Image

from uie_unfold.estimation.model import Model
from uie_unfold.jobs.sheets import sheet_of
from uie_unfold.jobs.still import Still

_SIDE = 640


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
    panels = list(explanation_panels(still, model).items())
    return sheet_of([panels[:2], panels[2:]])
