import json
import sys

import numpy as np
import pytest
from PIL import Image, ImageOps

import uie_unfold
from tests.support import difference, dive_picture, output_of, pixels
from uie_unfold import Correction, UserError
from uie_unfold.correction.fit import fit_grid, fit_uniform
from uie_unfold.correction.step import IDENTITY
from uie_unfold.image.orientation import as_stored, upright


def test_enhance_brings_back_red():
    picture = dive_picture()
    result = uie_unfold.enhance(picture)
    assert (result.shape, result.dtype) == (picture.shape, picture.dtype)
    assert result[..., 0].mean() > picture[..., 0].mean() + 20
    assert np.array_equal(picture, dive_picture())
    assert np.array_equal(result, uie_unfold.estimate(picture).apply(picture))


def test_strength_zero_returns_the_input_exactly():
    assert np.array_equal(uie_unfold.enhance(dive_picture(), strength=0), dive_picture())


@pytest.mark.parametrize("scale", [np.uint16(257), np.float32(1 / 255), np.float64(1 / 255)])
def test_every_depth_gives_the_same_colours(scale):
    for denoise, rounding in ((0, 0.3), (1, 0.4)):  # denoising rounds 8 bits a second time
        result = uie_unfold.enhance(dive_picture() * scale, denoise=denoise)
        assert result.dtype == scale.dtype
        assert (
            difference(result / scale, uie_unfold.enhance(dive_picture(), denoise=denoise))
            < rounding
        )


@pytest.mark.parametrize(
    ("mode", "returned"),
    [("RGB", "RGB"), ("RGBA", "RGBA"), ("L", "L"), ("P", "RGB"), ("CMYK", "RGB")],
)
def test_a_pillow_image_comes_back_as_one(mode, returned):
    result = uie_unfold.enhance(Image.fromarray(dive_picture()).convert(mode))
    assert (result.mode, result.size) == (returned, (160, 120))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientations_agree_with_pillow_and_give_the_same_colours(orientation):
    stored = Image.fromarray(as_stored(dive_picture(), orientation))
    stored.getexif()[274] = orientation
    stored.info["exif"] = stored.getexif().tobytes()
    assert np.array_equal(ImageOps.exif_transpose(stored), dive_picture())
    result = upright(np.asarray(uie_unfold.enhance(stored, denoise=0)), orientation)
    assert difference(result, uie_unfold.enhance(dive_picture(), denoise=0)) < 0.01


def test_what_is_transparent_does_not_sway_the_estimate():
    pictures = [np.dstack([dive_picture(256, 256), np.full((256, 256), 255, "u1")]) for _ in "ab"]
    pictures[0][:, :64], pictures[1][:, :64] = (0, 0, 0, 0), (255, 0, 0, 0)
    assert uie_unfold.estimate(pictures[0]) == uie_unfold.estimate(pictures[1])


@pytest.mark.parametrize(
    "wrong",
    [
        np.zeros((4, 4), "u1"),
        np.zeros((0, 4, 3), "u1"),
        np.zeros((4, 4, 3), int),
        np.full((4, 4, 3), 200.0),
        "a.jpg",
    ],
)
def test_wrong_pictures_are_refused(wrong):
    with pytest.raises((ValueError, TypeError), match=r"Expected|Divide"):
        uie_unfold.enhance(wrong)


@pytest.mark.parametrize(
    ("wrong", "error"),
    [(np.full((4, 4, 3), 200.0), ValueError), (Image.new("RGB", (4, 4)), TypeError)],
)
def test_every_way_in_refuses_the_same_mistakes(wrong, error):
    for enhance in (uie_unfold.StreamEnhancer().enhance, Correction.identity().apply):
        with pytest.raises(error, match=r"Divide by 255|numpy.asarray"):
            enhance(wrong)


def test_warmth_and_exposure_act_on_light():
    grey = np.full((1, 1, 3), 100, np.uint8)
    assert Correction.identity().adjusted(exposure=1).apply(grey).tolist() == [[[137] * 3]]
    assert Correction.identity().adjusted(warmth=1).apply(grey).tolist() == [[[117, 100, 85]]]


def test_a_correction_is_immutable_and_survives_its_file(tmp_path):
    correction = uie_unfold.estimate(dive_picture())
    with pytest.raises(ValueError, match="read-only"):
        correction.grid[0] = 0
    correction.save(tmp_path / "a.json")
    assert Correction.load(tmp_path / "a.json") == correction


def test_version_2_corrections_open(tmp_path):
    step = {"matrices": [[IDENTITY.tolist()]], "slopes": [[[2, 1, 1]]], "softness": 0.3}
    stored = {"format": "uie-unfold correction", "version": 2, "orientation": 6, "denoise": 1.0}
    stored |= {"detail": 0.0, "steps": [step | {"shadows": 0.0, "highlights": 0.0}]}
    (tmp_path / "a").write_text(json.dumps(stored))
    correction = Correction.load(tmp_path / "a")
    assert (correction.orientation, correction.denoise) == (6, 1)
    assert correction.apply(np.full((1, 1, 3), 85, np.uint8))[0, 0] == pytest.approx(
        [127.5, 85, 85], abs=0.5
    )


