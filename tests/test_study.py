import csv
import io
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


def test_rate_stop_resume_and_report(uie, methods, page):
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    for name, numbers in (("P1", (1, 2)), (" p1 ", (3, 4, 5, 6))):
        with serving("study", *methods) as address:
            page.goto(address)
            page.get_by_label("Your name or code").fill(name)
            page.keyboard.press("Enter")
            for number in numbers:
                expect(page.locator("#count")).to_have_text(f"Picture {number} of 6", timeout=30000)
                assert not any(
                    w in page.content() + str(urls) for w in ("ourmethod", "rival", "reef")
                )
                with page.expect_response("**/api/ratings"):
                    page.keyboard.press("4")
            if numbers[-1] == 6:
                expect(page.get_by_text("Thank you")).to_be_visible()
    assert uie("study", "--report", "--csv", "mos.csv").out.count("4.00 ± 0.00") == 2
    rows = list(csv.DictReader(Path("mos_ratings.csv").read_text().splitlines()))
    assert [row["method"] for row in rows].count("'=rival") == 3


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
    assert "not a study" in uie("study", *methods, "--ratings", "other.sqlite", status=1).err
    Path("ourmethod/reef.png").unlink()
    assert "no partner for REEF.JPG" in uie("study", *methods, status=1).err


def test_a_repeated_rating_counts_once(tmp_path):
    ratings = Ratings(tmp_path / "r.sqlite")
    for score in (2, 5):
        ratings.add("p", Trial("m", "x"), score)
    assert [rating.score for rating in ratings.all()] == [2]
