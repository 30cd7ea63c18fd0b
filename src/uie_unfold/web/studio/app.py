"""The studio's HTTP interface: its pictures, and what is remembered of them."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import FastAPI, HTTPException, Request
from pydantic import BaseModel

from uie_unfold.batch.catalog import Record, Values
from uie_unfold.correction.edit import SLIDERS
from uie_unfold.media.formats import SUFFIXES, is_video
from uie_unfold.web.server import create_app
from uie_unfold.web.studio.export_routes import export_routes
from uie_unfold.web.studio.library import Item, readable
from uie_unfold.web.studio.picture_routes import picture_routes
from uie_unfold.web.studio.state import Studio
from uie_unfold.web.studio.uploads import TooLarge, safe_name


class Saved(BaseModel):
    look: Values
    keeper: bool


def _described(item: Item) -> dict[str, object]:
    kinds = {"video": is_video(item.source), "uploaded": item.uploaded}
    return {"id": item.id, "key": item.key, "name": item.label, **kinds}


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
    def everything(scan: bool = False) -> dict[str, Any]:
        if scan:
            library.scan()
        revision, items = studio.revision, library.items
        keys = {item.key for item in items}
        return {
            "revision": revision,
            "folder": library.folder and readable(library.folder.name),
            "items": list(map(_described, items)),
            "records": {k: r._asdict() for k, r in catalog.records().items() if k in keys},
            "exported": catalog.exports(keys),
            "corrections": catalog.correction_names(),
            "saved": bool(studio.base.correction),
            "place": catalog.place(library.folder).get("page", {}),
            "sliders": {name: slider._asdict() for name, slider in SLIDERS.items()},
            "suffixes": [suffix for suffixes in SUFFIXES.values() for suffix in suffixes],
        }

    @app.get("/api/status")
    def status() -> dict[str, object]:
        return {
            "export": studio.export and studio.export.status(),
            "downloads": len(studio.download.results()) if studio.download else 0,
            "revision": studio.revision,
        }

    @app.put("/api/records")
    def save(records: dict[str, Saved]) -> dict[str, str]:
        catalog.save({key: Record(one.look, one.keeper) for key, one in records.items()})
        return studio.changed()

    @app.put("/api/place")
    def save_place(place: dict[str, Any]) -> None:
        catalog.set_place(library.folder, page=place)

    @app.post("/api/items")
    async def upload(name: str, request: Request) -> dict[str, object]:
        safe, declared = safe_name(name), int(request.headers.get("content-length", 0))
        try:
            item = library.add(safe, await library.uploads.store(safe, declared, request.stream()))
        except TooLarge as error:
            raise HTTPException(413, str(error)) from error
        studio.changed()
        return _described(item)

    @app.delete("/api/items/{code}")
    def remove(code: str) -> None:
        library.remove(code)
        studio.changed()

    return app
