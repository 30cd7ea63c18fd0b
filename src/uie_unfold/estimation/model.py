"""A trained network, as something that estimates Corrections."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from uie_unfold.correction.fit import fit_grid, fit_uniform, tents
from uie_unfold.correction.step import IDENTITY, MATRIX, SOFTNESS, Step
from uie_unfold.correction.value import Correction
from uie_unfold.errors import UserError
from uie_unfold.estimation.loading import model_path, open_session
from uie_unfold.estimation.scene import SAMPLES as SCENE_SAMPLES
from uie_unfold.estimation.scene import Scene, find_scene
from uie_unfold.image.picture import Picture
from uie_unfold.image.thumbnail import SAMPLES
from uie_unfold.runtime import NOT_A_MODEL, Session

FORMAT_KEY, KIND_KEY, CONFIG_KEY = "uie-unfold.version", "uie-unfold.kind", "uie-unfold.config"
FORMAT_VERSION = 2
INPUT = "image"
OUTPUTS = ("prior", "stage1", "stage2", "stage3")
STORED_SIDE = 256  # training holds its pictures at this size, or at its own if that is larger
_UNSEEN = 0.025  # cells that are this close to the identity on average change nothing visibly
_NO_CHANGE = np.append(IDENTITY, np.ones(3, np.float32))

# What the stages return: pictures, grids of matrices, or grids of matrices and slopes.
Kind = Literal["pixels", "matrices", "curves"]
Run = Callable[[np.ndarray, list[str]], list[np.ndarray]]  # a batch of one, and outputs' names


@dataclass(frozen=True)
class Explanation:
    """How the network got to its answer."""

    prior: np.ndarray  # (height, width, 3), signed
    stages: tuple[Correction, ...]


@dataclass(frozen=True)
class Model:
    """Takes upright pictures. Safe to share between threads."""

    network: Run
    kind: Kind
    side: int  # of its thumbnails
    digest: str = ""
    version: int = FORMAT_VERSION

    @property
    def sampled_side(self) -> int:
        """Of the thumbnail that it takes first, and smooths down to `side`.

        A network that returns pixels learned from pictures shrunk that way, and loses over 1 dB
        on sharper ones.
        """
        smooths = self.kind == "pixels" and self.version > 1
        return max(self.side, STORED_SIDE) if smooths else self.side

    def run(self, thumbnail: np.ndarray, outputs: Sequence[str] = OUTPUTS) -> list[np.ndarray]:
        """The network's outputs for (side, side, 3) float sRGB, channels last."""
        batch = np.ascontiguousarray(thumbnail.transpose(2, 0, 1)[None], np.float32)
        return [output[0].transpose(1, 2, 0) for output in self.network(batch, list(outputs))]

    def thumbnail(self, picture: Picture) -> np.ndarray:
        """Of the whole frame."""
        small = picture.thumbnail(self.sampled_side)
        if self.sampled_side == self.side:
            return small
        weights = tents(self.sampled_side, self.side).astype(np.float32)
        return (weights @ small.transpose(2, 0, 1) @ weights.T).transpose(1, 2, 0)

    def scene(self, picture: Picture) -> Scene:
        """The kinds of version 1 take the whole frame, so that their results never change."""
        if self.kind == "curves":
            return find_scene(picture, self.side)
        return Scene(self.thumbnail(picture))

    def _correction(self, thumbnail: np.ndarray, output: np.ndarray) -> Correction:
        if self.kind == "pixels":
            return fit_grid(thumbnail, output)
        matrices = output[..., :MATRIX].reshape(*output.shape[:2], 3, 4)
        if self.kind == "matrices":
            return Correction(matrices)
        if _is_unseen(output):
            return Correction(steps=[Step(IDENTITY[None, None], softness=SOFTNESS)], denoise=1.0)
        return Correction(steps=[Step(matrices, output[..., MATRIX:], SOFTNESS)], denoise=1.0)

    def _estimate(self, scene: Scene) -> Correction:
        return self._correction(scene.thumbnail, self.run(scene.thumbnail, OUTPUTS[-1:])[0])

    def estimate(self, picture: Picture) -> Correction:
        return self.estimate_scene(self.scene(picture))

    def estimate_scene(self, scene: Scene) -> Correction:
        return self._estimate(scene).placed(scene.window).after_gain(scene.gain)

    def estimate_uniform(self, scenes: Sequence[Scene]) -> Correction:
        """One change of colour for all of these scenes."""
        estimates = [self._estimate(scene) for scene in scenes]
        fitted = fit_uniform([scene.thumbnail for scene in scenes], estimates)
        return fitted.after_gain(min(scene.gain for scene in scenes))

    def explain(self, picture: Picture) -> Explanation:
        scene = self.scene(picture)
        prior, *outputs = self.run(scene.thumbnail)
        stages = (self._correction(scene.thumbnail, o).placed(scene.window) for o in outputs)
        return Explanation(prior, tuple(stage.after_gain(scene.gain) for stage in stages))


def samples_of(kind: Kind) -> int:
    """Along each side of a pixel of the thumbnail that `Model.scene` takes."""
    return SCENE_SAMPLES if kind == "curves" else SAMPLES


def _is_unseen(cells: np.ndarray) -> bool:
    # Most pictures are settled by their first cell.
    first_is_close = abs(cells[0, 0] - _NO_CHANGE).max() < 8 * _UNSEEN
    return first_is_close and abs(cells - _NO_CHANGE).mean((0, 1)).max() < _UNSEEN


def load_model(name: str | os.PathLike[str] = "default", *, device: str = "cpu") -> Model:
    """A shipped model by its name, or an exported one by its path."""
    return model_of(open_session(model_path(name), device))


def model_of(session: Session) -> Model:
    version = session.notes.get(FORMAT_KEY, "")
    if not version.isdecimal():
        raise UserError(f"{session.name}: {NOT_A_MODEL}")
    # Version 1 had two kinds, and did not say which.
    shown = "pixels" if session.outputs[-1].shape[1] == 3 else "matrices"
    declared = session.notes.get(KIND_KEY, shown)
    kind: Kind | None = next((kind for kind in get_args(Kind) if kind == declared), None)
    if int(version) > FORMAT_VERSION or kind is None:
        raise UserError(f"{session.name}: was exported by a newer uie-unfold. Upgrade to open it.")
    return Model(session.run, kind, session.inputs[0].shape[2], session.digest, int(version))
