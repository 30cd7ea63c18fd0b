"""360° pictures."""

import numpy as np
import pytest

from uie_unfold import Correction
from uie_unfold.correction.orientation import as_stored, upright
from uie_unfold.correction.step import IDENTITY, SOFTNESS, Step


def uneven():
    gains = np.random.default_rng(0).uniform(0.8, 1.8, (8, 8, 3))
    return Correction(steps=[Step(gains[..., None] * IDENTITY, gains, SOFTNESS)], denoise=1)


def sphere():
    """Its first column is its last, though the two sides differ, and each pole has one colour."""
    y, x = np.meshgrid(np.linspace(0, np.pi, 160), np.linspace(0, 2 * np.pi, 320), indexing="ij")
    waves = np.dstack([np.sin(x * turns) * np.sin(y) for turns in (3, 4, 5)])
    return (0.35 + 0.1 * waves).astype(np.float32)


@pytest.mark.parametrize("orientation", [1, 3, 6])
@pytest.mark.parametrize("sliders", [{}, {"detail": 1, "strength": 0.8, "denoise": 2}])
def test_a_wrapped_correction_has_no_seam_at_the_edges_or_the_poles(orientation, sliders):
    def gaps(correction):
        stored = np.ascontiguousarray(as_stored(sphere(), orientation))
        result = upright(correction.adjusted(**sliders).apply(stored), orientation)
        return abs(result[:, 0] - result[:, -1]).max(), np.ptp(result[[0, -1]], axis=1).max()

    correction = uneven().turned(orientation)
    assert min(gaps(correction)) > 0.1
    seam, pole = gaps(correction.wrapped())
    assert seam < 0.005
    assert pole < 0.03  # denoising takes a little colour from the rows beside it


def test_wrapping_leaves_the_middle_alone_and_can_be_saved():
    wrapped = uneven().wrapped()
    middle = np.s_[20:-20, 70:-70]
    assert np.allclose(wrapped.apply(sphere())[middle], uneven().apply(sphere())[middle], atol=0.01)
    assert Correction.from_json(wrapped.to_json(), "saved") == wrapped
    assert Correction.identity().wrapped().is_identity