def test_version_1_corrections_open_and_later_ones_are_refused(tmp_path):
    stored = {"format": "uie-unfold correction", "version": 1, "grid": [[IDENTITY.tolist()]]}
    (tmp_path / "a").write_text(json.dumps(stored), encoding="utf-8-sig")
    assert Correction.load(tmp_path / "a").is_identity
    (tmp_path / "a").write_text(json.dumps(stored | {"version": 99}))
    with pytest.raises(UserError, match="newer"):
        Correction.load(tmp_path / "a")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text[:100], "not JSON"),
        (lambda text: "[1]", '"format"'),
        (lambda text: text.replace('"steps"', '"stops"'), "no 'steps'"),
        (lambda text: text.replace('"softness": 0.3', '"softness": 7'), "Softness"),
        (lambda text: text.replace('"matrices": [[[[', '"matrices": [[[[NaN, '), "damaged"),
        (lambda text: text.replace('"orientation": 1', '"orientation": 0'), "orientation"),
    ],
)
def test_a_bad_correction_files_message_names_what_is_wrong(tmp_path, change, cause):
    path = tmp_path / "a.json"
    uie_unfold.estimate(dive_picture()).save(path)
    path.write_text(change(path.read_text()))
    with pytest.raises(UserError, match=cause):
        Correction.load(path)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_an_estimate_gives_enhances_result_in_python_and_through_its_file(uie, orientation):
    tags = Image.Exif()
    tags[274] = orientation
    Image.fromarray(as_stored(dive_picture(), orientation)).save("a.png", exif=tags)
    photo = Image.open("a.png")
    correction, expected = uie_unfold.estimate(photo), np.asarray(uie_unfold.enhance(photo))
    correction.save("look.json")
    uie("enhance", "a.png", "-o", "b.png", "--correction", "look.json")
    assert np.array_equal(pixels("b.png"), expected)
    assert np.array_equal(Correction.load("look.json").apply(np.asarray(photo)), expected)
    colors = correction.adjusted(denoise=0)
    shown = upright(colors.apply(np.asarray(photo)), orientation)
    assert difference(colors.turned(1).apply(dive_picture()), shown) < 0.3


def test_composing_is_applying_one_and_then_the_other():
    picture = dive_picture() / np.float32(255)
    first = uie_unfold.estimate(picture).adjusted(denoise=0, shadows=0.5)
    for shape in ((1, 1), (8, 8), (24, 1)):
        second = Correction(IDENTITY + np.random.default_rng(0).normal(0, 0.1, (*shape, 3, 4)))
        for one, other in ((first, second), (second, first)):
            assert (
                abs(one.then(other).apply(picture) - other.apply(one.apply(picture))).max() < 1e-4
            )


def test_every_part_counts_in_the_digest_and_survives_the_file(tmp_path):
    base = uie_unfold.estimate(dive_picture())
    variants = [base, Correction(base.grid), base.turned(6), base.adjusted(denoise=0.5)]
    variants += [base.adjusted(**{name: 0.5}) for name in ("detail", "shadows", "highlights")]
    assert len({json.dumps(variant.digest()) for variant in variants}) == len(variants)
    for variant in variants:
        variant.save(tmp_path / "a.json")
        loaded = Correction.load(tmp_path / "a.json")
        assert np.array_equal(loaded.apply(dive_picture()), variant.apply(dive_picture()))


def test_a_uniform_fit_with_curves_beats_the_average_of_the_cells():
    before = dive_picture(128, 128) / np.float32(255)
    estimate = uie_unfold.estimate(before).adjusted(denoise=0)
    fitted, average = fit_uniform([before], [estimate]), estimate.averaged()
    errors = [difference(c.apply(before), estimate.apply(before)) for c in (fitted, average)]
    assert fitted.is_uniform
    assert errors[0] < 0.9 * errors[1]
    ends = np.array([[[0, 0, 0], [255, 255, 255]]], np.uint8)
    assert np.array_equal(fitted.apply(ends), ends)


def test_fits_recover_the_correction_that_made_the_picture():
    rng = np.random.default_rng(0)
    before = rng.uniform(0.25, 0.75, (128, 128, 3)).astype("f")
    varied = Correction(IDENTITY + rng.normal(0, 0.04, (3, 3, 3, 4)))
    assert (
        difference(fit_grid(before, varied.apply(before)).apply(before), varied.apply(before))
        < 0.004
    )
    uniform = Correction(varied.grid[:1, :1])
    np.testing.assert_allclose(fit_uniform([before], [uniform]).grid, uniform.grid, atol=1e-4)


def test_enhancing_imports_no_pytorch():
    script = "import sys, numpy, uie_unfold as u; u.enhance(numpy.zeros((8, 8, 3), 'u1'));"
    assert b"'torch'" not in output_of(sys.executable, "-c", script + "print(list(sys.modules))")
