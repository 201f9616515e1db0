"""Chooses the reader for a file."""

from mtgauge.errors import InputError
from mtgauge.formats.columns import Wanted
from mtgauge.formats.delimited import read_delimited
from mtgauge.formats.inputs import Input
from mtgauge.formats.jsonl import read_json
from mtgauge.formats.text import InputFile


def read_file(file: InputFile, wanted: Wanted) -> Input:
    """Read a file that holds whole segments. Its content decides where its name does not."""
    head = file.head()
    if head.startswith(b"PK\x03\x04"):
        from mtgauge.formats.workbook import read_workbook

        return read_workbook(file, wanted)
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{file.name} is an old or encrypted workbook. Save it as plain .xlsx.")
    first = next((line.lstrip() for line in file.lines() if line.strip()), "")
    json_like = first.startswith(("{", "[")) and file.suffix not in (".csv", ".tsv")
    if json_like or file.suffix in (".jsonl", ".ndjson", ".json"):
        return read_json(file, wanted)
    return read_delimited(file, wanted)
