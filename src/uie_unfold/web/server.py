"""What every page shares: static files, the guard against other sites, and the server."""

import io
import mimetypes
import socket
import webbrowser
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import FileResponse, JSONResponse, Response
from fastapi.staticfiles import StaticFiles
from PIL import Image
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from uie_unfold.errors import UserError, explain

STATIC = Path(__file__).with_name("static")
HOST = "127.0.0.1"
_POLICY = b"default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'; base-uri 'none'"
_HEADERS = [
    (b"content-security-policy", _POLICY),
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


def _is_ours(headers: Headers, path: str) -> bool:
    host = headers.get("host", "")
    try:
        local = urlsplit(f"//{host}").hostname in (HOST, "localhost")
    except ValueError:
        return False
    # A link from elsewhere may open the page, and nothing else.
    from_here = path == "/" or headers.get("sec-fetch-site", "none") in ("none", "same-origin")
    return local and from_here and headers.get("origin") in (None, f"http://{host}")


class Guard:
    """Loopback is not enough: any site that the user visits can send requests there."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        app = self.app
        if scope["type"] == "http" and not _is_ours(Headers(scope=scope), scope["path"]):
            app = JSONResponse({"detail": "Only this machine's own page may ask."}, 403)
        await app(scope, receive, send_with_headers)


def create_app(page: str, **options: Any) -> FastAPI:
    """An app that serves `static/<page>/index.html` at its root."""
    # Windows' registry may give other types, and browsers then refuse the files.
    for suffix, kind in ((".js", "text/javascript"), (".css", "text/css"), (".html", "text/html")):
        mimetypes.add_type(kind, suffix)
    app = FastAPI(openapi_url=None, **options)
    app.add_middleware(Guard)
    app.mount("/static", StaticFiles(directory=STATIC))

    @app.get("/")
    def index() -> FileResponse:
        return FileResponse(STATIC / page / "index.html")

    @app.exception_handler(UserError)
    @app.exception_handler(OSError)
    def refuse(_: Request, error: Exception) -> JSONResponse:
        return JSONResponse({"detail": explain(error)}, 422)

    return app


def encode_picture(picture: Image.Image) -> Response:
    """With no metadata."""
    stream = io.BytesIO()
    if picture.mode == "RGBA":
        picture.save(stream, "PNG", compress_level=1, icc_profile=None)
        return Response(stream.getvalue(), media_type="image/png")
    picture.save(stream, "JPEG", quality=95, subsampling="4:4:4", comment=b"")
    return Response(stream.getvalue(), media_type="image/jpeg")


def serve(app: FastAPI, port: int, *, browser: bool, announce: Callable[[str], None]) -> None:
    """Until Ctrl-C."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise UserError(f"Port {port} is taken. Choose another with --port.") from error
    with listener:
        address = f"http://{HOST}:{listener.getsockname()[1]}/"
        announce(f"Open {address} and press Ctrl-C here to stop.")
        if browser:
            webbrowser.open(address)
        config = uvicorn.Config(app, log_level="error", ws="none", timeout_graceful_shutdown=2)
        uvicorn.Server(config).run([listener])
