import json
import os
import signal
import sqlite3
import sys
from contextlib import contextmanager
from dataclasses import dataclass

import hypothesis
import pytest

from tests.support import program
from uie_unfold.cli import main

# Property tests draw the same examples on every run, and are never timed.
hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=list(hypothesis.HealthCheck)
)
hypothesis.settings.load_profile("seeded")

# In the background or under nohup these are ignored, and the programs that tests stop would
# inherit that. A handler is not inherited.
for number in (signal.SIGINT, signal.SIGHUP):
    if signal.getsignal(number) is signal.SIG_IGN:
        signal.signal(number, lambda *_: None)


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture(autouse=True)
def own_user_data(monkeypatch, tmp_path_factory):
    """So that no test touches the developer's own edits."""
    home = tmp_path_factory.getbasetemp() / f"data-{os.urandom(4).hex()}"
    for name in ("XDG_DATA_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
        monkeypatch.setenv(name, str(home))


@pytest.fixture
def uie(monkeypatch, capfd, tmp_path):
    """Runs the command in `tmp_path`, and checks its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        capfd.readouterr()
        monkeypatch.setattr(sys, "argv", ["uie", *map(str, arguments)])
        with pytest.raises(SystemExit) as exited:
            main()
        result = Result(exited.value.code, *capfd.readouterr())
        assert result.status == status, result.err
        return result

    return run


@pytest.fixture
def full_disk(monkeypatch):
    """Within it, no SQLite file can be written."""
    connect = sqlite3.connect

    def refusing(path):
        database = connect(path)
        database.execute(f"PRAGMA query_only = {path != ':memory:'}")
        return database

    @contextmanager
    def full():
        with monkeypatch.context() as patch:
            patch.setattr(sqlite3, "connect", refusing)
            yield

    return full


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    executable = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(viewport={"width": 1280, "height": 720}), []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert not errors
