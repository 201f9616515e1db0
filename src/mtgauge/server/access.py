"""Who may call: those who have the token, or without one, this machine's own programs."""

import hmac
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from mtgauge.server.options import is_loopback
from mtgauge.server.refusals import Refusal, response_for

OPEN = ("/", "/health")
"""The page asks for the token itself, and a health probe has none."""


class Access:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope["path"], Headers(scope=scope))
        await (response_for(refusal) if refusal else self._app)(scope, receive, send)

    def _refusal(self, path: str, headers: Headers) -> Refusal | None:
        if self._token:
            scheme, _, given = headers.get("authorization", "").partition(" ")
            right = hmac.compare_digest(given.strip().encode(), self._token.encode())
            if path in OPEN or (right and scheme.lower() == "bearer"):
                return None
            if given and scheme.lower() == "bearer":
                return Refusal(401, "That is not this server's token.")
            return Refusal(401, "Send the server's token, as Authorization: Bearer TOKEN.")
        # Any web site can make a browser call loopback: outright, which Origin shows, or by
        # pointing its own name at this machine, which Host shows.
        host = headers.get("host", "")
        if not is_loopback(_name(host)):
            return Refusal(403, "With no token, this server answers only as localhost.")
        if headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            return Refusal(403, "This server takes no requests from other sites' pages.")
        return None


def _name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""
