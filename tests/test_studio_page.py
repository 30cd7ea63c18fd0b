"""The studio in a browser, used as a diver would."""

import io
import os
import re
import signal
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from skimage import data

from tests.charts import center, chart_scene, wet
from tests.clips import clip, frame_times
from tests.studio import Client
from tests.support import difference, dive_picture, pixels, save_dive, server, serving, wait_for

expect.set_options(timeout=30000)


def card(*names):
    for number, name in enumerate(names):
        save_dive(Path("card", name), 320 + number, 240)


def settled(page):
    page.evaluate("new Promise(requestAnimationFrame)")
    expect(page.locator("#stage")).to_have_attribute("aria-busy", "false")
    expect(page.locator("body")).to_have_attribute("data-unsaved", "0")


def seen(page):
    settled(page)
    return pixels(io.BytesIO(page.locator("#canvas").screenshot()))


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        settled(page)


def opened(page, address):
    page.goto(address)
    expect(page.locator("#name")).not_to_be_empty()
    settled(page)


def point(page, selector, across=0.5, down=0.5):
    box = page.locator(selector).bounding_box()
    return box["x"] + across * box["width"], box["y"] + down * box["height"]


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=3)
    page.mouse.up()


def slider(page, name):
    return page.get_by_role("slider", name=name, exact=True)


def cell(page, label):
    return page.get_by_role("option", name=label, exact=True)


def export(page, key="Shift+E", button=r"^Export \d"):
    page.keyboard.press(key)
    page.get_by_role("button", name=re.compile(button)).click()
    expect(page.locator("#export-dialog")).to_be_hidden()
    expect(page.locator("#status")).to_contain_text("exported")
    return page.locator("#status").inner_text()


def test_each_picture_keeps_its_edit_through_a_reload_a_kill_and_the_export(uie, page):
    card("DCIM/100GOPRO/a.png", "DCIM/101GOPRO/b.png")
    with server("studio", "card") as (process, address):
        opened(page, address)
        slider(page, "Strength").fill("0.6"), slider(page, "Warmth").fill("0.4")
        press(page, "k", "ArrowRight")
        slider(page, "Strength").fill("1.3")
        settled(page)
        opened(page, address)
        expect(page.locator("#name")).to_have_text("DCIM/101GOPRO/b.png")
        expect(slider(page, "Strength")).to_have_value("1.3")
        expect(page.locator("#reel img:visible")).to_have_count(2)
        process.kill()
        expect(page.locator("#offline")).to_be_visible()
        slider(page, "Exposure").fill("-0.5")
        expect(page.locator("progress:visible")).to_have_count(0)
        expect(page.get_by_text("Unreadable")).to_have_count(0)
    with serving("studio", "card") as again:
        assert again == address
        expect(page.locator("#offline")).to_be_hidden()
        assert export(page).endswith(f"2 of 2 exported to {Path('card_enhanced/DCIM').absolute()}.")
        expect(cell(page, "DCIM/100GOPRO/a.png, keeper, edited, exported")).to_be_visible()
    looks = {
        "100GOPRO/a": "--strength=.6 --warmth=.4",
        "101GOPRO/b": "--strength=1.3 --exposure=-.5",
    }
    for name, options in looks.items():
        uie("enhance", f"card/DCIM/{name}.png", "-o", "c.png", "--overwrite", *options.split())
        assert Path("c.png").read_bytes() == Path(f"card_enhanced/DCIM/{name}.png").read_bytes()


