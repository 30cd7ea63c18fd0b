"""Only the account that started a page can use it."""

import os
import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import httpx2
import pytest
from playwright.sync_api import expect

from tests.clips import clip
from tests.support import UIE, route, running, save_dive, serving, wait_for
from uie_unfold.web.access import token_for


def token(address):
    return address.partition("?token=")[2]


@pytest.mark.parametrize(
    ("command", "private"),
    [
        ("studio card", "api/library"),
        ("live a.mp4", "api/frame"),
        ("study card other", "api/picture"),
    ],
)
def test_nothing_is_served_without_the_printed_token(uie, command, private):
    save_dive(Path("card/a.png")), save_dive(Path("other/a.png")), clip("a.mp4")
    with serving(*command.split()) as address, httpx2.Client(trust_env=False) as client:
        bare = address.partition("?")[0]
        assert client.get(address).status_code == 200
        assert client.get(route(address, private)).status_code != 401
        assert not client.cookies
        for wrong in ("", "é", token(address)[:-1], client.get(bare + "challenge").text):
            for method, path in (("GET", ""), ("GET", private), ("POST", "api/play")):
                asked = client.request(method, bare + path, params={"token": wrong})
                assert asked.status_code == 401
        assert client.get(f"{bare}static/%2e%2e/{private}").status_code == 404


def test_the_key_is_the_accounts_own(monkeypatch, tmp_path):
    first = token_for("a")
    assert first == token_for("a") != token_for("b")
    (key,) = Path(os.environ["XDG_DATA_HOME"]).rglob("*.key")
    assert key.stat().st_mode & 0o077 == 0
    (tmp_path / "file").touch()
    for home in ("another account", "file/that cannot be written under"):
        monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / home))
        assert first != token_for("a") == token_for("a")


def test_the_browsers_command_line_holds_no_token(uie, tmp_path, page):
    browser = f"{sys.executable} -c \"import sys; open('given', 'w').write(sys.argv[1])\" %s"
    with running(*UIE, "studio", env=os.environ | {"BROWSER": browser, "HOME": str(tmp_path)}):
        given = wait_for(lambda: Path("given").exists() and Path("given").read_text())
        redirect = Path(url2pathname(urlsplit(given).path))
        assert given.startswith("file:") and redirect.stat().st_mode & 0o077 == 0
        page.goto(given, wait_until="commit")
        expect(page).to_have_url(re.compile(r"\?token="), timeout=30000)
        expect(page.locator("#stage")).to_be_attached()
        assert not redirect.exists()


def test_a_page_carries_on_and_tells_nothing_to_whoever_held_its_port_meanwhile(uie, page):
    heard = []

    class Squatter(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(f"{self.path} {self.headers}")
            self.send_response(200 if self.path == "/challenge" else 401)
            self.end_headers()

    with serving("live", clip("a.mp4", seconds=20)) as address:
        page.goto(address)
        expect(page.locator("body.live")).to_be_visible(timeout=60000)
    with HTTPServer(("127.0.0.1", urlsplit(address).port), Squatter) as squatter:
        threading.Thread(target=squatter.serve_forever).start()
        try:
            expect(page.locator("#alarm")).to_contain_text("out of date", timeout=30000)
        finally:
            squatter.shutdown()
    assert token(address) not in "".join(heard)
    overheard = set(re.findall("Bearer (\\w+)", "".join(heard)))
    with serving("live", "a.mp4") as again, serving("live", "a.mp4") as second:
        assert again == address and token(second) != token(address)
        expect(page.locator("body.live")).to_be_visible(timeout=60000)
        asked = [address.replace(token(address), one) for one in overheard]
        assert {httpx2.get(url, trust_env=False).status_code for url in asked} == {401}


def test_two_studios_on_one_folder_each_come_back_to_their_open_page(uie):
    def addresses():
        with serving("studio") as first, serving("studio") as second:
            return first, second

    assert addresses() == addresses()
