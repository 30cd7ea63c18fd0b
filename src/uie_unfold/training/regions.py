"""Where a photo's water and seabed are: from SUIM's masks, or guessed."""

from dataclasses import dataclass

import numpy as np

from uie_unfold.training.pictures import CELLS, Floats, blurred, cell_means, luma, ramp, resized

# A mask's labels are water, diver, plants, wreck, robot, reef, fish and sea floor.
WATER, FLOOR = 0, 7

# How surely each label's true colour is near grey, on average over a region.
_GREYNESS = np.array([0, 0.3, 0.3, 0.8, 0.2, 0.7, 0.35, 1], np.float32)
# A logistic regression of the share of water in SUIM's training masks on `water_clues`.
_CLUE_WEIGHTS = np.array([-0.32, -1.64, 0.54, 1.05, -4.96, 4.07, 2.72, -9.34], np.float32)


def water_clues(observed: Floats) -> Floats:
    """(cell, cell, clue). Open water is smooth, high in the frame, and bluer than the rest."""
    half = resized(luma(observed), 4 * CELLS)
    colors = cell_means(observed) + 0.02
    level = colors.mean()
    edges = cell_means(abs(half - blurred(half, 1.0))) / level
    texture = np.log(edges + 0.002)
    wide = blurred(texture, 1.5)
    shares = colors / colors.sum(2, keepdims=True)
    red, _, blue = np.split(shares - shares.mean((0, 1)), 3, axis=2)
    height = np.broadcast_to(np.linspace(1, -1, CELLS)[:, None, None], red.shape)
    clues = [texture, wide, wide - wide.mean(), height, red, blue, shares[..., 2:], 1 + 0 * red]
    return np.concatenate(clues, axis=2, dtype=np.float32)


@dataclass(frozen=True)
class Regions:
    """Shares from 0 to 1, each (side, side, 1)."""

    water: Floats
    ground: Floats  # whatever shows the cast, as it is about grey on average
    floor: Floats  # sand and silt, which are grey everywhere

    @classmethod
    def labelled(cls, mask: np.ndarray, observed: Floats) -> "Regions":
        """What is labelled but so far off that it looks like water counts partly as water."""
        planes = np.stack([mask == WATER, _GREYNESS.take(mask, mode="clip"), mask == FLOOR], axis=2)
        water, ground, floor = np.split(blurred(planes, len(mask) / 100), 3, axis=2)
        far = (0.55 - 0.4 * floor) * cls.guessed(observed, floor=0).water
        return cls(np.maximum(water, far), ground, floor)

    @classmethod
    def guessed(cls, observed: Floats, *, floor: float) -> "Regions":
        """`floor` is the share of what is not water that is taken for sea floor."""
        chance = 1 / (1 + np.exp(-water_clues(observed) @ _CLUE_WEIGHTS))
        water = ramp(resized(blurred(chance, 0.7), len(observed)), 0.25, 0.85)
        return cls(water, 0.8 * (1 - water), floor * (1 - water))
