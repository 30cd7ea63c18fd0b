import io
import os
import zipfile
from pathlib import Path

import numpy as np
import pytest
from fastapi.testclient import TestClient
from PIL import Image
from playwright.sync_api import expect

from tests.clips import clip, first_frame
from tests.support import difference, dive_picture, pixels, save_dive, serving, wait_for
from uie_unfold.jobs.settings import Settings
from uie_unfold.web.server import encode_picture
from uie_unfold.web.studio import library
from uie_unfold.web.studio.app import studio_app

expect.set_options(timeout=60000)


def client(folder):
    return TestClient(
        studio_app(library.Library(folder, None), Settings()), "http://127.0.0.1:8000"
    )


def picture(response):
    assert response.status_code == 200, response.text
    return pixels(io.BytesIO(response.content))


def as_served(array):
    return pixels(io.BytesIO(encode_picture(Image.fromarray(array)).body))


def export(studio, **asked):
    studio.post("/api/export", json=asked).raise_for_status()
    wait_for(lambda: not studio.get("/api/export").json()["running"])
    return studio.get("/api/export").json()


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
    with client(None) as studio:
        assert studio.get("/api/items").status_code == 200
        assert studio.get("/api/items", headers=headers).status_code == 403


def test_only_the_folder_is_read(tmp_path):
    secret, inside = save_dive(tmp_path / "secret.jpg"), save_dive(tmp_path / "card/a.jpg")
    (tmp_path / "card/link.jpg").symlink_to(secret)
    (tmp_path / "card/up").symlink_to(tmp_path)
    with client(tmp_path / "card") as studio:
        assert [item["name"] for item in studio.get("/api/items").json()] == ["a.jpg"]
        inside.unlink()
        inside.symlink_to(secret)
        for path in ("/api/items/0/picture", "/api/items/-1/picture", "/static/%2e%2e/server.py"):
            assert studio.get(path).status_code in (404, 422)


