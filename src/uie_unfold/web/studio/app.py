"""The studio's HTTP interface."""

import base64
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Annotated, Any

from fastapi import FastAPI, HTTPException, Query, Request
from fastapi.responses import FileResponse, Response
from pydantic import Field, create_model
from starlette.background import BackgroundTask

from uie_unfold.correction.edit import SLIDERS, Edit
from uie_unfold.correction.value import Correction
from uie_unfold.files import partial_path
from uie_unfold.jobs.explain import explanation_panels
from uie_unfold.jobs.lock import lut_text
from uie_unfold.jobs.settings import Settings
from uie_unfold.media.formats import is_video
from uie_unfold.web.server import create_app, encode_picture
from uie_unfold.web.studio.exports import Export
from uie_unfold.web.studio.library import Library, TooLarge
from uie_unfold.web.studio.previews import Previews, View

Time = Annotated[float, Field(ge=0, le=1e6)]
Pixel = Annotated[int, Field(ge=0)]


_FIELDS: dict[str, Any] = {
    name: (
        float if slider.default is not None else float | None,
        Field(slider.default, ge=slider.low, le=slider.high),
    )
    for name, slider in SLIDERS.items()
}
Sliders: Any = create_model("Sliders", **_FIELDS)


class Look(Sliders):
    """The page's controls."""

    lock: int | None = None  # the item whose correction all get
    lock_time: Time = 0.0


class PictureRequest(Look):
    time: Time = 0.0
    original: bool = False
    region: tuple[Pixel, Pixel, Pixel, Pixel] | None = None


class ExportRequest(Look):
    items: list[int] = Field(min_length=1)
    overwrite: bool = False


def studio_app(library: Library, base: Settings) -> FastAPI:
    previews = Previews(base)
    export: Export | None = None

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        if export:
            export.cancel()
        library.close()

    app = create_app("studio", lifespan=lifespan)

    def view(number: int, time: float) -> View:
        return previews.view(library.get(number).task.source, time)

    def settings(look: Look) -> Settings:
        locked = None
        if look.lock is not None:
            locked = previews.locked(library.get(look.lock).task.source, look.lock_time)
        edit = Edit(**{name: getattr(look, name) for name in SLIDERS})
        return replace(base, correction=locked, locked=bool(locked), edit=edit)

    def describe(number: int) -> dict[str, object]:
        item = library.items[number]
        name = item.name.encode(errors="replace").decode()
        return {"id": number, "name": name, "video": is_video(item.task.source)}

    @app.get("/api/items")
    def items() -> list[dict[str, object]]:
        return [describe(number) for number in range(len(library.items))]

    @app.post("/api/items")
    async def upload(name: str, request: Request) -> dict[str, object]:
        declared = int(request.headers.get("content-length", 0))
        try:
            return describe(await library.upload(name, declared, request.stream()))
        except TooLarge as error:
            raise HTTPException(413, str(error)) from error

    @app.get("/api/items/{number}")
    def details(number: int, time: Annotated[Time, Query()] = 0.0) -> dict[str, object]:
        still = view(number, time).still
        height, width = still.pixels.shape[:2]
        return {"width": width, "height": height, "duration": still.duration}

    @app.get("/api/items/{number}/thumbnail")
    def thumbnail(number: int) -> Response:
        return encode_picture(previews.thumbnail(library.get(number).task.source))

    @app.get("/api/items/{number}/picture")
    def picture(number: int, asked: Annotated[PictureRequest, Query()]) -> Response:
        chosen, shown = settings(asked), view(number, asked.time)
        correction = (chosen.correction or shown.correction).adjusted(chosen.edit)
        return encode_picture(
            shown.render(Correction.identity() if asked.original else correction, asked.region)
        )

    @app.get("/api/items/{number}/explanation")
    def explanation(number: int, time: Annotated[Time, Query()] = 0.0) -> dict[str, str]:
        panels = explanation_panels(view(number, time).still, base.load_model())
        return {
            caption: "data:image/jpeg;base64,"
            + base64.b64encode(encode_picture(panel).body).decode()
            for caption, panel in panels.items()
        }

    @app.get("/api/items/{number}/lut")
    def lut(number: int, look: Annotated[Look, Query()]) -> Response:
        text = lut_text([library.get(number).task.source], settings(look))
        return Response(text, media_type="text/plain")

    @app.post("/api/export")
    def start_export(asked: ExportRequest) -> dict[str, object]:
        nonlocal export
        chosen, look = {number: library.get(number) for number in asked.items}, settings(asked)
        if export and export.running:
            raise HTTPException(409, "An export is already running.")
        export = Export(chosen, look, overwrite=asked.overwrite)
        return export.status()

    @app.get("/api/export")
    def export_status() -> dict[str, object] | None:
        return export.status() if export else None

    @app.delete("/api/export")
    def cancel_export() -> None:
        if export:
            export.cancel()

    @app.get("/api/export/download")
    def download() -> FileResponse:
        archive = partial_path(library.scratch / "export")
        path = export.download(archive) if export else None
        if path is None:
            raise HTTPException(404, "Nothing has been exported.")
        return FileResponse(
            path,
            filename="enhanced.zip" if path == archive else path.name,
            background=BackgroundTask(archive.unlink, missing_ok=True),
        )

    return app
