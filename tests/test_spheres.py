"""360° pictures."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.support import difference, dive_picture, pixels, tags
from uie_unfold import Correction, enhance
from uie_unfold.correction.step import IDENTITY, SOFTNESS, Step
from uie_unfold.image.framing import Framing
from uie_unfold.image.orientation import as_stored, upright
from uie_unfold.jobs.photo import enhance_photo
from uie_unfold.jobs.settings import Settings
from uie_unfold.jobs.still import read_still
from uie_unfold.media import xmp
from uie_unfold.web.studio.views import View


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
    assert seam < 0.01  # neighbours differ by 0.03, and denoising smooths over the repeated column
    assert pole < 0.03  # denoising takes a little colour from the rows beside it


def test_wrapping_leaves_the_middle_alone_and_can_be_saved():
    wrapped = uneven().wrapped()
    middle = np.s_[20:-20, 70:-70]
    assert np.allclose(wrapped.apply(sphere())[middle], uneven().apply(sphere())[middle], atol=0.01)
    assert Correction.from_json(wrapped.to_json(), "saved") == wrapped
    assert Correction.identity().wrapped().is_identity


SIZES = [
    *("FullPanoWidthPixels", "FullPanoHeightPixels"),
    *("CroppedAreaImageWidthPixels", "CroppedAreaImageHeightPixels"),
    *("CroppedAreaLeftPixels", "CroppedAreaTopPixels"),
]


def save_sphere(name, sizes=(320, 160, 320, 160, 0, 0)):
    """Its first columns are its last, and one side is much darker than the other."""
    half = dive_picture(160, 160)
    light = 0.7 + 0.3 * np.sin(np.linspace(0, 2 * np.pi, 320))[:, None]
    values = dict(zip(SIZES, map(str, sizes), strict=True), ProjectionType="equirectangular")
    packet = xmp.extended(None, [xmp.description("GPano", xmp.PANORAMA, values)])
    picture = (np.hstack([half, half[:, ::-1]]) * light).astype(np.uint8)
    picture[:, -16:] = picture[:, 15::-1]
    Image.fromarray(picture).save(name, xmp=packet, quality=98, lossless=True)
    return Path(name)


def seam(picture):
    return difference(np.asarray(picture)[:, 0], np.asarray(picture)[:, -1])


def test_a_photo_sphere_has_no_seam_from_the_shell_python_or_the_studio(uie):
    uie("enhance", save_sphere("part.webp", (640, 320, 320, 160, 0, 0)), "--detail", 1)
    uie("enhance", save_sphere("a.webp"), "--detail", 1)
    assert seam(pixels("part_enhanced.webp")) > 2
    assert seam(pixels("a_enhanced.webp")) < 0.5
    assert seam(enhance(Image.open("a.webp"))) < 0.5
    view = View.of(read_still(Path("a.webp")), Settings())
    assert seam(view.render(Settings(), (320, 160)).after) < 0.5


@pytest.mark.parametrize(
    ("stated", "settings", "expected"),
    [
        ((320, 160, 320, 160, 0, 0), {"size": 80}, [80, 40, 80, 40, 0, 0]),
        ((320, 160, 320, 160, 0, 0), {"remove_location": True}, [320, 160, 320, 160, 0, 0]),
        ((4000, 2000, 3200, 1600, 400, 200), {"size": 160}, [200, 100, 160, 80, 20, 10]),
        (
            (320, 160, 320, 160, 0, 0),
            {"size": 80, "framing": Framing((0.25, 0.5, 0.75, 1))},
            [160, 80, 80, 40, 40, 40],
        ),
        ((320, 160, 320, 160, 0, 0), {"framing": Framing(degrees=3)}, [None] * 6),
    ],
)
def test_a_panoramas_tags_follow_its_size_and_crop(tmp_path, stated, settings, expected):
    source = save_sphere(tmp_path / "a.jpg", stated)
    notes = enhance_photo(source, tmp_path / "b.png", "png", Settings(**settings)).notes
    found = tags(tmp_path / "b.png")
    assert [found.get(name) for name in SIZES] == expected
    assert ("ProjectionType" in found) != any("panorama" in note for note in notes)
