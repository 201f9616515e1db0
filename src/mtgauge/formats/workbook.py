"""Excel workbooks (.xlsx)."""

import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
from openpyxl.utils.escape import unescape

from mtgauge.errors import InputError
from mtgauge.formats.columns import HEADER_ROWS, Wanted, find_column
from mtgauge.formats.inputs import Input
from mtgauge.formats.tables import Record, column_names, is_blank, read_records
from mtgauge.formats.text import InputFile

MAX_UNPACKED = 1 << 30
MAX_ROWS, MAX_CELL = 1_048_576, 32_767
"""Excel's own limits."""


def read_workbook(file: InputFile, wanted: Wanted) -> Input:
    named = wanted.options.header
    title, rows = _find_table(file, wanted)
    width = max(len(cells) for _, cells in rows)
    rows = [(number, [*cells, *[None] * (width - len(cells))]) for number, cells in rows]
    header, body = column_names(rows[0][1], named), rows[int(named) :]

    found = wanted.match(header)
    used = {c for role in wanted.roles for c in found[role]}
    used |= {c for name in wanted.named if (c := find_column(header, name))}
    read = [index for index, column in enumerate(header) if column in used]
    _check_formulas(file, title, {(n, i) for n, cells in body for i in read if cells[i] is None})

    def records() -> Iterator[Record]:
        for number, cells in body:
            yield f"{file.name} row {number}", dict(zip(header, cells, strict=True))

    def extend(added: Iterator[Sequence[Any]], path: Path) -> None:
        book = _load(file, rich_text=True, keep_vba=path.suffix.lower() == ".xlsm")
        sheet = book[title]
        filled = (c.column for row in sheet.iter_rows() for c in row if c.value is not None)
        first = max([*filled, *(merged.max_col for merged in sheet.merged_cells.ranges)]) + 1
        for (number, _), values in zip(rows, islice(added, int(not named), None), strict=True):
            for column, value in enumerate(values, first):
                _fill(sheet.cell(number, column), value)
        book.save(path)

    table = read_records(file.name, header, records, wanted, f"sheet {title!r}")
    return replace(table, extend_workbook=extend)


def _load(file: InputFile, **how: bool) -> Any:
    try:
        with zipfile.ZipFile(file.path) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED:
                raise InputError(f"{file.name} unpacks to more than 1 GB. Save it as CSV.")
        with warnings.catch_warnings(action="ignore"):
            return openpyxl.load_workbook(file.path.open("rb"), **how)
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise.
        raise _unreadable(file, error) from error


def _unreadable(file: InputFile, error: Exception) -> InputError:
    return InputError(f"{file.name} is not a readable .xlsx workbook ({error}). Save it again.")


def _rows(file: InputFile, sheet: Any) -> Iterator[tuple[int, list[Any]]]:
    """The rows that are not blank, with their numbers, and without trailing empty cells."""
    sheet.reset_dimensions()  # Some programs state them wrongly.
    try:
        for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
            cells = [unescape(cell) if isinstance(cell, str) else cell for cell in row]
            while cells and cells[-1] is None:
                cells.pop()
            if not is_blank(cells):
                yield number, cells
    except Exception as error:
        raise _unreadable(file, error) from error


def _check_formulas(file: InputFile, title: str, empty: set[tuple[int, int]]) -> None:
    """A formula that was saved without its result reads as an empty cell. These are the
    empty cells that matter, each as its row's number and its index in the row."""
    if not empty:
        return
    sheets = [_load(file, read_only=True, data_only=only)[title] for only in (False, True)]
    for sheet in sheets:
        sheet.reset_dimensions()
    last = max(empty)[0]
    for number, rows in enumerate(
        zip(*(s.iter_rows(max_row=last) for s in sheets), strict=True), 1
    ):
        for index, (cell, result) in enumerate(zip(*rows, strict=True)):
            # A result that is empty text has the type "str".
            if (number, index) in empty and cell.data_type == "f" and result.data_type == "n":
                raise InputError(
                    f"{file.name} cell {cell.coordinate} has a formula but not its result. "
                    "Open the file in a spreadsheet program, and save it again."
                )


def _find_table(file: InputFile, wanted: Wanted) -> tuple[str, list[tuple[int, list[Any]]]]:
    """The title of the one sheet that has the columns, and its rows from the header down."""
    book, chosen = _load(file, read_only=True, data_only=True), wanted.options.sheet
    named = str(chosen).casefold()
    sheets = [s for s in book.worksheets if chosen in (None, "") or s.title.casefold() == named]
    if not sheets:
        raise InputError(f"{file.name} has no sheet {chosen!r}: {', '.join(book.sheetnames)}.")
    found, tried = {}, []
    for sheet in sheets:
        for index, (_, cells) in enumerate(islice(_rows(file, sheet), HEADER_ROWS)):
            tried.append(column_names(cells, wanted.options.header))
            if not wanted.lacks(tried[-1]):
                found[sheet.title] = index
                break
    if not found:
        raise wanted.not_found(file.name, tried)
    if len(found) > 1:
        raise InputError(
            f"{file.name} has segments on several sheets: {', '.join(found)}. "
            "Choose one with --sheet."
        )
    ((title, above),) = found.items()
    return title, list(islice(_rows(file, book[title]), above, None))


def _fill(cell: Any, value: Any) -> Any:
    """Set a cell so that text stays text, even where it starts with `=`."""
    if not isinstance(value, str):
        cell.value = value
        return cell
    value = ILLEGAL_CHARACTERS_RE.sub(lambda found: f"_x{ord(found[0]):04X}_", value)
    if len(value) > MAX_CELL:
        raise InputError(
            f"A workbook cell holds {MAX_CELL:,} characters at most. Write a .tsv file."
        )
    cell.value = value
    cell.data_type = "s"
    return cell


def write_workbook(rows: Iterable[Sequence[Any]], path: Path) -> None:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Segments")
    sheet.freeze_panes = "A2"
    for number, row in enumerate(rows, 1):
        if number > MAX_ROWS:
            raise InputError(f"A sheet holds {MAX_ROWS:,} rows at most. Write a .tsv file.")
        sheet.append([_fill(WriteOnlyCell(sheet), value) for value in row])
    book.save(path)
