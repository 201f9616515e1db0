"""Errors and warnings, and the words of messages.

Each says what is wrong, where, and what to do, in the caller's terms.
"""

import inspect
import logging
import re
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar


class MtgaugeError(Exception):
    """A fault that the user can put right. The command line prints it and exits with 2."""


class InputError(MtgaugeError, ValueError):
    """A file, a value or a combination of options cannot be used."""


class ModelError(MtgaugeError):
    """A model cannot be found, downloaded or loaded."""


Spelling = Callable[[str, object], str]
"""Turns an option's keyword, and a value or None, into what a caller would write."""
FLAGS = {
    **{"source": "-s", "translation": "-t", "reference": "-r", "documents": "--docs"},
    **{"pair": "-l", "metric": "-m", "metrics": "-m", "output": "-o"},
    **{"post_edits": "--post-edit", "start": "--from", "address": "--ray", "n": "-n"},
}
"""The flags that are not simply their keywords."""


def as_keyword(name: str, value: object) -> str:
    return f"{name}=" + (
        "" if value is None else f'"{value}"' if isinstance(value, str) else f"{value}"
    )


def as_flag(name: str, value: object) -> str:
    words = name.replace("_", "-")
    flag = f"--no-{words}" if value is False else FLAGS.get(name, f"--{words}")
    return flag if value is None or isinstance(value, bool) else f"{flag} {value}"


_spellings: list[Spelling] = [as_keyword]
_request_spelling: ContextVar[Spelling | None] = ContextVar("spelling", default=None)


def option(name: str, value: object = None) -> str:
    """Name an option in a message, as the caller spells it.

    `option("pair", "en-de")` is `-l en-de` on the command line, and `pair="en-de"` in Python.
    """
    return current_spelling()(name, value)


def current_spelling() -> Spelling:
    return _request_spelling.get() or _spellings[-1]


@contextmanager
def spelling_for_process(spelling: Spelling) -> Iterator[None]:
    """Spell options this way on every thread, as a command does."""
    _spellings.append(spelling)
    try:
        yield
    finally:
        _spellings.remove(spelling)


@contextmanager
def spelling_for_request(spelling: Spelling) -> Iterator[None]:
    """Spell options this way on this thread alone, as the service does for one request."""
    token = _request_spelling.set(spelling)
    try:
        yield
    finally:
        _request_spelling.reset(token)


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import inside the block into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MtgaugeError(
            f"{purpose} needs {error.name}, which is not installed. "
            f'In the mtgauge folder, run: pip install ".[{extra}]"'
        ) from error


def first_line(error: Exception) -> str:
    """Return the gist of a library's error, with no full stop, to quote in a message of ours."""
    return (str(error).strip() or repr(error)).splitlines()[0].rstrip(".")


class MtgaugeWarning(UserWarning):
    """Something about an input or a result that the command line would print as a warning."""


class AsPythonWarning(logging.Handler):
    """Brings a logged warning to a Python user who has not set up logging.

    It stands back where the record is shown anyway: where the logger `mtgauge` has another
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


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]+")


def printable(text: str) -> str:
    """Return the text as one line that cannot steer the terminal."""
    return CONTROLS.sub(" ", text)
