"""A request's work runs on a thread of its own, and its warnings go to its client."""

import asyncio
import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import ExitStack, contextmanager
from contextvars import Context, ContextVar
from dataclasses import dataclass, field
from typing import TypeVar

from starlette.requests import Request

from mtgauge.core.errors import HANDLER
from mtgauge.server.admission import Refusal
from mtgauge.server.memory import returning_memory

MOST_WARNINGS = 20
T = TypeVar("T")


@dataclass
class Client:
    """The client that waits for one request."""

    warnings: list[str] = field(default_factory=list)
    """What the library says of this request's input."""
    gone: threading.Event = field(default_factory=threading.Event)

    def check(self) -> None:
        """End the work if nobody waits for it. 499 is the usual status to count that under."""
        if self.gone.is_set():
            raise Refusal(499, "The client has left.")


_current: ContextVar[Client | None] = ContextVar("client", default=None)


def _is_for_operator(_: logging.LogRecord) -> bool:
    return _current.get() is None


def _tell_client(record: logging.LogRecord) -> bool:
    if (client := _current.get()) and len(client.warnings) < MOST_WARNINGS:
        client.warnings.append(record.getMessage())
    return True


@contextmanager
def warnings_to_clients() -> Iterator[None]:
    """Send a request's warnings to its client and to no log, since they may quote its text."""
    handlers = [*logging.getLogger("mtgauge").handlers, *logging.root.handlers]
    filters = [(HANDLER, _tell_client), *((handler, _is_for_operator) for handler in handlers)]
    with ExitStack() as undo:
        for handler, added in filters:
            handler.addFilter(added)
            undo.callback(handler.removeFilter, added)
        yield


async def run_for_client(request: Request, threads: Executor, work: Callable[[Client], T]) -> T:
    """Do `work` on one of the threads, and tell it if the client leaves meanwhile.

    The request's body must have been read, so that its next message can only be its end.
    """
    client, context = Client(), Context()
    context.run(_current.set, client)
    work = returning_memory()(work)
    leaving = asyncio.ensure_future(request.receive())
    leaving.add_done_callback(lambda _: client.gone.set())
    try:
        return await asyncio.get_running_loop().run_in_executor(threads, context.run, work, client)
    finally:
        leaving.cancel()
