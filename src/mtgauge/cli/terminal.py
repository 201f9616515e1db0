"""Progress, warnings and summaries, all on standard error."""

import logging
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import TYPE_CHECKING

from mtgauge.core.errors import printable
from mtgauge.core.segments import Progress

if TYPE_CHECKING:
    from rich.console import Console

    from mtgauge.report.sheets import Sheet
    from mtgauge.scoring.protocol import Scorer


@cache
def console(stderr: bool = False) -> "Console":
    """Return the console of standard output, or else of standard error."""
    from mtgauge.report import screen

    return screen.console(stderr=stderr)


def is_terminal(stderr: bool = False) -> bool:
    """Say whether a person watches the stream. A run in a pipeline is spared the import of rich."""
    stream = sys.stderr if stderr else sys.stdout
    may_be = stream.isatty() or not os.environ.keys().isdisjoint(["FORCE_COLOR", "TTY_COMPATIBLE"])
    return may_be and console(stderr).is_terminal


def bar(screen: "Console", length: int) -> str:
    return ("#" if screen.options.ascii_only else "█") * length


def note(text: str, style: str = "dim") -> None:
    if is_terminal(stderr=True):
        console(stderr=True).print(printable(text), style=style, soft_wrap=True)
    else:
        print(printable(text), file=sys.stderr)


def show_sheet(sheet: "Sheet") -> None:
    from mtgauge.report import screen

    screen.show_sheet(console(stderr=True), sheet)


def show_usage(scorers: "Iterable[Scorer]") -> None:
    """Say what each scorer that asks an LLM has spent."""
    for scorer in scorers:
        if usage := scorer.usage:
            note(f"{scorer.metric.name} usage: {usage}", "none")


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            note(f"Warning: {record.getMessage()}", "yellow")
        else:
            note(record.getMessage())


@contextmanager
def reporting(activity: str) -> Iterator[Progress]:
    """Show the library's messages and, on a terminal, a bar from the first report of progress."""
    log, handler = logging.getLogger("mtgauge"), _Notes()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        shown = _bar(activity) if is_terminal(stderr=True) else nullcontext(lambda *_: None)
        with shown as progress:
            yield progress
    finally:
        log.removeHandler(handler)


@contextmanager
def _bar(activity: str) -> Iterator[Progress]:
    from rich import progress as bars

    shown = bars.Progress(
        activity,
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        console=console(stderr=True),
        transient=True,
        refresh_per_second=4,
        redirect_stdout=False,
    )
    task = shown.add_task(activity)

    def progress(done: int, total: int) -> None:
        shown.update(task, completed=done, total=total)
        (shown.start if done < total else shown.stop)()

    try:
        yield progress
    finally:
        shown.stop()
