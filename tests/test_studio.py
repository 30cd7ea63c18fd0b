"""The studio's server. `test_studio_page.py` drives its page."""

import io
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.clips import H264, clip, first_frame, frame_times
from tests.studio import Client
from tests.support import difference, dive_picture, pixels, save_dive
from uie_unfold.web.server import encoded
from uie_unfold.web.studio import library, uploads

EVERY_SLIDER = {"strength": 0.8, "warmth": 0.3, "tint": -0.2, "exposure": -0.4, "shadows": 0.5}
EVERY_SLIDER |= {"highlights": -0.4, "saturation": 0.2, "detail": 0.7, "denoise": 0.5, "sharpen": 1}
EVERY_SLIDER |= {"specks": 1}


def as_served(array):
    return pixels(io.BytesIO(encoded(array)))


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "other.example"},
        {"host": "127.0.0.1.other.example:8000"},
        {"origin": "http://other.example"},
        {"origin": "http://127.0.0.1:9000"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
    ],
)
def test_other_sites_are_refused(headers):
    with Client() as studio:
        assert studio.get("/api/library").status_code == 200
        assert studio.get("/api/library", headers=headers).status_code == 403


def test_only_the_folder_is_read_and_nothing_in_it_is_deleted(tmp_path):
    secret, inside = save_dive(tmp_path / "secret.jpg"), save_dive(tmp_path / "card/a.jpg")
    (tmp_path / "card/link.jpg").symlink_to(secret)
    (tmp_path / "card/up").symlink_to(tmp_path)
    with Client(tmp_path / "card") as studio:
        assert list(studio.items) == ["a.jpg"]
        assert studio.delete(f"/api/items/{studio.items['a.jpg']['id']}").status_code == 422
        inside.unlink()
        inside.symlink_to(secret)
        assert studio.about("a.jpg", "picture").status_code == 422
        assert studio.get("/static/%2e%2e/server.py").status_code == 404


def test_uploads_are_bounded_confined_and_cleaned_up(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(uploads, "FILE_LIMIT", 1000)
    with Client() as studio:
        for content in (bytes(1001), iter([bytes(600)] * 2)):
            assert studio.post("/api/items?name=a.jpg", content=content).status_code == 413
        assert studio.post("/api/items?name=a.py", content=b"x").status_code == 422
        for name in ("../../../b.jpg", "/b.jpg"):
            assert (
                studio.post("/api/items", params={"name": name}, content=b"x").json()["name"]
                == "b.jpg"
            )
        (stored,) = tmp_path.rglob("*.jpg")
        assert stored.parent.parent.parent == tmp_path
        longest = studio.post("/api/items", params={"name": "é" * 300 + "0042.jpg"}, content=b"x")
        assert longest.json()["name"].endswith("é0042.jpg")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("mode", "look"),
    [
        ("RGB", EVERY_SLIDER),
        ("RGB", {"grey": [0.4, 0.5, 0.55], "crop": [0.2, 0.1, 0.9, 0.7], "detail": 0.7}),
        ("RGB", {"degrees": 8, "crop": [0, 0.1, 0.9, 1]}),
        ("L", {"warmth": 1, "tint": 0.6}),
    ],
)
def test_the_preview_the_export_and_the_command_line_agree(uie, mode, look):
    Path("card").mkdir()
    turned = Image.Exif()
    turned[274] = 3
    Image.fromarray(dive_picture(480, 360)).convert(mode).save("card/a.png", exif=turned)
    with Client("card") as studio:
        preview = studio.picture("a.png", look=look)
        detail = studio.picture("a.png", look=look, region=[16, 32, 176, 128])
        studio.save("a.png", **look)
        assert studio.export()["saved"] == 1
    exported = pixels("card_enhanced/a.png")[::-1, ::-1]
    # A straightened preview is rounded to 8 bits before it is corrected, which adds fine noise.
    shown = (lambda p: Image.fromarray(p).reduce(4)) if "degrees" in look else np.asarray
    limit = 0.6 if "degrees" in look else 1.2
    assert difference(shown(preview), shown(as_served(exported))) < limit
    assert difference(shown(detail), shown(as_served(exported[32:128, 16:176]))) < limit
    uie("enhance", "card", "-o", "again", "--edits")
    assert Path("again/a.png").read_bytes() == Path("card_enhanced/a.png").read_bytes()


