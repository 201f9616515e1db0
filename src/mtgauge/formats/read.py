"""The one way from files to segments: it opens them, and hands each to its format's reader."""

import logging
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from mtgauge.core.errors import InputError, option
from mtgauge.core.files import PathLike
from mtgauge.core.languages import Pair, agree, standard_tag
from mtgauge.core.segments import Role
from mtgauge.formats.inputs import NO_FILES, USUAL_READING, Files, Input, ReadOptions
from mtgauge.formats.lines import Aligned, align, plain_lines, read_lines
from mtgauge.formats.named import is_named_set, open_named_set
from mtgauge.formats.registry import (
    FORMATS,
    Format,
    format_of,
    is_localisation,
    is_monolingual,
    titles,
)
from mtgauge.formats.tables import ColumnError, Needs
from mtgauge.formats.text import InputFile

if TYPE_CHECKING:
    from mtgauge.formats.bilingual.content import UnitSegment
    from mtgauge.formats.resources.messages import Key

MARKUP = (".xml", ".html", ".htm", ".xhtml", ".svg", ".xls")
"""Under these names, a file that begins with an element is no table of tagged text."""
STRUCTURED = (".json", ".xml", ".stringsdict", ".plist", ".toml", ".ini")
"""Under these names, a file that begins with a bracket has keys, and its lines are no segments."""

log = logging.getLogger(__name__)


def read_input(
    file: PathLike | None,
    files: Files = NO_FILES,
    options: ReadOptions = USUAL_READING,
    needs: Collection[Role] = ("source", "translation"),
    columns: Sequence[str] = (),
) -> Input:
    """Read and check one `file` of whole segments, or line-aligned `files`.

    A table must have the sides in `needs`, and the `columns`. A folder of Parquet files is one
    table. A localisation file may have references in `files`. `file` may also name a test set,
    such as `wmt22`, whose translations are then in `files`, or else the submitted ones.
    """
    needed = Needs(needs, columns, options)
    if is_named_set(file):
        named = open_named_set(str(file), options)
        opened = named.opened | open_files(files.paths, options)
        return read_opened(None, named.complete(files, needs), opened, needed)
    if not files.paths and (folder := parquet_folder(file)):
        from mtgauge.formats.parquet import ParquetTable

        table = ParquetTable(folder)
        return replace(table.read(needed), encoding=options.encoding).with_files(*table.files)
    return read_opened(file, files, open_files([file, *files.paths], options), needed)


def open_files(paths: Iterable[PathLike | None], options: ReadOptions) -> dict[PathLike, InputFile]:
    """Open each file once, since a pipe cannot be opened again."""
    given = [path for path in paths if path is not None]
    if given.count("-") > 1:
        raise InputError("Only one file can come from standard input.")
    return {path: InputFile(path, options.encoding) for path in dict.fromkeys(given)}


def read_opened(
    file: PathLike | None, files: Files, opened: dict[PathLike, InputFile], needs: Needs
) -> Input:
    """Do as `read_input`, with what `open_files` gave."""
    # A localisation file is whole wherever it is named: alone, as a translation, or as the source.
    source = [] if files.source is None else [files.source]
    whole = [file] if file is not None else files.translation or source
    mains = [opened[path] for path in whole]
    references = [opened[path] for path in files.reference]
    if any(map(is_monolingual, [*mains, *(opened[path] for path in source)])) and (
        file is None or files.paths
    ):
        return _read_paired(file, files, opened, needs)
    if any(map(is_localisation, mains)):
        if len(opened) > len({*mains, *references}):
            raise InputError(
                f"{whole[0]} holds its own sources. Only {option('reference')} can go with it."
            )
        segments = _read_localised(mains, references, needs)
    elif (file is None) == (not files.paths):
        raise InputError(
            "Give either one file, or line-aligned files with "
            f"{option('source')} and {option('translation')}."
        )
    elif file is not None:
        segments = read_file(opened[file], needs)
    else:
        segments = _read_aligned(files, opened, needs)
    return replace(
        segments,
        files=tuple(one.snapshot.path for one in opened.values()),
        snapshot=mains[0].snapshot if segments.original and not segments.with_target else None,
        encoding=needs.options.encoding,
    )


