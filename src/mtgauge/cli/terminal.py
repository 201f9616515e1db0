"""Progress, warnings and summaries, all on standard error."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from mtgauge.core.segments import Progress
from mtgauge.report.sheets import Entry, Sheet

CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]+")
COLOURS = {"good": "green", "bad": "red"}


def console(out: TextIO | None = None, stderr: bool = False) -> Console:
    """Make a console that prints users' text as it is, never as markup."""
    made = Console(file=out, stderr=stderr, markup=False, highlight=False, emoji=False)
    if not made.is_terminal:
        made.width = max(made.width, 160)
    return made


errors, data = console(stderr=True), console()


def printable(text: str) -> str:
    """Return the text as one line that cannot steer the terminal."""
    return CONTROLS.sub(" ", text)


def table(title: str | None = None) -> Table:
    return Table(title=title, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)


def show_sheet(screen: Console, sheet: Sheet) -> None:
    """Print a sheet under its title."""
    rows = list(sheet.entries())
    starred = {column for row in rows for column, entry in enumerate(row) if entry.star}

    def cells(row: list[Entry]) -> Iterator[Text]:
        for column, entry in enumerate(row):
            text = Text(style=COLOURS.get(entry.tone, ""))
            text.append(printable(entry.text) + entry.raised, "bold" if entry.bold else "")
            text.append(f" ± {entry.margin}" if entry.margin else "", "dim")
            if column in starred:  # A column's digits stay in line, with a star or without.
                text.append("*" if entry.star else " ")
            yield text
            yield from (Text() for _ in range(entry.span - 1))

    shown = table()
    shown.collapse_padding = True
    for column, heading in enumerate(sheet.headings):
        lines = Text("\n".join(map(printable, heading.split("\n"))))
        shown.add_column(lines, justify="left" if column in sheet.left else "right")
    for row in rows:
        shown.add_row(*cells(row))
    # Too wide a table runs past the edge: cutting a number short would misstate it.
    shown.width = screen.measure(shown, options=screen.options.update_width(9999)).maximum
    if sheet.title:
        screen.print(Text(printable(sheet.title), "bold"))
    screen.print(shown, crop=False)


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
