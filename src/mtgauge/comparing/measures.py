"""From people's and metrics' scores to each metric's measures, intervals, tests and rank."""

import logging
import math
from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from mtgauge.comparing.rated import Rated
from mtgauge.core.documents import members
from mtgauge.core.errors import InputError
from mtgauge.core.segments import Segment
from mtgauge.formats.campaign import Spans
from mtgauge.stats import agreement
from mtgauge.stats.correlation import KINDS, resampled_correlations
from mtgauge.stats.resampling import Estimates, Floats, Indices, Resampling, ranks

SPAN_MEASURES = ("span_f1", "span_f1_all_marked")
LEAST_SEGMENTS = 3
MOST_PAIRS = 10_000_000
"""The most pairs of outputs, for one language pair, that WMT's measures are computed on."""
SHARED = 0.1
"""Pairs that share more of their sources than this are not independent."""
log = logging.getLogger(__name__)

Measured = dict[str, Floats]
"""For each measure, its value as observed and then in each resample: [1 + resamples, metrics]."""


@dataclass
class Rows:
    """The segments of all inputs, with one item a segment in each list."""

    segments: list[Segment] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    """Each segment's language pair, or else its file."""
    systems: list[str] = field(default_factory=list)
    ids: list[Hashable] = field(default_factory=list)
    is_complete: list[bool] = field(default_factory=list)
    """Whether it has a score from people, and from every metric that its input has."""
    span_counts: dict[int, dict[int, list[int]]] = field(default_factory=dict)
    """For each metric that marks errors, the counts of each row in which people did too."""

    def add(self, rated: Rated, spans: Mapping[int, Sequence[Spans]]) -> None:
        segments = list(rated.segments)
        for metric, marked in spans.items():
            rows = enumerate(zip(rated.human_spans, marked, segments, strict=False))
            self.span_counts.setdefault(metric, {}).update(
                (len(self.segments) + row, agreement.span_counts(gold, mine, len(s.translation)))
                for row, (gold, mine, s) in rows
                if gold is not None and s.translation
            )
        self.segments += segments
        self.labels += [str(segment.pair or rated.segments.name) for segment in segments]
        self.systems += rated.systems or [""] * len(segments)
        self.ids += rated.ids or [None] * len(segments)
        self.is_complete += np.isfinite(
            np.column_stack([rated.human, *rated.scores.values()]).sum(axis=1)
        ).tolist()


def figures_of(
    table: Rows, scores: Floats, names: Sequence[str], signs: Floats, resamples: int
) -> dict[str, dict[str, Any]]:
    """Return each metric's figures: the means over language pairs, and each pair's in `pairs`.

    `scores` has a row for people and then one for each metric, with NaN for a missing score. A
    row's sign is -1 if lower is better. A metric that lacks a language pair has no mean.
    """
    groups = _groups(table, scores[0])
    by_pair = _measured(table, groups, scores, signs, resamples)
    directions = signs[0] * signs[1:]
    figures = _described(_mean(by_pair.values()), names, directions)
    for name in names:
        figures[name] |= {"n": 0, "pairs": {}}
    for pair, rows in groups.items():
        described = _described(by_pair[pair], names, directions)
        for name in compress(names, np.isfinite(scores[1:, rows].sum(axis=1))):
            figures[name]["pairs"][pair] = described[name] | {"n": len(rows)}
            figures[name]["n"] += len(rows)
    return figures


def _groups(table: Rows, human: Floats) -> dict[str, list[int]]:
    """Group the segments that have every score by language pair, or else by file."""
    if lacking := table.is_complete.count(False):
        log.warning("%d of %d segments lack a score and are left out.", lacking, len(human))
    rows: dict[str, list[int]] = defaultdict(list)
    for index, label in enumerate(table.labels):
        indices = rows[label]
        if table.is_complete[index]:
            indices.append(index)
    usable = {
        label: indices
        for label, indices in rows.items()
        if len(indices) >= LEAST_SEGMENTS and np.ptp(human[indices]) > 0
    }
    need = (
        f"A correlation needs {LEAST_SEGMENTS} segments with scores, and human scores that differ."
    )
    if not usable:
        raise InputError(need)
    for label in rows.keys() - usable.keys():
        log.warning("%s is left out. %s", label, need)
    return usable


