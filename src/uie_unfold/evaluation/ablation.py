"""The paper's Table II: the network with its three modules switched off in turn."""

from dataclasses import dataclass, replace

from uie_unfold.errors import UserError
from uie_unfold.training.config import TrainingConfig

# CPGB, NAGDM and ISF-Former, in the paper's order of rows.
TABLE_II = (
    (False, True, True),
    (True, False, True),
    (True, True, False),
    (False, True, False),
    (False, False, True),
    (True, False, False),
    (True, True, True),
)
MODULES = ("CPGB", "NAGDM", "ISF-Former")


@dataclass(frozen=True)
class Variant:
    switches: tuple[bool, bool, bool]
    config: TrainingConfig

    @property
    def name(self) -> str:
        present = [module.lower() for module, on in zip(MODULES, self.switches, strict=True) if on]
        return f"{'+'.join(present)}-seed{self.config.seed}"


def variants(config: TrainingConfig, seeds: int) -> list[Variant]:
    """The seven rows, with the full model once for each of `seeds` seeds."""
    if config.minutes and not config.steps:
        raise UserError("A time budget would give smaller networks more steps. Use --steps.")
    rows = [(switches, 0) for switches in TABLE_II] + [(TABLE_II[-1], n) for n in range(1, seeds)]
    result = []
    for (prior, step, transformer), offset in rows:
        network = replace(
            config.network, color_prior=prior, gradient_step=step, transformer=transformer
        )
        changed = replace(config, network=network, seed=config.seed + offset)
        result.append(Variant((prior, step, transformer), changed))
    return result
