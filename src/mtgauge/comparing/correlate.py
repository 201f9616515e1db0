"""The run of `correlate`: how well metrics agree with people."""

import json
import logging
import math
import os
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from mtgauge.checks.options import CheckOptions
from mtgauge.comparing.rated import FolderChoice, Rated, from_folder, from_table
from mtgauge.comparing.run import format_of
from mtgauge.core.documents import members
from mtgauge.core.errors import InputError, option, recorded
from mtgauge.core.files import Output, PathLike
from mtgauge.core.options import check_ranges, named_files
from mtgauge.core.segments import Progress, Segment
from mtgauge.formats.campaign import Spans, is_campaign
from mtgauge.formats.inputs import NO_FILES, Files, Input, ReadOptions
from mtgauge.formats.lists import as_input, as_list, as_names
from mtgauge.formats.ratings import Numbers, read_scores
from mtgauge.formats.read import read_input
from mtgauge.formats.tables import find_column
from mtgauge.formats.text import InputFile
from mtgauge.report import agreement as report
from mtgauge.scoring.evaluator import Evaluator, Metrics
from mtgauge.scoring.options import MetricOptions
from mtgauge.scoring.registry import is_metric
from mtgauge.scoring.results import Totals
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


class Agreement(dict[str, dict[str, Any]]):
    """Each metric's figures by its name, as `mtgauge.correlate` describes them."""

    files: Sequence[Path] = ()
    """The inputs, which `save` will not replace."""
    warnings: Sequence[str] = ()

    def text(self, format: str = "markdown") -> str:
        """Return the figures as markdown, latex, json or html."""
        if format == "json":
            return json.dumps(self, indent=2, ensure_ascii=False) + "\n"
        if format not in ("markdown", "latex", "html"):
            raise InputError(f"The format must be markdown, latex, json or html, not {format!r}.")
        return report.text(self, format, self.warnings)

    def save(self, path: PathLike) -> None:
        """Write the figures as .html, .json, .md or .tex."""
        text = self.text(format_of(path))
        with Output(path, self.files).text() as out:
            out.write(text)


@dataclass(frozen=True, kw_only=True)
class CorrelateOptions:
    """Where the scores are, and how to take them. `mtgauge.correlate` describes each field."""

    human: Numbers | None = None
    scores: Mapping[str, Numbers] | Sequence[str] | Numbers = ()
    lower_is_better: str | Sequence[str] = ()
    systems: str | Iterable[Any] | None = None
    """The column that names each row's system, or the names themselves."""
    with_references: bool = False
    resamples: int = 1000

    def __post_init__(self) -> None:
        check_ranges(self, {"resamples": (100, 100_000)})


@dataclass
class _Rows:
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
        self.is_complete += np.isfinite([rated.human, *rated.scores.values()]).all(axis=0).tolist()