def _units(table: Rows, groups: Mapping[str, Sequence[int]]) -> Indices:
    """Number each row's unit of resampling: its document, or else its source.

    A unit is known by its texts, since ids may differ between systems and pairs. Where there are
    no sources, references stand in, or else the ids that systems share. Other rows stand alone.
    """
    segments, units = table.segments, np.arange(len(table.segments))
    first: dict[object, int] = {}
    texts = [
        s.source or s.references or (s.translation if key is None else (s.document, key))
        for s, key in zip(segments, table.ids, strict=True)
    ]
    for name, rows in groups.items():
        documents = [
            [rows[i] for i in part] for part in members(segments[r].document for r in rows)
        ]
        contents = [frozenset(filter(None, (texts[row] for row in part))) for part in documents]
        if len(documents) == 1 or (contents[0] and len(set(contents)) == 1):
            documents, contents = (
                [[row] for row in rows],
                [frozenset(filter(None, [texts[row]])) for row in rows],
            )
            if contents[0] and len(set(contents)) == 1:
                log.warning("%s has only one source, and the intervals hold only for that.", name)
                contents = [frozenset(filter(None, [segments[row].translation])) for row in rows]
            else:
                log.warning("%s has only one document, so its sources are resampled.", name)
        for part, content in zip(documents, contents, strict=True):
            units[part] = first.setdefault(content or part[0], part[0])
    return units


def _families(
    groups: Mapping[str, Sequence[int]], units: Indices
) -> list[tuple[list[str], list[int]]]:
    """Gather the groups that translate one test set, with all their units.

    Those must draw the same units, or their mean would look surer than it is. Others must draw
    independently, or groups of equal size would rise and fall together.
    """
    families: list[tuple[list[str], set[int]]] = []
    for name, rows in groups.items():
        drawn = set(units[rows].tolist())
        for names, known in families:
            if len(drawn & known) > SHARED * min(len(drawn), len(known)):
                names.append(name)
                known.update(drawn)
                break
        else:
            families.append(([name], drawn))
    return [(names, sorted(known)) for names, known in families]


def _measured(
    table: Rows, groups: Mapping[str, Sequence[int]], scores: Floats, signs: Floats, resamples: int
) -> dict[str, Measured]:
    """Return the measures that each group allows. A metric that it lacks gets NaN."""
    units, by_group = _units(table, groups), {}
    # On a busy machine BLAS's threads wait for each other far longer than these products take.
    with threadpool_limits(1, "blas"):
        for seed, (family, population) in enumerate(_families(groups, units)):
            for name in family:
                rows = groups[name]
                resampling = Resampling(units[rows], resamples, seed, population)
                by_group[name] = _measure_group(table, rows, scores[:, rows], signs, resampling)
    return {name: by_group[name] for name in groups}


def _measure_group(
    table: Rows, rows: Sequence[int], scores: Floats, signs: Floats, resampling: Resampling
) -> Measured:
    human, *metrics = scores
    grid, measured = _Grid.of(table, rows, resampling.owners), Measured()

    def note(metric: int, measures: Sequence[str], values: Floats) -> None:
        for measure, column in zip(measures, values.T, strict=True):
            if measure not in measured:
                measured[measure] = np.full((len(column), len(metrics)), np.nan)
            measured[measure][:, metric] = column

    for index, metric in enumerate(metrics):
        if np.isnan(metric).any():
            continue
        if grid:
            sides = grid.filled(signs[0] * human), grid.filled(signs[1 + index] * metric)
            values = agreement.resampled_agreement(*sides, grid.owners, resampling)
            note(index, agreement.MEASURES, values)
        note(index, KINDS, resampled_correlations(human, metric, resampling))
        if (counts := table.span_counts.get(index, {})).keys() & rows:
            sums = resampling.sums(np.array([counts.get(row, [0] * 4) for row in rows], float))
            note(index, SPAN_MEASURES, agreement.resampled_span_f1(sums, resampling))
    return measured


