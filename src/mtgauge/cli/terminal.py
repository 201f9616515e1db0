"""Progress, warnings and summaries, all on standard error."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.text import Text

from mtgauge.core.segments import Progress
from mtgauge.report.screen import console, printable

errors, data = console(stderr=True), console()


def bar(screen: Console, length: int) -> str:
    return ("#" if screen.options.ascii_only else "█") * length


def note(text: str, style: str = "dim") -> None:
    errors.print(Text(printable(text), style), soft_wrap=True)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            note(f"Warning: {record.getMessage()}", "yellow")
        else:
            note(record.getMessage())


@contextmanager
def reporting(activity: str) -> Iterator[Progress]:
    """Show the library's messages and, on a terminal, a bar from the first report of progress."""
    from rich import progress as bars

    log, handler = logging.getLogger("mtgauge"), _Notes()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    shown = bars.Progress(
        activity,
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        console=errors,
        transient=True,
        refresh_per_second=4,
        redirect_stdout=False,
        disable=not errors.is_terminal,
    )
    task = shown.add_task(activity)

    def progress(done: int, total: int) -> None:
        shown.update(task, completed=done, total=total)
        if errors.is_terminal:
            (shown.start if done < total else shown.stop)()

    try:
        yield progress
    finally:
        if errors.is_terminal:
            shown.stop()
        log.removeHandler(handler)
