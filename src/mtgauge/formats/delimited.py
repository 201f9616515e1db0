"""TSV and CSV, with the delimiter and the quoting found from the file."""

import csv
import logging
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from itertools import islice, tee
from types import SimpleNamespace
from typing import Any

from mtgauge.core.errors import InputError, option
from mtgauge.core.files import Output
from mtgauge.formats.inputs import Dialect, Input, TableFile
from mtgauge.formats.records import Records, Unescaped, added_cells
from mtgauge.formats.registry import FORMATS
from mtgauge.formats.tables import (
    HEADER_ROWS,
    Needs,
    Record,
    check_width,
    column_names,
    is_blank_row,
    read_records,
)
from mtgauge.formats.text import MAX_LINE, InputFile

DELIMITERS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars"}
MASKED_CR = "\ud800"
"""Stands in for a CR inside a line, at which `csv` would stop. No decoded text holds it."""
FORMULA = re.compile(r"'*+(?![+-][.,]?\d[\d.,]*+(?:[eE][+-]?\d++)?%?\Z) *+[=+\-@\t\r\n＝＋－＠]")
"""Starts a cell that a spreadsheet would run, which a signed number is not. Apostrophes may come
first, so that text which only looks escaped is escaped too, and reads back the same."""

log = logging.getLogger(__name__)


def read(file: InputFile, needs: Needs) -> Input:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    body, options = _find_header(file, needs), needs.options
    quoting = options.quoting
    if file.suffix == ".csv" and body.delimiter not in body.first_line and not options.delimiter:
        quoting = quoting or "csv"
        body = _one_column(body, quoting == "csv")
    if quoting or body.delimiter != "\t":
        return _Table(body, quoting != "none", options.header).read(needs)
    # Until a cell begins with a quotation mark, both readings of a TSV file are the same.
    if '"' not in body.first_line:
        with suppress(_QuotingError):
            return _Table(body, None, options.header).read(needs)
    return _Table(body, body.is_quoted(options.header), options.header).read(needs)


def write(records: Records, form: str, output: Output) -> None:
    """Write a new table, in the input's own dialect if that is of the same format."""
    segments, is_csv, rows = records.segments, form == "csv", records.cells()
    dialect, origin = segments.dialect, segments.format and segments.format.name
    if not dialect or (dialect.delimiter == "\t") == is_csv:
        # Excel reads a CSV file as UTF-8 only if it has the mark.
        dialect = Dialect("," if is_csv else "\t", byte_order_mark=is_csv and origin == "xlsx")
    if is_csv:
        rows = _without_formulas(rows, kept=len(segments.columns) if origin == "csv" else 0)
    spelled = _row_speller(dialect.delimiter, dialect.quoted or is_csv)
    with output.text() as out:
        if dialect.byte_order_mark:
            out.write("\ufeff")
        for row in rows:
            out.write(spelled(row) + "\n")


class _QuotingError(InputError):
    """The file cannot be read with the quoting that was tried."""