class Correlator:
    """Metrics to compute and ready-made scores, each to be set against the human scores.

    A name among `metrics` that is no metric is taken for a column or a file of scores. Each of the
    `read` methods gives what `run` takes.
    """

    def __init__(
        self,
        metrics: Metrics | Evaluator | None,
        options: CorrelateOptions,
        scoring: MetricOptions,
        checks: CheckOptions,
        has_published_scores: bool = False,
    ) -> None:
        self._options, self._ready = options, _by_name(options.scores)
        if isinstance(metrics, str | list | tuple):
            listed = [metrics] if isinstance(metrics, str) else metrics
            columns = [one for one in listed if isinstance(one, str) and not is_metric(one)]
            self._ready |= {name: name for name in columns}
            metrics = [one for one in listed if one not in columns]
        self.evaluator = None
        if metrics or not (self._ready or has_published_scores):
            self.evaluator = Evaluator.of(metrics or "gauge", scoring, checks)
        self._computed = self.evaluator.metrics if self.evaluator else []
        self._needs = self.evaluator.needs if self.evaluator else frozenset()

    def read_files(
        self, paths: Sequence[PathLike], reading: ReadOptions, files: Files = NO_FILES
    ) -> list[Rated]:
        """Read tables, line-aligned `files` or a campaign's folder, or else only files of scores."""
        options = self._options
        if folder := next(filter(is_campaign, paths), None):
            if paths[1:] or files.paths or options.systems is not None:
                raise InputError(f"{folder} has its own texts and systems. Give it alone.")
            reads = "reference" in self._needs
            choice = FolderChoice(options.human, self._ready, options.with_references, reads)
            return from_folder(Path(folder), choice, reading)
        for path in map(Path, paths):
            if path.is_dir() and (inside := sorted(filter(is_campaign, path.iterdir()))):
                raise InputError(f"{path} holds test sets. Name one, such as {inside[-1]}.")
        named = (one for one in (self._human, *self._ready.values()) if isinstance(one, str))
        columns = [name for name in named if not Path(name).exists() or Path(name).is_dir()]
        if not (paths or self._needs or columns or files.paths):
            return self.read_numbers(reading.pair, reading.encoding)
        return self.read_inputs(
            read_input(path, files, reading, self._needs, columns) for path in paths or [None]
        )

    def read_numbers(
        self, pair: str | Iterable[str] | None, encoding: str | None = None
    ) -> list[Rated]:
        """Read lists or files of numbers, which need no text beside them."""
        if isinstance(human := self._human, str | os.PathLike):
            languages = ReadOptions(pair=pair).languages if isinstance(pair, str) else None
            human = read_scores(InputFile(human, encoding), languages)
        listed = as_list(human, "human")
        blank = replace(as_input([""] * len(listed), pair=pair), encoding=encoding)
        return [from_table(blank, listed, self._ready, self._options.systems)]

    def read_inputs(self, inputs: Iterable[Input]) -> list[Rated]:
        return [from_table(one, self._human, self._ready, self._options.systems) for one in inputs]

    @property
    def _human(self) -> Numbers:
        """The human scores of an input that is no campaign's folder, and so must be told of them."""
        if self._options.human is None:
            raise InputError(f"Give the human scores with {option('human')}.")
        if self._options.with_references:
            raise InputError(f"{option('with_references', True)} is for an mt-metrics-eval folder.")
        return self._options.human

    def files(self, inputs: Sequence[Rated]) -> list[Path]:
        """Return all that the run reads, which no output may replace."""
        given = self._options.human, *self._ready.values()
        paths: list[PathLike] = [one for one in given if isinstance(one, str | os.PathLike)]
        paths += (path for rated in inputs for path in rated.segments.files)
        if self.evaluator:
            paths += named_files(self.evaluator.options, self.evaluator.check_options)
        return [Path(path).absolute() for path in paths if os.path.isfile(path)]  # noqa: PTH113

    def run(self, inputs: Sequence[Rated], progress: Progress | None = None) -> Agreement:
        """Compute the metrics' scores, and measure all scores against people's."""
        ready = dict.fromkeys(name for rated in inputs for name in rated.scores)
        names = [*(metric.name for metric in self._computed), *ready]
        if not names:
            raise InputError(f"The input has no metric's scores. Name one with {option('metrics')}.")
        if len(set(names)) < len(names):
            raise InputError(f"A metric and a column of scores share a name: {', '.join(names)}.")
        signs = self._signs(list(ready))
        with recorded() as warnings:
            table, scores, totals = self._scores(inputs, names, progress)
            groups = _groups(table, scores[0])
            by_pair = _measured(table, groups, scores, signs, self._options.resamples)
            # A correlation keeps its sign, which is negative where the scales are opposed.
            signs = signs[0] * signs[1:]
            sizes = {pair: len(rows) for pair, rows in groups.items()}
            pairs = {pair: _described(by_pair[pair], names, signs, sizes[pair]) for pair in groups}
            overall = _described(_mean(by_pair.values()), names, signs, sum(sizes.values()))
            result = Agreement()
            for name in names:
                has = [rated.scores[name] for rated in inputs if name in rated.scores]
                column = np.concatenate(has) if has else scores[1 + names.index(name)]
                rated_pairs = [
                    pair
                    for pair, rows in groups.items()
                    if not np.isnan(scores[1 + names.index(name), rows]).any()
                ]
                result[name] = {
                    **overall[name],
                    "n": sum(sizes[pair] for pair in rated_pairs),
                    "missing": int(np.isnan(column).sum()),
                    "failed": totals.missing[name],
                    "signature": totals.signatures.get(name),
                    "pairs": {pair: pairs[pair][name] for pair in rated_pairs},
                }
                _warn_if_reversed(name, overall[name])
        result.files, result.warnings = self.files(inputs), warnings
        return result

    def _signs(self, ready: Sequence[str]) -> Floats:
        """Return 1 or -1 for people's scores and then for each metric's: -1 if lower is better."""
        human = self._options.human
        known = [str(human) if isinstance(human, str | os.PathLike) else "human", *ready]
        signs = np.ones(len(known))
        for name in as_names(self._options.lower_is_better):
            if not (column := find_column([*known, "human"], name)):
                raise InputError(
                    f"{option('lower_is_better')} names '{name}', "
                    f"which is none of the scores that are given: {', '.join(known)}."
                )
            signs[known.index(column) if column in known else 0] = -1
        return np.insert(signs, 1, [1 if m.higher_is_better else -1 for m in self._computed])

    def _scores(
        self, inputs: Sequence[Rated], names: Sequence[str], progress: Progress | None
    ) -> tuple[_Rows, Floats, Totals]:
        """Return the rows, and their scores as [people and metrics, rows] with NaN for none."""
        texts = [rated.segments for rated in inputs]
        runs = [  # Every input is checked before a model loads.
            self.evaluator.stream(one, _within(progress, texts, index), flags=False)
            if self.evaluator
            else None
            for index, one in enumerate(texts)
        ]
        table, blocks, totals = _Rows(), [], Totals(self._computed)
        for rated, run in zip(inputs, runs, strict=True):
            scores, spans = dict(rated.scores), dict(rated.spans)
            if run is not None:
                results = [result.scores for result in run]
                totals.add(run.totals.as_json())
                for name in (metric.name for metric in self._computed):
                    scores[name] = np.array([result[name].value for result in results], float)
                    if any(result[name].spans for result in results):
                        spans[name] = [result[name].spans for result in results]
            table.add(replace(rated, scores=scores), {names.index(n): spans[n] for n in spans})
            absent = np.full(len(rated.human), np.nan)
            blocks.append([rated.human, *(scores.get(name, absent) for name in names)])
        return table, np.hstack(blocks), totals


