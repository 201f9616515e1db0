"""Who may call, and how much work may be under way. What does not fit is refused at once.

Every refusal is `{"detail": "What is wrong, and what to do."}`.
"""

import asyncio
import hmac
import json
import logging
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from urllib.parse import urlsplit

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mtgauge.core.errors import InputError, MtgaugeError
from mtgauge.server.options import ServeOptions, is_loopback

HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}
log = logging.getLogger(__name__)


class Refusal(HTTPException):
    """An answer with an error status, and a sentence for the client."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(status, detail, HEADERS.get(status))


def response_for(refusal: HTTPException) -> Response:
    # As ASCII, since the detail may quote a lone surrogate.
    body = json.dumps({"detail": refusal.detail[:1000]})
    return Response(body, refusal.status_code, refusal.headers, "application/json")


def handle_errors(app: FastAPI) -> None:
    async def handle(_: Request, error: Exception) -> Response:
        return response_for(_as_refusal(error))

    for kind in (HTTPException, RequestValidationError, MtgaugeError):
        app.add_exception_handler(kind, handle)


def _as_refusal(error: Exception) -> HTTPException:
    if isinstance(error, HTTPException):
        return error
    if isinstance(error, RequestValidationError):
        return _invalid(error)
    if isinstance(error, InputError):
        return Refusal(422, str(error))
    log.error("A request failed: %s", error)  # It may name the operator's files and services.
    return Refusal(503, "A metric is out of order. The server's log says why.")


def _invalid(error: RequestValidationError) -> Refusal:
    faults = error.errors()
    if isinstance(error.body, bytes):
        return Refusal(415, "Send JSON, with the header Content-Type: application/json.")
    if faults[0]["type"] == "json_invalid":
        place, why = faults[0]["loc"][1], faults[0]["ctx"]["error"]
        return Refusal(400, f"The body is not valid JSON at character {place}: {why}.")
    long = [f for f in faults if f["type"].endswith("too_long") and "segments" in f["loc"]]
    told = (
        f"{'.'.join(str(part)[:40] for part in fault['loc'][1:]) or 'The body'}: {fault['msg']}."
        for fault in (long or faults)[:3]
    )
    return Refusal(413 if long else 422, " ".join(told))


OPEN_PATHS = ("/", "/health")
"""These need no token: the page asks for it itself, and a health probe has none."""


class Access:
    """Lets in those who have the token or, where there is none, this machine's own programs."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope["path"], Headers(scope=scope))
        await (response_for(refusal) if refusal else self._app)(scope, receive, send)

    def _refusal(self, path: str, headers: Headers) -> Refusal | None:
        if self._token:
            scheme, _, given = headers.get("authorization", "").partition(" ")
            right = hmac.compare_digest(given.strip().encode(), self._token.encode())
            if path in OPEN_PATHS or (right and scheme.lower() == "bearer"):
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


class Quota:
    """A count with a ceiling."""

    def __init__(self, size: int, unit: str) -> None:
        self.size, self.unit, self.taken = size, unit, 0
        self._lock = threading.Lock()

    @contextmanager
    def holding(self, amount: int) -> Iterator[None]:
        with self._lock:
            if self.taken + amount > self.size:
                raise Refusal(429, f"Too many {self.unit} are waiting. Try again shortly.")
            self.taken += amount
        try:
            yield
        finally:
            with self._lock:
                self.taken -= amount


class Queue:
    """The quotas of the work under way. Other requests fit beside two of the largest."""

    def __init__(self, options: ServeOptions) -> None:
        self.requests = Quota(options.max_requests, "requests")
        self.bytes = Quota(3 * options.max_bytes, "bytes")
        self.segments = Quota(2 * options.max_segments + options.max_requests, "segments")


class Admission:
    """This middleware holds each POST request to the quotas, and its body to the limits.

    Other requests pass, so that the health check and the metrics always answer.
    """

    def __init__(self, app: ASGIApp, queue: Queue, options: ServeOptions) -> None:
        self._app, self._queue, self._options = app, queue, options

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] != "POST":
            return await self._app(scope, receive, send)
        with ExitStack() as held:
            try:
                self._check_size(int(Headers(scope=scope).get("content-length", 0)))
                held.enter_context(self._queue.requests.holding(1))
            except Refusal as refusal:
                return await response_for(refusal)(scope, receive, send)
            return await self._app(scope, self._counted(receive, held), send)

    def _check_size(self, size: int) -> None:
        if size > (most := self._options.max_bytes):
            raise Refusal(413, f"The limit of a body is {most:,} bytes. Send it in parts.")

    def _counted(self, receive: Receive, held: ExitStack) -> Receive:
        """Wrap `receive` so that it counts each part of the body, since a chunked one has no
        length.
        """
        seconds = self._options.body_timeout
        deadline: float | None = asyncio.get_running_loop().time() + seconds
        size = 0

        async def counted() -> Message:
            nonlocal deadline, size
            try:
                async with asyncio.timeout_at(deadline):
                    message = await receive()
            except TimeoutError:
                raise Refusal(408, f"The body did not arrive in {seconds:g} seconds.") from None
            part = len(message.get("body", b""))
            self._check_size(size := size + part)
            held.enter_context(self._queue.bytes.holding(part))
            deadline = deadline if message.get("more_body") else None
            return message

        return counted
