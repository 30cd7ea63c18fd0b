"""What every page shares: static files, the guard against other sites, and the server."""

import mimetypes
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import uvicorn
from fastapi import FastAPI, Request
from fastapi.responses import FileResponse, JSONResponse, Response
from fastapi.staticfiles import StaticFiles
from imagecodecs import png_encode
from simplejpeg import encode_jpeg
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from uie_unfold.errors import UserError, explain
from uie_unfold.web.access import Private, token_for

STATIC = Path(__file__).with_name("static")
HOST = "127.0.0.1"
_USUAL_PORTS = range(20000, 32768)  # below those that systems hand out
_PORTS, _NEAR_PORTS = 1 << 16, 16
_POLICY = b"default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'; base-uri 'none'"
_HEADERS = [
    (b"content-security-policy", _POLICY),
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"strict-origin"),  # the page's address holds its token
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


def create_app(page: str, tidy: Callable[[str], str] = str, **options: Any) -> FastAPI:
    """An app that serves `static/<page>/index.html` at its root. `tidy` rewrites refusals."""
    # Windows' registry may give other types, and browsers then refuse the files.
    for suffix, kind in ((".js", "text/javascript"), (".css", "text/css"), (".html", "text/html")):
        mimetypes.add_type(kind, suffix)
    app = FastAPI(title=page, openapi_url=None, **options)
    app.add_middleware(Guard)
    app.mount("/static", StaticFiles(directory=STATIC))

    @app.get("/")
    def index() -> FileResponse:
        return FileResponse(STATIC / page / "index.html")

    @app.exception_handler(UserError)
    @app.exception_handler(OSError)
    def refuse(_: Request, error: Exception) -> JSONResponse:
        return JSONResponse({"detail": tidy(explain(error)).encode(errors="replace").decode()}, 422)

    return app


def encoded(pixels: np.ndarray) -> bytes:
    """8-bit RGB or RGBA as JPEG, or as PNG if any of it is transparent. With no metadata."""
    if pixels.shape[2] == 4 and pixels[..., 3].min() < 255:
        return bytes(png_encode(np.ascontiguousarray(pixels), 1))
    return encode_jpeg(np.ascontiguousarray(pixels[..., :3]), 95)


def picture_response(pixels: np.ndarray) -> Response:
    data = encoded(pixels)
    return Response(data, media_type="image/png" if data.startswith(b"\x89PNG") else "image/jpeg")


def listen(port: int, *, or_any: bool = False) -> socket.socket:
    """`or_any` tries the next ports first, so that a second server's page finds it again too."""
    for near in range(port, min(port + _NEAR_PORTS, _PORTS)) if or_any else ():
        with suppress(OSError):
            return socket.create_server((HOST, near))
    try:
        return socket.create_server((HOST, 0 if or_any else port))
    except OSError as error:
        raise UserError(f"Port {port} is taken. Choose another with --port.") from error


def listen_for(subject: str, port: int | None) -> socket.socket:
    """By default where `subject` was served before, so that its open page finds us again."""
    if port is None:
        return listen(_USUAL_PORTS[int(token_for(subject), 16) % len(_USUAL_PORTS)], or_any=True)
    return listen(port)


def serve(
    app: FastAPI, listener: socket.socket, *, browser: bool, announce: Callable[[str], None]
) -> None:
    """Until Ctrl-C, or until the terminal is closed."""
    port = listener.getsockname()[1]
    token = token_for(f"{app.title} on port {port}")
    private = Private(app, token)
    config = uvicorn.Config(private, log_level="error", ws="none", timeout_graceful_shutdown=2)
    server = uvicorn.Server(config)
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:  # not nohup
        signal.signal(signal.SIGHUP, lambda *_: setattr(server, "should_exit", True))
    with listener:
        # Or else each small answer would wait for the last one's acknowledgement.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address = f"http://{HOST}:{port}/?token={token}"
        announce(f"Open {address} and press Ctrl-C here to stop.")
        try:
            if browser:
                with suppress(OSError):  # The printed address still works.
                    private.open_browser(address)
            server.run([listener])
        finally:
            private.remove_redirect()
