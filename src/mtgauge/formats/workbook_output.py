"""Writes Excel workbooks: a new one, or the input with cells added.

openpyxl saves only the parts of a workbook that it has a model of. It drops text boxes, drop-down
lists that point to other sheets, and the result of every formula. So here the cells are spliced
into the one sheet's XML (ECMA-376, part 1, 18.3), and every other part is copied as it is.
"""

import datetime
import math
import re
import shutil
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import IO, Any, NamedTuple
from xml.etree import ElementTree
from xml.parsers import expat
from xml.sax.saxutils import escape, quoteattr

from openpyxl.utils import coordinate_to_tuple, get_column_letter, range_boundaries
from openpyxl.utils.datetime import to_excel
from openpyxl.xml import constants as names

from mtgauge.core.errors import InputError
from mtgauge.formats.inputs import Input
from mtgauge.formats.records import LongNumber, field_cell
from mtgauge.formats.tables import MAX_COLUMNS
from mtgauge.formats.xml import NOT_XML

MAX_ROWS, MAX_CELL, MAX_NUMBER = 1_048_576, 32_767, 10**15
"""Excel's own limits. It rounds a number to 15 digits."""
MAX_UNPACKED = 1 << 30
TOO_MANY = f"A sheet holds {MAX_ROWS:,} rows at most, with its header. Write a .tsv file."
TOO_LONG = f"A workbook cell holds {MAX_CELL:,} characters at most. Write a .tsv file."
TOO_WIDE = (
    f"A sheet holds {MAX_COLUMNS:,} columns at most, and the results would go past the last. "
    "Write a .tsv file."
)

TO_ESCAPE = re.compile(rf"{NOT_XML.pattern}|_(?=x[0-9A-Fa-f]{{4}}(?:_|{NOT_XML.pattern}))")
"""Excel spells what XML cannot hold as `_xFFFF_`, and so must escape text that looks like that."""

TIME_FORMATS = {datetime.datetime: 22, datetime.date: 14, datetime.time: 21, datetime.timedelta: 46}
"""Excel's built-in number formats. A new workbook has a style for each, numbered from 1."""
TIME_STYLES = {kind: str(index) for index, kind in enumerate(TIME_FORMATS, 1)}
TEXT_STYLE = str(len(TIME_FORMATS) + 1)


def check_fits(segments: Input) -> None:
    """Refuse what a new workbook cannot hold, before the work of scoring or translating it."""
    if len(segments) >= MAX_ROWS:
        raise InputError(f"{segments.name} has {len(segments):,} segments. {TOO_MANY}")
    for segment in segments:
        if any(len(str(field_cell(value))) > MAX_CELL for value in segment.fields.values()):
            raise InputError(f"{segment.place} is too long. {TOO_LONG}")


class Column(NamedTuple):
    """A column that people read and fill in. It wraps, and what they type in it stays text."""

    width: int
    """In characters. A column with none is hidden."""
    choices: Sequence[str] = ()
    """The plain words of its cells' menu."""


def write_workbook(
    rows: Iterable[Sequence[Any]], file: IO[bytes], layout: Sequence[Column] = ()
) -> None:
    """Write a workbook of one sheet, whose first row stays in view."""
    styles = {n: TEXT_STYLE for n, column in enumerate(layout, 1) if column.width}
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as book:
        for name, xml in _fixed_parts().items():
            book.writestr(name, xml)
        with book.open("xl/worksheets/sheet1.xml", "w") as sheet:
            sheet.write(
                f'<worksheet xmlns="{names.SHEET_MAIN_NS}"><sheetViews>'
                '<sheetView workbookViewId="0"><pane ySplit="1" topLeftCell="A2" '
                'activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>'
                f"{_widths(layout)}<sheetData>".encode()
            )
            size = 0
            for number, row in enumerate(rows, 1):
                if number > MAX_ROWS:
                    raise InputError(TOO_MANY)
                cells = (
                    _cell(number, column, value, styles.get(column) or TIME_STYLES.get(type(value)))
                    for column, value in enumerate(row, 1)
                )
                size += sheet.write(f'<row r="{number}">{"".join(cells)}</row>'.encode())
                if size > MAX_UNPACKED:
                    raise InputError("The workbook would unpack to over 1 GB. Write a .tsv file.")
            sheet.write(f"</sheetData>{_menus(layout)}</worksheet>".encode())