@dataclass(frozen=True)
class _Body:
    """A file from its header down."""

    file: InputFile
    delimiter: str
    lines_above: int
    first_line: str

    @property
    def is_spaced(self) -> bool:
        """Whether a space belongs to each delimiter, as in "a, b, c"."""
        count = self.first_line.count
        return self.delimiter != "\t" and count(self.delimiter) == count(f"{self.delimiter} ") > 0

    def rows(
        self, quoted: bool | None, lines: Iterable[str] | None = None
    ) -> Iterator[tuple[int, int, list[str]]]:
        """Yield each row that is not blank, with the numbers of its first and its last line.

        Where `quoted` is None, a cell that begins with a quotation mark is refused.
        """
        lines = self.file.lines(is_table=True) if lines is None else lines
        reader = csv.reader(
            map(_masked, islice(lines, self.lines_above, None)),
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            skipinitialspace=self.is_spaced,
            strict=True,
        )
        first = self.lines_above + 1
        try:
            for cells in reader:
                last = self.lines_above + reader.line_num
                if MASKED_CR in (text := "".join(cells)):
                    cells = _unmasked(cells)
                    text = "".join(cells)
                if quoted is None and '"' in text and any(c.startswith('"') for c in cells):
                    raise _QuotingError(f"{self.file.name} line {first} may be quoted.")
                if text.strip():
                    yield first, last, cells
                first = last + 1
        except csv.Error as error:
            is_long = "field limit" in str(error)
            too_long = f", or a cell of over {MAX_LINE:,} characters" if is_long else ""
            raise _QuotingError(
                f"{self.file.name} line {first} has a quotation mark that does not close its cell"
                f"{too_long}. If the marks in this file are text, pass {option('quoting', 'none')}."
            ) from error

    def first_row(self, quoted: bool | None) -> list[str]:
        return next((cells for *_, cells in self.rows(quoted)), [])

    def is_quoted(self, has_header: bool) -> bool:
        """Read a TSV file both with quoting and without, and tell which reading fits it."""
        if has_header and self.first_line.lstrip().startswith('"'):
            return True
        rows = misfits = filled = enclosed = with_comma = 0
        width = len(self.first_row(quoted=False))
        doubled = bare = False
        for *_, cells in self.rows(quoted=False):
            rows += 1
            misfits += len(cells) != width
            filled += sum(map(bool, cells))
            for cell in (cell for cell in cells if '"' in cell):
                if cell.startswith('"'):
                    enclosed += 1
                    with_comma += "," in cell
                    doubled |= '""' in cell
                else:
                    bare = True
        if not enclosed:
            return False
        quoted_rows = quoted_misfits = 0
        try:
            width = len(self.first_row(quoted=True))
            for *_, cells in self.rows(quoted=True):
                quoted_rows += 1
                quoted_misfits += len(cells) != width
        except _QuotingError:
            return False
        if misfits != quoted_misfits:
            quoted = quoted_misfits < misfits
        else:
            # Writers enclose a cell for a reason: a mark in it, or (in Excel) a comma.
            # Or they enclose every cell.
            quoted = doubled or (
                rows == quoted_rows and enclosed in (with_comma, filled) and not bare
            )
        if rows != quoted_rows:
            log.warning(
                "%s has %d rows if its quotation marks are text and %d if they enclose cells. "
                "They were read as %s; %s gives the other reading.",
                *(self.file.name, rows - 1, quoted_rows - 1),
                "enclosing cells" if quoted else "text",
                option("quoting", "none" if quoted else "csv"),
            )
        return quoted