@dataclass(frozen=True)
class _Grid:
    """Where a group's rows stand in a table of [sources, systems]."""

    rows: Indices
    """Those that name a system."""
    cells: Indices
    shape: tuple[int, int]
    owners: Indices
    """Each source's unit of resampling."""

    @staticmethod
    def of(table: Rows, rows: Sequence[int], owners: Indices) -> "_Grid | None":
        """Return None unless some source has the outputs of two systems."""
        named = [place for place, row in enumerate(rows) if table.systems[row]]
        systems = sorted({table.systems[row] for row in rows} - {""})
        columns = {system: column for column, system in enumerate(systems)}
        sources: dict[tuple[Hashable, ...], int] = {}
        cells = []
        for place in named:
            segment = table.segments[row := rows[place]]
            key = owners[place], table.ids[row], segment.source or segment.references
            source = sources.setdefault(key, len(sources))
            cells.append(source * len(systems) + columns[table.systems[row]])
        if len(set(cells)) == len(sources):
            if len(systems) > 1:
                log.info("%s: no two systems share a source.", table.labels[rows[0]])
            return None
        if (pairs := len(sources) * math.comb(len(systems), 2)) > MOST_PAIRS:
            log.warning(
                "%s has %s pairs of outputs, and WMT's measures take at most %s. Give a sample.",
                *(table.labels[rows[0]], f"{pairs:,}", f"{MOST_PAIRS:,}"),
            )
            return None
        shape = len(sources), len(systems)
        return _Grid(np.array(named), np.array(cells), shape, np.array([k[0] for k in sources]))

    def filled(self, scores: Floats) -> Floats:
        """Return the table of scores. A cell with several, as from raters, holds their mean."""
        size, values = math.prod(self.shape), scores[self.rows]
        # The mean is taken from one of the cell's own scores, so that equal ones stay exactly tied.
        table = np.full(size, np.nan)
        np.fmin.at(table, self.cells, values)
        excess = np.bincount(self.cells, values - table[self.cells], size)
        table += excess / np.bincount(self.cells, minlength=size).clip(1)
        return table.reshape(self.shape)


def _mean(groups: Collection[Measured]) -> Measured:
    """Average each measure over the groups that allow it."""
    measures = dict.fromkeys(measure for group in groups for measure in group)
    return {m: np.mean([group[m] for group in groups if m in group], axis=0) for m in measures}


def _described(
    measured: Measured, names: Sequence[str], signs: Floats
) -> dict[str, dict[str, Any]]:
    """Return each metric's figures, with its intervals, its tests and its rank.

    A correlation keeps its own sign, so `signs` is -1 where a good metric's would be negative.
    """
    measures = [m for m in (*agreement.MEASURES, *SPAN_MEASURES, *KINDS) if m in measured]
    measures = measures or list(KINDS)
    absent = np.full((2, len(names)), np.nan)
    values = np.stack([measured.get(measure, absent) for measure in measures], axis=-1)
    estimates, is_signed = Estimates(values[0], values[1:]), np.isin(measures, KINDS)
    directions = np.where(is_signed, signs[:, None], 1)
    indices = range(len(names))
    p_values = np.array(
        [[estimates.p_value(a, b, directions[a] * directions[b]) for b in indices] for a in indices]
    )
    lead = measures.index("average" if "average" in measures else "spearman")
    ranked = ranks((directions * estimates.observed)[:, lead], p_values[..., lead])

    def by_measure(figures: Floats) -> dict[str, Any]:
        return {
            measure: None if np.isnan(figure).any() else figure.tolist()
            for measure, figure in zip(measures, figures, strict=True)
        }

    lowest = np.where(is_signed, -1, 0)[:, None]
    return {
        name: {
            **by_measure(estimates.observed[index]),
            "rank": ranked.get(index),
            "opposed": bool(signs[index] < 0),
            "ci": by_measure(np.maximum(estimates.interval(index), lowest)),
            "p": {names[o]: by_measure(p_values[index, o]) for o in indices if o != index},
        }
        for index, name in enumerate(names)
    }
