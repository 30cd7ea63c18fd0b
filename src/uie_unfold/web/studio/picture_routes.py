"""The routes that show one picture, or measure something in it."""

import base64
import json
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from fastapi import APIRouter, BackgroundTasks
from fastapi.responses import Response
from pydantic import BaseModel, Field

from uie_unfold.batch.records import Values
from uie_unfold.calibration.colorchecker import EDITIONS
from uie_unfold.calibration.measure import from_chart, from_grey
from uie_unfold.color.lab import delta_e
from uie_unfold.correction.cube import cube_text
from uie_unfold.image.framing import UNFRAMED
from uie_unfold.jobs.explain import explanation_panels
from uie_unfold.jobs.lock import lut_correction
from uie_unfold.jobs.settings import Settings
from uie_unfold.jobs.still import Still
from uie_unfold.media.formats import is_video
from uie_unfold.web.server import encoded, picture_response
from uie_unfold.web.studio.library import readable
from uie_unfold.web.studio.state import Studio
from uie_unfold.web.studio.views import View

Side = Annotated[int, Field(ge=1, le=16384)]
Pixel = Annotated[int, Field(ge=0)]
Point = tuple[Annotated[float, Field(ge=0, le=1)], Annotated[float, Field(ge=0, le=1)]]
_SMALL = 640, 640  # for measuring
_BINS = 64
_BLOWN, _CRUSHED = (254, (255, 40, 40)), (3, (40, 110, 255))  # of the largest channel, and its mark


class Moment(BaseModel):
    look: Values = {}
    time: float = Field(0.0, ge=0, le=1e6)


class Shown(Moment):
    room: tuple[Side, Side] = (1600, 1600)
    region: tuple[Pixel, Pixel, Pixel, Pixel] | None = None
    before: bool = False
    clipping: bool = False


class Spot(Moment):
    point: Point


class Chart(Moment):
    corners: tuple[Point, Point, Point, Point] | None = None
    edition: Literal["since-2014", "before-2014"] = "since-2014"


def _histogram(pixels: np.ndarray) -> list[list[int]]:
    step = max(len(pixels) // 120, 1)
    bins = pixels[::step, ::step, :3].reshape(-1, 3) // (256 // _BINS)
    return [np.bincount(channel, minlength=_BINS).tolist() for channel in bins.T]


def _with_clipping(pixels: np.ndarray) -> np.ndarray:
    marked, top = (
        pixels.copy(),
        np.maximum(np.maximum(pixels[..., 0], pixels[..., 1]), pixels[..., 2]),
    )
    marked[top >= _BLOWN[0], :3], marked[top <= _CRUSHED[0], :3] = _BLOWN[1], _CRUSHED[1]
    return marked


def picture_routes(studio: Studio) -> APIRouter:
    routes = APIRouter(prefix="/api/items/{code}")

    def find(code: str, asked: Moment) -> tuple[View, Settings]:
        settings = studio.settings(asked.look)
        return studio.previews.view(studio.item(code), asked.time, settings.start), settings

    @routes.post("/thumbnail")
    def thumbnail(code: str, asked: Moment) -> Response:
        item, settings = studio.item(code), studio.settings(asked.look)
        return picture_response(studio.previews.thumbnail(item, settings))

    @routes.post("/picture")
    def picture(code: str, asked: Shown, afterwards: BackgroundTasks) -> Response:
        """The result, and perhaps the original after it. A header gives their lengths."""
        view, settings = find(code, asked)
        if not is_video((file := studio.library.listed(code).file).path):  # a clip takes too long
            afterwards.add_task(studio.finder.see, file)
        made = view.render(settings, asked.room, asked.region)
        sides = [made.after, *([made.before.srgb()] if asked.before else [])]
        histograms = list(map(_histogram, sides))
        sides[0] = _with_clipping(made.after) if asked.clipping else made.after
        parts = list(map(encoded, sides))
        about = {"size": made.size, "time": view.time, "duration": made.before.duration}
        about |= {"leftAlone": made.left_alone}
        facts = json.dumps({**about, "lengths": list(map(len, parts)), "histograms": histograms})
        return Response(
            b"".join(parts), headers={"picture": facts}, media_type="application/octet-stream"
        )

    @routes.post("/grey")
    def grey(code: str, asked: Spot) -> dict[str, object]:
        view, settings = find(code, asked)
        unadjusted = replace(
            settings, grey=None, edit=studio.base.edit.changed(strength=settings.edit.strength)
        )
        found = from_grey(Still(view.render(unadjusted, _SMALL).after, None), np.array(asked.point))
        return {"grey": found.measured[0].round(4).tolist()}

    @routes.post("/chart")
    def chart(code: str, asked: Chart) -> dict[str, object]:
        still = find(code, asked)[0].whole
        corners = np.array(asked.corners) if asked.corners else None
        found = from_chart(still, corners, EDITIONS[asked.edition])
        name, size = (
            f"Chart in {readable(studio.item(code).name.name)}",
            still.pixels.shape[1::-1],
        )
        assert found.corners is not None
        return {
            "correction": studio.catalog.add_correction(found.correction, name),
            "name": name,
            "corners": (found.corners / size).clip(0, 1).tolist(),
            "outlines": (found.outlines / size).tolist(),
            "scores": found.scores(),
            "notes": found.notes,
        }

    @routes.post("/lock")
    def lock(code: str, asked: Moment) -> dict[str, str]:
        model, name = (
            studio.base.load_model(),
            f"Locked on {readable(studio.item(code).name.name)}",
        )
        correction = model.estimate_uniform([model.scene(find(code, asked)[0].whole.picture)])
        return {"correction": studio.catalog.add_correction(correction, name), "name": name}

    @routes.post("/correction")
    def correction(code: str, asked: Moment) -> dict[str, str]:
        settings = studio.settings(asked.look)
        base = settings.correction or lut_correction([studio.item(code).source], studio.base)[0]
        return {"text": settings.recipe(base).colors.to_json()}

    @routes.post("/lut")
    def lut(code: str, asked: Moment) -> dict[str, Any]:
        """With the mean ΔE between its result and the picture on screen."""
        view, settings = find(code, asked)
        uniform, space, first = lut_correction([studio.item(code).source], settings)
        both = replace(settings, framing=UNFRAMED), replace(studio.base, correction=uniform)
        shown, held = (view.render(one, (256, 256)).after[..., :3] / 255 for one in both)
        return {
            "text": cube_text(uniform, space, first),
            "difference": float(delta_e(shown, held).mean()),
        }

    @routes.post("/explanation")
    def explanation(code: str, asked: Moment) -> dict[str, str]:
        panels = explanation_panels(find(code, asked)[0].whole, studio.base.load_model())
        pictures = {caption: encoded(np.asarray(p.convert("RGB"))) for caption, p in panels.items()}
        return {
            c: f"data:image/jpeg;base64,{base64.b64encode(p).decode()}" for c, p in pictures.items()
        }

    return routes