def test_uploads_are_bounded_confined_and_cleaned_up(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(library, "UPLOAD_LIMIT", 1000)
    with client(None) as studio:
        for content in (bytes(1001), iter([bytes(600)] * 2)):
            assert studio.post("/api/items?name=a.jpg", content=content).status_code == 413
        assert studio.post("/api/items?name=a.py", content=b"x").status_code == 422
        studio.post("/api/items?name=../../../b.jpg", content=b"x").raise_for_status()
        (stored,) = (path for path in tmp_path.rglob("*") if path.is_file())
        assert stored.parent.parent.parent == tmp_path
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("lock", [{}, {"lock": 1}])
def test_the_export_matches_the_preview_and_the_command_line(uie, lock):
    save_dive(Path("card/a.png"), 320, 240)
    Image.fromarray(dive_picture(water="5C")).save("card/b.png")
    look = {"strength": 0.8, "warmth": 0.3, "exposure": -0.4}
    with client(Path("card")) as studio:
        preview = picture(studio.get("/api/items/0/picture", params=look | lock))
        detail = picture(
            studio.get("/api/items/0/picture", params=look | lock | {"region": [8, 16, 99, 80]})
        )
        assert export(studio, items=[0], **look, **lock)["saved"] == 1
        assert "Replace earlier" in export(studio, items=[0])["messages"][0]["text"]
    exported = pixels("card_enhanced/a.png")
    assert difference(preview, as_served(exported)) < 0.2
    assert difference(detail, as_served(exported[16:80, 8:99])) < 0.2
    uie("enhance", "card/b.png", "--save-correction", "b.json")
    options = [f"--{name}={value}" for name, value in look.items()] + [
        "--correction=b.json"
    ] * bool(lock)
    uie("enhance", "card/a.png", "-o", "c.png", *options)
    assert np.array_equal(pixels("c.png"), exported)


def test_a_clips_preview_matches_its_export_and_can_be_cancelled(uie):
    Path("card").mkdir()
    clip("card/a.mp4", size=(640, 480))
    clip("card/b.mp4", "-c:v libx264 -preset ultrafast -pix_fmt yuv420p", seconds=200)
    with client(Path("card")) as studio:
        export(studio, items=[0])
        assert (
            difference(
                picture(studio.get("/api/items/0/picture")), first_frame("card_enhanced/a.mp4")
            )
            < 3
        )
        studio.post("/api/export", json={"items": [1]})
        studio.delete("/api/export")
        assert studio.get("/api/export").json()["cancelled"]
    assert sorted(os.listdir("card_enhanced")) == [".uie-unfold.jsonl", "a.mp4"]  # noqa: PTH208


def settled(page):
    expect(page.locator("#stage")).to_have_attribute("aria-busy", "false")
    return pixels(io.BytesIO(page.locator("#canvas").screenshot()))


def test_upload_adjust_zoom_explain_and_download(uie, page):
    files = [
        save_dive(Path(name), 2400, 1600) for name in ("<img src=x onerror=alert(1)>.jpg", "b.png")
    ]
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    with serving("studio") as address:
        page.goto(address)
        expect(page.get_by_text("Drop underwater photos")).to_be_visible()
        page.locator("#files").set_input_files(files)
        expect(page.locator("#size")).to_have_text("2400 × 1600")
        expect(page.locator("#name")).to_have_text(files[0].name)
        start = settled(page)
        page.get_by_label("Exposure").fill("-1.5")
        darker = settled(page)
        assert darker[:, 600:].mean() < start[:, 600:].mean() - 10
        assert np.array_equal(darker[:, :400], start[:, :400])
        page.keyboard.press("r")
        page.mouse.click(250, 300)
        assert settled(page)[:, 300:450, 0].mean() > start[:, 300:450, 0].mean() + 10
        page.keyboard.press("z")
        wait_for(lambda: settled(page) is not None and any("region" in url for url in requested))
        page.keyboard.press("h")
        expect(page.locator("#explanation figure")).to_have_count(5)
        with page.expect_download() as download:
            page.get_by_role("button", name="Download LUT").click()
        assert "LUT_3D_SIZE 33" in download.value.path().read_text()
        with page.expect_download() as download:
            page.get_by_role("button", name="Export all").click()
        with zipfile.ZipFile(download.value.path()) as archive:
            assert [Image.open(archive.open(n)).size for n in archive.namelist()] == [
                (2400, 1600)
            ] * 2
    assert all(url.removeprefix("blob:").startswith((address, "data:")) for url in requested)


def test_browse_scrub_lock_and_export_a_folder(uie, page):
    save_dive(Path("card/a.jpg"))
    clip("card/b.mp4", "-pix_fmt yuv420p -vf fade=out:st=1:d=0.5", seconds=2)
    Path("card/c.jpg").write_text("broken")
    with serving("studio", "card") as address:
        page.goto(address)
        page.get_by_label("Use this correction for all").check()
        page.get_by_role("button", name="b.mp4").click()
        expect(page.locator("#clock")).to_have_text("0:00.0 / 0:02.0")
        start = settled(page)
        page.get_by_label("Moment in the clip").fill("1.8")
        assert settled(page).mean() < start.mean() / 2
        page.locator("#time").blur()
        page.keyboard.press("ArrowRight")
        expect(page.get_by_role("alert")).to_contain_text("c.jpg: is not a JPEG")
        page.keyboard.press("Shift+E")
        expect(page.locator("#status")).to_contain_text("2 of 3 exported to")
        expect(page.locator("#messages")).to_contain_text("c.jpg")
    assert len(list(Path("card_enhanced").glob("[ab].*"))) == 2


def test_a_filmstrip_of_thousands_holds_only_what_is_in_sight(uie, page):
    first = save_dive(Path("card/0000.jpg"))
    for index in range(1, 3000):
        Path(f"card/{index:04}.jpg").hardlink_to(first)
    with serving("studio", "card") as address:
        page.goto(address)
        expect(page.locator("#name")).to_have_text("0000.jpg")
        page.evaluate("document.getElementById('filmstrip').scrollLeft = 1e6")
        page.get_by_role("button", name="2999.jpg").click()
        expect(page.locator("#name")).to_have_text("2999.jpg")
        assert page.locator("#reel button").count() < 20
