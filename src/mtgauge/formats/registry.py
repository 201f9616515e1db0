"""The table of file formats. A new format is one module of this package, and one row here.

A format's module is imported only when a file needs it. It has `read(file, needs)`, which checks
the whole file and returns an `Input`. A table's module also has `write(records, form, output)`. A
localisation file is only ever written back, through the `original` of its input, and its module
also has `pieces(file, needs)`, which parses it once. The module of a monolingual format has only
`Messages`, its subclass of `resources.messages.Resource`.
"""

import importlib
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from mtgauge.formats.text import InputFile


@dataclass(frozen=True)
class Format:
    name: str
    """What `--format` calls it."""
    title: str
    """What messages call it."""
    kind: Literal["table", "localisation", "read-only"]
    """Any input can be written as a table, and a localisation file only as itself."""
    module: str
    media_type: str
    suffixes: tuple[str, ...] = ()
    root: str | None = None
    """The first element of a format that is XML, by which a file is recognised."""
    recognise: "Callable[[InputFile], bool] | None" = None
    """Tells whether a file is of this format, whatever its suffix says."""
    packed: bool = False
    """Whether it is compressed binary data, rather than text."""
    monolingual: bool = False
    """Whether a file holds one language, and is paired with the source's file."""
    multilingual: bool = False
    """Whether a file may hold many target languages, which its module's `languages` lists."""
    holds_notes: bool = True
    """Whether a file has a place for scores and remarks."""

    def load(self) -> ModuleType:
        return importlib.import_module(f"mtgauge.formats.{self.module}")

    def matches(self, file: "InputFile") -> bool:
        if self.recognise:
            return self.recognise(file)
        return self.root is not None and self.root == file.root


def is_parquet(file: "InputFile") -> bool:
    # Text may begin with the same four letters, but not with a control character after them.
    return file.suffix == ".parquet" or file.head.startswith(b"PAR1\x15")


def _is_zip(file: "InputFile") -> bool:
    return file.head.startswith(b"PK\x03\x04")


def _is_po(file: "InputFile") -> bool:
    return bool(re.match(r'(?:\s*+#.*+)*+\s*+(?:msgctxt|msgid)[ \t]*"', file.opening))


def _is_named_json(file: "InputFile") -> bool:
    # This is no suffix of the row's, since a .json file must not be written as JSON Lines.
    return file.suffix == ".json"


def _is_json_messages(file: "InputFile") -> bool:
    """Tell one JSON object from JSON Lines, in which the next line begins another."""
    is_object = re.match(r"(?s)(?:\s++|//[^\r\n]*+|/\*.*?\*/)*+(?:\{|\Z)", file.opening)
    is_lines = re.match(r"\s*+\{.*\}[ \t]*+[\r\n]\s*+\{", file.opening)
    return file.suffix in (".json", ".arb") and bool(is_object) and not is_lines


def _app_format(name: str, title: str, module: str, *suffixes: str, **more: Any) -> Format:
    more = {"monolingual": True, "holds_notes": False} | more
    return Format(name, title, "localisation", module, "text/plain", suffixes, **more)


_ROWS = (
    Format(
        "parquet",
        "Parquet",
        "table",
        "parquet",
        "application/vnd.apache.parquet",
        suffixes=(".parquet",),
        recognise=is_parquet,
        packed=True,
    ),
    Format(
        "xlsx",
        "A workbook",
        "table",
        "workbook",
        "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
        suffixes=(".xlsx",),
        recognise=_is_zip,
        packed=True,
    ),
    Format(
        "xliff",
        "XLIFF",
        "localisation",
        "bilingual.xliff",
        "application/xliff+xml",
        suffixes=(".xlf", ".xliff", ".sdlxliff", ".mxliff", ".mqxliff"),
        root="xliff",
    ),
    Format(
        "tmx",
        "TMX",
        "localisation",
        "bilingual.tmx",
        "application/x-tmx+xml",
        suffixes=(".tmx",),
        root="tmx",
        multilingual=True,
    ),
    Format(
        "po",
        "PO",
        "localisation",
        "bilingual.po",
        "text/x-gettext-translation",
        suffixes=(".po", ".pot"),
        recognise=_is_po,
    ),
    _app_format(
        "json-messages", "JSON", "resources.json", ".json", ".arb", recognise=_is_json_messages
    ),
    _app_format("android", "Android XML", "resources.android", ".xml", root="resources"),
    _app_format("strings", "Apple's strings", "resources.apple", ".strings"),
    _app_format(
        "xcstrings",
        "a string catalog",
        "resources.xcstrings",
        ".xcstrings",
        monolingual=False,
        multilingual=True,
    ),
    _app_format("properties", "Java properties", "resources.properties", ".properties"),
    _app_format("yaml", "YAML", "resources.yaml", ".yml", ".yaml"),
    _app_format("resx", "RESX", "resources.resx", ".resx", ".resw"),
    _app_format("qt", "Qt's TS", "bilingual.qt", ".ts", root="TS", monolingual=False),
    _app_format("fluent", "Fluent", "resources.fluent", ".ftl"),
    _app_format("srt", "SRT", "resources.subtitles", ".srt"),
    _app_format("webvtt", "WebVTT", "resources.subtitles", ".vtt"),
    Format("wmt-xml", "WMT's XML", "read-only", "wmt", "application/xml", root="dataset"),
    Format(
        "jsonl",
        "JSON Lines",
        "table",
        "jsonl",
        "application/x-ndjson",
        suffixes=(".jsonl", ".ndjson"),
        recognise=_is_named_json,
    ),
    Format("tsv", "TSV", "table", "delimited", "text/tab-separated-values", (".tsv",)),
    Format("csv", "CSV", "table", "delimited", "text/csv", (".csv",)),
)
FORMATS = {row.name: row for row in _ROWS}
"""The formats by name, in the order in which they are tried."""
AMBIGUOUS = (".json", ".xml", ".ts", ".arb")
"""These suffixes name no format by themselves. The last two are language codes as well."""
BY_SUFFIX = {suffix: row for row in _ROWS for suffix in row.suffixes if suffix not in AMBIGUOUS}
TABLES = tuple(row.name for row in _ROWS if row.kind == "table")
LOCALISATION = tuple(row.name for row in _ROWS if row.kind == "localisation")
ANNOTATED = tuple(name for name in LOCALISATION if FORMATS[name].holds_notes)
"""The localisation formats that results can be written into."""


def format_of(file: "InputFile") -> Format | None:
    """Return the format that the file's content shows, or else the one that its suffix names."""
    # Programs that export text for Excel often give it a workbook's suffix.
    named = None if (row := BY_SUFFIX.get(file.suffix)) and row.packed else row
    return next((row for row in FORMATS.values() if row.matches(file)), named)


def is_localisation(file: "InputFile") -> bool:
    return (row := format_of(file)) is not None and row.kind == "localisation"


def is_monolingual(file: "InputFile") -> bool:
    return (row := format_of(file)) is not None and row.monolingual


def titles(names: Iterable[str]) -> str:
    """List formats for a message: "XLIFF, TMX or PO"."""
    *others, last = (FORMATS[name].title for name in names)
    return f"{', '.join(others)} or {last}" if others else last
