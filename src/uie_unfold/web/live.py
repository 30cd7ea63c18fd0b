"""The live view. The page asks for one frame at a time, so none queues up on the way to it."""

from fastapi import FastAPI
from fastapi.responses import Response

from uie_unfold.jobs.live import LiveFeed
from uie_unfold.jobs.still import Still
from uie_unfold.web.server import create_app, picture_response


def live_app(feed: LiveFeed) -> FastAPI:
    app = create_app("live")
    app.get("/api/status")(feed.status)

    @app.get("/api/frame")
    def frame(after: int = 0) -> Response:
        newest = feed.enhanced.after(after, timeout=1)
        if newest is None:
            return Response(status_code=204)
        number, shown = newest
        response = picture_response(Still(shown.form.rgb(shown.frame), shown.form.space).srgb())
        response.headers["frame-number"] = str(number)
        return response

    return app
