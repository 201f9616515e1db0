"""One request's work, on a thread of its own."""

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
class Visit:
    warnings: list[str] = field(default_factory=list)
    """What the library says of this request's input."""
    gone: threading.Event = field(default_factory=threading.Event)

    def check(self) -> None:
        """End the work if nobody waits for it. 499 is the usual status to count that under."""
        if self.gone.is_set():
            raise Refusal(499, "The client has left.")


_current: ContextVar[Visit | None] = ContextVar("visit", default=None)


def _is_for_operator(_: logging.LogRecord) -> bool:
    return _current.get() is None


def _tell_client(record: logging.LogRecord) -> bool:
    if (visit := _current.get()) and len(visit.warnings) < MOST_WARNINGS:
        visit.warnings.append(record.getMessage())
    return True


@contextmanager
def passing_warnings_on() -> Iterator[None]:
    """What is logged during a visit may quote its text, so it goes to its client and to no log."""
    handlers = [*logging.getLogger("mtgauge").handlers, *logging.root.handlers]
    filters = [(HANDLER, _tell_client), *((handler, _is_for_operator) for handler in handlers)]
    with ExitStack() as undo:
        for handler, added in filters:
            handler.addFilter(added)
            undo.callback(handler.removeFilter, added)
        yield


async def attend(request: Request, threads: Executor, work: Callable[[Visit], T]) -> T:
    """The request's body must have been read, so that its next message can only be its end."""
    visit, context = Visit(), Context()
    context.run(_current.set, visit)
    work = returning_memory()(work)
    leaving = asyncio.ensure_future(request.receive())
    leaving.add_done_callback(lambda _: visit.gone.set())
    try:
        return await asyncio.get_running_loop().run_in_executor(threads, context.run, work, visit)
    finally:
        leaving.cancel()
