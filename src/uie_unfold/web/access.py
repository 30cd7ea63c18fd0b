"""Keeping a page to the account that started it: every account on a machine can reach loopback.

The printed address holds a token, which is the same after a restart. No cookie carries it, since
browsers send a cookie to every port of a host. Nor does the page's script send it, since anybody
may take the port once we have stopped. The script signs this run's challenge with the token, and
sends that.
"""

import hmac
import secrets
import webbrowser
from pathlib import Path
from tempfile import NamedTemporaryFile

from starlette.datastructures import Headers, QueryParams
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from uie_unfold.account import keyed_digest, signed

_TOKEN_DIGITS = 32  # hexadecimal, so 128 bits
_REFUSAL = "This page is private. Open the whole address that the command printed."


def token_for(subject: str) -> str:
    """Always the same for this account and `subject`, and no help in guessing another's."""
    return keyed_digest("pages", subject)[:_TOKEN_DIGITS]


class Private:
    """Lets through what has the token or the signature, and the package's own static files."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._challenge = app, secrets.token_hex()
        self._accepted = token.encode(), signed(token.encode(), self._challenge).encode()
        self._redirect: Path | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] == "http" and not scope["path"].startswith("/static/"):
            bearer = Headers(scope=scope).get("authorization", "").removeprefix("Bearer ")
            given = QueryParams(scope["query_string"]).get("token", bearer).encode()
            if scope["path"] == "/challenge":
                app = PlainTextResponse(self._challenge, headers={"cache-control": "no-store"})
            elif not any(hmac.compare_digest(given, one) for one in self._accepted):
                app = PlainTextResponse(_REFUSAL, 401)
            elif scope["path"] == "/":
                self.remove_redirect()
        await app(scope, receive, send)

    def open_browser(self, address: str) -> None:
        """Through a file that only its owner can read, as `ps` shows a command line to all.

        It is in the home folder until the page opens: Ubuntu's browsers are snaps, which can read
        neither hidden folders nor /tmp.
        """
        with NamedTemporaryFile(
            "w", prefix="uie-unfold-", suffix=".html", dir=Path.home(), delete=False
        ) as file:
            self._redirect = Path(file.name)
            file.write(f'<!doctype html><meta http-equiv="refresh" content="0;url={address}">')
        webbrowser.open(self._redirect.as_uri())

    def remove_redirect(self) -> None:
        if self._redirect:
            self._redirect.unlink(missing_ok=True)
