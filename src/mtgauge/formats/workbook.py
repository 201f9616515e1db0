"""Reads Excel workbooks (.xlsx)."""

import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import dropwhile, islice
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils import get_column_letter, range_boundaries
from openpyxl.utils.escape import unescape

from mtgauge.errors import InputError
from mtgauge.formats.columns import HEADER_ROWS, Wanted, find_column
from mtgauge.formats.inputs import Input
from mtgauge.formats.tables import Record, column_names, is_blank, read_records
from mtgauge.formats.text import InputFile
from mtgauge.formats.workbook_output import MAX_ROWS, write_beside

MAX_UNPACKED = 1 << 30
MAX_MERGED = 5_000_000
"""The cells that take their value from one above. They cost memory, but no room in the file."""
MERGED = re.compile(rb"""mergeCell\s+ref\s*=\s*["']([A-Z]+\d+:[A-Z]+\d+)["']\s*/?>""")

Row = tuple[int, dict[int, Any]]
"""A row's number, and its cells that hold something, by their index."""
Places = set[tuple[int, int]]
"""Cells, each as its row's number and its index in the row."""


def read_workbook(file: InputFile, wanted: Wanted) -> Input:
    named = wanted.options.header
    title, rows = _find_table(file, wanted)
    (top, headings), body = rows[0], rows[int(named) :]
    filled = set[int]().union(*(cells for _, cells in rows))
    names = _names(headings, max(filled), named)

    found = wanted.match(names)
    sides = {names.index(column) for role in wanted.roles for column in found[role]}
    if named and sides:  # Headings that are merged over two rows stand in both.
        body = list(dropwhile(lambda row: all(row[1].get(i) == headings[i] for i in sides), body))
    used = sides | {names.index(c) for name in wanted.named if (c := find_column(names, name))}
    _check_formulas(file, title, {(n, i) for n, cells in body for i in used if i not in cells})
    columns = {names[index]: index for index in sorted(filled | used)}

    def records() -> Iterator[Record]:
        for number, cells in body:
            yield f"{file.name} row {number}", {name: cells.get(i) for name, i in columns.items()}

    def extend(added: Iterator[Sequence[Any]], path: Path) -> None:
        book = _load(file, rich_text=True, keep_vba=path.suffix.lower() == ".xlsm")
        numbers = [top] * named + [number for number, _ in body]
        numbered = zip(numbers, islice(added, int(not named), None), strict=True)
        write_beside(book[title], numbered, path)

    table = read_records(file.name, list(columns), records, wanted, f"sheet {title!r}")
    return replace(table, form="xlsx", extend_workbook=extend)


def _names(cells: dict[int, Any], last: int, named: bool) -> list[str]:
    return column_names([cells.get(index) for index in range(last + 1)], named)


@contextmanager
def _guarded(file: InputFile) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise.
        raise InputError(
            f"{file.name} is not a readable .xlsx workbook ({error}). Save it again."
        ) from error


def _load(file: InputFile, **how: bool) -> Any:
    with _guarded(file), zipfile.ZipFile(file.path) as archive:
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED:
            raise InputError(f"{file.name} unpacks to more than 1 GB. Save it as CSV.")
        with warnings.catch_warnings(action="ignore"):
            return openpyxl.load_workbook(file.path.open("rb"), **how)


def _rows(file: InputFile, sheet: Any) -> Iterator[Row]:
    """The rows that are not blank. A cell that is merged over several rows stands in each."""
    sheet.reset_dimensions()  # Some programs state them wrongly.
    with _guarded(file):
        merges, above, copied = _merges(sheet), dict[int, tuple[int, Any]](), 0
        for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
            if number > MAX_ROWS:
                raise ValueError(f"it has more than {MAX_ROWS:,} rows")
            cells = {
                index: unescape(cell) if isinstance(cell, str) else cell
                for index, cell in enumerate(row)
                if cell is not None
            }
            if not is_blank(cells.values()):
                above = {index: one for index, one in above.items() if one[0] >= number}
                if (copied := copied + len(above)) > MAX_MERGED:
                    raise InputError(f"{file.name} merges over {MAX_MERGED:,} cells. Unmerge them.")
                yield number, cells | {index: value for index, (_, value) in above.items()}
                above |= {i: (last, cells[i]) for i, last in merges.get(number, ()) if i in cells}


def _merges(sheet: Any) -> dict[int, list[tuple[int, int]]]:
    """By the first row of each merged range: its first column's index, and its last row.

    openpyxl tells them only for a sheet that it loads whole, with an object for each cell.
    """
    merges, rest = defaultdict(list), b""
    with sheet._get_source() as part:
        while block := part.read(1 << 20):
            tags, _, rest = (rest[:100] + block).rpartition(b"<")
            for found in MERGED.findall(tags):
                column, first, _, last = range_boundaries(found.decode())
                merges[first].append((column - 1, last))
    return merges


def _check_formulas(file: InputFile, title: str, empty: Places) -> None:
    """A formula that was saved without its result reads as an empty cell."""

    def typed(places: Places, kind: str, results: bool) -> Places:
        if not places:
            return places
        sheet = _load(file, read_only=True, data_only=results)[title]
        sheet.reset_dimensions()
        rows = enumerate(sheet.iter_rows(max_row=max(places)[0]), 1)
        cells = (((n, index), cell) for n, row in rows for index, cell in enumerate(row))
        return {place for place, cell in cells if cell.data_type == kind and place in places}

    # A result that is empty text has the type "str".
    if lacking := typed(typed(empty, "f", results=False), "n", results=True):
        number, index = min(lacking)
        raise InputError(
            f"{file.name} cell {get_column_letter(index + 1)}{number} has a formula but not its "
            "result. Open the file in a spreadsheet program, and save it again."
        )


def _find_table(file: InputFile, wanted: Wanted) -> tuple[str, list[Row]]:
    """The title of the one sheet that has the columns, and its rows from the header down."""
    book, chosen = _load(file, read_only=True, data_only=True), wanted.options.sheet
    named = str(chosen).casefold()
    sheets = [s for s in book.worksheets if chosen in (None, "") or s.title.casefold() == named]
    if not sheets:
        raise InputError(f"{file.name} has no sheet {chosen!r}: {', '.join(book.sheetnames)}.")
    found, tried = {}, []
    for sheet in sheets:
        rows = _rows(file, sheet)
        for number, cells in islice(rows, HEADER_ROWS):
            tried.append(_names(cells, max(cells), wanted.options.header))
            if not wanted.lacks(tried[-1]):
                found[sheet.title] = (number, cells), rows
                break
    if not found:
        raise wanted.not_found(file.name, tried)
    if len(found) > 1:
        raise InputError(
            f"{file.name} has segments on several sheets: {', '.join(found)}. "
            "Choose one with --sheet."
        )
    ((title, (header, rest)),) = found.items()
    return title, [header, *rest]
