"""Reads any files or lists as corpora: one test set a language pair, with several systems."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from mtgauge.core.documents import members
from mtgauge.core.errors import InputError, option
from mtgauge.core.files import PathLike
from mtgauge.core.languages import Pair
from mtgauge.core.segments import Segment
from mtgauge.core.tabular import unique
from mtgauge.formats.inputs import NO_FILES, USUAL_READING, Files, Input, ReadOptions
from mtgauge.formats.lines import aligned_lines, output_lines
from mtgauge.formats.lists import (
    References,
    Texts,
    as_input,
    as_label,
    as_list,
    as_texts,
    line_up_lists,
)
from mtgauge.formats.named import is_named_set, open_named_set
from mtgauge.formats.read import align_opened, check_plain_lines, open_files, read_file, read_opened
from mtgauge.formats.registry import FORMATS, is_localisation
from mtgauge.formats.systems import (
    Corpus,
    from_lines,
    from_table,
    is_asked,
    read_folder,
    with_outputs,
)
from mtgauge.formats.tables import ColumnError, Needs, cell_text, find_column
from mtgauge.formats.text import InputFile

Translations = Mapping[str, Texts] | Iterable[Texts] | Texts


def read_corpora(
    inputs: Sequence[PathLike],
    files: Files = NO_FILES,
    options: ReadOptions = USUAL_READING,
    *,
    names: Sequence[str] = (),
    systems: Sequence[str] = (),
    system_column: str | None = None,
    labels: Sequence[str] = (),
    more_to_come: bool = False,
) -> list[Corpus]:
    """Return one corpus a language pair.

    `inputs` are folders, test sets by name, or files of whole segments. Line-aligned `files` may
    add to them. With `more_to_come`, the caller adds systems, so the inputs need hold none.
    """
    translations = files.translation
    if names and (len(names) != len(translations) or len(set(names)) < len(names)):
        raise InputError(
            f"{option('names')} must give {len(translations)} distinct names: "
            f"one for each {option('translation')}."
        )
    if not inputs and not translations:
        raise InputError(
            f"Give the systems' files with {option('translation')}, "
            "or a table, a folder or WMT XML."
        )
    plain_files = (path for path in inputs if not Path(path).is_dir() and not is_named_set(path))
    opened = open_files([*plain_files, *files.paths], options)
    if any(is_localisation(opened[path]) for path in (*inputs, *translations) if path in opened):
        if folders := [path for path in inputs if path not in opened]:
            raise InputError(f"{folders[0]} is a folder, not a file.")
        files = replace(files, translation=[*inputs, *translations])
        table = read_opened(None, files, opened, Needs(("source", "translation"), (), options))
        renamed = dict(zip(map(str, translations), names, strict=False))
        return [
            replace(
                corpus,
                systems={renamed.get(name, name): texts for name, texts in corpus.systems.items()},
            )
            for corpus in from_table(table, labels=labels)
        ]

    # WMT publishes a test set's references and systems as separate XML files, which make one.
    xml = {path: file for path, file in opened.items() if FORMATS["wmt-xml"].matches(file)}
    lines = {path: opened[path] for path in files.paths if path not in xml}
    named = zip(names or unique(map(str, translations)), translations, strict=True)
    outputs = {name: lines[path] for name, path in named if path in lines}
    references = [lines[path] for path in files.reference if path in lines]
    sources, ids = (None if p is None else lines.get(p) for p in (files.source, files.documents))
    pair, corpora = options.languages, list[Corpus]()
    for path in inputs:
        if is_named_set(path):  # The submitted systems join the user's only if they are asked for.
            with_submitted = bool(systems) or not (translations or more_to_come)
            corpora.append(open_named_set(str(path), options).corpus(options, with_submitted))
        elif path not in opened:
            corpora += read_folder(Path(path), pair, options.encoding)
        elif path not in xml:
            wide = [name for name in systems if name not in outputs]
            has_others = bool(outputs) or more_to_come
            table = _read_table(opened[path], options, wide, system_column, has_others)
            corpora += from_table(table, system_column, wide, labels)
    if xml:
        from mtgauge.formats.wmt import read_test_sets

        corpora += read_test_sets(list(xml.values()), pair, options.reference_column)
    if not inputs and not xml:
        corpora = [from_lines(align_opened(files, opened), pair, outputs)]
    else:
        corpora = one_for_each_pair(corpora, pair)
        if lines:
            check_plain_lines(lines.values())
            corpora = [_with_lines(corpora, outputs, sources, references, ids)]
    paths = [file.snapshot.path for file in opened.values()]
    return [replace(c, encoding=options.encoding, files=[*c.files, *paths]) for c in corpora]


def one_for_each_pair(corpora: Sequence[Corpus], asked: Pair | None) -> list[Corpus]:
    """Refuse two corpora of one pair, and keep those of the pair that was asked for, if any was."""
    if len({corpus.pair for corpus in corpora}) < len(corpora):
        raise InputError(
            "Two inputs hold the same language pair, or name none. Put all of a pair's systems in "
            "one table, with a system column."
        )
    if not (kept := [corpus for corpus in corpora if is_asked(corpus.pair, asked)]):
        raise InputError(f"The input has no test set for {asked}.")
    return kept


def _read_table(
    file: InputFile,
    options: ReadOptions,
    systems: Sequence[str],
    system_column: str | None,
    has_other_systems: bool,
) -> Input:
    """A table has a column of translations, or one for each of `systems`, or references alone."""
    layouts = [Needs(["translation"], (), options)]
    if systems and not system_column:
        layouts.append(Needs((), systems, options))
    elif has_other_systems:
        layouts += [Needs(["reference"], (), options), Needs(["source"], (), options)]
    errors = []
    for needs in layouts:
        try:
            return read_file(file, needs)
        except ColumnError as error:
            errors.append(error)
    if len(layouts) == 1:
        raise InputError(
            f"{errors[0]} If each system has a column, name them with {option('systems')}."
        )
    raise errors[1]


def _to_add_to(corpora: Sequence[Corpus], systems: Iterable[str]) -> Corpus:
    """Return the one corpus that these further systems translate."""
    if len(corpora) > 1:
        pairs = ", ".join(str(corpus.pair) for corpus in corpora)
        raise InputError(
            f"Added outputs fit one language pair. Choose with {option('pair')} from {pairs}."
        )
    if taken := corpora[0].systems.keys() & systems:
        raise InputError(f"The input already has a system '{min(taken)}'. Give yours another name.")
    return corpora[0]


def with_lists(corpora: Sequence[Corpus], translations: Translations) -> Corpus:
    """Add Python's systems to a test set that was read from files."""
    named = {str(name): texts for name, texts in _by_system(translations).items()}
    corpus, added = _to_add_to(corpora, named), {}
    for name, texts in named.items():
        added[name] = lines = as_texts(texts, f"translations[{name!r}]")
        if len(lines) not in (len(corpus), len(members(corpus.documents)) or len(corpus)):
            raise InputError(
                f"translations[{name!r}] has {len(lines):,} items for {len(corpus):,} segments. "
                "Give one each, or one a document."
            )
    return with_outputs(corpus, added)