class _Table(TableFile):
    """A file with one choice of quoting."""

    def __init__(self, body: _Body, quoted: bool | None, has_header: bool) -> None:
        self._body, self._file, self._quoted, self._has_header = body, body.file, quoted, has_header
        self._is_csv = body.delimiter != "\t" or body.file.suffix == ".csv"
        self._between = DELIMITERS.get(body.delimiter, body.delimiter)
        cells = _cells(body.first_line, body.delimiter)
        # With quoting, a cell of the header may run over several lines.
        if not has_header or (quoted and cells[-1].endswith(("\n", "\r"))):
            cells = body.first_row(quoted)
        check_width(self._file.name, cells)
        self._header = column_names(_unescaped(cells) if self._is_csv else cells, has_header)
        self._width = len(cells)
        """The most cells in a row so far. Blank ones may stand beyond the header's."""
        self._column = 0
        self._texts: Mapping[int, str] = {}
        """The new cells of that column, by their rows' indices, which count any header."""

    def with_cells(self, column: str, texts: Mapping[int, str]) -> "_Table":
        table = copy(self)
        table._column = self._header.index(column)
        table._texts = {index + self._has_header: text for index, text in texts.items()}
        return table

    def read(self, needs: Needs) -> Input:
        reading = f"cells between {self._between} with {'CSV' if self._quoted else 'no'} quoting"
        return replace(
            read_records(self._file.name, self._header, self._records, needs, reading),
            format=FORMATS["csv" if self._is_csv else "tsv"],
            original=self,
            dialect=Dialect(self._body.delimiter, bool(self._quoted), self._file.has_mark),
        )

    def _records(self) -> Iterator[Record]:
        header, rows = self._header, self._body.rows(self._quoted)
        for number, _, cells in islice(rows, int(self._has_header), None):
            place = f"{self._file.name} line {number}"
            if len(cells) > len(header):
                self._width = max(self._width, len(cells))
                if not is_blank_row(cells[len(header) :]):
                    raise InputError(
                        f"{place} has {len(cells)} cells but the header has {len(header)}. "
                        f"A cell that holds {self._between} must be in quotes."
                    )
            if self._is_csv and "'" in "".join(cells):
                cells = _unescaped(cells)
            yield place, dict(zip(header, cells, strict=False))

    def extend(
        self, values: Iterable[Mapping[str, Any]], added: Sequence[str], output: Output
    ) -> None:
        rows = added_cells(map(self._with_encodable_notes, values), self._header, added)
        rows = _without_formulas(rows) if self._is_csv else rows
        self._file.write_again(self._lines(islice(rows, int(not self._has_header), None)), output)

    def _with_encodable_notes(self, values: Mapping[str, Any]) -> Mapping[str, Any]:
        # A sign in one of our notes that the file's encoding lacks is no reason to refuse the file.
        codec = self._file.codec
        if not values.get("notes") or codec.name.startswith("utf"):
            return values
        notes = [codec.decode(codec.encode(n, "backslashreplace")[0])[0] for n in values["notes"]]
        return {**values, "notes": notes}

    def _lines(self, added: Iterable[Sequence[Any]]) -> Iterator[str]:
        """Yield every line of the file as it is, with the next of `added` at each row's end."""
        delimiter, is_spaced = self._body.delimiter, self._body.is_spaced
        spelled = _row_speller(delimiter, bool(self._quoted))
        separator = f"{delimiter} " if is_spaced else delimiter
        width = max(self._width, len(self._body.first_row(self._quoted)))
        (lines, parsed), done = tee(self._file.lines(is_table=True)), 0
        rows = zip(added, self._body.rows(self._quoted, parsed), strict=True)

        def joined(cells: Sequence[Any]) -> str:
            if is_spaced:
                return separator.join("" if c in (None, "") else spelled([c]) for c in cells)
            return spelled(cells)

        for index, (new, (first, last, cells)) in enumerate(rows):
            if not self._quoted and delimiter != "\t" and delimiter in "".join(map(str, new)):
                raise InputError(
                    f"{self._file.name} is read with no quoting, so it cannot take a cell that "
                    f"holds {delimiter!r}. Name another file to write."
                )
            yield from islice(lines, first - done - 1)
            line, done = "".join(islice(lines, last - first + 1)), last
            text = line.rstrip("\r\n")
            ending = line[len(text) :]
            if (cell := self._texts.get(index)) is not None:
                cells[self._column] = f"'{cell}" if self._is_csv and FORMULA.match(cell) else cell
                text = joined(cells)
            yield text + separator * (width - len(cells) + 1) + joined(new) + ending
        yield from lines


