"""What differs on Windows, with mocks."""

import importlib
import mimetypes
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from fastapi.testclient import TestClient

from tests.support import save_dive
from uie_unfold import runtime
from uie_unfold.batch import locks
from uie_unfold.learning.names import candidates
from uie_unfold.web.server import create_app


def test_scripts_are_served_as_scripts_whatever_the_registry_says():
    mimetypes.add_type("text/plain", ".js")
    client = TestClient(create_app("live"), "http://127.0.0.1")
    assert client.get("/static/api.js").headers["content-type"].startswith("text/javascript")


def test_directml_gets_one_run_at_a_time(monkeypatch):
    busy = threading.Lock()

    class Session:
        def __init__(self, _, options, __):
            assert not options.enable_mem_pattern

        get_inputs = get_outputs = staticmethod(lambda: [SimpleNamespace(name="image")])
        get_modelmeta = staticmethod(lambda: SimpleNamespace(custom_metadata_map={}))
        get_providers = staticmethod(lambda: ["DmlExecutionProvider"])
        disable_fallback = staticmethod(lambda: None)

        def run(self, *_):
            alone = busy.acquire(blocking=False)
            time.sleep(0.01)
            return alone and not busy.release()

    monkeypatch.setattr(runtime.onnxruntime, "InferenceSession", Session)
    monkeypatch.setattr(
        runtime.onnxruntime, "get_available_providers", lambda: ["DmlExecutionProvider"]
    )
    session = runtime.Session(b"", "a.onnx", "directml")
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda _: session.run(np.zeros(1), []), range(8)))


def test_windows_waits_for_a_locked_folder(monkeypatch, tmp_path):
    refusals, waits = [PermissionError()] * 2, []

    def locking(*_):
        if refusals:
            raise refusals.pop()

    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "msvcrt", SimpleNamespace(locking=locking, LK_NBLCK=2))
        patch.setattr(sys, "platform", "win32")
        with importlib.reload(locks).locked(tmp_path, waits.append):
            assert waits == [tmp_path] * 2
    importlib.reload(locks)
    assert list(tmp_path.iterdir()) == []


@pytest.fixture
def no_inodes(monkeypatch):
    """As WebDAV and sshfs on Windows."""
    real = os.stat

    def stat(*arguments, **options):
        values, named = real(*arguments, **options).__reduce__()[1]
        return os.stat_result((values[0], 0, *values[2:]), named)

    monkeypatch.setattr(os, "stat", stat)


def test_without_inodes_every_subfolder_is_taken_and_a_rerun_is_done(uie, no_inodes):
    for name in ("a.jpg", "day1/b.jpg", "day2/deep/c.jpg"):
        save_dive(Path("card", name))
    Path("card/out").mkdir()
    for status in ("enhanced", "skipped"):
        result = uie("enhance", "card", "-o", "card/out", "--json").json
        assert (result[status], len(result["files"])) == (3, 3)
    assert uie("enhance", "card", "-o", "card/out", "--tint", 1, "--overwrite").out[:2] == "3 "


def test_without_inodes_an_input_is_still_never_replaced_and_another_file_is(uie, no_inodes):
    save_dive(Path("card/a.jpg"))
    Path("link").symlink_to("card")
    refused = uie("enhance", "card/a.jpg", "-o", "link/a.jpg", "--overwrite", status=1)
    assert "never replaced" in refused.err
    Path("look.cube").write_text("old")
    uie("lut", "card", "-o", "look.cube", "--overwrite")
    assert "LUT_3D_SIZE" in Path("look.cube").read_text()


def test_without_inodes_two_folders_of_pairs_are_not_taken_for_one(tmp_path, no_inodes):
    original, edit = (save_dive(tmp_path / part / "day1/a.jpg") for part in ("raw", "edited"))
    assert candidates(tmp_path / "raw", tmp_path / "edited") == {edit: [original]}
