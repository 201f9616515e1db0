"""`mtgauge.read`: files to segments."""

import logging
import os
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from mtgauge.core.errors import InputError
from mtgauge.core.files import PathLike
from mtgauge.core.identify import is_language
from mtgauge.core.languages import Pair, standard_tag
from mtgauge.core.options import check_keywords
from mtgauge.core.segments import Role
from mtgauge.formats.delimited import read_delimited
from mtgauge.formats.inputs import Input, ReadOptions
from mtgauge.formats.jsonl import read_json
from mtgauge.formats.lines import plain_lines, read_lines
from mtgauge.formats.tables import Wanted
from mtgauge.formats.text import InputFile, opening
from mtgauge.formats.xml import root_name

# Chooses the reader for a file.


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
        from mtgauge.formats.bilingual import po, tmx, xliff

        if form != "po" and root and root != form:
            raise InputError(f"{file.name} is not {form.upper()}: it begins with <{root}>.")
        readers = {"xliff": xliff.read_xliff, "tmx": tmx.read_tmx, "po": po.read_po}
        return readers[form](file, wanted)
    if root == "dataset":
        from mtgauge.formats.wmt import read_wmt_input

        return read_wmt_input(file, wanted)
    if root and file.suffix in MARKUP:
        raise InputError(f"{file.name} is not XLIFF, TMX or WMT's XML: it begins with <{root}>.")
    first = next((line.lstrip() for line in file.lines() if line.strip()), "")
    json_like = first.startswith(("{", "[")) and file.suffix not in (".csv", ".tsv")
    if json_like or file.suffix in (".jsonl", ".ndjson", ".json"):
        return read_json(file, wanted)
    return read_delimited(file, wanted)


Paths = PathLike | Sequence[PathLike]
log = logging.getLogger(__name__)


def read(
    file: PathLike | None = None,
    *,
    source: PathLike | None = None,
    translation: Paths = (),
    reference: Paths = (),
    documents: PathLike | None = None,
    needs: Collection[Role] = ("source", "translation"),
    columns: Sequence[str] = (),
    **options: Any,
) -> Input:
    """Read and check one `file` of whole segments, or line-aligned files.

    The file is a table, XLIFF, TMX or PO; the last three may have a `reference` file beside them.
    A folder of Parquet files is one table.
    A table must have the sides in `needs` and the `columns` named. `options` are those of
    `ReadOptions`, such as `pair="en-de"`. The result can stand for the lists in any function.
    """
    check_keywords(read, options, ReadOptions)
    how = ReadOptions(**options)
    translations, references = _listed(translation), _listed(reference)
    paths = [path for path in (source, documents, *translations, *references) if path is not None]
    if [file, *paths].count("-") > 1:
        raise InputError("Only one file can come from standard input.")
    wanted = Wanted(needs, columns, how)
    if not paths and (folder := parquet_folder(file)):
        from mtgauge.formats.parquet import ParquetTable

        table = ParquetTable(folder)
        return _from(table.read(wanted), list(table.files), None, how)
    opened = {path: InputFile(path, how.encoding) for path in (file, *paths) if path is not None}
    # A localisation file is whole wherever it is named: alone, after -t, or after -s.
    whole = [file] if file is not None else translations or _listed(source or ())
    if any(is_localisation(opened[path]) for path in whole):
        if len(opened) > len({*whole, *references}):
            raise InputError(f"{whole[0]} holds its own sources. Only -r can go with it.")
        found = _localised([opened[p] for p in whole], [opened[p] for p in references], wanted)
        others = [path for path in opened if path != whole[0] or not found.native]
        return _from(found, others, opened[whole[0]] if found.native else None, how)
    if (file is None) == (not paths):
        raise InputError("Give either one file, or line-aligned files with -s and -t.")
    if file is not None:
        found = read_file(opened[file], wanted)
        if found.form or found.native:
            return _from(found, [], opened[file], how)
        return _from(found, [file], None, how)
    if mixed := [one.name for one in opened.values() if is_localisation(one)]:
        raise InputError(f"{mixed[0]} is a localisation file, so the translations must be one too.")
    pair = how.languages
    if not pair and "source" in needs and source and len(translations) == 1:
        pair = _pair_in_names(opened[source], opened[translations[0]])
    found = read_lines(
        None if source is None else opened[source],
        [opened[path] for path in translations],
        [opened[path] for path in references],
        None if documents is None else opened[documents],
        pair,
    )
    return _from(found, paths, None, how)


def _from(
    found: Input, others: Sequence[PathLike], own: InputFile | None, how: ReadOptions
) -> Input:
    """Add where the input came from. `own` is the file that its results may go back into."""
    snapshot = own.snapshot if own else None
    files = (snapshot.path,) if snapshot else ()
    found = replace(found, files=files, beside=(), snapshot=snapshot, encoding=how.encoding)
    return found.with_files(*others)


def parquet_folder(file: PathLike | None) -> Path | None:
    is_folder = file not in (None, "-", "") and Path(str(file)).is_dir()
    return Path(str(file)) if is_folder and any(Path(str(file)).rglob("*.parquet")) else None


def _localised(files: list[InputFile], references: list[InputFile], wanted: Wanted) -> Input:
    from mtgauge.formats.bilingual.units import as_systems, with_references

    if mixed := [file.name for file in files if not is_localisation(file)]:
        raise InputError(f"{mixed[0]} is not XLIFF, TMX or PO, as the other translations are.")
    sides = Wanted(wanted.roles, (), wanted.options)
    read = [read_file(file, sides) if is_localisation(file) else file for file in references]
    return as_systems([with_references(read_file(file, wanted), read) for file in files])


def _listed(paths: Paths) -> list[PathLike]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def _pair_in_names(source: InputFile, translation: InputFile) -> Pair | None:
    """de-en for `news.de` and `news.en`, if the text bears it out: `.mt` is seldom Maltese."""
    tags = []
    for file in (source, translation):
        if len(file.suffix) != 3 or not (tag := standard_tag(file.suffix[1:])):
            return None
        verdicts = [is_language(line, tag) for line in islice(plain_lines(file), 50)]
        if 2 * verdicts.count(True) < max(1, verdicts.count(False)):
            return None
        tags.append(tag)
    log.info("The files' names give the language pair %s.", Pair(*tags))
    return Pair(*tags)
