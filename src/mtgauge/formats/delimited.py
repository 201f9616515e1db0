"""TSV and CSV, with the separator and the quoting found from the file."""

import csv
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

from mtgauge.core.errors import InputError
from mtgauge.core.files import Output
from mtgauge.formats.inputs import Dialect, Input
from mtgauge.formats.records import added_cells, row_speller, unescaped, without_formulas
from mtgauge.formats.tables import (
    HEADER_ROWS,
    Record,
    Wanted,
    check_width,
    column_names,
    is_blank,
    read_records,
)
from mtgauge.formats.text import MAX_LINE, InputFile

DELIMITERS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars"}
HIDDEN_CR = "\ud800"
"""Stands in for a CR inside a line, at which `csv` would stop. No decoded text holds it."""

log = logging.getLogger(__name__)


def read_delimited(file: InputFile, wanted: Wanted) -> Input:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    named = wanted.options.header
    delimiter, above, first = _find_header(file, wanted)
    quoting = wanted.options.quoting
    if file.suffix == ".csv" and delimiter not in first and not wanted.options.delimiter:
        quoting = quoting or "csv"
        delimiter = _delimiter_of_one_column(file, above, first, quoting == "csv")
    body = _Body(file, delimiter, above, first)
    quoted = quoting == "csv" if quoting else body.is_quoted(named)
    is_csv = delimiter != "\t" or file.suffix == ".csv"
    cells = _cells(first, delimiter)
    if not named or (quoted and cells[-1].endswith(("\n", "\r"))):
        cells = body.first_row(quoted)
    check_width(file.name, cells)
    if is_csv:
        cells = list(map(unescaped, cells))
    header = column_names(cells, named)
    if wanted.lacks(header):
        raise wanted.not_found(file.name, [header])

    def records() -> Iterator[Record]:
        for number, cells in islice(body.rows(quoted), int(named), None):
            place = f"{file.name} line {number}"
            if not is_blank(cells[len(header) :]):
                raise InputError(
                    f"{place} has {len(cells)} cells but the header has {len(header)}. "
                    f"A cell that holds {DELIMITERS.get(delimiter, delimiter)} must be in quotes."
                )
            if is_csv and "'" in "".join(cells):
                cells = list(map(unescaped, cells))
            yield place, dict(zip(header, cells, strict=False))

    def extend(each: Iterable[Mapping[str, Any]], added: Sequence[str], output: Output) -> None:
        rows = added_cells((_with_fitting_notes(values, file) for values in each), header, added)
        rows = islice(without_formulas(rows) if is_csv else rows, int(not named), None)
        file.write_again(body.extended(rows, quoted), output)

    reading = f"cells between {DELIMITERS.get(delimiter, delimiter)}"
    reading += " with CSV quoting" if quoted else " with no quoting"
    table = read_records(file.name, header, records, wanted, reading)
    dialect = Dialect(delimiter, quoted, file.has_mark)
    return replace(table, form="csv" if is_csv else "tsv", dialect=dialect, extend=extend)


def _with_fitting_notes(values: Mapping[str, Any], file: InputFile) -> Mapping[str, Any]:
    """A sign in one of our notes that the file's encoding lacks is no reason to refuse it."""
    if not values.get("notes") or file.codec.name.startswith("utf"):
        return values
    encode, decode = file.codec.encode, file.codec.decode
    notes = [decode(encode(note, "backslashreplace")[0])[0] for note in values["notes"]]
    return {**values, "notes": notes}


def _delimiter_of_one_column(file: InputFile, above: int, first: str, quoted: bool) -> str:
    """One that splits no row. Where Excel separates with semicolons, it encloses no comma."""
    for delimiter in ",;":
        with suppress(_QuotingError):
            if all(
                len(cells) == 1 for _, cells in _Body(file, delimiter, above, first).rows(quoted)
            ):
                return delimiter
    return "\t"


