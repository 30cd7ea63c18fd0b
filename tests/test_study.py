import csv
import io
import os
import shutil
import sqlite3
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from PIL import Image
from playwright.sync_api import expect

from tests.support import save_dive, serving
from uie_unfold.study.ratings import Rating, Ratings
from uie_unfold.study.report import opinions
from uie_unfold.study.trials import Trial, Trials
from uie_unfold.web.study import study_app


@pytest.fixture
def methods(uie):
    for name in ("reef", "wreck", "cave"):
        save_dive(Path(f"ourmethod/{name}.png"), 320, 240)
        save_dive(Path(f"=rival/{name.upper()}.JPG"), comment=b"rival")
    return [Path("ourmethod"), Path("=rival")]


def test_each_participant_gets_their_own_order(methods):
    orders = [list(Trials(methods).for_participant(secret).values()) for secret in "aab"]
    assert orders[0] == orders[1] != orders[2]
    assert set(orders[0]) == set(orders[2]) == set(Trials(methods).paths)


def test_nothing_served_tells_the_methods_apart(methods):
    study = TestClient(study_app(Trials(methods), Ratings(Path("r.sqlite"))), "http://localhost")
    state, seen = study.post("/api/next", json={"name": "P1"}).json(), set()
    while state["trial"]:
        asked = {"name": "P1", "trial": state["trial"]}
        response = study.get("/api/picture", params=asked)
        assert b"rival" not in response.content
        seen.add((Image.open(io.BytesIO(response.content)).size, *sorted(response.headers)))
        assert study.post("/api/ratings", json=asked | {"score": 6}).status_code == 422
        state = study.post("/api/ratings", json=asked | {"score": 3}).json()
    assert (len(seen), state["done"]) == (1, 6)


def start(page, address, name):
    page.goto(address)
    page.get_by_label("Your name or code").fill(name)
    page.keyboard.press("Enter")


def ready(page, number):
    expect(page.locator("#count")).to_have_text(f"Picture {number} of 6", timeout=30000)
    expect(page.get_by_role("button", name="Poor")).to_be_enabled()


def test_rate_undo_stop_resume_and_report(uie, methods, page):
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    with serving("study", *methods) as address:
        start(page, address, "P1")
        ready(page, 1)
        page.get_by_role("button", name="Very good").dblclick(delay=120)
        ready(page, 2)
        for key in ("Control+1", "Alt+1", "1"):
            page.keyboard.press(key)
        ready(page, 3)
        page.keyboard.press("Backspace")
        ready(page, 2)
        assert len([url for url in urls if url.endswith("ratings")]) == 2
    with serving("study", *methods) as address:
        start(page, address, " p1 ")
        page.get_by_role("button", name="That was me").click()
        for number in range(2, 7):
            ready(page, number)
            assert not any(w in page.content() + str(urls) for w in ("ourmethod", "rival", "reef"))
            page.keyboard.press("4")
        expect(page.get_by_text("Thank you")).to_be_visible()
        start(page, address, "P1")
        expect(page.get_by_text("has already rated all")).to_be_visible()
        expect(page.get_by_text("Thank you")).to_be_hidden()
    assert uie("study", "--report", "--csv", "mos.csv").out.count("4.00 ± 0.00") == 2
    rows = list(csv.DictReader(Path("mos_ratings.csv").read_text().splitlines()))
    assert [row["method"] for row in rows].count("'=rival") == 3


def rate_all(folders, name, score):
    """Returns how many pictures there were to rate."""
    app = study_app(Trials(list(map(Path, folders))), Ratings(Path("study.sqlite")))
    study = TestClient(app, "http://localhost")
    state = first = study.post("/api/next", json={"name": name}).json()
    while state["trial"]:
        state = study.post("/api/ratings", json=state | {"name": name, "score": score}).json()
    return first["total"] - first["done"]


def test_ratings_belong_to_one_study_and_to_the_pictures_as_they_were(uie, methods):
    shutil.copytree("ourmethod", "later/ourmethod")
    save_dive(Path("later/ourmethod/reef.png"), 330, 240)
    assert rate_all(methods, "ana", 2) == rate_all(["later/ourmethod", "=rival"], "ana", 5) == 6
    printed = uie("study", "--report").out
    assert (printed.count("2.00 ± 0.00"), printed.count("5.00 ± 0.00")) == (2, 2)
    save_dive(Path("ourmethod/cave.png"), 340, 240)
    printed = uie("study", "--report", *methods).out
    assert "changed or gone: 1 ratings" in printed
    assert "5.00" not in printed
    assert rate_all(methods, "ana", 2) == 1
    Path("moved").mkdir()
    assert rate_all([folder.rename("moved" / folder) for folder in methods], "ana", 2) == 0


def test_version_1_opens_whole_and_its_participants_resume(uie):
    shutil.copy(Path(__file__).with_name("released") / "0.1.0" / "study.sqlite", ".")
    before = [rating[:5] for rating in Ratings(Path("study.sqlite")).all()]
    assert [row[:4] for row in before] == [
        ("ana", "ours", "dive", 4),
        ("ana", "input", "dive", 2),
        ("ben", "other", "dive", 5),
    ]
    os.utime(save_dive(Path("input/dive.png")), (0, 0))
    os.utime(save_dive(Path("ours/dive.png")), (5e9, 5e9))  # made again after it was rated
    assert rate_all(["ours", "input"], "ana", 3) == 1
    assert [rating[:5] for rating in Ratings(Path("study.sqlite")).all()][:3] == before
    assert uie("study", "--report").out.count("Study ") == 2


def test_heic_is_rated_and_an_unreadable_picture_is_named_at_the_start(uie, methods):
    for folder in methods:
        uie("enhance", save_dive(Path("a.png")), "-o", folder / "turtle.HEIC")
    assert rate_all(methods, "ana", 3) == 8
    Path("ourmethod/cave.png").write_text("broken")
    assert "cave.png: is not a JPEG" in uie("study", *methods, "--no-browser", status=1).err


def test_opinion_scores_worked_by_hand():
    scores = {("a", "x"): 1, ("a", "y"): 2, ("b", "x"): 4, ("b", "y"): 5}
    (found,) = opinions(
        [Rating(who, "m", what, score, "") for (who, what), score in scores.items()]
    )
    assert (found.mean, found.deviation) == pytest.approx((3, (10 / 3) ** 0.5))
    assert (found.low, found.high, found.participants) == (1, 5, 2)


def test_a_missing_picture_and_a_foreign_database_are_refused(uie, methods):
    database = sqlite3.connect("other.sqlite")
    database.execute("CREATE TABLE mine (x)")
    database.close()
    assert "another database" in uie("study", *methods, "--ratings", "other.sqlite", status=1).err
    Path("ourmethod/reef.png").unlink()
    assert "no partner for REEF.JPG" in uie("study", *methods, status=1).err


def test_a_repeated_rating_counts_once(tmp_path):
    ratings = Ratings(tmp_path / "r.sqlite")
    for score in (2, 5):
        ratings.add(1, "p", Trial("m", "x", ""), score)
    assert [rating.score for rating in ratings.all()] == [2]
