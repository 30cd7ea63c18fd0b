import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import uie_unfold
from benchmarks.picture import blown
from tests.support import difference, dive_picture, pixels, save_dive
from uie_unfold import Correction, Edit
from uie_unfold.batch.plan import Plan, Task
from uie_unfold.batch.run import run_batch
from uie_unfold.color.spaces import LUMA
from uie_unfold.correction.edit import SLIDERS
from uie_unfold.jobs.look import Look
from uie_unfold.jobs.settings import Settings

RAMP = np.linspace(0, 1, 101, dtype="f")[None, :, None].repeat(3, 2)


def adjusted(picture, **sliders):
    return Correction.identity().adjusted(**sliders).apply(picture)


def test_an_edit_is_frozen_and_survives_json_and_pickle():
    edit = Edit(tint=0.25, denoise=0)
    assert edit.to_dict() == {"tint": 0.25, "denoise": 0}
    assert Edit.from_dict(json.loads(json.dumps(edit.to_dict()))) == pickle.loads(
        pickle.dumps(edit)
    )
    with pytest.raises(AttributeError):
        edit.tint = 0


@pytest.mark.parametrize(
    "wrong", [{"tint": 1.5}, {"shadows": np.nan}, {"glow": 1}, {"detail": "1"}]
)
def test_a_wrong_slider_is_named(wrong):
    with pytest.raises((ValueError, TypeError), match=next(iter(wrong))):
        uie_unfold.enhance(dive_picture(), **wrong)


@pytest.mark.parametrize("name", SLIDERS)
def test_each_slider_acts_and_acts_alike_in_python_and_the_shell(uie, name):
    value = 0 if name == "denoise" else 0.6
    uie("enhance", save_dive(Path("a.png")), "-o", "b.png", f"--{name}", value)
    expected = uie_unfold.enhance(dive_picture(), edit=Edit(**{name: value}))
    assert np.array_equal(pixels("b.png"), expected)
    assert difference(expected, uie_unfold.enhance(dive_picture())) > (
        0 if name == "specks" else 0.1
    )


def test_strength_zero_is_exact_whatever_the_denoising():
    assert np.array_equal(uie_unfold.enhance(dive_picture(), strength=0, denoise=2), dive_picture())


@pytest.mark.parametrize("shadows", [-1, 0, 1])
@pytest.mark.parametrize("highlights", [-1, 0, 1])
def test_tones_keep_their_order_and_black_and_white(shadows, highlights):
    result = adjusted(RAMP, shadows=shadows, highlights=highlights)[0, :, 0]
    assert (np.diff(result) > 0).all()
    assert result[[0, -1]] == pytest.approx([0, 1], abs=1e-5)
    change = result - RAMP[0, :, 0]
    assert change[[15, 85]] / 0.1 == pytest.approx([shadows, highlights], abs=0.55)


def test_tint_is_green_to_magenta_and_saturation_keeps_luma():
    red, green, blue = adjusted(RAMP, tint=1)[0, 50]
    assert red == blue > 0.5 > green
    color = np.array([[[0.6, 0.5, 0.3]]], "f")
    assert np.ptp(adjusted(color, saturation=-1)) < 1e-6
    assert np.ptp(adjusted(color, saturation=1)) == pytest.approx(0.6, abs=1e-5)
    assert adjusted(color, saturation=1) @ LUMA == pytest.approx(color @ LUMA, abs=1e-5)


def test_detail_strengthens_texture_and_puts_no_halo_on_an_edge():
    y, x = np.indices((400, 400))
    edge = np.where(x + 0.2 * y < 240, 0.2, 0.8).astype("f")[..., None].repeat(3, 2)
    assert abs(adjusted(edge, detail=1) - edge).max() < 2.5 / 255
    texture = (0.5 + 0.05 * np.sin(x / 3) * np.sin(y / 3)).astype("f")[..., None].repeat(3, 2)
    assert adjusted(texture, detail=1).std() > 1.6 * texture.std()
    assert adjusted(texture, detail=-1).std() < 0.4 * texture.std()


def test_raising_the_exposure_of_a_result_does_not_clip_it():
    before, after = (uie_unfold.enhance(dive_picture(), exposure=stops) for stops in (0, 1))
    assert after.mean() > 1.2 * before.mean()
    assert blown(before, after) < 0.01 < blown(before, adjusted(before, exposure=1))


def test_a_batch_gives_each_file_its_own_sliders_with_the_shared_ones(tmp_path):
    edits = [None, Edit(strength=0.6, warmth=0.4), Edit(strength=1.3)]
    source, shared = save_dive(tmp_path / "a.png"), Settings(edit=Edit(tint=0.5))
    tasks = [
        Task(source, tmp_path / f"{n}.png", Look(edit or Edit())) for n, edit in enumerate(edits)
    ]
    for status in ("enhanced", "skipped"):
        assert [outcome.status for outcome in run_batch(Plan(tasks, {}), shared)] == [status] * 3
    for task, edit in zip(tasks, edits, strict=True):
        expected = uie_unfold.enhance(dive_picture(), edit=edit or Edit(), tint=0.5)
        assert np.array_equal(pixels(task.target), expected)
