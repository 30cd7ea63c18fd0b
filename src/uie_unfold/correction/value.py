"""The Correction."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from uie_unfold.color.spaces import LUMA, ColorSpace
from uie_unfold.correction import detail, level, stored
from uie_unfold.correction.apply import apply_steps
from uie_unfold.correction.edit import UNEDITED, Edit
from uie_unfold.correction.step import (
    GAMMA,
    SOFTNESS,
    TWELVE_BITS,
    UNCHANGED,
    Step,
    common_shape,
)
from uie_unfold.errors import UserError
from uie_unfold.files import atomic
from uie_unfold.image.orientation import Sensor, as_stored, upright
from uie_unfold.image.picture import Picture, check_pixels
from uie_unfold.image.thumbnail import WHOLE, Window

_WARMTH_STOPS = np.array([0.5, 0.0, -0.5])
_TINT_STOPS = np.array([0.3, -0.2, 0.3])
_TONE_INWARD, _TONE_OUTWARD = 1.5, 0.9  # a step's tones at a slider's ends: toward grey, and away
_SOFTEST = 0.8
_PART_CELLS = 32
_FINER = 3  # an odd number of cells for each one keeps a moved grid's corners


def _thumbnail_after(steps: Sequence[Step], picture: Picture, side: int) -> np.ndarray:
    """Laid out as the picture is stored."""
    small = replace(picture, orientation=1).thumbnail(side)
    result = np.empty(small.shape, np.float32)
    apply_steps(steps, Picture.of(small), Picture.of(result))
    return result


@dataclass(frozen=True, eq=False, init=False)
class Correction:
    """What happens to each colour at each place in the frame. Only this package knows its parts.

    `Correction(grid)` is a (rows, columns, 3, 4) grid of matrices. Each sits at the centre of its
    cell and maps (R, G, B, 1), sRGB-encoded in [0, 1], to the corrected R, G, B.

    >>> brighter = Correction.identity().adjusted(exposure=1)
    >>> brighter.apply(np.full((1, 1, 3), 100, np.uint8)).tolist()
    [[[137, 137, 137]]]
    """

    steps: Sequence[Step]
    detail: float  # local contrast, after the steps
    denoise: float  # the slider's value where an Edit gives none
    orientation: int  # EXIF's, of the pixels that the grids are laid out for
    camera: str  # the only one that a survey's Correction suits; empty for other Corrections
    wraps: bool  # the picture in hand is a 360° one, so this is not saved

    def __init__(
        self,
        grid: Any = None,
        *,
        steps: Iterable[Step] | None = None,
        detail: float = 0.0,
        denoise: float = 0.0,
        orientation: int = 1,
        camera: str = "",
        wraps: bool = False,
    ) -> None:
        steps = (Step(grid),) if steps is None else tuple(steps)
        self.__dict__.update(
            steps=steps,
            detail=detail,
            denoise=denoise,
            orientation=orientation,
            camera=camera,
            wraps=wraps,
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Correction) and self.digest() == other.digest()

    def __hash__(self) -> int:
        return hash(self.grid.shape)

    @classmethod
    def uniform(cls, matrix: np.ndarray) -> "Correction":
        """One 3×4 matrix for the whole frame."""
        return cls(np.asarray(matrix)[None, None])

    @classmethod
    def identity(cls) -> "Correction":
        return cls(steps=[UNCHANGED])

    @property
    def grid(self) -> np.ndarray:
        """The first step's matrices."""
        return self.steps[0].matrices

    @property
    def is_identity(self) -> bool:
        return not self.detail and all(step.is_identity for step in self.steps)

    @property
    def is_uniform(self) -> bool:
        """Whether a colour's result is the same everywhere, apart from denoising."""
        levels = any(step.level for step in self.steps)
        return not (self.detail or levels) and common_shape(*self.steps) == (1, 1)

    def digest(self) -> object:
        """Plain values for JSON, which are equal for equal Corrections and in every release."""
        plain = (len(self.steps), self.detail, self.denoise, self.orientation) == (1, 0, 0, 1)
        if plain and self.steps[0].is_plain:
            return self.grid.tolist()
        return stored.parts(self._saved())

    def _saved(self) -> dict[str, Any]:
        return {name: part for name, part in vars(self).items() if name != "wraps"}

    def turned(self, orientation: int) -> "Correction":
        """The same, for pixels that are stored in this EXIF orientation. 1 is upright."""
        orientation = orientation if 1 <= orientation <= 8 else 1
        if orientation == self.orientation:
            return self

        def turn(grid: np.ndarray) -> np.ndarray:
            return as_stored(upright(grid, self.orientation), orientation)

        steps = [step.map_grids(turn) for step in self.steps]
        return replace(self, steps=steps, orientation=orientation)

    def on(self, sensor: Sensor) -> "Correction":
        """For a picture from this sensor, which matters only to a survey's."""
        if self.camera and self.camera != sensor.camera:
            raise UserError(
                f"is from another camera ({sensor.camera}) than the survey ({self.camera}). "
                "Give each camera its own --survey."
            )
        orientation = sensor.orientation if 1 <= sensor.orientation <= 8 else 1
        return replace(self, orientation=orientation) if self.camera else self

    def after_gain(self, gain: float) -> "Correction":
        """For samples that take this gain to fill their range, as 12 bits in 16 do."""
        if gain == 1:
            return self
        others = [step for step in self.steps if not step.is_identity]
        return replace(self, steps=[Step(gain * UNCHANGED.matrices), *others])

    def at_full_range(self) -> "Correction":
        """Without the step that `after_gain` adds for 12-bit samples."""
        if not self.steps[0].fills_range:
            return self
        return replace(self, steps=self.steps[1:] or [UNCHANGED])

    def placed(self, window: Window) -> "Correction":
        """For a larger frame, of which this one's is the `window`."""
        if window == WHOLE or self.is_uniform:
            return self
        rows, columns = common_shape(*self.steps)
        shape = (
            rows if window[:2] == WHOLE[:2] else _FINER * rows,
            columns if window[2:] == WHOLE[2:] else _FINER * columns,
        )
        return replace(self, steps=[step.resampled(shape, window) for step in self.steps])

    def wrapped(self) -> "Correction":
        """For a 360° picture: with no seam where its edges meet, nor at its poles.

        That holds through `adjusted`, detail and denoising included.
        """
        if self.wraps:
            return self
        # Finer rows keep what is evened out at the poles small.
        steps = [
            step.resampled((_FINER * step.shape[0], step.shape[1])).joined()
            if step.form.varies and not step.is_identity
            else step
            for step in self.turned(1).steps
        ]
        return replace(self, steps=steps, orientation=1, wraps=True).turned(self.orientation)

    def then(self, other: "Correction") -> "Correction":
        """This one, and `other` on its result. Detail and denoising come after both."""
        steps = [
            s for s in (*self.steps, *other.turned(self.orientation).steps) if not s.is_identity
        ]
        return replace(
            self,
            steps=steps or [UNCHANGED],
            detail=self.detail + other.detail,
            denoise=max(self.denoise, other.denoise),
            camera=self.camera or other.camera,
        )

    def blend(self, other: "Correction", share: float) -> "Correction":
        """This one at 0 and `other` at 1."""
        pairs = zip_longest(self.steps, other.turned(self.orientation).steps, fillvalue=UNCHANGED)
        return replace(
            self,
            steps=[first.blend(second, share) for first, second in pairs],
            detail=self.detail + share * (other.detail - self.detail),
            denoise=max(self.denoise, other.denoise),  # it follows the gain by itself
            camera=self.camera or other.camera,
        )

    def averaged(self) -> "Correction":
        """The mean of the cells."""
        return replace(self, steps=[step.averaged() for step in self.steps])

    def recentered(self, other: "Correction") -> "Correction":
        """This one's variation over the frame, around the average of `other`."""
        steps = []
        for own, wanted in zip_longest(self.steps, other.steps, fillvalue=UNCHANGED):
            before, after = own.averaged(), wanted.averaged()
            matrices = own.matrices + (after.matrices - before.matrices)
            moved = replace(
                after, matrices=matrices, slopes=own.slopes * after.slopes / before.slopes
            )
            steps.append(moved.with_ends_of(own, wanted))
        return replace(self, steps=steps)

    def adjusted(self, edit: Edit = UNEDITED, /, **sliders: float | None) -> "Correction":
        """Scale the change by the strength, then apply the rest. `sliders` override `edit`.

        Specks and sharpening are no change of colour, so they are left out.
        """
        edit = edit.changed(**sliders)
        edit = replace(edit, specks=0, sharpen=0) if edit.specks or edit.sharpen else edit
        if edit == UNEDITED:
            return self
        if edit.strength and self.steps[0].fills_range:  # which is no part of the look
            return self.at_full_range().adjusted(edit).after_gain(TWELVE_BITS)
        scaled = self
        if edit.strength != 1:
            unchanged = replace(Correction.identity(), wraps=self.wraps).turned(self.orientation)
            scaled = unchanged.blend(self, edit.strength)
        *steps, last = scaled.steps
        stops = edit.exposure + edit.warmth * _WARMTH_STOPS + edit.tint * _TINT_STOPS
        matrix = (np.eye(3) + edit.saturation * (np.eye(3) - LUMA)) * 2 ** (stops / GAMMA)
        if last.is_plain:  # then it is one matrix, and what it would have clipped is recovered
            last, matrix = Step(matrix @ last.matrices), np.eye(3)
        shadows, highlights = (
            tone * (_TONE_INWARD if tone * inward > 0 else _TONE_OUTWARD)
            for tone, inward in ((edit.shadows, 1), (edit.highlights, -1))
        )
        # The more the exposure is raised, the earlier the shoulder must begin.
        softness = last.softness and max(last.softness, min(SOFTNESS + edit.exposure / 2, _SOFTEST))
        wanted = Step(matrix @ UNCHANGED.matrices, np.ones(3), softness, shadows, highlights)
        return replace(
            scaled,
            steps=[*steps, last] + [wanted] * (not wanted.is_identity),
            detail=scaled.detail + edit.detail,
            denoise=self.denoise if edit.denoise is None else edit.denoise,
        )

    def for_exposure(self, gain: float) -> "Correction":
        """The same result for a picture whose values are `gain` times this one's."""
        first, *others = self.steps
        if gain == 1 or self.is_identity:
            return self
        scaled = replace(first, matrices=first.matrices / np.array([gain, gain, gain, 1]))
        return replace(self, steps=[scaled.with_ends_of(first), *others])

    def suited_to(self, picture: Picture) -> "Correction":
        """For its pixels as they are stored."""
        return (self.wrapped() if picture.wraps else self).turned(picture.orientation)

    def levelled(self, picture: Picture) -> "Correction":
        """With a survey's exposure fixed for a picture that it is suited to."""
        steps: list[Step] = []
        for step in self.steps:
            if wanted := step.level:
                step = replace(step, level=None)
                gain = wanted.gain(_thumbnail_after([*steps, step], picture, level.SIDE))
                step = replace(step, matrices=gain * step.matrices)
            steps.append(step)
        return replace(self, steps=steps)

    def detailed(self, picture: Picture) -> "Correction":
        """With its detail as one more step, for a picture that it is levelled for."""
        if not self.detail:
            return self
        shown = upright(_thumbnail_after(self.steps, picture, detail.SIDE), self.orientation)
        step = detail.detail_step(shown, self.detail, wraps=self.wraps)
        stored_step = step.map_grids(lambda grid: as_stored(grid, self.orientation))
        return replace(self, steps=[*self.steps, stored_step], detail=0.0)

    def gains(self) -> np.ndarray:
        """(rows, columns, 3, 3): what a small change of colour at full range becomes."""
        steps = self.at_full_range().steps
        shape = common_shape(*steps)
        return reduce(np.matmul, [step.resampled(shape).gains() for step in steps[::-1]])

    def recolored(self, colors: np.ndarray, space: ColorSpace | None = None) -> np.ndarray:
        """Float RGB with the change of colour alone, for fits and tables."""
        source = Picture.of(colors, space)
        result = Picture.of(np.empty(colors.shape, np.float32))
        apply_steps(self.levelled(source).detailed(source).steps, source, result)
        return result.pixels

    def apply(
        self,
        pixels: np.ndarray,
        *,
        space: ColorSpace | None = None,
        threads: int | None = None,
        in_place: bool = False,
    ) -> np.ndarray:
        """A corrected copy of RGB or RGBA pixels: uint8, uint16, or floats in [0, 1].

        Alpha is untouched. `space` is the pixels' colour space if it is not sRGB. With
        `in_place`, `pixels` is changed and returned.
        """
        # The one import that points up: it is what users call, so it must equal `enhance`.
        from uie_unfold.render.pipeline import Room, render
        from uie_unfold.render.recipe import Recipe

        check_pixels(pixels)
        room = Room(threads=threads, reuse=in_place)
        picture = Picture([pixels], space, orientation=self.orientation)
        result = render(picture, Recipe(self), room=room).pixels
        if not in_place:
            return pixels.copy() if result is pixels else result
        if result is not pixels:
            pixels[...] = result
        return pixels

    def for_part(self, picture: Picture, matrix: np.ndarray) -> "Correction":
        """Very nearly the same result for a part of `picture` that is cut out first.

        The 2×3 matrix takes (x, y, 1) in the part to the picture, as shares of each.
        """
        fixed = self.levelled(picture).detailed(picture)
        if np.allclose(matrix, np.eye(2, 3)):
            return fixed
        steps = [step.seen_through(matrix, _PART_CELLS) for step in fixed.steps]
        return replace(fixed, steps=steps, wraps=False)

    def to_json(self) -> str:
        return stored.to_json(self._saved())

    @classmethod
    def from_json(cls, text: str, name: str) -> "Correction":
        return cls(**stored.from_json(text, name))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write versioned JSON that `load` reads back exactly."""
        with atomic(Path(path)) as partial:
            partial.write_text(self.to_json())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Correction":
        return cls(**stored.read(Path(path)))
