"""A file in a request's body: the parameters that say how to read it, and its limits.

The file's name is only ever shown, and never becomes part of a path.
"""

import re
import zipfile
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, ConfigDict, Field

from mtgauge.checks.options import CheckOptions
from mtgauge.core.errors import as_flag, as_keyword
from mtgauge.core.files import suffix_of
from mtgauge.core.segments import Role
from mtgauge.formats.inputs import Input, ReadOptions
from mtgauge.formats.read import read_file
from mtgauge.formats.registry import ANNOTATED, FORMATS, TABLES, is_parquet
from mtgauge.formats.tables import Needs
from mtgauge.formats.text import InputFile
from mtgauge.scoring.options import MetricOptions
from mtgauge.server.admission import Refusal
from mtgauge.server.messages import Label, PairName, Threshold
from mtgauge.server.options import ServeOptions


@dataclass(frozen=True)
class Control:
    """A parameter of `/v1/file` on the page. It is a text field unless it is a box or a menu."""

    name: str
    label: str
    ticked: str | None = None
    """The value that a box sends."""
    choices: tuple[str, ...] = ()


READING = (
    Control("sheet", "Sheet"),
    Control("encoding", "Encoding"),
    Control("source_column", "Source column"),
    Control("translation_column", "Translation column"),
    Control("reference_column", "Reference column"),
    Control("document_column", "Document column"),
    Control("delimiter", "Delimiter"),
    Control("quoting", "Quoting", choices=("csv", "none")),
    Control("header", "No header", ticked="false"),
    Control("fuzzy", "Score fuzzy entries", ticked="true"),
)
LABELS = {control.name: control.label for control in READING}
LABELS |= {"pair": "Language pair", "threshold": "Accept from score"}
SERVER_OPTIONS = {option.name for kind in (MetricOptions, CheckOptions) for option in fields(kind)}
"""Only the operator sets these, with the flags of `mtgauge serve`."""
SIDES = {"sources": "source", "references": "reference", "documents": "document"}
"""A request's segments name these in the singular."""


def as_parameter(name: str, value: object) -> str:
    """Spell an option for a program that calls the service."""
    if name in SERVER_OPTIONS:
        return f"the server's {as_flag(name, value)}"
    return f'"{SIDES[name]}"' if name in SIDES else as_keyword(name, value)


def as_control(name: str, value: object) -> str:
    """Spell an option for a person on the service's page."""
    if name not in LABELS:
        return as_parameter(name, value)
    return f"“{LABELS[name]}”" + ("" if value is None or isinstance(value, bool) else f" {value}")


def format_to_return(segments: Input) -> str:
    """Return the input's format if results can be written into it, and else JSONL."""
    return segments.format.name if segments.format and segments.original else "jsonl"


def returned_name(name: str, form: str, word: str = "scored") -> str:
    """Turn `job.sdlxliff` into `job.scored.sdlxliff`, which its own tool opens."""
    path = PurePosixPath(re.sub(r"(?i)\.gz$", "", name))
    suffix = path.suffix if path.suffix and form != "jsonl" else f".{form}"
    return f"{path.stem}.{word}{suffix}"


MEDIA_TYPES = {"html": "text/html", "bundle": "application/json"} | {
    name: FORMATS[name].media_type for name in (*TABLES, *ANNOTATED) if name != "parquet"
}
if TYPE_CHECKING:
    AnswerFormat = str
else:  # The schema takes its choices from this type.
    AnswerFormat = Literal[tuple(MEDIA_TYPES)]
UNPACKED = 4
"""How many times the largest body a packed file may unpack to."""
LINES = 100
"""How many lines a file may have for each segment that a request may have."""


class ReadQuery(BaseModel):
    """How to read a file."""

    model_config = ConfigDict(extra="forbid")

    name: Label = Field("the file", description="For the title, and its extension for the kind.")
    pair: PairName | None = None
    encoding: Label | None = None
    source_column: Label | None = None
    translation_column: Label | None = None
    reference_column: Label | None = None
    document_column: Label | None = None
    sheet: Label | None = None
    delimiter: Label | None = None
    quoting: Literal["csv", "none"] | None = None
    header: bool = True
    fuzzy: bool = False


class FileQuery(ReadQuery):
    format: AnswerFormat = "html"
    threshold: Threshold | None = Field(None, description="In place of the server's policy.")
    ticket: Label | None = Field(None, description="Any text, by which to ask for its progress.")


def read_upload(
    path: Path, query: ReadQuery, needs: Collection[Role], pair: str | None, limits: ServeOptions
) -> Input:
    """Read the body that `path` holds, or refuse one past the limits. `pair` is the operator's."""
    given = query.model_dump(exclude={"name", "format", "threshold", "ticket"})
    given["pair"] = query.pair or pair
    given["reference_column"] = [query.reference_column] if query.reference_column else []
    reading = ReadOptions(**given)
    _check_bulk(_named(InputFile(path), query.name), limits)
    file = _named(InputFile(path, reading.encoding), query.name)
    segments = read_file(file, Needs(needs, (), reading))
    if len(segments) > limits.max_segments:
        raise Refusal(
            413,
            f"{file.name} has {len(segments):,} segments, and the limit is "
            f"{limits.max_segments:,}. Send it in parts, or use the command line.",
        )
    for segment in segments:
        longest = max(map(len, (segment.source, segment.translation, *segment.references)))
        if longest > limits.max_characters:
            raise Refusal(
                413,
                f"{segment.place} holds {longest:,} characters, and the limit is "
                f"{limits.max_characters:,}.",
            )
    return segments


def _named(file: InputFile, name: str) -> InputFile:
    file.name, file.suffix = name, suffix_of(name)
    return file


def _check_bulk(file: InputFile, limits: ServeOptions) -> None:
    """Refuse, without parsing it, a small body that would take long to read."""
    name, size, lines = file.name, 0, 0
    if is_parquet(file):  # Its own account of its unpacked size may be false.
        raise Refusal(415, f"{name} is Parquet. Score it with the command line.")
    # The reader reports a damaged archive.
    with suppress(Exception), zipfile.ZipFile(file.path) as archive:
        size = sum(part.file_size for part in archive.infolist())
    most_bytes, most_lines = UNPACKED * limits.max_bytes, LINES * limits.max_segments
    for block in file.blocks():
        size, lines = size + len(block), lines + max(block.count(b"\n"), block.count(b"\r"))
        if size > most_bytes:
            raise Refusal(413, f"{name} unpacks to more than {most_bytes:,} bytes. Split it.")
        if lines > most_lines:
            raise Refusal(413, f"{name} has more than {most_lines:,} lines. Split it.")
