"""Cuts the corpora of `compare` down to the chosen systems, and labels them for breakdowns."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np

from mtgauge.core.errors import InputError, option
from mtgauge.formats.lines import aligned_lines
from mtgauge.formats.systems import (
    Corpus,
)
from mtgauge.formats.tables import find_column
from mtgauge.formats.text import InputFile

By = str | os.PathLike[str] | Sequence[str] | Mapping[str, Iterable[Any]]

log = logging.getLogger(__name__)


def with_labels(corpus: Corpus, by: Sequence[str]) -> Corpus:
    """Return the corpus with a column for each of `by`, and no other."""
    columns = {}
    for name in by:
        if column := find_column(list(corpus.columns), name):
            columns[name] = corpus.columns[column]
        elif name == "length":
            columns[name] = _lengths(corpus)
        elif name == "document" and corpus.documents:
            columns[name] = corpus.documents
        elif Path(name).exists():
            columns[Path(name).name] = aligned_lines(InputFile(name, corpus.encoding), len(corpus))
        elif name not in ("pair", "lp"):  # Each pair has a table of its own anyway.
            raise InputError(
                f"Cannot break the results down by '{name}'. Give length, document (with ids), a "
                "column of the input, or a file with one label a line."
            )
    return replace(corpus, columns=columns)


def _lengths(corpus: Corpus) -> list[str]:
    """Label quarters by the source's length in characters, or else by the reference's."""
    references = ["".join(listed[:1]) for listed in corpus.references]
    texts = corpus.sources or references or next(iter(corpus.systems.values()))
    sizes = np.array([len(text) for text in texts])
    quarters = np.searchsorted(np.quantile(sizes, [0.25, 0.5, 0.75]), sizes)
    ranges = {quarter: sizes[quarters == quarter] for quarter in np.unique(quarters)}
    labels = {q: f"{span.min()}-{span.max()} characters" for q, span in ranges.items()}
    return [labels[quarter] for quarter in quarters]


def choose(corpora: Sequence[Corpus], systems: Sequence[str], baseline: str | None) -> list[Corpus]:
    """Keep the `systems`, which may be patterns, in their order, and put the baseline first."""
    known = list(dict.fromkeys(n for corpus in corpora for n in (*corpus.systems, *corpus.refused)))
    chosen: list[str] = []
    patterns = systems or ["*"]
    for pattern in [baseline, *patterns] if baseline else patterns:
        matches = [pattern] if pattern in known else [n for n in known if fnmatchcase(n, pattern)]
        if not matches:
            fault = "no system" if pattern == "*" else f"no system '{pattern}'"
            if not known:
                raise InputError(f"The input has {fault}. Add some with {option('translation')}.")
            raise InputError(f"The input has {fault}. The systems are: {', '.join(known)}.")
        chosen += filter(None, matches)
    kept = []
    for corpus in corpora:
        present = {name: corpus.systems[name] for name in chosen if name in corpus.systems}
        refused = {name: reason for name, reason in corpus.refused.items() if name in chosen}
        for name, reason in refused.items():
            if name in (baseline, *systems) or not present:
                raise InputError(f"{reason} Every system must have every segment.")
            log.warning("%s It is left out.", reason)
        if present and baseline and chosen[0] not in present:
            log.warning(
                "%s has no %s, so its baseline is %s.", corpus.pair, chosen[0], next(iter(present))
            )
        if present:
            kept.append(replace(corpus, systems=present, refused=refused))
    return kept