def _widths(layout: Sequence[Column]) -> str:
    columns = "".join(
        f'<col min="{n}" max="{n}" width="{width or 10}" customWidth="1" hidden="{not width:d}"/>'
        for n, (width, _) in enumerate(layout, 1)
    )
    return columns and f"<cols>{columns}</cols>"


def _menus(layout: Sequence[Column]) -> str:
    menus = "".join(
        '<dataValidation type="list" allowBlank="1" showErrorMessage="1" '
        f'sqref="{get_column_letter(n)}2:{get_column_letter(n)}{MAX_ROWS}">'
        f'<formula1>"{",".join(choices)}"</formula1></dataValidation>'
        for n, (_, choices) in enumerate(layout, 1)
        if choices
    )
    return menus and f"<dataValidations>{menus}</dataValidations>"


def _fixed_parts() -> dict[str, str]:
    def related(**targets: str) -> str:
        links = (
            f'<Relationship Id="{kind}" Type="{names.REL_NS}/{kind}" Target="{target}"/>'
            for kind, target in targets.items()
        )
        return f'<Relationships xmlns="{names.PKG_REL_NS}">{"".join(links)}</Relationships>'

    styles = "".join(f'<xf numFmtId="{n}" applyNumberFormat="1"/>' for n in TIME_FORMATS.values())
    styles += (
        '<xf numFmtId="49" applyNumberFormat="1" applyAlignment="1">'
        '<alignment vertical="top" wrapText="1"/></xf>'
    )
    return {
        names.ARC_CONTENT_TYPES: f'<Types xmlns="{names.CONTYPES_NS}"><Default Extension="rels" '
        'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
        '<Default Extension="xml" ContentType="application/xml"/>'
        f'<Override PartName="/xl/workbook.xml" ContentType="{names.XLSX}"/>'
        f'<Override PartName="/xl/styles.xml" ContentType="{names.STYLES_TYPE}"/>'
        f'<Override PartName="/xl/worksheets/sheet1.xml" ContentType="{names.WORKSHEET_TYPE}"/>'
        "</Types>",
        "_rels/.rels": related(officeDocument="xl/workbook.xml"),
        "xl/_rels/workbook.xml.rels": related(
            worksheet="worksheets/sheet1.xml", styles="styles.xml"
        ),
        "xl/workbook.xml": f'<workbook xmlns="{names.SHEET_MAIN_NS}" xmlns:r="{names.REL_NS}">'
        "<bookViews><workbookView/></bookViews>"
        '<sheets><sheet name="Segments" sheetId="1" r:id="worksheet"/></sheets></workbook>',
        "xl/styles.xml": f'<styleSheet xmlns="{names.SHEET_MAIN_NS}">'
        '<fonts><font><sz val="11"/><name val="Calibri"/></font></fonts>'
        '<fills><fill><patternFill patternType="none"/></fill>'
        '<fill><patternFill patternType="gray125"/></fill></fills>'
        "<borders><border/></borders><cellStyleXfs><xf/></cellStyleXfs>"
        f'<cellXfs><xf numFmtId="0"/>{styles}</cellXfs>'
        '<cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>',
    }


