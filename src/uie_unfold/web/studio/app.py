"""The studio's HTTP interface: its pictures, and what is remembered of them."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from fastapi import FastAPI, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse

from uie_unfold.batch.records import Change, Values
from uie_unfold.correction.edit import SLIDERS
from uie_unfold.media.formats import SUFFIXES, is_video
from uie_unfold.web.server import create_app
from uie_unfold.web.studio.export_routes import Touched, export_routes
from uie_unfold.web.studio.library import Item, readable
from uie_unfold.web.studio.picture_routes import picture_routes
from uie_unfold.web.studio.state import Studio
from uie_unfold.web.studio.uploads import TooLarge, safe_name

_OUTDATED = "has changed on disk, and can't take this edit. Reload the page, and make it again."


def _described(item: Item) -> dict[str, object]:
    kinds = {"video": is_video(item.source), "uploaded": item.uploaded}
    return {"id": item.id, "key": item.file.code, "name": item.label, **kinds}


def _exported(studio: Studio, items: list[Item]) -> dict[str, Values]:
    """By code, the look of each picture's newest export that is still there."""
    exports, found = studio.catalog.contents().exported, {}
    for item in items:
        if identity := studio.finder.known(item.file):
            for path, look in exports.get(identity.key, ()):
                if path.exists():
                    found[item.file.code] = look
    return found


def studio_app(studio: Studio) -> FastAPI:
    library, catalog = studio.library, studio.catalog

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        studio.close()

    app = create_app("studio", lifespan=lifespan, tidy=library.uploads.hide)
    app.include_router(picture_routes(studio))
    app.include_router(export_routes(studio))

    @app.get("/api/library")
    def everything(scan: bool = False) -> JSONResponse:
        if scan:
            library.scan()
        studio.search.start()
        searching, revision, items = studio.search.running, studio.revision(), library.items
        records = studio.finder.records([item.file for item in items])
        place = catalog.place(library.folder).get("page", {})
        answer = {
            "revision": revision,
            "searching": searching,
            "folder": library.folder and readable(library.folder.name),
            "items": list(map(_described, items)),
            "records": {code: {"look": r.look, "keeper": r.keeper} for code, r in records.items()},
            "exported": _exported(studio, items),
            "corrections": catalog.correction_names(),
            "saved": bool(studio.base.correction),
            "place": place | {"current": library.resumed(place)},
            "sliders": {name: slider._asdict() for name, slider in SLIDERS.items()},
            "suffixes": [suffix for suffixes in SUFFIXES.values() for suffix in suffixes],
        }
        return JSONResponse(answer)  # FastAPI's own conversion is slow for thousands

    @app.get("/api/status")
    def status() -> dict[str, object]:
        return {
            "export": studio.export and studio.export.status(),
            "downloads": len(studio.download.results()) if studio.download else 0,
            "searching": studio.search.running,
            "revision": studio.revision(),
        }

    @app.put("/api/records")
    def save(changes: dict[str, Touched]) -> dict[str, object]:
        refused = catalog.save({code: Change(c.look, c.keeper) for code, c in changes.items()})
        refused |= dict.fromkeys((item.file.code for item in studio.outdated(changes)), _OUTDATED)
        studio.search.start()
        return {"refused": refused}

    @app.put("/api/place")
    def save_place(place: dict[str, Any]) -> None:
        catalog.set_place(library.folder, page=place)

    @app.post("/api/items")
    async def upload(name: str, request: Request) -> dict[str, object]:
        safe, declared = safe_name(name), int(request.headers.get("content-length", 0))
        try:
            path = await library.uploads.store(safe, declared, request.stream())
        except TooLarge as error:
            raise HTTPException(413, str(error)) from error
        return await run_in_threadpool(add, safe, path)

    def add(name: Path, path: Path) -> dict[str, object]:
        item = library.add(name, path)
        studio.finder.identify(item.file)  # now, so that its edit outlasts this copy
        studio.finder.store()
        studio.changed()
        return _described(item)

    @app.delete("/api/items/{code}")
    def remove(code: str) -> None:
        library.remove(code)
        studio.changed()

    return app
