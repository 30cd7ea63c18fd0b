"""Properties of the file that a Correction is saved in."""

import json

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from uie_unfold import Correction, UserError
from uie_unfold.correction.level import Level
from uie_unfold.correction.step import Step


def floats(low, high):
    return st.floats(low, high, width=32)


@st.composite
def steps(draw):
    shape, linear = draw(st.tuples(st.integers(1, 3), st.integers(1, 3))), draw(st.booleans())
    levels = st.builds(Level, *[floats(-8, 0)] * 3, floats(0.125, 2), floats(0, 1))
    return Step(
        draw(arrays(np.float32, (*shape, 3, 4), elements=floats(-4, 4))),
        draw(arrays(np.float32, (*shape, 3), elements=floats(0.25, 4))),
        draw(floats(0, 1)),
        draw(floats(-0.75, 2)),
        draw(floats(-2, 0.75)),
        linear,
        draw(st.none() | levels) if linear else None,
    )


corrections = st.builds(
    Correction,
    steps=st.lists(steps(), min_size=1, max_size=3),
    detail=floats(-1, 1),
    denoise=floats(0, 2),
    orientation=st.integers(1, 8),
    camera=st.text(max_size=8),
)
scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3)
values = st.sampled_from([10**400, 1e300, -1, 0]) | st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=5) | st.dictionaries(st.text(max_size=2), inner)
)


@given(corrections)
def test_a_saved_correction_reads_back_exactly(correction):
    read = Correction.from_json(correction.to_json(), "look.json")
    assert (read.to_json(), read.camera) == (correction.to_json(), correction.camera)
    for before, after in zip(correction.steps, read.steps, strict=True):
        for name, part in vars(before).items():
            assert np.array_equal(part, getattr(after, name))


@pytest.mark.filterwarnings("error")
@given(corrections, st.booleans(), st.integers(0, 7), values)
@example(Correction.identity(), False, 3, 10**400)
@example(Correction.identity(), True, 0, [[[[1e300] * 4] * 3]])
@example(Correction.identity(), True, 2, [0.5])
def test_any_wrong_value_is_refused_by_name_or_gives_a_sound_correction(
    correction, in_step, place, value
):
    stored = json.loads(correction.to_json())
    part = stored["steps"][0] if in_step else stored
    part[list(part)[place % len(part)]] = value
    try:
        read = Correction.from_json(json.dumps(stored), "look.json")
    except UserError as error:
        assert str(error).startswith("look.json: ")
    else:
        assert Correction.from_json(read.to_json(), "again") == read
        assert read.adjusted(strength=0.5, exposure=1).steps


@given(corrections, st.floats(0, 0.999))
def test_a_file_that_is_cut_off_anywhere_is_refused(correction, share):
    text = correction.to_json().rstrip()
    with pytest.raises(UserError, match="cut off"):
        Correction.from_json(text[: int(share * len(text))], "look.json")


def test_endless_nesting_is_refused():
    with pytest.raises(UserError, match="not a saved correction"):
        Correction.from_json("[" * 200_000, "look.json")