def test_undo_paste_keepers_and_asking_before_replacing(uie, page):
    card("a.png", "b.png", "c.png", "d.png")
    with serving("studio", "card") as address:
        opened(page, address)
        export(page)
        first = {name: pixels(f"card_enhanced/{name}.png") for name in "ab"}
        thumbnail = cell(page, "a.png, exported").locator("img").get_attribute("src")
        drag(page, point(page, "#warmth"), point(page, "#warmth", 0.9))
        warmth = slider(page, "Warmth").input_value()
        expect(page.locator("#reel img").first).not_to_have_attribute("src", thumbnail)
        press(page, "Control+z")
        expect(slider(page, "Warmth")).to_have_value("0")
        press(
            page, "Control+Shift+z", "Control+c", "ArrowRight", "Shift+ArrowRight", "Control+v", "k"
        )
        expect(slider(page, "Warmth")).to_have_value(warmth)
        page.get_by_role("button", name="Keepers").click()
        expect(page.locator("#reel > div")).to_have_count(2)
        expect(cell(page, "b.png, keeper, edited, out of date")).to_be_visible()
        Path("card/c.png").unlink()
        assert "1 of 4 exported" in export(page, button="Keep them")
        assert np.array_equal(pixels("card_enhanced/b.png"), first["b"])
        expect(page.locator("#failures")).to_have_text("c.png: is no longer in the folder.")
        page.get_by_role("button", name="Close", exact=True).last.click()
        assert "1 of 2 exported" in export(page, "e", "Replace 1")
        assert difference(pixels("card_enhanced/b.png"), first["b"]) > 3
        assert np.array_equal(pixels("card_enhanced/a.png"), first["a"])
        page.keyboard.press("Shift+E")
        expect(page.locator("#in-the-way")).to_contain_text("a.png")


def test_zooming_panning_and_the_keyboard(uie, page):
    card("b.png", "c.png")
    save_dive(Path("card/a.png"), 2400, 1600)
    with serving("studio", "card") as address:
        opened(page, address)
        for place in (point(page, "#canvas", 0.3), point(page, "#wipe")):
            page.mouse.dblclick(*place)
            expect(page.locator("#zoom")).to_have_attribute("aria-pressed", "true")
            before = seen(page)
            press(page, "Shift+ArrowRight")
            assert difference(seen(page)[:, 20:300], before[:, 140:420]) < 1
            press(page, "Escape")
        for control, name in (("#strength", "b.png"), ("#wipe", "c.png")):
            page.mouse.click(*point(page, control))
            press(page, "ArrowRight")
            expect(page.locator("#name")).to_have_text(name)
        expect(page.locator("#wipe")).to_have_attribute("aria-valuenow", "50")
        expect(page.locator("#filters")).to_contain_text("Edited 0")
        press(page, "Shift+Tab", "Tab", "ArrowLeft")
        expect(page.locator("#wipe")).to_have_attribute("aria-valuenow", "45")


def test_a_grey_a_crop_and_a_chart_reach_the_export(uie, page):
    Path("card").mkdir()
    scene = chart_scene()
    Image.fromarray(wet(scene)).save("card/a.png")
    with serving("studio", "card") as address:
        opened(page, address)
        press(page, "w")
        x, y = center(20)
        page.mouse.click(*point(page, "#overlay", x / 800, y / 800))
        expect(page.locator("#balanced")).to_be_visible()
        export(page)
        assert np.ptp(pixels("card_enhanced/a.png")[y, x]) <= 2
        press(page, "t")
        expect(page.locator("#chart-result")).to_contain_text("→")
        home = point(page, "#chart-marks i >> nth=0")
        drag(page, home, point(page, "#overlay", 0.98, 0.02))
        expect(page.locator("#chart-result")).to_contain_text("shows no chart")
        drag(page, point(page, "#overlay", 0.98, 0.02), home)
        expect(page.locator("#chart-result")).to_contain_text("→")
        for edition, score in (("before-2014", r"→ 1\.\d"), ("since-2014", r"→ 0\.[0-5]")):
            page.get_by_label("When the chart was made").select_option(edition)
            expect(page.locator("#chart-result")).to_contain_text(re.compile(score))
        press(page, "c")
        drag(page, point(page, "#crop-box .se"), point(page, "#overlay", 0.75, 0.75))
        page.get_by_label("Shape").select_option("1 : 1")
        press(page, "Enter")
        page.get_by_role("button", name="Close", exact=True).last.click()
        export(page, button="Replace 1")
    result = pixels("card_enhanced/a.png")
    assert result.shape[:2] == pytest.approx((600, 600), abs=3)
    assert difference(result, 255 * scene[: len(result), : result.shape[1]]) < 3


