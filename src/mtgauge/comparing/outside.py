"""Scores from outside, another tool's or people's, which `compare` tests as it does a metric's."""

import logging
import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from statistics import fmean
from typing import Any

from mtgauge.comparing.options import Selection
from mtgauge.core.errors import InputError, option
from mtgauge.core.files import PathLike
from mtgauge.core.segments import Metric, Score, Segment
from mtgauge.formats.corpora import (
    id_column,
    one_for_each_pair,
    read_corpora,
)
from mtgauge.formats.frames import as_columns
from mtgauge.formats.inputs import Files, Input, ReadOptions
from mtgauge.formats.lists import as_list
from mtgauge.formats.named import is_named_set
from mtgauge.formats.ratings import numbers, read_scores
from mtgauge.formats.read import open_files, read_input
from mtgauge.formats.records import free_names
from mtgauge.formats.systems import Corpus, from_table, system_column
from mtgauge.formats.tables import cell_number, cell_text, find_column
from mtgauge.scoring.protocol import Tally, mean_tally

UNNAMED = "score"
"""The name of scores that come as one column, file or list a system."""
RESERVED = ("system", "pair", "by", "group", "flags", "traits", "findings")
"""The other keys of a row of the result."""

BySystem = Mapping[str, Iterable[float | None]]
Given = str | Sequence[str] | Mapping[str, BySystem] | BySystem
"""Columns' names; or each system's numbers, alone or under the names of their scores."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Row:
    system: str
    segment: Segment
    values: list[float]


@dataclass(frozen=True)
class ScoreReader:
    """It reads corpora with the `scores` that are named: a table's columns, or files.

    Where the run `computes` metrics too, no system may lack a segment.
    """

    scores: Sequence[str]
    selection: Selection
    system_column: str | None
    computes: bool

    def from_files(
        self,
        tables: Sequence[PathLike],
        files: Files,
        options: ReadOptions,
        names: Sequence[str] = (),
    ) -> list[Corpus]:
        if all(map(is_named_set, tables)):
            return [self._from_lines(tables, files, options, names)]
        if files.paths or any(Path(path).is_dir() for path in tables):
            raise InputError(
                f"{option('scores')} names the columns of a table, with no other input beside it, "
                f"or else a file for each {option('translation')}."
            )
        read = (read_input(path, Files(), options, (), self.scores) for path in tables)
        corpora = [corpus for table in read for corpus in self.from_table(table)]
        return one_for_each_pair(corpora, options.languages)

    def from_table(self, table: Input) -> list[Corpus]:
        systems, baseline = self.selection.systems, self.selection.baseline
        patterns = [*(systems or ["*"]), *filter(None, [baseline])]

        def is_chosen(name: str) -> bool:
            return name in patterns or any(fnmatchcase(name, pattern) for pattern in patterns)

        must_have = None if self.computes else is_chosen
        table = table.in_memory()
        return _from_table(
            table, self.scores, self.system_column, systems, self.selection.by, must_have
        )

    def _from_lines(
        self,
        test_sets: Sequence[PathLike],
        files: Files,
        options: ReadOptions,
        names: Sequence[str],
    ) -> Corpus:
        """Give each system its file of scores. With no translations, those are the systems."""
        opened = open_files(self.scores, options)
        columns = [read_scores(opened[path], options.languages) for path in self.scores]
        if files.translation:
            corpus, *others = read_corpora(test_sets, files, options, names=names)
        else:
            # The files of scores stand in for the translations, so that all must line up.
            stand_ins = replace(files, translation=self.scores)
            corpus, *others = read_corpora(test_sets, stand_ins, options, names=names)
            blanks = dict.fromkeys(corpus.systems, [""] * len(corpus))
            corpus = replace(corpus, systems=blanks, has_translations=False)
        if others or len(columns) != len(corpus.systems):
            raise InputError(
                f"{option('scores')} must name a file for each {option('translation')}, in their "
                "order, and all must be for one language pair."
            )
        for path, values in zip(self.scores, columns, strict=True):
            if len(values) < len(corpus) or any(one is not None for one in values[len(corpus) :]):
                raise InputError(
                    f"{path} has {len(values):,} scores for {len(corpus):,} segments. "
                    "They must be line-aligned."
                )
        by_system = dict(zip(corpus.systems, (one[: len(corpus)] for one in columns), strict=True))
        paths = [*corpus.files, *(file.snapshot.path for file in opened.values())]
        return replace(corpus, scores={UNNAMED: by_system}, files=paths)


def _from_table(
    table: Input,
    scores: Sequence[str],
    column: str | None,
    systems: Sequence[str],
    labels: Sequence[str],
    must_have: Callable[[str], bool] | None,
) -> list[Corpus]:
    """Do as `from_table`, and keep the columns of `scores`. The table need hold no text.

    Rows that rate the same segment of a system are averaged. A segment is left out if a system that
    `must_have` it has no row for it. With None, such a system is refused, as it is without scores.
    """
    for name in (*scores, *filter(None, [column])):
        if not find_column(table.columns, name):
            raise InputError(f"{table.name} has no column '{name}': {', '.join(table.columns)}.")
    column = find_column(table.columns, column) if column else system_column(table.columns)
    names, rows, has_text = _rows(table, scores, column, systems)
    ids = id_column(table, [(row.system, row.segment) for row in rows])
    is_matched = bool(ids or table.roles & {"source", "reference"})
    ratings = _ratings(rows, ids)
    if must_have and is_matched:
        ratings = _complete(ratings, must_have)
    if repeated := sum(len(same) > 1 for one in ratings.values() for same in one.values()):
        log.info("Rows with the same %s are averaged, for %d translations.", ids, repeated)
    headings = list(dict.fromkeys(row.system for row in rows))
    key = column or free_names([", ".join(headings)], [*table.columns, *names])[0]

    def read() -> Iterator[Segment]:
        for by_system in ratings.values():
            for system, same in by_system.items():
                means = map(_mean, zip(*(row.values for row in same), strict=True))
                added = {key: system, **dict(zip(names, means, strict=True))}
                yield replace(same[0].segment, fields={**same[0].segment.fields, **added})

    merged = replace(
        table,
        columns=tuple(dict.fromkeys([*table.columns, key])),
        roles=table.roles | {"translation"},
        read=read,
    )
    corpora = from_table(merged, None if headings == [table.name] else key, (), labels, names)
    return [replace(corpus, has_translations=has_text) for corpus in corpora]


def _rows(
    table: Input, scores: Sequence[str], column: str | None, systems: Sequence[str]
) -> tuple[Sequence[str], list[_Row], bool]:
    """Return the scores' names, a row for each system and segment, and whether they have text."""
    has_text = "translation" in table.roles
    wide = [heading for name in systems if (heading := find_column(table.columns, name))]
    wide = [heading for heading in wide if not find_column(scores, heading)]
    cells = zip(table, *(numbers(table, name).tolist() for name in scores), strict=True)
    if column or (has_text and not wide):
        rows = [
            _Row(
                cell_text(segment.fields.get(column)).strip() if column else table.name,
                segment,
                rest,
            )
            for segment, *rest in cells
        ]
        return scores, rows, has_text
    if wide and len(wide) != len(scores):
        raise InputError(
            f"Each system has a column, so {option('scores')} must name one for each of "
            f"{option('systems')}, in their order."
        )
    rows = []
    for segment, *values in cells:
        for n, (system, value) in enumerate(zip(systems if wide else scores, values, strict=False)):
            text = cell_text(segment.fields.get(wide[n])) if wide else ""
            rows.append(_Row(system, replace(segment, translation=text), [value]))
    return [UNNAMED], rows, bool(wide)


