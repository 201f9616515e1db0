"""From the metrics' tallies to tables of scores, intervals and p-values."""

import logging
import math
import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mtgauge.core import documents
from mtgauge.core.errors import InputError
from mtgauge.core.segments import Metric
from mtgauge.formats.systems import Corpus
from mtgauge.report.tables import MEAN, Cell, Interval, Table
from mtgauge.scoring.protocol import Floats, Tally
from mtgauge.stats import significance
from mtgauge.stats.options import LEVEL, TEST_NAMES, SignificanceOptions
from mtgauge.stats.significance import Draws, Summary

MOST_GROUPS = 1000
log = logging.getLogger(__name__)

Tallies = Mapping[Metric, Tally]


@dataclass(frozen=True)
class _Tested:
    """A table before its p-values are corrected. Each mapping goes by metric."""

    table: Table
    systems: list[str]
    draws: Mapping[Metric, Draws]
    """Kept only for the mean over pairs: those of a breakdown's groups could take gigabytes."""
    summaries: Mapping[Metric, Summary]
    counts: Mapping[Metric, int]
    signatures: Mapping[Metric, str]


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
    tables, wholes = [], []
    most = max(len(corpus.systems) - 1 for corpus, _ in tallied)
    for corpus, tallies in tallied:
        if len(set(corpus.documents)) == 1 and corpus.documents[0] and len(corpus) > 1:
            log.warning("There is only one document, so segments are resampled.")
        wholes.append(_test(corpus, tallies, range(len(corpus)), options, most))
        tables += _corrected([wholes[-1]], options)
        for by, groups in groups_of(corpus).items():
            comparisons = len(groups) * (len(corpus.systems) - 1)
            family = [
                _test(corpus, tallies, indices, options, comparisons, by, group)
                for group, indices in groups.items()
            ]
            tables += _corrected(family, options)
    if len(wholes) > 1 and len({whole.systems[0] for whole in wholes}) == 1:
        tables += _corrected([_mean(wholes)], options)
    return tables


def _test(
    corpus: Corpus,
    tallies: Tallies,
    indices: Sequence[int],
    options: SignificanceOptions,
    comparisons: int,
    by: str | None = None,
    group: str | None = None,
) -> _Tested:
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
    resamples, trials = options.draws(comparisons)
    pair = str(corpus.pair) if corpus.pair else None
    draws = significance.resample(
        list(statistics.values()),
        [tally.formula for tally in tallies.values()],
        *(sizes, resamples, trials),
        seed=[options.seed, zlib.crc32(str(pair).encode())],  # Pairs must draw independently.
    )
    method = f"{TEST_NAMES[options.test]}, {trials or resamples:,} draws"
    method += f" of {'documents' if len(units) > 1 else 'segments'}"
    return _Tested(
        Table({}, len(indices), method, pair, by, group),
        list(corpus.systems),
        dict(zip(tallies, draws, strict=True)) if by is None else {},
        {metric: drawn.summary() for metric, drawn in zip(tallies, draws, strict=True)},
        counts,
        {metric: tally.signature for metric, tally in tallies.items()},
    )


def _cuts(corpus: Corpus, indices: Sequence[int]) -> bool:
    """Whether these segments hold only part of a document, whose score is then not theirs."""
    inside = [name for index in indices if (name := corpus.documents[index])]
    return sum(map(set(inside).__contains__, corpus.documents)) > len(inside)


def _mean(wholes: Sequence[_Tested]) -> _Tested:
    """Average over the language pairs, for the systems that have them all."""
    first = wholes[0]
    systems = [name for name in first.systems if all(name in whole.systems for whole in wholes)]
    segments = sum(whole.table.segments for whole in wholes)
    draws = {
        metric: significance.mean_of(
            whole.draws[metric].of([whole.systems.index(name) for name in systems])
            for whole in wholes
        )
        for metric in first.draws
    }
    return _Tested(
        replace(first.table, segments=segments, pair=MEAN),
        systems,
        draws,
        {metric: drawn.summary() for metric, drawn in draws.items()},
        {metric: sum(whole.counts[metric] for whole in wholes) for metric in first.draws},
        {m: " ".join(dict.fromkeys(whole.signatures[m] for whole in wholes)) for m in first.draws},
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
            for name, cell in zip(systems, _cells(tested, metric, *p_values), strict=True):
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


def _finite(interval: Floats) -> Interval | None:
    low, high = interval.tolist()
    return (low, high) if math.isfinite(low + high) else None
