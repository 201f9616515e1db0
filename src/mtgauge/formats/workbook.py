"""Excel workbooks (.xlsx), which openpyxl reads and `workbook_output` writes."""

import warnings
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import dropwhile, islice
from typing import Any
from xml.parsers import expat

from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import get_column_letter, range_boundaries
from openpyxl.utils.escape import unescape
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import iterparse

from mtgauge.core.errors import InputError, option
from mtgauge.core.files import Output
from mtgauge.formats.inputs import Input, TableFile
from mtgauge.formats.records import Records, added_cells
from mtgauge.formats.tables import (
    HEADER_ROWS,
    Needs,
    Record,
    column_names,
    find_column,
    is_blank_row,
    read_records,
)
from mtgauge.formats.text import CONVERT, InputFile
from mtgauge.formats.workbook_output import (
    MAX_ROWS,
    MAX_UNPACKED,
    check_fits,
    write_extended,
    write_workbook,
)

MAX_MERGED = 5_000_000
"""The cells that take their value from one above. They cost memory, but no room in the file."""
OTHER_ARCHIVES = {
    "word/document.xml": f"a Word document. {CONVERT}",
    "ppt/presentation.xml": f"a PowerPoint presentation. {CONVERT}",
    "xl/workbook.bin": "a binary workbook. Save it as .xlsx.",
    "content.xml": "an OpenDocument file. Save a spreadsheet as .xlsx, or convert a text to XLIFF.",
}
"""A part that tells another kind of zip file from a workbook, and what to say of it."""

Row = tuple[int, dict[int, Any]]
"""A row's number, and its cells that hold something, by their index."""
Places = set[tuple[int, int]]
"""Cells, each as its row's number and its index in the row."""


def read(file: InputFile, needs: Needs) -> Input:
    has_header = needs.options.header
    # openpyxl warns of what it would drop if it saved the workbook, which it never does here.
    with warnings.catch_warnings(action="ignore"):
        title, part, rows = _find_table(file, needs)
    (top, headings), body = rows[0], rows[int(has_header) :]
    filled = set[int]().union(*(cells for _, cells in rows))
    names = _names(headings, max(filled), has_header)

    by_role = needs.match(names)
    sides = {names.index(column) for role in needs.roles for column in by_role[role]}
    if has_header and sides:  # Headings that are merged over two rows stand in both.
        body = [*dropwhile(lambda row: all(row[1].get(i) == headings.get(i) for i in sides), body)]
    used = sides | {names.index(c) for name in needs.columns if (c := find_column(names, name))}
    empty = {(number, index) for number, cells in body for index in used if index not in cells}
    with warnings.catch_warnings(action="ignore"):
        _check_formulas(file, title, empty)
    columns = {names[index]: index for index in sorted(filled | used)}

    def records() -> Iterator[Record]:
        for number, cells in body:
            yield f"{file.name} row {number}", {name: cells.get(i) for name, i in columns.items()}

    numbers = [number for number, _ in body]
    sheet = _Sheet(file, part, columns, top if has_header else None, numbers)
    table = read_records(file.name, list(columns), records, needs, f"sheet {title!r}")
    return replace(table, original=sheet)


def write(records: Records, form: str, output: Output) -> None:
    """Write a new workbook, or a copy of the input if that is a workbook and keeps its rows."""
    if not records.filtered:
        if isinstance(sheet := records.segments.original, _Sheet):
            sheet.extend(records.added_values(), records.added, output)
            return
        check_fits(records.segments)
    with output.binary() as binary:
        write_workbook(records.cells(), binary)


@dataclass(frozen=True)
class _Sheet(TableFile):
    file: InputFile
    part: str
    """The sheet's name in the zip archive."""
    columns: Mapping[str, int]
    """Each column's index in the sheet."""
    header_row: int | None
    segment_rows: Sequence[int]
    replaced: Mapping[tuple[int, int], str] = field(default_factory=dict)
    """New texts, by their cells' row and column, which count from 1."""

    def with_cells(self, column: str, texts: Mapping[int, str]) -> "_Sheet":
        number = self.columns[column] + 1
        cells = {(self.segment_rows[index], number): text for index, text in texts.items()}
        return replace(self, replaced=cells)

    def extend(
        self, values: Iterable[Mapping[str, Any]], added: Sequence[str], output: Output
    ) -> None:
        cells = added_cells(values, list(self.columns), added)
        rows = zip([self.header_row, *self.segment_rows], cells, strict=True)
        numbered = ((number, row) for number, row in rows if number is not None)
        plain = not output.in_place and not output.name.lower().endswith(".xlsm")
        with self.file.open() as stored, zipfile.ZipFile(stored) as book, output.binary() as binary:
            try:
                write_extended(book, self.part, numbered, len(added), binary, plain, self.replaced)
            except (zipfile.BadZipFile, zlib.error):  # In a part that reading had no need of.
                with _naming_damage(self.file):
                    raise


