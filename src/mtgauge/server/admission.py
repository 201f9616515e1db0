"""Bounds the work under way. What does not fit is refused at once, before its body is read."""

import asyncio
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mtgauge.server.options import ServeOptions
from mtgauge.server.refusals import Refusal, response_for


class Room:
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
    """There is room for other requests beside two of the largest."""

    def __init__(self, options: ServeOptions) -> None:
        self.requests = Room(options.max_requests, "requests")
        self.bytes = Room(3 * options.max_bytes, "bytes")
        self.segments = Room(2 * options.max_segments + options.max_requests, "segments")


class Admission:
    """Only POST requests queue, so that the health check and the metrics always answer."""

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
        """A chunked body states no length, so each part is counted as it comes."""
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
