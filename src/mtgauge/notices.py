"""Brings what the library logs as a warning to a Python user who has not set up logging."""

import inspect
import logging
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager


class MtgaugeWarning(UserWarning):
    """Something about an input or a result that the command line would print as a warning."""


class AsPythonWarning(logging.Handler):
    """It stands back where the record is shown anyway: where the logger `mtgauge` has another
    handler, as it has under the command line, or logs go to standard error."""

    def emit(self, record: logging.LogRecord) -> None:
        if len(logging.getLogger("mtgauge").handlers) > 1 or any(
            isinstance(handler, logging.StreamHandler)
            and handler.stream is sys.stderr
            and handler.level <= record.levelno
            for handler in logging.root.handlers
        ):
            return
        frame = inspect.currentframe()
        while frame and frame.f_globals.get("__name__", "").split(".")[0] in ("mtgauge", "logging"):
            frame = frame.f_back
        place = (frame.f_code.co_filename, frame.f_lineno) if frame else ("mtgauge", 0)
        # Unlike `warn`, this does not keep silent when a second input has the same fault.
        warnings.warn_explicit(record.getMessage(), MtgaugeWarning, *place)


HANDLER = AsPythonWarning(logging.WARNING)


@contextmanager
def recorded() -> Iterator[list[str]]:
    """Collect the warnings that this thread logs meanwhile. They are shown as usual."""
    messages: list[str] = []
    thread = threading.get_ident()

    def note(record: logging.LogRecord) -> bool:
        if record.thread == thread:
            messages.append(record.getMessage())
        return True

    # A handler of its own would silence the Python warning, so it listens in on that one.
    HANDLER.addFilter(note)
    try:
        yield messages
    finally:
        HANDLER.removeFilter(note)