def read_file(file: InputFile, needs: Needs) -> Input:
    """Read a file that holds whole segments, in whichever format it is."""
    format = format_of(file)
    if not (format and format.packed):
        format = _text_format(file, format)
    if format.monolingual:
        return _read_alone(file, needs)
    segments: Input = format.load().read(file, needs)
    segments = replace(segments, format=segments.format or format)
    if any("verdict" in column for column in segments.columns):
        from mtgauge.formats.verdicts import as_saved

        return as_saved(segments)
    return segments


def stream_messages(
    file: InputFile,
    source: InputFile | None = None,
    options: ReadOptions = USUAL_READING,
    keys: "Collection[Key] | None" = None,
) -> Iterator["UnitSegment"]:
    """Yield every message of a localisation file in one pass, and log nothing.

    A file that holds one language needs its `source`, which is parsed once however many files it
    serves. The keys that the source lacks come last, as left over. `keys` narrows such a pair of
    files to those messages.
    """
    from mtgauge.formats.bilingual.units import stream_units

    if source and (is_monolingual(source) or is_monolingual(file)):
        from mtgauge.formats.resources.pairing import pair_files

        return stream_units(
            file.name, [pair_files(source, file, options, keys=keys).with_left_over()]
        )
    format = format_of(file)
    if not format or format.kind != "localisation":
        raise InputError(f"{file.name} is not a localisation file of a known format.")
    if format.monolingual:
        raise _lacks_source(file)
    needs = Needs(["source"], (), options)
    return stream_units(file.name, _text_format(file, format).load().pieces(file, needs))


def pairs_in(file: InputFile, source_language: str = "en") -> list[Pair]:
    """Return the pairs of a format that holds many languages in one file, and none for any other.

    `source_language` serves for a file that names none.
    """
    format = format_of(file)
    if not format or not format.multilingual:
        return []
    source, tags = _text_format(file, format).load().languages(file)
    source = source or source_language
    return [Pair(source, tag) for tag in tags if not agree(tag, source)]


def parquet_folder(file: PathLike | None) -> Path | None:
    if not file or file == "-" or not (folder := Path(file)).is_dir():
        return None
    return folder if any(folder.rglob("*.parquet")) else None


def _text_format(file: InputFile, format: Format | None) -> Format:
    """Refuse what cannot be of its `format`. Text that has none is taken for a table."""
    if file.head.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(
            f"{file.name} is an old or encrypted workbook, or an old Word document. "
            "Save a workbook as plain .xlsx."
        )
    file.check_is_text()
    if not file.opening.strip() and not file.first_line():
        raise InputError(f"{file.name} has no segments: it is empty.")
    if format and format.root and file.root not in (None, format.root):
        raise InputError(f"{file.name} is not {format.title}: it begins with <{file.root}>.")
    if not format and file.root and file.suffix in MARKUP:
        known = titles(name for name, row in FORMATS.items() if row.root)
        raise InputError(f"{file.name} is not {known}: it begins with <{file.root}>.")
    return format or FORMATS["jsonl" if file.first_line().startswith(("{", "[")) else "tsv"]


def _read_localised(files: list[InputFile], references: list[InputFile], needs: Needs) -> Input:
    from mtgauge.formats.bilingual.parallel import as_systems, with_references

    if others := [file.name for file in files if not is_localisation(file)]:
        raise InputError(f"{others[0]} is not a localisation file, as the other translations are.")
    sides = replace(needs, columns=())
    texts = [read_file(file, sides) if is_localisation(file) else file for file in references]
    return as_systems([with_references(read_file(file, needs), texts) for file in files])


