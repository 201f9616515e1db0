"""From the metrics' tallies to tables of scores, intervals and p-values."""

import logging
import math
import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from mtgauge.core import documents
from mtgauge.core.errors import InputError, option
from mtgauge.core.segments import Metric
from mtgauge.formats.systems import Corpus
from mtgauge.report.tables import MEAN, Cell, Interval, Table
from mtgauge.scoring.protocol import Floats, Tally
from mtgauge.stats import significance
from mtgauge.stats.options import LEVEL, MOST_CLUSTERED, TEST_NAMES, SignificanceOptions
from mtgauge.stats.significance import Draws, Summary

MOST_GROUPS = 1000
log = logging.getLogger(__name__)

Tallies = Mapping[Metric, Tally]


@dataclass(frozen=True)
class _Tested:
    """A table before its p-values are corrected. Each mapping goes by metric."""

    table: Table
    systems: list[str]
    summaries: Mapping[Metric, Summary]
    counts: Mapping[Metric, int]
    signatures: Mapping[Metric, str]
    details: Mapping[Metric, Sequence[Mapping[str, Any]]]
    """The parts of each system's score, for the metrics that have any."""


def groups_of(corpus: Corpus) -> dict[str, dict[str, list[int]]]:
    """Return the segments of each group of each breakdown, with numbers in names in order."""
    breakdowns: dict[str, dict[str, list[int]]] = {}
    for by, labels in corpus.columns.items():
        groups: dict[str, list[int]] = {}
        for index, label in enumerate(labels):
            groups.setdefault(label.strip(), []).append(index)
        if len(groups) > MOST_GROUPS:
            raise InputError(
                f"'{by}' has {len(groups):,} distinct values, and a breakdown takes at most "
                f"{MOST_GROUPS:,}. Choose a column of labels, such as the domain."
            )
        order = sorted(groups, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(12), name))
        breakdowns[by] = {name: groups[name] for name in order}
    return breakdowns


def make_tables(
    tallied: Sequence[tuple[Corpus, Tallies]], options: SignificanceOptions
) -> list[Table]:
    """Make each language pair's table and breakdowns, and then the mean over the pairs."""
    tables: list[Table] = []
    most = max(len(corpus.systems) for corpus, _ in tallied)
    if most > MOST_CLUSTERED:
        log.info("With over %d systems, only the baseline's pairs are tested.", MOST_CLUSTERED)
    pairs = significance.pair_count(most) if most <= MOST_CLUSTERED else 0
    size = options.draws(most - 1, pairs)
    if options.correction == "holm" and pairs >= LEVEL * ((size[1] or size[0]) + 1):
        log.warning(
            "So few draws cannot tell any of %d pairs of systems apart. Raise %s, or leave it out.",
            *(pairs, option("resamples")),
        )
    corpora = [corpus for corpus, _ in tallied]
    mean = _Mean(corpora)
    for corpus, tallies in tallied:
        if len(set(corpus.documents)) == 1 and corpus.documents[0] and len(corpus) > 1:
            log.warning("There is only one document, so segments are resampled.")
        test = partial(_test, corpus, tallies, range(len(corpus)), options, size, bool(pairs))
        whole, draws = test()
        # Pairs that translate one test set must draw the same units for their mean, or it would
        # look surer than it is. Each pair's own table stays what it is when that pair stands alone.
        first = next(other for other in corpora if _share_test_set(other, corpus))
        if mean.systems and first is not corpus:
            _, draws = test(drawn_as=first)
        mean.add(whole, draws)
        tables += _corrected([whole], options)
        for by, groups in groups_of(corpus).items():
            needed = options.draws(len(groups) * (len(corpus.systems) - 1))
            family = [
                _test(corpus, tallies, indices, options, needed, by=by, group=group)[0]
                for group, indices in groups.items()
            ]
            tables += _corrected(family, options)
    if mean.systems:
        tables += _corrected([mean.tested()], options)
    return tables


