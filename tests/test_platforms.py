"""What differs on Windows, with mocks."""

import importlib
import mimetypes
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
from fastapi.testclient import TestClient

from uie_unfold.batch import turns
from uie_unfold.models import runtime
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
        with importlib.reload(turns).turn(tmp_path, waits.append):
            assert waits == [tmp_path] * 2
    importlib.reload(turns)
    assert list(tmp_path.iterdir()) == []
