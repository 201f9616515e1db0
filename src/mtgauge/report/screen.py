"""Shows sheets and users' text on a terminal."""

from collections.abc import Iterator, Sequence
from io import StringIO
from typing import TextIO

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from mtgauge.core.errors import printable
from mtgauge.report.sheets import Sheet, SheetCell

COLOURS = {"good": "green", "bad": "red"}


def console(out: TextIO | None = None, stderr: bool = False) -> Console:
    """Make a console that prints users' text as it is, never as markup."""
    made = Console(
        file=out, stderr=stderr, markup=False, highlight=False, emoji=False, force_jupyter=False
    )
    if not made.is_terminal:
        made.width = max(made.width, 160)
    return made


def table(title: str | None = None) -> Table:
    return Table(title=title, title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)


def show_sheet(screen: Console, sheet: Sheet) -> None:
    """Print a sheet under its title."""
    rows = list(sheet.entries())
    starred = {column for row in rows for column, entry in enumerate(row) if entry.star}

    def cells(row: list[SheetCell]) -> Iterator[Text]:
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


def as_text(sheets: Sequence[Sheet], notes: Sequence[str], signatures: Sequence[str]) -> str:
    """Return the sheets as a terminal shows them, without colour."""
    screen = console(out := StringIO())
    for sheet in sheets:
        show_sheet(screen, sheet)
    return out.getvalue() + "".join(f"{printable(line)}\n" for line in (*notes, *signatures))
