"""TSV and CSV, with the separator and the quoting found from the file."""

import codecs
import csv
import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from mtgauge.errors import InputError
from mtgauge.formats.columns import HEADER_ROWS, Wanted
from mtgauge.formats.inputs import Dialect, Input
from mtgauge.formats.tables import Record, check_width, column_names, is_blank, read_records
from mtgauge.formats.text import MAX_LINE, InputFile

DELIMITERS = {"\t": "tabs", ",": "commas", ";": "semicolons", "|": "bars"}
MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)

log = logging.getLogger(__name__)


def read_delimited(file: InputFile, wanted: Wanted) -> Input:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    named = wanted.options.header
    delimiter, above, first = _find_header(file, wanted)
    body = _Body(file, delimiter, above, first)
    quoted = wanted.options.quoting == "csv" if wanted.options.quoting else body.is_quoted(named)
    cells = _cells(first, delimiter)
    if not named or (quoted and cells[-1].endswith(("\n", "\r"))):
        cells = body.first_row(quoted)
    check_width(file.name, cells)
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
            yield place, dict(zip(header, cells, strict=False))

    reading = f"cells between {DELIMITERS.get(delimiter, delimiter)}"
    reading += " with CSV quoting" if quoted else " with no quoting"
    table = read_records(file.name, header, records, wanted, reading)
    dialect = Dialect(delimiter, quoted, file.head().startswith(MARKS))
    return replace(table, form="tsv" if delimiter == "\t" else "csv", dialect=dialect)


def _cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _find_header(file: InputFile, wanted: Wanted) -> tuple[str, int, str]:
    """The delimiter, the number of lines above the header, and the header's line."""
    given = wanted.options.delimiter
    given = "\t" if given in ("tab", r"\t") else given
    if given is not None and (len(given) != 1 or given in '"\r\n '):
        raise InputError(f"The delimiter must be one character, or 'tab', not {given!r}.")
    tried = []
    usual = wanted.delimiters
    delimiters = usual if wanted.options.header else _steadiest_first(file, usual)
    for above, line in enumerate(islice(file.lines(), HEADER_ROWS)):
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
    lines = [line for line in islice(file.lines(), HEADER_ROWS) if line.strip()]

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
        self._spaced = delimiter != "\t" and first.count(delimiter) == first.count(delimiter + " ")

    def _lines(self) -> Iterable[str]:
        return islice(self._file.lines(), self._above, None)

    def rows(self, quoted: bool) -> Iterator[tuple[int, list[str]]]:
        """Each row that is not blank, with the line on which it starts."""
        reader = csv.reader(
            self._lines(),
            delimiter=self._delimiter,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            skipinitialspace=self._spaced,
            strict=True,
        )
        number = self._above + 1
        try:
            for cells in reader:
                if "".join(cells).strip():
                    yield number, cells
                number = self._above + reader.line_num + 1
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