Ratings = dict[tuple[Hashable, ...], dict[str, list[_Row]]]
"""Rows by segment and system. A segment's key starts with its language pair."""


def _ratings(rows: Sequence[_Row], ids: str | None) -> Ratings:
    ratings: Ratings = {}
    seen: Counter[Hashable] = Counter()
    for row in rows:
        segment = row.segment
        shared = segment.pair, segment.document, segment.source, segment.references
        seen[row.system, shared] += 1
        number = cell_text(segment.fields.get(ids)).strip() if ids else seen[row.system, shared]
        ratings.setdefault((*shared, number), {}).setdefault(row.system, []).append(row)
    return ratings


def _complete(ratings: Ratings, must_have: Callable[[str], bool]) -> Ratings:
    """Keep the segments for which each chosen system of their pair has a row."""
    needed: dict[Hashable, set[str]] = {}
    for key, by_system in ratings.items():
        needed.setdefault(key[0], set()).update(filter(must_have, filter(None, by_system)))
    # A row that names no system is for `from_table` to pass over or refuse.
    kept = {key: one for key, one in ratings.items() if needed[key[0]] <= one.keys() or "" in one}
    if kept and len(kept) < len(ratings):
        lacking = Counter(
            name for key, one in ratings.items() for name in needed[key[0]] - one.keys()
        )
        log.warning(
            "%d of %d segments lack a row for some system, so they count for none. %s lacks most.",
            *(
                len(ratings) - len(kept),
                len(ratings),
                max(sorted(lacking), key=lacking.__getitem__),
            ),
        )
    return kept


