"""The routes that plan, run and download an export."""

import threading
from dataclasses import replace

from fastapi import APIRouter, HTTPException
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field
from starlette.background import BackgroundTask

from uie_unfold.batch.job import wanted_formats
from uie_unfold.batch.records import Change, Values
from uie_unfold.files import partial_path
from uie_unfold.jobs.settings import SMALLEST_SIZE
from uie_unfold.web.studio.exports import Export, pack
from uie_unfold.web.studio.library import readable
from uie_unfold.web.studio.state import Studio


class Touched(BaseModel):
    """A `Change`, as the page sends it."""

    look: Values = {}
    keeper: bool | None = None


class Asked(BaseModel):
    items: dict[str, str] = Field(min_length=1)  # each id, with its name on the page
    format: str | None = None
    size: int | None = Field(None, ge=SMALLEST_SIZE)
    remove_location: bool = False
    replace: set[str] = set()
    unsaved: dict[str, Touched] = {}  # what the catalog could not take, by the files' codes


def export_routes(studio: Studio) -> APIRouter:
    routes, starting = APIRouter(prefix="/api/export"), threading.Lock()

    def planned(asked: Asked) -> Export:
        settings = replace(studio.base, size=asked.size, remove_location=asked.remove_location)
        wanted = wanted_formats(asked.format, None)
        unsaved = {code: Change(one.look, one.keeper) for code, one in asked.unsaved.items()}
        return Export(studio, asked.items, unsaved, settings, wanted)

    @routes.post("/plan")
    def plan(asked: Asked) -> dict[str, object]:
        export = planned(asked)
        return {
            "folder": export.folder and readable(export.folder),
            "downloads": sum(job.item.uploaded for job in export.jobs.values()),
            "in_the_way": {j.item.id: readable(j.task.target.name) for j in export.in_the_way},
        }

    @routes.post("")
    def start(asked: Asked) -> dict[str, object]:
        with starting:
            if studio.export and studio.export.running:
                raise HTTPException(409, "An export is already running.")
            export = planned(asked)
            export.start(asked.replace)
            studio.export = export
        if any(job.item.uploaded for job in export.jobs.values()):
            studio.download = export
        return export.status()

    @routes.delete("")
    def cancel_or_forget() -> None:
        if studio.export and studio.export.running:
            studio.export.cancel()
        else:
            studio.export = None

    @routes.get("/download")
    def download() -> FileResponse:
        uploads, results = (
            studio.library.uploads,
            studio.download.results() if studio.download else [],
        )
        if not results:
            raise HTTPException(404, "Nothing has been exported.")
        if len(results) == 1:
            return FileResponse(results[0], filename=results[0].name)
        archive = partial_path(uploads.folder / "export")
        pack(results, uploads.results, archive)
        return FileResponse(
            archive, filename="enhanced.zip", background=BackgroundTask(archive.unlink)
        )

    return routes
