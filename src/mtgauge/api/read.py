"""`mtgauge.read`: files to segments."""

import logging
import os
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from mtgauge.api.arguments import check_keywords
from mtgauge.checks.language import is_language
from mtgauge.errors import InputError
from mtgauge.files import PathLike
from mtgauge.formats.columns import Wanted
from mtgauge.formats.inputs import Input, ReadOptions
from mtgauge.formats.lines import plain_lines, read_lines
from mtgauge.formats.read import is_localisation, read_file
from mtgauge.formats.text import InputFile
from mtgauge.languages import Pair, standard_tag
from mtgauge.segments import Role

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
    from mtgauge.formats.localisation.aligned import as_systems, with_references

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