def _cells(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([_hiding_cr(line)], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.replace(HIDDEN_CR, "\r") for cell in cells]


def _hiding_cr(line: str) -> str:
    if "\r" not in line:
        return line
    text = line.rstrip("\r\n")
    return text.replace("\r", HIDDEN_CR) + line[len(text) :]


def _find_header(file: InputFile, wanted: Wanted) -> tuple[str, int, str]:
    """The delimiter, the number of lines above the header, and the header's line."""
    given = wanted.options.delimiter
    given = "\t" if given in ("tab", r"\t") else given
    if given is not None and (len(given) != 1 or given in '"\r\n '):
        raise InputError(f"The delimiter must be one character, or 'tab', not {given!r}.")
    tried = []
    usual = wanted.delimiters
    delimiters = usual if wanted.options.header else _steadiest_first(file, usual)
    for above, line in enumerate(islice(file.lines(is_table=True), HEADER_ROWS)):
        for delimiter in given or delimiters:
            if line.strip():
                # With no header a TSV line is text, in which a quotation mark may never close.
                is_text = delimiter == "\t" and not wanted.options.header
                cells = line.split(delimiter) if is_text else _cells(line, delimiter)
                check_width(file.name, cells)
                tried.append(column_names(cells, wanted.options.header))
                if not wanted.lacks(tried[-1]) and _splits(line, delimiter, given):
                    return delimiter, above, line
    raise wanted.not_found(file.name, tried)


def _steadiest_first(file: InputFile, usual: str) -> str:
    """With no names to go by, a delimiter is likelier if it splits the first rows alike. Of two
    that do, the comma is the likelier to be text."""
    lines = [line for line in islice(file.lines(is_table=True), HEADER_ROWS) if line.strip()]

    def is_steady(delimiter: str) -> bool:
        widths = {len(_cells(line, delimiter)) for line in lines}
        return len(widths) == 1 and min(widths) > 1

    return "".join(
        dict.fromkeys(["\t", *(d for d in ";|," if d in usual and is_steady(d)), *usual])
    )


def _splits(line: str, delimiter: str, given: str | None) -> bool:
    """A line stays one cell only where no delimiter would split it."""
    return bool(given) or delimiter in line or not any(other in line for other in DELIMITERS)


class _Body:
    """The table from its header down."""

    def __init__(self, file: InputFile, delimiter: str, above: int, first: str) -> None:
        self._file, self._delimiter, self._above, self._first = file, delimiter, above, first
        # "a, b, c": the space belongs to the separator.
        self._spaced = (
            delimiter != "\t" and first.count(delimiter) == first.count(delimiter + " ") > 0
        )

    def rows(self, quoted: bool) -> Iterator[tuple[int, list[str]]]:
        """Each row that is not blank, with the line on which it starts."""
        return ((first, cells) for first, _, cells in self._spans(quoted))

    def extended(self, added: Iterable[Sequence[Any]], quoted: bool) -> Iterator[str]:
        """Every line of the file as it is, with the next of `added` at the end of each row."""
        spelled = row_speller(Dialect(self._delimiter, quoted))
        separator = self._delimiter + " " * self._spaced
        width = max(len(cells) for _, cells in self.rows(quoted))
        lines, done = self._file.lines(is_table=True), 0
        for ours, (_, last, cells) in zip(added, self._spans(quoted), strict=True):
            if (
                not quoted
                and self._delimiter != "\t"
                and self._delimiter in "".join(map(str, ours))
            ):
                raise InputError(
                    f"{self._file.name} is read with no quoting, so it cannot take a cell that "
                    f"holds {self._delimiter!r}. Name another file to write."
                )
            yield from islice(lines, last - done - 1)
            line, done = next(lines), last
            text = line.rstrip("\r\n")
            if self._spaced:
                tail = separator.join("" if one in (None, "") else spelled([one]) for one in ours)
            else:
                tail = spelled(ours)
            yield text + separator * (width - len(cells) + 1) + tail + line[len(text) :]
        yield from lines

    def _spans(self, quoted: bool) -> Iterator[tuple[int, int, list[str]]]:
        """Each row that is not blank, with its first and its last line."""
        reader = csv.reader(
            map(_hiding_cr, islice(self._file.lines(is_table=True), self._above, None)),
            delimiter=self._delimiter,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            skipinitialspace=self._spaced,
            strict=True,
        )
        number = self._above + 1
        try:
            for cells in reader:
                last = self._above + reader.line_num
                if HIDDEN_CR in (text := "".join(cells)):
                    cells = [cell.replace(HIDDEN_CR, "\r") for cell in cells]
                    text = "".join(cells)
                if text.strip():
                    yield number, last, cells
                number = last + 1
        except csv.Error as error:
            long = f", or a cell of over {MAX_LINE:,} characters" * ("field limit" in str(error))
            raise _QuotingError(
                f"{self._file.name} line {number} has a quotation mark that does not close its "
                f"cell{long}. If the marks in this file are text, pass --quoting none."
            ) from error

    def first_row(self, quoted: bool) -> list[str]:
        """With quoting, a cell of it may run over several lines."""
        return next((cells for _, cells in self.rows(quoted)), [])

    def is_quoted(self, named: bool) -> bool:
        """CSV always is. A TSV file is read both ways, and the reading that fits it wins."""
        if self._delimiter != "\t" or (named and self._first.lstrip().startswith('"')):
            return True
        rows = misfits = filled = enclosed = with_comma = 0
        width = len(self.first_row(quoted=False))
        doubled = bare = False
        for _, cells in self.rows(quoted=False):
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
            for _, cells in self.rows(quoted=True):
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
            other = "--quoting none" if quoted else "--quoting csv"
            log.warning(
                "%s has %d rows if its quotation marks are text and %d if they enclose cells. "
                "They were read as %s; %s gives the other reading.",
                *(self._file.name, rows - 1, quoted_rows - 1),
                *("enclosing cells" if quoted else "text", other),
            )
        return quoted


class _QuotingError(InputError):
    pass
