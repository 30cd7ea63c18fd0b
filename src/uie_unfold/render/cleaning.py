"""Which passes clean a picture, and how much: they take back what its Correction would amplify."""

from functools import cached_property

import numpy as np

from uie_unfold.color.spaces import LUMA, linear_to_srgb
from uie_unfold.correction.step import TWELVE_BITS
from uie_unfold.correction.value import Correction
from uie_unfold.image.orientation import is_sideways
from uie_unfold.image.picture import Picture
from uie_unfold.render.chroma import ChromaPass, kept_noise
from uie_unfold.render.grain import GrainPass
from uie_unfold.render.luma import luma_of
from uie_unfold.render.noise import FLOOR, Noise, chroma_level, measure
from uie_unfold.render.parts import Pass
from uie_unfold.render.specks import SpeckPass
from uie_unfold.render.temporal import History, TemporalPass

_SLIGHT = 1.25  # a gain that shows nothing new
_POWER = 5.0  # the passes find only part of the grain, so their share rises faster than the gain
_MOST = 0.9  # with none of their grain, mud and skin look like wax
_VISIBLE = 0.3 / 255, 0.6 / 255  # added grain begins to go at one RMS, and all of it at the other
_STRONGER = 0.6  # at an amount of 2, the grain is taken to be this much stronger than it measures
# Gains, and how much stronger the network is told that grain is: what it leaves is amplified too.
_BOLDNESS = (1, 4), (1, 2)
# Sides of pictures, and the strongest grain that is usual at each
_USUAL_MOST, _DOUBT = ((256, 850, 2000), (1.1 / 255, 5 / 255, 8 / 255)), 0.75
_USUAL_CHROMA, _MOST_EXCESS = 0.8 / 255, 5.0  # more colour noise than this is shrunk by its excess
_SMALL_COPY = 0.6  # a preview at a smaller scale has no grain left to show
_SHADOW = 0.1  # a stored value, at which a colour space's curve is compared with sRGB's


class Cleaning:
    """For one picture, and a Correction that is levelled for it."""

    def __init__(self, picture: Picture, colors: Correction, scale: float, threads: int | None):
        self._picture, self._scale, self._threads = picture, scale, threads
        self._amount = colors.denoise
        self._gains = colors.gains() if colors.denoise else np.eye(3)[None, None]
        self._brightening = np.maximum(self._gains.sum(3) @ LUMA, 1).astype(np.float32)
        self._range_gain = TWELVE_BITS if colors.steps[0].fills_range else 1.0
        across = 0 if is_sideways(picture.orientation) else 1
        self._around = across if picture.wraps or colors.wraps else None

    @cached_property
    def _patches(self) -> Picture:
        return self._picture.patches()

    def _shares(self, amount: float) -> np.ndarray:
        """A grid: how much of the noise that is found goes."""
        return 1 - np.maximum(self._brightening / _SLIGHT, 1) ** (-_POWER * amount)

    def _noise(self) -> Noise:
        floor, space = FLOOR / self._range_gain, self._picture.space
        if space:  # linear files keep their shadows in far fewer levels
            shown = linear_to_srgb(space.linear[int(_SHADOW * len(space.linear))])
            floor *= min(_SHADOW / shown, 1) ** 2
        return measure(luma_of(self._patches), floor)

    def _believed(self, noise: Noise) -> float:
        """The level that the network is told. Sand that fills a picture measures like strong grain.

        That is likelier the smaller the picture, so what passes the usual for its size is doubted.
        """
        side = (self._picture.size[0] * self._picture.size[1]) ** 0.5
        usual = np.interp(side, *_USUAL_MOST) * noise.floor / FLOOR
        level = noise.level * np.interp(self._brightening.mean(), *_BOLDNESS)
        return float(level * min(usual / level, 1) ** _DOUBT)

    def specks(self, amount: float, history: History | None) -> list[Pass]:
        """At an amount of 0 too, faint specks end as they were, but for a live feed's."""
        amplified = 1 - self._brightening ** -min(self._amount, 1)
        is_live = history is not None and history.live
        if not amount and (is_live or self._brightening.max() <= _SLIGHT):
            return []
        shares = amplified + (1 - amplified) * min(amount, 1)
        size, hurried = self._picture.size, history is not None and not amount
        return [SpeckPass(shares, amount, self._range_gain, size, hurried, self._threads)]

    def grain(self, history: History | None) -> list[Pass]:
        gain, size = self._brightening, self._picture.size
        if gain.max() <= _SLIGHT or self._scale < _SMALL_COPY:
            return []
        noise = self._noise()
        added = (gain - 1) * noise.level * FLOOR / noise.floor * max(self._amount, 1)
        shares = self._shares(self._amount) * np.interp(added, _VISIBLE, (0, 1))
        shares = shares.astype(np.float32)
        if not shares.any():
            return []
        level = noise.level if history else self._believed(noise)
        noise = noise._replace(level=level * (1 + _STRONGER * max(self._amount - 1, 0)))
        if history:
            return [TemporalPass(history, noise, shares, size, self._threads)]
        return [GrainPass(noise, np.minimum(shares, _MOST), size, self._around, self._threads)]

    def chroma(self) -> list[Pass]:
        # In a copy, shrinking has already averaged some of the noise.
        amount = self._amount * self._scale**2
        kept = kept_noise(self._gains, amount)
        if self._brightening.max() > _SLIGHT:
            excess = chroma_level(self._patches) * self._range_gain / _USUAL_CHROMA
            kept /= np.clip(excess, 1, _MOST_EXCESS) ** self._shares(amount)
        if kept.min() == 1:
            return []
        return [ChromaPass(kept, self._picture.size, self._around, self._threads)]
