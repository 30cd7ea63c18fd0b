"""The one pipeline: a region is that part of the whole, and kernels are their plain formulas."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import difference, dive_picture
from uie_unfold import Correction, Edit, estimate
from uie_unfold.correction import reference
from uie_unfold.correction.step import IDENTITY, Step
from uie_unfold.image.framing import UNFRAMED, Framing
from uie_unfold.image.orientation import as_stored
from uie_unfold.image.picture import Picture
from uie_unfold.render.pipeline import Room, render
from uie_unfold.render.recipe import Recipe

GRAIN = np.random.default_rng(0).normal(0, 3, (123, 161, 3))
SCENE = (dive_picture(161, 123) + GRAIN).clip(0, 255).astype("u1")
EDIT = Edit(detail=0.5, shadows=0.3, specks=1, sharpen=1)
FRAMINGS = [UNFRAMED, Framing((0.1, 0.15, 0.83, 0.9)), Framing((0.1, 0, 1, 0.8), 7)]


@settings(max_examples=60)
@given(
    st.sampled_from(FRAMINGS),
    st.integers(1, 8),
    st.sampled_from([None, 90]),
    st.tuples(*[st.integers(0, 55)] * 2, *[st.integers(1, 200)] * 2),
    st.sampled_from(["plain", "sphere", "map"]),
)
def test_a_region_gets_the_pixels_that_it_has_in_the_whole(framing, orientation, size, box, kind):
    stored = np.ascontiguousarray(as_stored(SCENE, orientation))
    empty = stored[..., 1] > 150 if kind == "map" else None
    picture = Picture([stored], empty=empty, orientation=orientation, wraps=kind == "sphere")
    recipe = Recipe(estimate(SCENE), EDIT, framing=framing, size=size)
    left, top, right, bottom = region = *box[:2], box[0] + box[2], box[1] + box[3]
    whole = render(picture, recipe).upright_pixels[top:bottom, left:right]
    assert np.array_equal(render(picture, recipe, region).upright_pixels, whole)
    assert np.array_equal(picture.upright_pixels, SCENE)


@pytest.mark.parametrize("orientation", range(2, 9))
def test_how_a_picture_is_stored_does_not_change_its_result(orientation):
    recipe = Recipe(
        estimate(SCENE), EDIT.changed(denoise=0, specks=0, sharpen=0), framing=FRAMINGS[2], size=80
    )
    turned = Picture([as_stored(SCENE, orientation)], orientation=orientation)
    upright = render(Picture.of(SCENE), recipe).pixels
    assert difference(render(turned, recipe).upright_pixels, upright) < 0.01


def test_a_recipe_that_changes_nothing_runs_no_pass():
    picture = Picture.of(SCENE)
    assert render(picture, Recipe(estimate(SCENE), Edit(strength=0), size=500)) is picture


@pytest.mark.parametrize("dtype", ["u1", ">u2", "f8"])
def test_a_maps_holes_stay_as_they_were(dtype):
    pixels, empty = (SCENE / (255 if dtype == "f8" else 1)).astype(dtype), SCENE[..., 1] > 150
    pixels[empty] = -9999 if dtype == "f8" else 255
    expected = pixels[empty]
    result = render(Picture([pixels], empty=empty), Recipe(estimate(SCENE)), room=Room(reuse=True))
    assert np.array_equal(result.pixels[empty], expected)
    assert result.pixels.dtype == dtype


def test_blue_first_gives_the_same_colours():
    recipe = Recipe(estimate(SCENE), EDIT)
    rgb, bgr = (render(Picture([SCENE[..., ::step]], bgr=step < 0), recipe) for step in (1, -1))
    assert difference(bgr.pixels[..., ::-1], rgb.pixels) < 0.01


@pytest.mark.parametrize("linear", [False, True])
@pytest.mark.parametrize("softness", [0, 0.3])
@pytest.mark.parametrize("tones", [(0, 0), (1.2, -0.8)])
def test_every_form_of_step_is_its_plain_formula(linear, softness, tones):
    rng = np.random.default_rng(1)
    matrices, slopes = IDENTITY + rng.normal(0, 0.25, (3, 5, 3, 4)), rng.uniform(0.5, 3, (3, 5, 3))
    steps = [Step(matrices, slopes, softness, *tones, linear), Step(matrices[:1, :1], softness=0.5)]
    colors = rng.random((37, 53, 3))
    expected = reference.apply_steps(steps, colors)
    np.testing.assert_allclose(Correction(steps=steps).apply(colors), expected, atol=3e-4)
