"""The live view. The page asks for one frame at a time, so none queues up on the way to it."""

import json
import time
from dataclasses import replace
from typing import Any

import numpy as np
from fastapi import FastAPI
from fastapi.responses import Response

from uie_unfold.jobs.live import LiveFeed, LiveFrame
from uie_unfold.jobs.still import Still
from uie_unfold.web.server import create_app

_MATRICES = {1: "bt709", 5: "bt470bg", 6: "smpte170m"}  # WebCodecs' names for H.273's codes


def _raw(shown: LiveFrame, room: tuple[int, int]) -> tuple[bytes, dict[str, Any]]:
    """Samples, and their layout for a browser's VideoFrame. On loopback a codec only costs time."""
    form, space = shown.form, {"primaries": "bt709", "transfer": "iec61966-2-1"}
    sides = np.array(form.size)
    scale = min(*(room[:: -1 if form.quarter_turns % 2 else 1] / sides), 1)
    width, height = (2 * np.rint(scale * sides / 2).clip(1).astype(int)).tolist()
    if form.bits == 8 and form.matrix in _MATRICES and not (form.space or form.quarter_turns):
        planes = replace(form, source_size=(width, height)).planes(shown.frame)
        colors = space | {"matrix": _MATRICES[form.matrix], "fullRange": form.full_range}
        layout: dict[str, Any] = {"format": "I420", "colorSpace": colors}
    else:
        pixels = Still(form.rgb(shown.frame, (width, height)), form.space).srgb()
        planes, layout = [np.dstack([pixels, pixels[..., 0]])], {"format": "RGBX"}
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