def test_edits_follow_the_content_to_another_folder_and_name(uie):
    save_dive(Path("card/a.jpg")), save_dive(Path("card/b.jpg"), 200, 100)
    with Client("card") as studio:
        locked = studio.about("b.jpg", "lock").json()["correction"]
        studio.save("a.jpg", keeper=True, warmth=0.5, correction=locked)
        studio.export("a.jpg", size=64, format="webp", remove_location=True)
        for wrong in ({"warmth": 9}, {"crop": [1, 0, 0, 1]}, {"correction": "x"}, {"grey": 3}):
            assert studio.save("b.jpg", **wrong)
    shutil.copytree("card", "disk")
    Path("disk/a.jpg").rename("disk/turtle.jpg")
    uie("enhance", "disk", "--keepers", "--size", 64, "--format", "webp", "--remove-location")
    (result,) = Path("disk_enhanced").glob("*.*p*")
    assert result.read_bytes() == Path("card_enhanced/64px_shared/a.webp").read_bytes()
    assert sorted(path.name for path in Path("card").iterdir()) == ["a.jpg", "b.jpg"]


def test_an_old_page_never_gets_another_picture(uie):
    for name, width in (("b", 100), ("c", 120), ("d", 140)):
        save_dive(Path(f"card/{name}.png"), width, 80)
    with Client("card") as old:
        pass
    save_dive(Path("card/a.png"), 80, 80), save_dive(Path("card/c.png"), 90, 80)
    with Client("card") as studio:
        studio.items = old.items
        save_dive(Path("card/d.png"), 70, 80)
        failures = studio.export()["failures"]
    assert [path.name for path in Path("card_enhanced").glob("*.png")] == ["b.png"]
    assert pixels("card_enhanced/b.png").shape == (80, 100, 3)
    assert [failure[:16] for failure in failures] == ["c.png: is no lon", "d.png: has chang"]


def test_a_clips_preview_matches_its_trimmed_export_and_can_be_cancelled(uie):
    Path("card").mkdir()
    clip("card/a.mp4", f"{H264} -vf fade=in:d=2", size=(640, 480), seconds=3)
    clip("card/b.mp4", "-c:v libx264 -preset ultrafast -pix_fmt yuv420p", seconds=200)
    look = {"start": 1.5, "end": 2.5, "warmth": 0.5}
    with Client("card") as studio:
        studio.save("a.mp4", **look)
        studio.export("a.mp4")
        preview = studio.picture("a.mp4", look=look, time=1.5)
        assert difference(preview, first_frame("card_enhanced/a.mp4")) < 3
        assert len(frame_times("card_enhanced/a.mp4")) == 30
        studio.post("/api/export", json={"items": {studio.items["b.mp4"]["id"]: "b.mp4"}})
        studio.delete("/api/export")
        assert studio.get("/api/status").json()["export"]["cancelled"]
    assert sorted(p.name for p in Path("card_enhanced").iterdir()) == [".uie-unfold.jsonl", "a.mp4"]
    uie("enhance", "card/a.mp4", "-o", "again.mp4", "--edits")
    assert Path("again.mp4").read_bytes() == Path("card_enhanced/a.mp4").read_bytes()


def test_an_anamorphic_clip_is_shown_at_its_true_shape(uie):
    Path("card").mkdir()
    clip("card/a.mp4", f"{H264} -vf setsar=4/3", size=(240, 180))
    with Client("card") as studio:
        assert json.loads(studio.about("a.mp4", "picture").headers["picture"])["size"] == [320, 180]
        assert studio.picture("a.mp4", time=99).shape == (180, 320, 3)
        thumbnail = pixels(io.BytesIO(studio.about("a.mp4", "thumbnail").content))
        assert thumbnail.shape[1] / thumbnail.shape[0] == pytest.approx(16 / 9, abs=0.02)


def test_clipped_areas_are_marked(uie):
    Path("card").mkdir()
    Image.fromarray(np.repeat(np.uint8([[0, 128, 255]] * 32), 32, axis=1)).save("card/a.png")
    with Client("card") as studio:
        black, grey, white = studio.picture("a.png", clipping=True)[16, 16::32].astype(int)
    assert (black[2] - black[0], np.ptp(grey), white[0] - white[2]) == pytest.approx(
        (215, 0, 215), abs=4
    )


def test_a_locked_card_is_exported_to_the_users_pictures(uie, monkeypatch, tmp_path):
    save_dive(Path("card/DCIM/a.jpg"))
    monkeypatch.setattr(library, "user_pictures_path", lambda: tmp_path / "Pictures")
    monkeypatch.setattr(os, "access", lambda path, mode, **_: Path(path).name != "card")
    assert Client("card/DCIM").export()["saved"] == 1
    assert Path("Pictures/DCIM_enhanced/a.jpg").is_file()
    assert [path.name for path in Path("card").rglob("*")] == ["DCIM", "a.jpg"]
