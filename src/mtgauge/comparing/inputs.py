"""Corpora for `compare`: made from lists, cut down to the chosen systems, and labelled."""

import logging
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from mtgauge.core.errors import InputError
from mtgauge.core.files import PathLike
from mtgauge.formats import systems as readers
from mtgauge.formats.inputs import ReadOptions
from mtgauge.formats.lines import lines_beside
from mtgauge.formats.lists import References, Texts, as_input, as_label, as_list
from mtgauge.formats.read import is_localisation, read, read_file
from mtgauge.formats.systems import Corpus, is_asked, read_folder
from mtgauge.formats.tables import ColumnError, Wanted, find_column, unique
from mtgauge.formats.text import InputFile
from mtgauge.formats.wmt import is_wmt_xml, read_wmt_xml

# The files that `compare` is given become corpora, one a language pair.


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


Translations = Mapping[str, Texts] | Iterable[Texts] | Texts
By = str | os.PathLike[str] | Sequence[str] | Mapping[str, Iterable[Any]]

log = logging.getLogger(__name__)


def from_lists(
    sources: Texts | None,
    translations: Translations,
    references: References | None,
    pair: str | Iterable[str] | None,
    documents: Iterable[Any] | None,
    labels: Mapping[str, Iterable[Any]],
) -> list[Corpus]:
    if not isinstance(translations, Mapping):
        listed = as_list(translations, "translations")
        listed = [listed] if not listed or isinstance(listed[0], str) else listed
        translations = {f"system {number}": own for number, own in enumerate(listed, 1)}
    count = None
    systems: dict[str, list[str]] = {}
    for name, texts in translations.items():
        systems[str(name)] = as_list(texts, f"translations[{name!r}]", count)
        count = len(systems[str(name)])
    if not count:
        raise InputError("There are no translations to compare.")
    first, *others = systems.values()
    shared = as_input(sources, first, references, pair, documents)
    for texts in others:
        as_input(None, texts)  # Refuses what is not text.
    columns = {
        name: [as_label(label) for label in as_list(values, f"by[{name!r}]", count)]
        for name, values in labels.items()
    }
    segments = list(shared)
    by_pair: dict[Any, list[int]] = {}
    for index, segment in enumerate(segments):
        by_pair.setdefault(segment.pair, []).append(index)
    return [
        Corpus(
            {name: [texts[i] for i in own] for name, texts in systems.items()},
            [segments[i].source for i in own] if sources is not None else (),
            [segments[i].references for i in own] if references is not None else (),
            [segments[i].document or "" for i in own] if documents is not None else (),
            languages,
            {name: [values[i] for i in own] for name, values in columns.items()},
        )
        for languages, own in by_pair.items()
    ]


def with_labels(corpus: Corpus, by: Sequence[str]) -> Corpus:
    """The corpus with a column for each of `by`, and no other."""
    columns = {}
    for name in by:
        if found := find_column(list(corpus.columns), name):
            columns[name] = corpus.columns[found]
        elif name == "length":
            columns[name] = _lengths(corpus)
        elif name == "document" and corpus.documents:
            columns[name] = corpus.documents
        elif Path(name).exists():
            columns[Path(name).name] = lines_beside(InputFile(name, corpus.encoding), len(corpus))
        elif name not in ("pair", "lp"):  # Each pair has a table of its own anyway.
            raise InputError(
                f"Cannot break the results down by '{name}'. Give length, document (with ids), a "
                "column of the input, or a file with one label a line."
            )
    return replace(corpus, columns=columns)


def _lengths(corpus: Corpus) -> list[str]:
    """Quarters by the source's length, or else the reference's. Characters suit every script."""
    references = ["".join(listed[:1]) for listed in corpus.references]
    texts = corpus.sources or references or next(iter(corpus.systems.values()))
    sizes = np.array([len(text) for text in texts])
    quarters = np.searchsorted(np.quantile(sizes, [0.25, 0.5, 0.75]), sizes)
    ranges = {quarter: sizes[quarters == quarter] for quarter in np.unique(quarters)}
    labels = {q: f"{own.min()}-{own.max()} characters" for q, own in ranges.items()}
    return [labels[quarter] for quarter in quarters]


def choose(corpora: Sequence[Corpus], systems: Sequence[str], baseline: str | None) -> list[Corpus]:
    """Keep the `systems`, which may be patterns, in their order, and put the baseline first."""
    known = list(dict.fromkeys(n for corpus in corpora for n in (*corpus.systems, *corpus.refused)))
    chosen: list[str] = []
    for pattern in [baseline] * bool(baseline) + (list(systems) or ["*"]):
        found = (
            [pattern] if pattern in known else [n for n in known if fnmatchcase(n, pattern or "")]
        )
        if not found:
            listed = f" The systems are: {', '.join(known)}." if known else " Add some with -t."
            raise InputError(f"The input has no system '{pattern}'.".replace(" '*'", "") + listed)
        chosen += filter(None, found)
    kept = []
    for corpus in corpora:
        own = {name: corpus.systems[name] for name in chosen if name in corpus.systems}
        refused = {name: reason for name, reason in corpus.refused.items() if name in chosen}
        for name, reason in refused.items():
            if name in (baseline, *systems) or not own:
                raise InputError(f"{reason} Every system must have every segment.")
            log.warning("%s It is left out.", reason)
        if own and baseline and chosen[0] not in own:
            log.warning(
                "%s has no %s, so its baseline is %s.", corpus.pair, chosen[0], next(iter(own))
            )
        kept += [replace(corpus, systems=own, refused=refused)] * bool(own)
    return kept
