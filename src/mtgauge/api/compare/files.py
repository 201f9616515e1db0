"""The files that `compare` is given become corpora, one a language pair."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from mtgauge.api.read import read
from mtgauge.errors import InputError
from mtgauge.files import PathLike
from mtgauge.formats import systems as readers
from mtgauge.formats.columns import ColumnError, Wanted, unique
from mtgauge.formats.corpus import Corpus, is_asked
from mtgauge.formats.folders import read_folder
from mtgauge.formats.inputs import ReadOptions
from mtgauge.formats.lines import lines_beside
from mtgauge.formats.read import is_localisation, read_file
from mtgauge.formats.text import InputFile
from mtgauge.formats.wmt_xml import is_wmt_xml, read_wmt_xml


def from_files(
    inputs: Sequence[PathLike] = (),
    *,
    source: PathLike | None = None,
    translation: Sequence[PathLike] = (),
    reference: Sequence[PathLike] = (),
    documents: PathLike | None = None,
    names: Sequence[str] = (),
    systems: Sequence[str] = (),
    system_column: str | None = None,
    labels: Sequence[str] = (),
    **options: Any,
) -> list[Corpus]:
    """`inputs` are folders, tables or WMT XML files. Line-aligned files may add to them.

    `options` are those of `ReadOptions`.
    """
    how = ReadOptions(**options)
    if names and (len(names) != len(translation) or len(set(names)) < len(names)):
        raise InputError(f"--names must give {len(translation)} distinct names: one for each -t.")
    beside = [path for path in (source, documents, *reference, *translation) if path is not None]
    if [*inputs, *beside].count("-") > 1:
        raise InputError("Only one file can come from standard input.")
    if not inputs and not translation:
        raise InputError("Give the systems' files with -t, or a table, a folder or WMT XML.")
    opened = {path: InputFile(path, how.encoding) for path in beside}
    whole = [Path(p) if Path(p).is_dir() else InputFile(p, how.encoding) for p in inputs]
    files = [*(f for f in whole if isinstance(f, InputFile)), *map(opened.__getitem__, translation)]
    xml = {path: file for path, file in opened.items() if is_wmt_xml(file)}
    plain = {path: file for path, file in opened.items() if path not in xml}
    named = dict(zip(names or unique(map(str, translation)), translation, strict=True))
    outputs = {name: plain[path] for name, path in named.items() if path in plain}
    references = [plain[path] for path in reference if path in plain]
    sources, ids = (None if path is None else plain.get(path) for path in (source, documents))

    if any(map(is_localisation, files)):
        paths = [*inputs, *translation]
        table = read(
            source=source, translation=paths, reference=reference, documents=documents, **options
        )
        renamed = dict(zip(map(str, translation), names, strict=False))
        corpora = [
            replace(own, systems={renamed.get(n, n): texts for n, texts in own.systems.items()})
            for own in readers.from_table(table, labels=labels)
        ]
    elif not inputs and not xml:
        corpora = [readers.from_lines(outputs, sources, references, ids, how.languages)]
    else:
        wide = [name for name in systems if name not in outputs]
        read_table = partial(_read_table, how, wide, system_column, labels, bool(outputs))
        corpora = _read_whole([*whole, *xml.values()], how, read_table)
        if plain:
            corpora = [_with_lines(corpora, outputs, sources, references, ids)]
    return [replace(corpus, encoding=how.encoding) for corpus in corpora]


def _with_lines(
    corpora: Sequence[Corpus],
    outputs: Mapping[str, InputFile],
    sources: InputFile | None,
    references: Sequence[InputFile],
    ids: InputFile | None,
) -> Corpus:
    if len(corpora) > 1:
        pairs = ", ".join(str(corpus.pair) for corpus in corpora)
        raise InputError(f"Line-aligned files fit one language pair. Choose with -l from {pairs}.")
    (corpus,) = corpora
    if taken := outputs.keys() & corpus.systems.keys():
        raise InputError(f"The input already has a system '{min(taken)}'. Choose other --names.")
    lines = partial(lines_beside, count=len(corpus))
    return replace(
        corpus,
        systems={**corpus.systems, **{name: lines(file) for name, file in outputs.items()}},
        sources=lines(sources) if sources else corpus.sources,
        references=list(zip(*map(lines, references), strict=True)) or corpus.references,
        documents=[line.strip() for line in lines(ids)] if ids else corpus.documents,
    )


def _read_whole(
    inputs: Sequence[Path | InputFile],
    how: ReadOptions,
    read_table: Callable[[InputFile], list[Corpus]],
) -> list[Corpus]:
    corpora, xml = list[Corpus](), []
    for one in inputs:
        if isinstance(one, Path):
            corpora += read_folder(one, lambda pair: is_asked(pair, how.languages), how.encoding)
        elif is_wmt_xml(one):
            xml.append(one)
        else:
            corpora += read_table(one)
    corpora += read_wmt_xml(xml, how.languages, how.reference_column) if xml else []
    if len({corpus.pair for corpus in corpora}) < len(corpora):
        raise InputError(
            "Two inputs hold the same language pair, or name none. Put all of a pair's systems in "
            "one table, with a system column."
        )
    if not (asked := [corpus for corpus in corpora if is_asked(corpus.pair, how.languages)]):
        raise InputError(f"The input has no test set for {how.languages}.")
    return asked


def _read_table(
    how: ReadOptions,
    systems: Sequence[str],
    system_column: str | None,
    labels: Sequence[str],
    has_systems: bool,
    file: InputFile,
) -> list[Corpus]:
    """A table has a column of translations, or one for each of `systems`, or references alone."""
    ways = [Wanted(["translation"], (), how)]
    if systems and not system_column:
        ways.append(Wanted((), systems, how))
    elif has_systems:
        ways += [Wanted(["reference"], (), how), Wanted(["source"], (), how)]
    errors = []
    for wanted in ways:
        try:
            return readers.from_table(read_file(file, wanted), system_column, systems, labels)
        except ColumnError as error:
            errors.append(error)
    if len(ways) == 1:
        raise InputError(f"{errors[0]} If each system has a column, name them with --systems.")
    raise errors[1]
