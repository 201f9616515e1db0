"""Chooses the reader for a file."""

import re

from mtgauge.errors import InputError
from mtgauge.formats.columns import Wanted
from mtgauge.formats.declared import opening
from mtgauge.formats.delimited import read_delimited
from mtgauge.formats.inputs import Input
from mtgauge.formats.jsonl import read_json
from mtgauge.formats.text import InputFile
from mtgauge.formats.xml import root_name

LOCALISATION = {
    **dict.fromkeys((".xlf", ".xliff", ".sdlxliff", ".mxliff", ".mqxliff"), "xliff"),
    **{".tmx": "tmx", ".po": "po", ".pot": "po"},
}
MARKUP = (".xml", ".html", ".htm", ".xhtml", ".svg", ".xls")
"""Under these names, a file that begins with an element is no table of tagged text."""
PO = re.compile(r'(?:\s*+#.*+)*+\s*+(?:msgctxt|msgid)[ \t]*"')


def is_parquet(file: InputFile) -> bool:
    """Text may begin with the same four letters, but not with a control character after them."""
    return file.suffix == ".parquet" or file.head().startswith(b"PAR1\x15")


def localisation_format(file: InputFile) -> str | None:
    """xliff, tmx or po."""
    if is_parquet(file):
        return None
    root = root_name(file)
    if root in ("xliff", "tmx"):
        return root
    return "po" if PO.match(opening(file)) else LOCALISATION.get(file.suffix)


def is_localisation(file: InputFile) -> bool:
    return localisation_format(file) is not None


def read_file(file: InputFile, wanted: Wanted) -> Input:
    """Read a file that holds whole segments. Its content decides where its name does not."""
    if is_parquet(file):
        from mtgauge.formats.parquet import ParquetTable

        return ParquetTable(file).read(wanted)
    head, root = file.head(), root_name(file)
    if head.startswith(b"PK\x03\x04"):
        from mtgauge.formats.workbook import read_workbook

        return read_workbook(file, wanted)
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(
            f"{file.name} is an old or encrypted workbook, or an old Word document. "
            "Save a workbook as plain .xlsx."
        )
    file.check_is_text()
    if not opening(file).strip() and not any(map(str.strip, file.lines())):
        raise InputError(f"{file.name} has no segments: it is empty.")
    if form := localisation_format(file):
        from mtgauge.formats.localisation import po, tmx, xliff

        if form != "po" and root and root != form:
            raise InputError(f"{file.name} is not {form.upper()}: it begins with <{root}>.")
        readers = {"xliff": xliff.read_xliff, "tmx": tmx.read_tmx, "po": po.read_po}
        return readers[form](file, wanted)
    if root == "dataset":
        from mtgauge.formats.wmt_xml import read_wmt_input

        return read_wmt_input(file, wanted)
    if root and file.suffix in MARKUP:
        raise InputError(f"{file.name} is not XLIFF, TMX or WMT's XML: it begins with <{root}>.")
    first = next((line.lstrip() for line in file.lines() if line.strip()), "")
    json_like = first.startswith(("{", "[")) and file.suffix not in (".csv", ".tsv")
    if json_like or file.suffix in (".jsonl", ".ndjson", ".json"):
        return read_json(file, wanted)
    return read_delimited(file, wanted)