class _Reader(ExcelReader):  # type: ignore[misc]
    """What `openpyxl.load_workbook` runs, which also tells the part of the file that has a sheet.

    openpyxl has no public way to that or to unchanged strings, so pyproject.toml pins its version.
    """

    def read_strings(self) -> None:
        """Leave the escapes in, for `_rows`. openpyxl's own method deletes each `x005F_`, after
        which the escaped text `_x0041_` cannot be told from an escaped `A`."""
        if listed := self.package.find(SHARED_STRINGS):
            with self.archive.open(listed.PartName[1:]) as part:
                for _, node in iterparse(part):
                    if node.tag == f"{{{SHEET_MAIN_NS}}}si":
                        self.shared_strings.append(Text.from_tree(node).content)
                        node.clear()

    def part_of(self, title: str) -> str:
        return str(
            next(to.target for sheet, to in self.parser.find_sheets() if sheet.name == title)
        )


def _names(cells: dict[int, Any], last: int, has_header: bool) -> list[str]:
    return column_names([cells.get(index) for index in range(last + 1)], has_header)


@contextmanager
def _naming_damage(file: InputFile) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise.
        file.check_unchanged()
        raise InputError(
            f"{file.name} is not a readable .xlsx workbook ({error}). Save it again."
        ) from error


def _load(file: InputFile, results: bool) -> _Reader:
    """Open the workbook, to read either the formulas' stored `results` or the formulas."""
    with _naming_damage(file), file.open() as stored, zipfile.ZipFile(stored) as archive:
        parts = archive.namelist()
        if other := next((said for part, said in OTHER_ARCHIVES.items() if part in parts), None):
            raise InputError(f"{file.name} is {other}")
        if "[Content_Types].xml" not in parts:
            raise InputError(f"{file.name} is a zip archive, not a workbook. Unpack it first.")
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED:
            raise InputError(f"{file.name} unpacks to more than 1 GB. Save it as CSV.")
        reader = _Reader(file.path.open("rb"), read_only=True, data_only=results)
        reader.read()
        return reader


def _rows(file: InputFile, reader: _Reader, sheet: Any) -> Iterator[Row]:
    """Yield the rows that are not blank. A cell that is merged over rows stands in each."""
    sheet.reset_dimensions()  # Some programs state them wrongly.
    with _naming_damage(file):
        merges = _merges(reader.archive.read(reader.part_of(sheet.title)))
        above, copied = dict[int, tuple[int, Any]](), 0
        for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
            if number > MAX_ROWS:
                raise ValueError(f"it has more than {MAX_ROWS:,} rows")
            cells = {
                index: _text(cell) if isinstance(cell, str) else cell
                for index, cell in enumerate(row)
                if cell is not None
            }
            if not is_blank_row(cells.values()):
                above = {index: one for index, one in above.items() if one[0] >= number}
                if (copied := copied + len(above)) > MAX_MERGED:
                    raise InputError(f"{file.name} merges over {MAX_MERGED:,} cells. Unmerge them.")
                yield number, cells | {index: value for index, (_, value) in above.items()}
                above |= {i: (last, cells[i]) for i, last in merges.get(number, ()) if i in cells}


def _text(cell: str) -> str:
    """Undo Excel's escapes, which spell a character beyond U+FFFF as two halves."""
    if "_x" not in cell:
        return cell
    return str(unescape(cell)).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _merges(sheet: bytes) -> dict[int, list[tuple[int, int]]]:
    """Return each merged range's first column and last row, by its first row.

    openpyxl tells them only for a sheet that it loads whole, with an object for each cell.
    """
    merges: dict[int, list[tuple[int, int]]] = defaultdict(list)

    def note(tag: str, attributes: dict[str, str]) -> None:
        if tag == f"{SHEET_MAIN_NS} mergeCell":
            column, first, _, last = range_boundaries(attributes["ref"])
            merges[first].append((column - 1, last))

    if b"mergeCell" in sheet:  # Most sheets have none, and need not be parsed twice.
        parser = expat.ParserCreate(namespace_separator=" ")
        parser.StartElementHandler = note
        parser.Parse(sheet, True)
    return merges


def _check_formulas(file: InputFile, title: str, empty: Places) -> None:
    """Refuse a formula that was saved without its result, which reads as an empty cell."""

    def typed(places: Places, kind: str, results: bool) -> Places:
        if not places:
            return places
        sheet = _load(file, results).wb[title]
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


def _find_table(file: InputFile, needs: Needs) -> tuple[str, str, list[Row]]:
    """Find the one sheet that has the columns: its title, its part, and its table's rows."""
    reader = _load(file, results=True)
    book, chosen = reader.wb, needs.options.sheet
    title_asked = str(chosen).casefold()
    sheets = [
        s for s in book.worksheets if chosen in (None, "") or s.title.casefold() == title_asked
    ]
    if not sheets:
        raise InputError(f"{file.name} has no sheet {chosen!r}: {', '.join(book.sheetnames)}.")
    tables, tried = {}, []
    for sheet in sheets:
        rows = _rows(file, reader, sheet)
        for number, cells in islice(rows, HEADER_ROWS):
            tried.append(_names(cells, max(cells), needs.options.header))
            if not needs.lacks(tried[-1]):
                tables[sheet.title] = (number, cells), rows
                break
    if not tables:
        raise needs.not_found(file.name, tried)
    if len(tables) > 1:
        raise InputError(
            f"{file.name} has segments on several sheets: {', '.join(tables)}. "
            f"Choose one with {option('sheet')}."
        )
    ((title, (header, rest)),) = tables.items()
    return title, reader.part_of(title), [header, *rest]