def _mean(values: Iterable[float]) -> float | None:
    present = [value for value in values if not math.isnan(value)]
    return fmean(present) if present else None


def as_numbers(given: Mapping[str, Any]) -> dict[str, dict[str, list[float | None]]]:
    """Return Python's `scores` by name and system, as numbers."""
    named = {str(name): as_columns(values) for name, values in given.items()}
    if not all(isinstance(values, Mapping) for values in named.values()):
        named = {UNNAMED: named}
    return {
        name: {
            str(system): [
                cell_number(value, f"scores[{system!r}][{index}]")
                for index, value in enumerate(as_list(values, f"scores[{system!r}]"))
            ]
            for system, values in by_system.items()
        }
        for name, by_system in named.items()
    }


def outside_metrics(
    corpora: Sequence[Corpus], lower_is_better: Sequence[str], taken: Sequence[Metric]
) -> list[Metric]:
    """Describe the corpora's scores as metrics. `taken` are the metrics that will be computed."""
    names = list(corpora[0].scores)
    for name in lower_is_better:
        if not find_column(names, name):
            known = f" They are: {', '.join(names)}." if names else ""
            raise InputError(
                f"{option('lower_is_better')} takes the names of {option('scores')}, "
                f"and '{name}' is none of them.{known}"
            )
    metrics = []
    for name in names:
        if name in (*RESERVED, *(metric.name for metric in taken)):
            raise InputError(f"The result already has a '{name}'. Rename those scores.")
        values = [
            value
            for corpus in corpora
            for system in corpus.systems
            for value in corpus.scores[name][system]
            if value is not None
        ]
        if not values:
            raise InputError(f"There are no numbers in '{name}'.")
        # Only a scale of 0-100 has known ends. Any other is printed like COMET's, with decimals.
        top = 100.0 if min(values) >= 0 and 25 < max(values) <= 100 else 1.0
        is_lower = find_column(lower_is_better, name) is not None
        metrics.append(Metric(name, frozenset(), not is_lower, top))
    return metrics


def outside_tally(corpus: Corpus, metric: Metric) -> Tally:
    columns = [corpus.scores[metric.name][system] for system in corpus.systems]
    scores = [Score(value, skipped=True) for row in zip(*columns, strict=True) for value in row]
    direction = "" if metric.higher_is_better else "|lower-is-better"
    tally = mean_tally(scores, len(columns), f"given:{metric.name}{direction}")
    if lacking := int((~tally.counted).sum()):
        log.warning(
            "%d of %d segments lack '%s' for some system, so there they count for none.",
            *(lacking, len(corpus), metric.name),
        )
    return tally