def _by_system(translations: Translations) -> Mapping[str, Texts]:
    if isinstance(translations, Mapping):
        return translations
    listed = as_list(translations, "translations")
    listed = [listed] if not listed or isinstance(listed[0], str) else listed
    return {f"system {number}": texts for number, texts in enumerate(listed, 1)}


def _with_lines(
    corpora: Sequence[Corpus],
    outputs: Mapping[str, InputFile],
    sources: InputFile | None,
    references: Sequence[InputFile],
    ids: InputFile | None,
) -> Corpus:
    corpus = _to_add_to(corpora, outputs)
    lines = partial(aligned_lines, count=len(corpus))
    corpus = replace(
        corpus,
        sources=lines(sources) if sources else corpus.sources,
        references=list(zip(*map(lines, references), strict=True)) or corpus.references,
        documents=[line.strip() for line in lines(ids)] if ids else corpus.documents,
    )
    added = {name: output_lines(f, len(corpus), corpus.documents) for name, f in outputs.items()}
    return with_outputs(corpus, added)


def from_lists(
    sources: Texts | None,
    translations: Translations | None,
    references: References | None,
    pair: str | Iterable[str] | None,
    documents: Iterable[Any] | None,
    labels: Mapping[str, Iterable[Any]],
    scores: Mapping[str, Mapping[str, Sequence[float | None]]],
) -> list[Corpus]:
    """`scores` go by name and then by system. With them, there need be no `translations`."""
    has_translations = translations is not None
    if translations is None:
        first_scores = next(iter(scores.values()), {})
        translations = {system: [""] * len(values) for system, values in first_scores.items()}
    translations = _by_system(translations)
    given = "translations" if has_translations else "scores"
    named = {f"{given}[{name!r}]": texts for name, texts in translations.items()}
    outputs = {name: as_list(texts, name) for name, texts in named.items()}
    if not any(outputs.values()):
        raise InputError(f"There are no {given} to compare.")
    # With documents, the first system may have fewer texts than there are segments.
    first = next(iter(outputs.values())) if documents is None else None
    test_set = as_input(sources, first, references, pair, documents)
    lined_up = line_up_lists(outputs, test_set)
    systems = dict(zip(map(str, translations), lined_up.systems.values(), strict=True))
    columns = {
        name: lined_up.labels(list(map(as_label, as_list(values, f"by[{name!r}]", len(test_set)))))
        for name, values in labels.items()
    }
    segments = lined_up.labels(list(test_set))
    source_texts = lined_up.texts([segment.source for segment in test_set])
    for name, by_system in scores.items():
        for system in systems:
            if system not in by_system:
                raise InputError(f"The scores '{name}' have nothing for the system '{system}'.")
            as_list(by_system[system], f"scores[{name!r}][{system!r}]", len(segments))
    by_pair: dict[Any, list[int]] = {}
    for index, segment in enumerate(segments):
        by_pair.setdefault(segment.pair, []).append(index)
    return [
        Corpus(
            {name: [texts[i] for i in rows] for name, texts in systems.items()},
            [source_texts[i] for i in rows] if sources is not None else (),
            [segments[i].references for i in rows] if references is not None else (),
            [segments[i].document or "" for i in rows] if documents is not None else (),
            languages,
            {name: [values[i] for i in rows] for name, values in columns.items()},
            scores={
                name: {system: [by_system[system][i] for i in rows] for system in systems}
                for name, by_system in scores.items()
            },
            has_translations=has_translations,
        )
        for languages, rows in by_pair.items()
    ]


ID_COLUMNS = (
    *("globalSegId", "seg_id", "segment_id", "sid", "seg", "segment"),
    *("line", "item_id", "item", "id"),
)
"""The usual names of a column that says which source a row translates, best first."""


def id_column(table: Input, rows: Sequence[tuple[str, Segment]]) -> str | None:
    """Return the column whose ids the systems share. `rows` are each system's name and segment.

    A column that numbers the rows is of no use, and nor is one with gaps or with only one value.
    """
    for column in filter(None, (find_column(table.columns, name) for name in ID_COLUMNS)):
        named = {(system, cell_text(s.fields.get(column)).strip()) for system, s in rows if system}
        if all(ids := {one for _, one in named}) and 1 < len(ids) < len(named):
            return column
    return None
