"""A file in a request's body. Its name is only ever shown, and never becomes part of a path."""

import zipfile
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, ConfigDict, Field

from mtgauge.core.segments import Role
from mtgauge.formats.inputs import Input, ReadOptions
from mtgauge.formats.read import read_file
from mtgauge.formats.registry import FORMATS, LOCALISATION, TABLES, is_parquet
from mtgauge.formats.tables import Needs
from mtgauge.formats.text import InputFile
from mtgauge.server.admission import Refusal
from mtgauge.server.messages import Label, PairName, Threshold
from mtgauge.server.options import ServeOptions

MEDIA_TYPES = {"html": "text/html", "bundle": "application/json"} | {
    name: FORMATS[name].media_type for name in (*TABLES, *LOCALISATION) if name != "parquet"
}
if TYPE_CHECKING:
    AnswerFormat = str
else:  # The schema takes its choices from this type.
    AnswerFormat = Literal[tuple(MEDIA_TYPES)]
UNPACKED = 4
"""How many times the largest body a packed file may unpack to."""
LINES = 100
"""How many lines a file may have for each segment that a request may have."""


class FileQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: Label = Field("the file", description="For the title, and its extension for the kind.")
    format: AnswerFormat = "html"
    threshold: Threshold | None = Field(None, description="In place of the server's policy.")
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
    ticket: Label | None = Field(None, description="Any text, by which to ask for its progress.")


def read_upload(
    path: Path, query: FileQuery, needs: Collection[Role], pair: str | None, limits: ServeOptions
) -> Input:
    """`path` holds the body, and `pair` is the operator's."""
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
    file.name, file.suffix = name, PurePosixPath(name.lower().removesuffix(".gz")).suffix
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