def test_a_clip_plays_and_is_trimmed(uie, page):
    Path("card").mkdir()
    clip("card/a.mp4", "-pix_fmt yuv420p -vf fade=out:st=1:d=0.5", seconds=2)
    with serving("studio", "card") as address:
        opened(page, address)
        start, times = seen(page), set()
        page.on("response", lambda answer: times.add(answer.request.post_data))
        page.keyboard.press(" ")
        expect(page.locator("#clock")).to_have_text("0:02.0 / 0:02.0")
        expect(page.get_by_role("button", name="Play")).to_be_visible()
        expect(page.locator("#wipe")).to_be_visible()
        assert len(times) > 8
        assert seen(page).mean() < start.mean() / 2
        held = []
        page.route("**/picture", lambda route: held.append(route))
        slider(page, "Moment in the clip").fill("0.5")
        expect(page.get_by_label("Loading the picture")).to_be_visible()
        held.pop().continue_(), page.unroute("**/picture")
        press(page, "[")
        slider(page, "Moment in the clip").fill("1")
        press(page, "]")
        export(page)
    assert len(frame_times("card_enhanced/a.mp4")) == 15


def test_an_unreadable_file_harms_no_other_and_what_differs_is_said(uie, page):
    card("a.jpg")
    Path("card/b.jpg").write_text("broken")
    Image.fromarray(data.stereo_motorcycle()[0]).save("card/c.jpg")
    with serving("studio", "card") as address:
        opened(page, address)
        press(page, "ArrowRight", "l")
        expect(page.locator("#problem")).to_contain_text("b.jpg: is not a JPEG")
        blank = "(c) => !c.getContext('2d').getImageData(0, 0, 256, 120).data.some(Boolean)"
        assert page.locator("#after-histogram").evaluate(blank)
        press(page, "ArrowRight")
        expect(page.get_by_text("Left as it is")).to_be_visible()
        press(page, "Home")
        expect(page.locator("#problem")).to_be_hidden()
        expect(page.locator("#base-name")).to_have_text("Automatic")
        page.get_by_text("Detail", exact=True).click()
        slider(page, "Local contrast").fill("1")
        with page.expect_download() as download:
            page.get_by_role("button", name="Download LUT").click()
        assert "LUT_3D_SIZE 33" in download.value.path().read_text()
        expect(page.locator("#notices")).to_contain_text(re.compile(r"ΔE [\d.]+ from the picture"))
        press(page, "l", "h")
        expect(page.locator("#stages figure")).to_have_count(5)
        expect(page.locator("#explained")).to_contain_text(re.compile("another.*not shown here"))
        expect(page.locator("#filters")).to_contain_text("Edited 3")
        assert export(page).startswith("1 problem. 2 of 3 exported")