def _share_test_set(first: Corpus, second: Corpus) -> bool:
    """Whether both have the same sources or the same references, in the same documents."""
    sides = (first.sources, second.sources), (first.references, second.references)
    has_same_text = any(any(one) and list(one) == list(other) for one, other in sides)
    return first is second or (
        has_same_text and documents.members(first.documents) == documents.members(second.documents)
    )


def baseline_table(corpus: Corpus, tallies: Tallies, options: SignificanceOptions) -> Table:
    """Make the whole corpus's table, with tests against the baseline alone."""
    size = options.draws(len(corpus.systems) - 1)
    return _corrected([_test(corpus, tallies, range(len(corpus)), options, size)[0]], options)[0]


def _test(
    corpus: Corpus,
    tallies: Tallies,
    indices: Sequence[int],
    options: SignificanceOptions,
    size: tuple[int, int | None],
    all_pairs: bool = False,
    by: str | None = None,
    group: str | None = None,
    drawn_as: Corpus | None = None,
) -> tuple[_Tested, dict[Metric, Draws]]:
    """`size` is the number of resamples, and that of randomization's trials.

    Each language pair draws independently, unless it is `drawn_as` another.
    """
    units = documents.members(corpus.documents[i] for i in indices) if corpus.documents else []
    chosen = slice(None) if by is None else np.asarray(indices)
    statistics = {metric: tally.statistics[:, chosen] for metric, tally in tallies.items()}
    counts = {metric: int(tally.counted[chosen].sum()) for metric, tally in tallies.items()}
    if by and any("document" in metric.needs for metric in tallies) and _cuts(corpus, indices):
        counts = {metric: 0 if "document" in metric.needs else n for metric, n in counts.items()}
    sizes = np.ones(len(indices))
    if len(units) > 1:
        sizes = np.array([len(unit) for unit in units], float)
        order, starts = np.concatenate(units), (sizes.cumsum() - sizes).astype(int)
        statistics = {
            m: np.add.reduceat(s[:, order], starts, axis=1) for m, s in statistics.items()
        }
    resamples, trials = size
    pair = str(corpus.pair) if corpus.pair else None
    draws = significance.resample(
        list(statistics.values()),
        [tally.formula for tally in tallies.values()],
        *(sizes, resamples, trials),
        seed=[options.seed, zlib.crc32(str((drawn_as or corpus).pair).encode())],
        all_pairs=all_pairs,
    )
    method = f"{TEST_NAMES[options.test]}, {trials or resamples:,} draws"
    method += f" of {'documents' if len(units) > 1 else 'segments'}"
    tested = _Tested(
        Table({}, len(indices), method, pair, by, group),
        list(corpus.systems),
        {metric: drawn.summary() for metric, drawn in zip(tallies, draws, strict=True)},
        counts,
        {metric: tally.signature for metric, tally in tallies.items()},
        {
            metric: [tally.details(sums) for sums in statistics[metric].sum(axis=1)]
            for metric, tally in tallies.items()
            if tally.details
        },
    )
    return tested, dict(zip(tallies, draws, strict=True))


def _cuts(corpus: Corpus, indices: Sequence[int]) -> bool:
    """Whether these segments hold only part of a document, whose score is then not theirs."""
    inside = [name for index in indices if (name := corpus.documents[index])]
    return sum(map(set(inside).__contains__, corpus.documents)) > len(inside)


class _Mean:
    """The mean over the language pairs, for the systems that have them all.

    There is none for one pair, or for pairs with different baselines. It keeps only the sum of
    their draws, which for many pairs and systems could take gigabytes.
    """

    def __init__(self, corpora: Sequence[Corpus]) -> None:
        has_mean = len(corpora) > 1 and len({next(iter(c.systems)) for c in corpora}) == 1
        shared = (name for name in corpora[0].systems if all(name in c.systems for c in corpora))
        self.systems = list(shared) if has_mean else []
        self._wholes: list[_Tested] = []
        self._sums: dict[Metric, Draws] = {}

    def add(self, whole: _Tested, draws: Mapping[Metric, Draws]) -> None:
        if not self.systems:
            return
        self._wholes.append(whole)
        for metric, drawn in draws.items():
            kept = drawn.of([whole.systems.index(name) for name in self.systems])
            self._sums[metric] = self._sums[metric].plus(kept) if metric in self._sums else kept

    def tested(self) -> _Tested:
        wholes, sums = self._wholes, self._sums
        return _Tested(
            replace(wholes[0].table, segments=sum(w.table.segments for w in wholes), pair=MEAN),
            self.systems,
            {metric: drawn.over(len(wholes)).summary() for metric, drawn in sums.items()},
            {metric: sum(whole.counts[metric] for whole in wholes) for metric in sums},
            {m: " ".join(dict.fromkeys(whole.signatures[m] for whole in wholes)) for m in sums},
            {},
        )