def _read_alone(file: InputFile, needs: Needs) -> Input:
    """Read a file of one language that came with no other, which only a source may do."""
    from mtgauge.formats.layouts import language_in
    from mtgauge.formats.resources.pairing import read_pair

    if file.suffix == ".json" and len(list(islice(filter(str.strip, file.lines()), 2))) == 1:
        with suppress(ColumnError):  # One object on one line is JSON Lines too.
            table: Input = FORMATS["jsonl"].load().read(file, needs)
            return replace(table, format=FORMATS["jsonl"])
    asked, named = needs.options.languages, language_in(file.name)
    is_target = asked and named and agree(named, asked.target) and not agree(named, asked.source)
    if is_target or set(needs.roles) != {"source"}:
        raise _lacks_source(file)
    return read_pair(file, None, needs)


def _lacks_source(file: InputFile) -> InputError:
    return InputError(
        f"{file.name} holds one language. Give the source language's file as well, with "
        f"{option('source')}: the two are paired by key."
    )


def _read_paired(
    file: PathLike | None, files: Files, opened: dict[PathLike, InputFile], needs: Needs
) -> Input:
    """Read files of one language each. With no source, the first reference gives the keys."""
    from mtgauge.formats.bilingual.parallel import as_systems, with_keyed_references
    from mtgauge.formats.resources.pairing import read_pair

    targets = [opened[path] for path in (file, *files.translation) if path is not None]
    references = [opened[path] for path in files.reference]
    if files.documents is not None:
        raise InputError(f"{option('documents')} is for line-aligned files, not for an app's.")
    if files.source is None and not references:
        raise _lacks_source(next(filter(is_monolingual, targets)))
    source = references[0] if files.source is None else opened[files.source]
    if not targets:
        segments = _read_alone(source, needs)
    else:
        sides, has_source = replace(needs, columns=()), files.source is not None
        texts = [read_pair(source, reference, sides, has_source) for reference in references]
        systems = [read_pair(source, target, needs, has_source) for target in targets]
        segments = as_systems([with_keyed_references(one, texts, has_source) for one in systems])
    paths = tuple(one.snapshot.path for one in opened.values())
    return replace(segments, files=paths, encoding=needs.options.encoding)


def check_plain_lines(files: Collection[InputFile]) -> None:
    """Refuse a file that is given as one of line-aligned files, and has a structure of its own."""
    if whole := [file.name for file in files if is_localisation(file)]:
        raise InputError(f"{whole[0]} is a localisation file, so the translations must be one too.")
    for file in files:
        if file.suffix in STRUCTURED and file.opening.lstrip().startswith(("[", "{", "<?xml")):
            raise InputError(
                f"{file.name} is not a text with one segment a line, nor an app's file of a known "
                "format, and cannot be paired by line. Convert it to XLIFF or to a table."
            )


def align_opened(files: Files, opened: dict[PathLike, InputFile]) -> Aligned:
    """Check line-aligned `files`, with what `open_files` gave."""
    check_plain_lines(opened.values())
    source, documents = (None if p is None else opened[p] for p in (files.source, files.documents))
    translations = [opened[path] for path in files.translation]
    return align(source, translations, [opened[path] for path in files.reference], documents)


def _read_aligned(files: Files, opened: dict[PathLike, InputFile], needs: Needs) -> Input:
    aligned, pair = align_opened(files, opened), needs.options.languages
    if not pair and "source" in needs.roles and files.source and len(files.translation) == 1:
        pair = _pair_in_names(opened[files.source], opened[files.translation[0]])
    return read_lines(aligned, pair)


def _pair_in_names(source: InputFile, translation: InputFile) -> Pair | None:
    """Return de-en for `news.de` and `news.en`, if the text agrees: `.mt` is seldom Maltese."""
    from mtgauge.core.identify import is_language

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
