"""The studio's server, asked as its page asks it."""

import io
from pathlib import Path

from fastapi.testclient import TestClient

from tests.support import pixels, wait_for
from uie_unfold.batch.catalog import Catalog, default_path
from uie_unfold.jobs.settings import Settings
from uie_unfold.web.studio.app import studio_app
from uie_unfold.web.studio.library import Library
from uie_unfold.web.studio.state import Studio


class Client(TestClient):
    def __init__(self, folder=None, catalog=None):
        stored = Catalog(Path(catalog or default_path()))
        studio = Studio(Library(folder and Path(folder), None), stored, Settings())
        super().__init__(studio_app(studio), "http://127.0.0.1:8000")
        self.items = {
            item["name"]: item for item in self.get("/api/library?scan=1").json()["items"]
        }

    def about(self, name, what, **asked):
        return self.post(f"/api/items/{self.items[name]['id']}/{what}", json=asked)

    def picture(self, name, **asked):
        response = self.about(name, "picture", **asked)
        assert response.status_code == 200, response.text
        return pixels(io.BytesIO(response.content))

    def save(self, name, keeper=None, **look):
        """Returns why it was refused, if it was."""
        change = {self.items[name]["key"]: {"look": look, "keeper": keeper}}
        response = self.put("/api/records", json=change).raise_for_status()
        self.searched()
        return response.json()["refused"]

    def searched(self):
        wait_for(lambda: not self.get("/api/status").json()["searching"])

    def shown(self, part="records"):
        """By name, once every file has been matched."""
        self.searched()
        found = self.get("/api/library").json()[part]
        return {name: found[i["key"]] for name, i in self.items.items() if i["key"] in found}

    def drop(self, path):
        item = self.post("/api/items", params={"name": path.name}, content=path.read_bytes()).json()
        self.items[str(path)] = item
        return str(path)

    def export(self, *names, **asked):
        items = {self.items[name]["id"]: name for name in names or self.items}
        self.post("/api/export", json={"items": items, **asked}).raise_for_status()
        wait_for(lambda: not self.get("/api/status").json()["export"]["running"])
        return self.get("/api/status").json()["export"]