def drop_folder(page, folder):
    browser = page.context.new_cdp_session(page)
    dragged = {"items": [], "files": [str(Path(folder).absolute())], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        browser.send("Input.dispatchDragEvent", {"type": kind, "x": 300, "y": 300, "data": dragged})


def test_a_dropped_folder_is_taken_whole_before_it_is_exported(uie, page, tmp_path):
    long = "<img src=x onerror=alert(1)> " + "reef " * 14 + "0042.jpg"
    card(f"day 1/{long}", "day 2/b.png", "day 2/c.png")
    Path("card/broken.jpg").write_text("broken"), Path("card/b.THM").write_text("sidecar")
    requested, held = [], []
    page.on("request", lambda request: requested.append(request.url))
    Path("temporary").mkdir()
    environment = os.environ | {"TMPDIR": str(tmp_path / "temporary")}
    with server("studio", env=environment) as (process, address):
        page.goto(address)
        expect(page.get_by_text("Drop underwater photos")).to_be_visible()
        page.route("**/api/items?*c.png", lambda route: held.append(route))
        drop_folder(page, "card")
        expect(page.locator("#upload-text")).to_have_text("Adding 4 of 4")
        page.keyboard.press("Shift+E")
        expect(page.locator("#destination")).to_contain_text("Waiting for the files")
        expect(page.locator("#go")).to_be_disabled()
        held.pop().continue_()
        with page.expect_download():
            page.get_by_role("button", name="Export 4", exact=True).click()
        expect(page.locator("#failures")).to_contain_text("card/broken.jpg: is not a JPEG")
        assert "temporary" not in page.locator("body").inner_text()
        opened(page, address)
        with page.expect_download() as download:
            page.get_by_role("link", name="Download").click()
        assert sorted(zipfile.ZipFile(download.value.path()).namelist()) == [
            f"card/day 1/_img src=x onerror=alert(1)_ {'reef ' * 14}0042_enhanced.jpg",
            "card/day 2/b_enhanced.png",
            "card/day 2/c_enhanced.png",
        ]
        page.get_by_role("button", name="Remove").click()
        expect(page.locator("#reel > div")).to_have_count(3)
        assert not list(Path("temporary").rglob("broken.jpg"))
        process.send_signal(signal.SIGHUP)
        wait_for(lambda: process.poll() is not None)
    assert not list(Path("temporary").glob("uie-*"))
    origin = address.partition("?")[0]
    assert all(url.removeprefix("blob:").startswith((origin, "data:")) for url in requested)


def test_a_killed_studios_uploads_go_at_the_next_start(uie, tmp_path):
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with server("studio", env=environment) as (killed, _), serving("studio", env=environment):
        assert len(list(tmp_path.glob("uie-studio-*"))) == 2
        killed.kill(), killed.wait()
        with serving("studio", env=environment):
            assert len(list(tmp_path.glob("uie-studio-*"))) == 2


def test_a_filmstrip_of_thousands_holds_only_what_is_in_sight_in_order(uie, page):
    stream = io.BytesIO()
    Image.fromarray(dive_picture(32, 24)).save(stream, "JPEG")
    Path("card").mkdir()
    for index in range(3000):
        Path(f"card/{index:04}.jpg").write_bytes(stream.getvalue() + bytes(index))
    with serving("studio", "card") as address:
        opened(page, address)
        press(page, "End", *["ArrowLeft"] * 12)
        expect(page.locator("#position")).to_have_text("2988 of 3000")
        names = [one.get_attribute("title") for one in page.locator("#reel > div").all()]
        assert len(names) < 20
        assert names == sorted(names)
        page.locator("#select-all").focus()
        press(page, "Tab", "ArrowRight")
        expect(page.locator("#filmstrip")).to_be_focused()
        expect(page.locator("#name")).to_have_text("2988.jpg")


def test_the_export_dialog_works_by_keyboard(uie, page):
    card("a.jpg")
    with serving("studio", "card") as address:
        opened(page, address)
        press(page, "e")
        expect(page.locator("#go")).to_be_focused()
        press(page, "Shift+Tab", "Space")
        expect(page.get_by_label("Remove the location")).to_be_checked()
        expect(page.locator("#go")).to_be_enabled()
        press(page, "Tab", "Enter")
        expect(page.locator("#status")).to_contain_text("exported")
    assert Path("card_enhanced/shared/a.jpg").is_file()


def test_two_tabs_keep_each_others_edits_while_the_studio_is_stopped(uie, browser):
    card("a.png", "b.png")
    with browser.new_context() as context:
        first, second = context.new_page(), context.new_page()
        with server("studio", "card") as (process, address):
            opened(first, address), opened(second, address)
            process.kill()
        slider(first, "Warmth").fill("0.4")
        slider(second, "Exposure").fill("-0.5")
        second.keyboard.press("ArrowRight"), second.keyboard.press("k")
        expect(cell(first, "b.png, keeper")).to_be_visible()
        first.close(), second.close()
        with serving("studio", "card") as address:
            opened(third := context.new_page(), address)
            expect(cell(third, "b.png, keeper")).to_be_visible()
            export(third)
    uie("enhance", "card/a.png", "-o", "c.png", "--warmth", 0.4, "--exposure", -0.5)
    assert Path("c.png").read_bytes() == Path("card_enhanced/a.png").read_bytes()


def test_a_page_shows_and_exports_what_another_studio_stored_and_undoes_only_its_own(uie, page):
    card("a.png")
    with serving("studio", "card") as address, Client("card") as other:
        opened(page, address)
        slider(page, "Warmth").fill("0.4"), slider(page, "Strength").fill("0.5")
        settled(page)
        other.save("a.png", exposure=-0.5)
        expect(slider(page, "Exposure")).to_have_value("-0.5")
        press(page, "Control+z")
        export(page)
    uie("enhance", "card/a.png", "-o", "c.png", "--warmth", 0.4, "--exposure", -0.5)
    assert Path("c.png").read_bytes() == Path("card_enhanced/a.png").read_bytes()
