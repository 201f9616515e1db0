"""Where results go: standard output or a file, in the format that is asked for or that fits."""

import gzip
import io
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from mtgauge.errors import InputError
from mtgauge.files import PathLike, whole_file
from mtgauge.formats import records
from mtgauge.formats.inputs import Dialect, Input
from mtgauge.formats.records import Row

SUFFIXES = {".jsonl": "jsonl", ".ndjson": "jsonl", ".tsv": "tsv", ".csv": "csv", ".xlsx": "xlsx"}


def output_format(output: PathLike | None, asked: str | None) -> str:
    """The format asked for, or else that of the file's extension, or else TSV."""
    suffix = Path(str(output or "").lower().removesuffix(".gz")).suffix
    if not asked and suffix not in (*SUFFIXES, "", ".txt"):
        raise InputError(
            f"{output} names no known format. End it in {', '.join(SUFFIXES)}, or pass --format."
        )
    chosen = asked or SUFFIXES.get(suffix, "tsv")
    if chosen == "xlsx" and output in (None, "-"):
        raise InputError("A workbook cannot go to standard output. Name a file with -o.")
    return chosen


@contextmanager
def text_output(output: PathLike | None) -> Iterator[TextIO]:
    """UTF-8 text to standard output, or to a file that appears whole; `.gz` packs it."""
    if output is None or output == "-":
        yield sys.stdout
        return
    packed = str(output).lower().endswith(".gz")
    with (
        whole_file(output) as draft,
        draft.open("wb") as file,
        gzip.GzipFile("", "wb", 6, file) if packed else file as binary,
        io.TextIOWrapper(binary, "utf-8", newline="") as text,
    ):
        yield text


def write_rows(
    rows: Iterable[Row], segments: Input, added: Sequence[str], output: PathLike | None, form: str
) -> None:
    """Write the input's records with the `added` columns, as jsonl, tsv, csv or xlsx."""
    own = segments.columns
    if form == "xlsx" and output is not None:
        from mtgauge.formats.workbook import write_workbook

        table = records.cells(rows, own, added)
        with whole_file(output) as draft:
            if segments.extend_workbook:
                segments.extend_workbook((row[len(own) :] for row in table), draft)
            else:
                write_workbook(table, draft)
        return
    with text_output(output) as out:
        if form == "jsonl":
            records.write_jsonl(rows, own, added, out)
        else:
            records.write_delimited(records.cells(rows, own, added), _dialect(segments, form), out)


def _dialect(segments: Input, form: str) -> Dialect:
    """The input's own, where it is of the same kind."""
    if segments.dialect and (segments.dialect.delimiter == "\t") == (form == "tsv"):
        return segments.dialect
    # Excel reads a CSV file as UTF-8 only if it has the mark.
    from_excel = form == "csv" and segments.extend_workbook is not None
    return Dialect("\t" if form == "tsv" else ",", byte_order_mark=from_excel)
