"""The pass that applies the Correction."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from uie_unfold.correction.apply import apply_steps
from uie_unfold.correction.value import Correction
from uie_unfold.image.framing import Region, Size
from uie_unfold.kernels.layouts import RgbToJpeg
from uie_unfold.render.parts import Part


@dataclass(frozen=True)
class ColorPass:
    correction: Correction  # fixed for the picture
    size: Size
    threads: int | None = None
    jpeg: RgbToJpeg | None = None  # the planes to make, in place of RGB
    into: Sequence[np.ndarray] | None = None  # where a video frame's planes go

    def needs(self, region: Region) -> Region:
        return region

    def run(self, part: Part, region: Region) -> Part:
        source = part.picture
        result = replace(source, arrays=self._room(part), yuv=self.jpeg or source.yuv, grain=None)
        apply_steps(self.correction.steps, source, result, part.corner, self.size, self.threads)
        return Part(result, part.corner, is_spare=True)

    def _room(self, part: Part) -> Sequence[np.ndarray]:
        source = part.picture
        if source.yuv:
            return self.into or [np.empty(plane.shape, plane.dtype) for plane in source.arrays]
        pixels, dtype = source.pixels, source.layout.dtype
        if self.jpeg:  # each row's planes take the place of its RGB
            luma, *chroma = np.split(pixels.reshape(len(pixels), -1), 3, axis=1)
            width = luma.shape[1] // self.jpeg.block_width
            return [luma, *(plane[:: self.jpeg.block_height, :width] for plane in chroma)]
        in_place = part.is_spare and pixels.dtype == dtype and pixels.flags.carray
        return [pixels if in_place else np.empty(pixels.shape, dtype)]