def _find_header(file: InputFile, needs: Needs) -> _Body:
    """Find the first line that has the needed columns with one of the delimiters."""
    given, has_header = needs.options.delimiter, needs.options.header
    given = "\t" if given in ("tab", r"\t") else given
    if given is not None and (len(given) != 1 or given in '"\r\n '):
        raise InputError(f"The delimiter must be one character, or 'tab', not {given!r}.")
    tried = []
    delimiters = needs.delimiters if has_header else _steadiest_first(file, needs.delimiters)
    for above, line in enumerate(islice(file.lines(is_table=True), HEADER_ROWS)):
        for delimiter in (given or delimiters) if line.strip() else "":
            # With no header a TSV line is text, in which a quotation mark may never close.
            is_text = delimiter == "\t" and not has_header
            cells = line.split(delimiter) if is_text else _cells(line, delimiter)
            check_width(file.name, cells)
            tried.append(column_names(cells, has_header))
            # A line stays one cell only where no delimiter would split it.
            fits = given or delimiter in line or not any(other in line for other in DELIMITERS)
            if fits and not needs.lacks(tried[-1]):
                return _Body(file, delimiter, above, line)
    raise needs.not_found(file.name, tried)


def _steadiest_first(file: InputFile, usual: str) -> str:
    """Order the delimiters for a file with no header, where one that splits the first rows alike
    is likelier. Of two that do, the comma is the likelier to be text."""
    lines = [line for line in islice(file.lines(is_table=True), HEADER_ROWS) if line.strip()]

    def is_steady(delimiter: str) -> bool:
        widths = {len(_cells(line, delimiter)) for line in lines}
        return len(widths) == 1 and min(widths) > 1

    return "".join(
        dict.fromkeys(["\t", *(d for d in ";|," if d in usual and is_steady(d)), *usual])
    )


def _one_column(body: _Body, quoted: bool) -> _Body:
    """Choose a delimiter that splits no row. Where Excel's is a semicolon, it encloses no comma."""
    for candidate in (replace(body, delimiter=delimiter) for delimiter in ",;"):
        with suppress(_QuotingError):
            if all(len(cells) == 1 for *_, cells in candidate.rows(quoted)):
                return candidate
    return replace(body, delimiter="\t")


def _cells(line: str, delimiter: str) -> list[str]:
    reader = csv.reader([_masked(line)], delimiter=delimiter, skipinitialspace=True)
    return _unmasked(next(reader, []))


def _masked(line: str) -> str:
    if "\r" not in line:
        return line
    text = line.rstrip("\r\n")
    return text.replace("\r", MASKED_CR) + line[len(text) :]


def _unmasked(cells: list[str]) -> list[str]:
    return [cell.replace(MASKED_CR, "\r") for cell in cells]


def _without_formulas(rows: Iterable[list[Any]], kept: int = 0) -> Iterator[list[Any]]:
    """Put an apostrophe before each cell that a spreadsheet would run as a formula.

    The first `kept` columns came from the user's own CSV file, and go back as they were.
    """
    for row in rows:
        for index, cell in enumerate(row):
            if type(cell) is Unescaped or (
                index >= kept and isinstance(cell, str) and FORMULA.match(cell)
            ):
                row[index] = f"'{cell}"
        yield row


def _unescaped(cells: list[str]) -> list[str]:
    """Undo `_without_formulas`."""
    return list(map(without_apostrophe, cells))


def without_apostrophe(cell: str) -> str:
    """Take off the apostrophe that keeps a spreadsheet from running a cell, if it has one."""
    return Unescaped(cell[1:]) if cell.startswith("'") and FORMULA.match(cell) else cell


def _row_speller(delimiter: str, quoted: bool) -> Callable[[Sequence[Any]], str]:
    """Return a function that gives a row's text, with no line ending.

    A table that was read with no quoting is written with none, so that its cells are unchanged.
    """
    if quoted:
        # The writer encloses a cell with a CR or an LF only if its own line ending has that.
        sink = SimpleNamespace(write=lambda line: line[:-2])
        return csv.writer(sink, delimiter=delimiter, lineterminator="\r\n").writerow

    def unquoted(cell: Any) -> str:
        text = "" if cell is None else str(cell)
        return text.replace(delimiter, " ").replace("\r", " ").replace("\n", " ")

    return lambda row: delimiter.join(map(unquoted, row))
