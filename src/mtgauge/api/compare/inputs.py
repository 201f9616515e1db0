"""Corpora for `compare`: made from lists, cut down to the chosen systems, and labelled."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np

from mtgauge.api.arguments import References, Texts, as_input, as_label, as_list
from mtgauge.errors import InputError
from mtgauge.formats.columns import find_column
from mtgauge.formats.corpus import Corpus
from mtgauge.formats.lines import lines_beside
from mtgauge.formats.text import InputFile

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