def _by_name(scores: Any) -> dict[str, Numbers]:
    """Take the scores from a mapping, from names of columns or files, or from one list."""
    if isinstance(scores, Mapping):
        return {str(name): values for name, values in scores.items()}
    listed = as_list([scores] if isinstance(scores, str | os.PathLike) else scores, "scores")
    if all(isinstance(name, str | os.PathLike) for name in listed):
        return {name: name for name in as_names(listed)}
    return {"scores": listed}


def _within(progress: Progress | None, inputs: Sequence[Input], index: int) -> Progress | None:
    before, total = sum(map(len, inputs[:index])), sum(map(len, inputs))
    return (lambda done, _: progress(before + done, total)) if progress else None


def _groups(table: _Rows, human: Floats) -> dict[str, list[int]]:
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


def _units(table: _Rows, groups: Mapping[str, Sequence[int]]) -> Indices:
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
    groups: Mapping[str, Sequence[int]], units: NDArray[np.intp]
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
    table: _Rows, groups: Mapping[str, Sequence[int]], scores: Floats, signs: Floats, resamples: int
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
    table: _Rows, rows: Sequence[int], scores: Floats, signs: Floats, resampling: Resampling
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
    def of(table: _Rows, rows: Sequence[int], owners: Indices) -> "_Grid | None":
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
    measured: Measured, names: Sequence[str], signs: Floats, size: int
) -> dict[str, dict[str, Any]]:
    """Return each metric's figures, with its intervals, its tests and its rank."""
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
            "n": size,
            "ci": by_measure(np.maximum(estimates.interval(index), lowest)),
            "p": {names[o]: by_measure(p_values[index, o]) for o in indices if o != index},
        }
        for index, name in enumerate(names)
    }


def _warn_if_reversed(name: str, figures: Mapping[str, Any]) -> None:
    if (interval := figures["ci"].get("pair_accuracy")) and interval[1] < 0.5:
        log.warning(
            "%s orders outputs worse than chance. If its scores or people's count errors, "
            "name those with %s.",
            *(name, option("lower_is_better")),
        )