def _cell(row: int, column: int, value: Any, style: str | None, prefix: str = "") -> str:
    """Return a cell's XML. Text that starts with `=` stays text, and an id keeps its digits.

    `prefix` is that of the sheet's namespace, such as `x:`.
    """
    if column > MAX_COLUMNS:
        raise InputError(TOO_WIDE)
    start = f'<{prefix}c r="{get_column_letter(column)}{row}"'
    if style:
        start += f" s={quoteattr(style)}"
    if value is None or value == "":
        return f"{start}/>" if style else ""
    if type(value) in TIME_FORMATS and getattr(value, "tzinfo", None) is None:
        value = to_excel(value)
    if isinstance(value, bool):
        return f'{start} t="b"><{prefix}v>{value:d}</{prefix}v></{prefix}c>'
    if _fits_as_number(value):
        return f"{start}><{prefix}v>{value}</{prefix}v></{prefix}c>"
    if len(text := str(value)) > MAX_CELL:
        raise InputError(TOO_LONG)
    # An XML parser would read a bare carriage return as a line feed.
    text = escape(TO_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", text), {"\r": "&#13;"})
    return (
        f'{start} t="inlineStr"><{prefix}is><{prefix}t xml:space="preserve">{text}</{prefix}t>'
        f"</{prefix}is></{prefix}c>"
    )


def _fits_as_number(value: Any) -> bool:
    if isinstance(value, float):
        return math.isfinite(value) and not isinstance(value, LongNumber)
    return isinstance(value, int) and abs(value) < MAX_NUMBER


@dataclass(slots=True)
class _Row:
    """Where a row's cells end in the sheet's XML, and the empty cells that it ends with."""

    end: int = 0
    empty: list[tuple[int, int, str | None]] = field(default_factory=list)
    """Each is its column, its offset and its style."""
    cells: list[tuple[int, int, str | None]] = field(default_factory=list)
    """The same of all its cells, in a row that gets a new text."""


class _Layout:
    """The byte offsets in a sheet's XML at which cells can be added."""

    def __init__(self, xml: bytes, replaced: Mapping[tuple[int, int], str]) -> None:
        self.replaced = {row: (column, text) for (row, column), text in replaced.items()}
        self.rows: dict[int, _Row] = {}
        self.last_column = 0
        """The last column that holds a value, a formula or part of a merged cell."""
        self.dimension: tuple[int, str] | None = None
        """The offset and the range of the element that states the sheet's size."""
        self.prefix, self.encoding = "", "utf-8"
        self._open: list[str] = []
        self._number = self._column = 0
        self._parser = expat.ParserCreate()
        self._parser.XmlDeclHandler = self._declared
        self._parser.StartElementHandler, self._parser.EndElementHandler = self._start, self._end
        self._parser.Parse(xml, True)

    def _declared(self, _version: str, encoding: str | None, _standalone: int) -> None:
        self.encoding = (encoding or self.encoding).lower()

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        name, offset = tag.rpartition(":")[2], self._parser.CurrentByteIndex
        self._open.append(name)
        match self._open[1:]:
            case ["sheetData", "row", "c"]:
                place = attributes.get("r")
                self._column = coordinate_to_tuple(place)[1] if place else self._column + 1
                cell = self._column, offset, attributes.get("s")
                self.rows[self._number].empty.append(cell)
                if self._number in self.replaced:
                    self.rows[self._number].cells.append(cell)
            case ["sheetData", "row", "c", part]:
                if part == "f":
                    self._protect(self._number, [self._column], "holds a formula")
                self.rows[self._number].empty.clear()
                self.last_column = max(self.last_column, self._column)
            case ["sheetData", "row"]:
                self._number = int(float(attributes.get("r", self._number + 1)))
                self._column, self.prefix = 0, tag.removesuffix(name)
                self.rows[self._number] = _Row()
            case ["sheetData", "row", "extLst"]:
                self.rows[self._number].end = offset
            case ["mergeCells", "mergeCell"]:
                left, top, right, bottom = range_boundaries(attributes["ref"])
                self.last_column = max(self.last_column, right)
                for row in range(top, bottom + 1) if bottom > top and self.replaced else ():
                    self._protect(row, range(left, right + 1), "is merged with other rows")
            case ["dimension"]:
                self.dimension = offset, attributes.get("ref", "")

    def _protect(self, row: int, columns: Sequence[int], fault: str) -> None:
        if row in self.replaced and (column := self.replaced[row][0]) in columns:
            raise InputError(
                f"The cell {get_column_letter(column)}{row} {fault}, so it cannot take a new "
                "translation. Make it a plain cell, or write a .tsv file."
            )

    def _end(self, _tag: str) -> None:
        if self._open.pop() == "row" and self._open[1:] == ["sheetData"]:
            row = self.rows[self._number]
            row.end = row.end or self._parser.CurrentByteIndex


def write_extended(
    book: zipfile.ZipFile,
    sheet: str,
    rows: Iterable[tuple[int, Sequence[Any]]],
    width: int,
    file: IO[bytes],
    plain: bool,
    replaced: Mapping[tuple[int, int], str],
) -> None:
    """Copy the workbook, with each numbered row's `width` values to the right of all that the part
    named `sheet` holds. `plain` makes it an .xlsx, which may hold no macros and is no template.
    `replaced` has new texts by row and column, at most one a row."""
    xml = book.read(sheet)
    layout = _Layout(xml, replaced)
    if layout.encoding != "utf-8" or b"\0" in xml[:4]:
        raise InputError("The workbook's sheet is not stored as UTF-8. Save it again in Excel.")
    if layout.last_column + width > MAX_COLUMNS:
        raise InputError(TOO_WIDE)
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as copy:
        copy.comment = book.comment
        for name in dict.fromkeys(book.namelist()):
            if plain and "vbaProject" in name:
                continue
            with copy.open(name, "w") as part:
                if name == sheet:
                    part.writelines(_spliced(xml, layout, rows, width))
                elif plain and name.endswith((names.ARC_CONTENT_TYPES, "workbook.xml.rels")):
                    part.write(_without_macros(book.read(name)))
                else:
                    with book.open(name) as original:
                        shutil.copyfileobj(original, part)


def _spliced(
    xml: bytes, layout: _Layout, rows: Iterable[tuple[int, Sequence[Any]]], width: int
) -> Iterator[bytes]:
    first, last, done = layout.last_column + 1, layout.last_column + width, 0
    if layout.dimension:  # Some readers, such as openpyxl, read nothing outside of it.
        offset, old = layout.dimension
        columns = [last, *(row.empty[-1][0] for row in layout.rows.values() if row.empty)]
        new = f"A1:{get_column_letter(max(columns))}{max(layout.rows)}"
        done = xml.index(b">", offset)
        yield xml[:offset] + re.sub(
            rf"""["']{re.escape(old)}["']""".encode(), f'"{new}"'.encode(), xml[offset:done]
        )
    for number, values in rows:
        row = layout.rows[number]
        # Empty cells in our columns hold only a style, such as a border, which ours take over.
        start = next((offset for column, offset, _ in row.empty if column >= first), row.end)
        end = next((offset for column, offset, _ in row.empty if column > last), row.end)
        styles = {column: style for column, _, style in row.empty}
        cells = (
            _cell(number, column, value, styles.get(column), layout.prefix)
            for column, value in enumerate(values, first)
        )
        if number in layout.replaced:
            column, text = layout.replaced[number]
            begins = next((offset for at, offset, _ in row.cells if at >= column), row.end)
            style = next((style for at, _, style in row.cells if at == column), None)
            yield xml[done:begins] + _cell(number, column, text, style, layout.prefix).encode()
            done = next((offset for at, offset, _ in row.cells if at > column), row.end)
        if start < done:
            raise InputError("The workbook's rows are out of order. Save it again in Excel.")
        yield xml[done:start] + "".join(cells).encode()
        done = end
    yield xml[done:]


def _without_macros(xml: bytes) -> bytes:
    """Return a workbook's list of content types or relationships, as an .xlsx has it."""
    others = (names.XLSM, names.XLTM, names.XLTX)
    if not any(word.encode() in xml for word in ("vbaProject", *others)):
        return xml
    root = ElementTree.fromstring(xml)
    namespace, _, tag = root.tag[1:].partition("}")
    plain = ElementTree.Element(tag, xmlns=namespace)
    for entry in root:
        if entry.get("ContentType") in others:
            entry.set("ContentType", names.XLSX)
        if not any("vbaProject" in entry.get(key, "") for key in ("PartName", "Target")):
            ElementTree.SubElement(plain, entry.tag.partition("}")[2], entry.attrib)
    written: bytes = ElementTree.tostring(plain, "utf-8")
    return written
