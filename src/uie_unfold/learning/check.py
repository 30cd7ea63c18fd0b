"""How a learned model does on the pairs that it never saw."""

import numpy as np
from PIL import Image

from uie_unfold.datasets.pairs import Pair
from uie_unfold.evaluation.methods import load_method
from uie_unfold.evaluation.protocol import Evaluation, Protocol, evaluate
from uie_unfold.jobs.sheets import sheet_of

_MOST_SHOWN = 8


def compare(model: str, pairs: list[Pair]) -> tuple[Evaluation, Evaluation, Image.Image]:
    """The scores of `default` and of `model`, and a sheet from its best pair to its worst."""
    rules = Protocol()
    before, after = evaluate({name: load_method(name) for name in ("default", model)}, pairs, rules)
    ranked, rows = sorted(pairs, key=lambda pair: after.scores[pair]["delta_e"]), []
    for place in np.linspace(0, len(pairs) - 1, min(len(pairs), _MOST_SHOWN)).round():
        pair = ranked[int(place)]
        observed, target = rules.pictures(pair)
        assert target is not None
        panels = [(pair.name[-24:], observed)]
        for label, one in (("default", before), ("Learned", after)):
            panels += [
                (
                    f"{label}, error {one.scores[pair]['delta_e']:.1f}",
                    rules.result(one.method, pair, observed),
                )
            ]
        rows.append([(text, Image.fromarray(p)) for text, p in (*panels, ("Your edit", target))])
    return before, after, sheet_of(rows)
