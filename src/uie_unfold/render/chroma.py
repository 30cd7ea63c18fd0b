"""The pass that takes back the colour noise that a Correction's gain amplifies."""

from dataclasses import dataclass

import numpy as np

from uie_unfold.color.spaces import LUMA
from uie_unfold.correction.step import interpolation
from uie_unfold.image.framing import Region, Size
from uie_unfold.render.chroma_kernels import BLOCK, MARGIN, denoise
from uie_unfold.render.parts import Part, grown

_POWER = 1.7  # the fit holds some noise too, so the rest is divided by more than the gain
_TO_CHROMA = np.eye(3)[[0, 2]] - LUMA  # R − Y and B − Y


def kept_noise(gains: np.ndarray, amount: float) -> np.ndarray:
    """For (..., 3, 3) gains on colour: the share of the chroma noise after them to keep."""
    gain = np.linalg.norm(_TO_CHROMA @ gains, axis=(-2, -1)) / np.linalg.norm(_TO_CHROMA)
    return (np.maximum(gain, 1) ** (-_POWER * amount)).astype(np.float32)


@dataclass(frozen=True)
class ChromaPass:
    """It overwrites its input, so it follows the colour pass."""

    kept: np.ndarray  # a grid of `kept_noise`
    size: Size
    around: int | None = None  # the axis whose two ends are neighbours, in a 360° picture
    threads: int | None = None

    def needs(self, region: Region) -> Region:
        return grown(region, BLOCK * MARGIN, self.size, multiple=BLOCK, around=self.around)

    def run(self, part: Part, region: Region) -> Part:
        picture, layout = part.picture, part.picture.layout
        across, down = (
            interpolation(cells, whole // BLOCK)[start // BLOCK :][: own // BLOCK]
            for cells, whole, start, own in zip(
                self.kept.shape[::-1], self.size, part.corner, picture.size, strict=True
            )
        )
        denoise(layout, picture.arrays, down, self.kept @ across.T, self.threads, self.around)
        return part
