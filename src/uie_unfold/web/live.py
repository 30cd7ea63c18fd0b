"""The live view. The page asks for one frame at a time, so none queues up on the way to it."""

import json
import time
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from fastapi import FastAPI
from fastapi.responses import Response
from PIL import Image, ImageFilter

from uie_unfold.color.spaces import ColorSpace
from uie_unfold.jobs.live import LiveFeed
from uie_unfold.media.video.live_frame import LiveFrame
from uie_unfold.web.server import create_app

_SRGB = {"primaries": "bt709", "transfer": "iec61966-2-1"}
_MATRICES = {1: "bt709", 5: "bt470bg", 6: "smpte170m"}  # WebCodecs' names for H.273's codes
_TABLE_SIDE = 65  # the most that Pillow takes


@cache
def _to_srgb(space: ColorSpace) -> ImageFilter.Color3DLUT:
    """Converting each pixel by its formula would leave a pilot five frames a second."""
    blue, green, red = np.meshgrid(*[np.linspace(0, 1, _TABLE_SIDE)] * 3, indexing="ij")
    return ImageFilter.Color3DLUT(_TABLE_SIDE, space.as_srgb(np.stack([red, green, blue], -1)))


def _size(shown: LiveFrame, room: tuple[int, int]) -> tuple[int, int]:
    """Even, in square pixels, and before turning."""
    sides = np.array(shown.form.size) * (float(shown.pixel), 1)
    scale = min(*(room[:: -1 if shown.form.quarter_turns % 2 else 1] / sides), 1)
    width, height = (2 * np.rint(scale * sides / 2).clip(1).astype(int)).tolist()
    return width, height


def _raw(shown: LiveFrame, room: tuple[int, int]) -> tuple[bytes, dict[str, Any]]:
    """Samples, and their layout for a browser's VideoFrame. On loopback a codec only costs time."""
    form, size = shown.form, _size(shown, room)
    if form.matrix in _MATRICES and not form.space:
        planes = replace(form, source_size=size, bits=8).planes(shown.frame)
        planes = [np.rot90(plane, form.quarter_turns) for plane in planes]
        colors = _SRGB | {"matrix": _MATRICES[form.matrix], "fullRange": form.full_range}
        layout: dict[str, Any] = {"format": "I420", "colorSpace": colors}
    else:
        picture = Image.fromarray(form.rgb(shown.frame, size))
        picture = picture.filter(_to_srgb(form.space)) if form.space else picture
        planes, layout = [np.asarray(picture.convert("RGBA"))], {"format": "RGBA"}
    layout |= {"codedHeight": planes[0].shape[0], "codedWidth": planes[0].shape[1], "timestamp": 0}
    return b"".join(np.ascontiguousarray(plane).data for plane in planes), layout


def live_app(feed: LiveFeed) -> FastAPI:
    app = create_app("live")
    app.get("/api/status")(feed.status)
    app.post("/api/play")(feed.play)

    @app.get("/api/frame")
    def frame(
        after: int = 0, original: bool = False, width: int = 8192, height: int = 8192
    ) -> Response:
        newest = feed.enhanced.after(min(after, feed.enhanced.count), timeout=0.5)
        if newest is None:
            return Response(status_code=204)
        number, sides = newest
        data, layout = _raw(sides[not original], (width, height))
        facts = {
            "number": number,
            "age": 1000 * (time.monotonic() - sides[0].arrived),
            "layout": layout,
        }
        return Response(
            data, headers={"frame": json.dumps(facts)}, media_type="application/octet-stream"
        )

    return app