def _corrected(family: Sequence[_Tested], options: SignificanceOptions) -> list[Table]:
    """Correct each metric's tests in these tables together."""
    systems = family[0].systems
    corrects = options.correction == "holm" and len(family) * (len(systems) - 1) > 1
    cells: list[dict[str, dict[str, Cell]]] = [{name: {} for name in systems} for _ in family]
    for metric in family[0].summaries:
        plain = np.array([tested.summaries[metric].p_values for tested in family])
        adjusted = plain.copy()
        if corrects:
            adjusted[:, 1:] = significance.holm(plain[:, 1:])
        for tested, by_system, *p_values in zip(family, cells, plain, adjusted, strict=True):
            column = _clustered(_cells(tested, metric, *p_values), tested, metric, options)
            for name, cell in zip(systems, column, strict=True):
                by_system[name][metric.name] = cell
    suffix = ", Holm's correction" if corrects else ""
    return [
        replace(tested.table, cells=by_system, method=tested.table.method + suffix)
        for tested, by_system in zip(family, cells, strict=True)
    ]


def _cells(tested: _Tested, metric: Metric, plain: Floats, adjusted: Floats) -> list[Cell]:
    summary = tested.summaries[metric]
    empty = Cell(signature=tested.signatures[metric], n=tested.counts[metric])
    if not empty.n or np.isnan(summary.scores).any():
        return [empty] * len(summary.scores)
    merit = summary.scores * (1 if metric.higher_is_better else -1)
    intervals, changes = summary.intervals, summary.difference_intervals
    if metric.top > 10:  # The widening for few units can reach past the ends of the scale.
        intervals = intervals.clip(0, metric.top if metric.higher_is_better else None)
    cells = []
    for index, score in enumerate(summary.scores.tolist()):
        rank = 1 + int((merit > merit[index] + significance.TIE).sum())
        cell = replace(empty, score=score, ci=_finite(intervals[index]), rank=rank)
        if metric in tested.details:
            cell = replace(cell, details=tested.details[metric][index])
        if index:
            cell = replace(
                cell,
                p=float(adjusted[index]),
                p_uncorrected=float(plain[index]),
                significant=bool(adjusted[index] < LEVEL),
                difference=float(summary.differences[index]),
                difference_ci=_finite(changes[index]),
            )
        cells.append(cell)
    return cells


def _clustered(
    cells: list[Cell], tested: _Tested, metric: Metric, options: SignificanceOptions
) -> list[Cell]:
    """Add the tests of all pairs, which are corrected together, and the clusters that follow."""
    summary, count = tested.summaries[metric], len(cells)
    pairs = summary.pair_p_values
    if pairs is None or tested.table.by or cells[0].score is None:
        return cells
    matrix = np.zeros((count, count))
    corrects = options.correction == "holm"
    matrix[np.triu_indices(count, 1)] = significance.holm(pairs) if corrects else pairs
    matrix = matrix + matrix.T
    merit = summary.scores if metric.higher_is_better else -summary.scores
    clusters = significance.clusters(merit, matrix < LEVEL)
    return [
        replace(
            cell,
            cluster=cluster,
            p_pairs={
                other: p for other, p in zip(tested.systems, row, strict=True) if other != name
            },
        )
        for name, cell, cluster, row in zip(
            tested.systems, cells, clusters, matrix.tolist(), strict=True
        )
    ]


def _finite(interval: Floats) -> Interval | None:
    low, high = interval.tolist()
    return (low, high) if math.isfinite(low + high) else None
