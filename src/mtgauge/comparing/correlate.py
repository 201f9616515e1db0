"""The run of `correlate`: how well metrics agree with people."""

import logging
import math
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mtgauge.checks.options import CheckOptions
from mtgauge.core.documents import members
from mtgauge.core.errors import InputError, option
from mtgauge.core.languages import parse_pair
from mtgauge.core.segments import Progress, Segment
from mtgauge.formats.inputs import Input
from mtgauge.formats.lists import as_input, as_list, as_names
from mtgauge.formats.ratings import Numbers, numbers, read_scores
from mtgauge.formats.text import InputFile
from mtgauge.scoring.evaluator import Evaluator, Metrics
from mtgauge.scoring.options import MetricOptions
from mtgauge.scoring.registry import is_metric
from mtgauge.scoring.results import Totals
from mtgauge.stats.correlation import KINDS, Correlations, Floats, bootstrap, mean_of

LEAST_SEGMENTS = 3
SHARED = 0.1
"""Pairs that share more of their sources than this are not independent."""
log = logging.getLogger(__name__)


class Correlator:
    """Metrics to compute and ready-made `scores`, each to be set against the `human` scores.

    A name among `metrics` that is no metric is taken for a column or a file of scores.
    """

    def __init__(
        self,
        human: Numbers,
        metrics: Metrics | Evaluator | None,
        scores: Mapping[str, Numbers] | Sequence[str] | Numbers,
        resamples: int,
        scoring: MetricOptions,
        checks: CheckOptions,
    ) -> None:
        if not 100 <= resamples <= 100_000:
            raise InputError(f"{option('resamples')} must be from 100 to 100,000, not {resamples}.")
        self._human, self._resamples, self._ready = human, resamples, _by_name(scores)
        if isinstance(metrics, str | list | tuple):
            listed = [metrics] if isinstance(metrics, str) else metrics
            columns = [one for one in listed if isinstance(one, str) and not is_metric(one)]
            self._ready |= {name: name for name in columns}
            metrics = [one for one in listed if one not in columns]
        self.evaluator = None
        if metrics or not self._ready:
            self.evaluator = Evaluator.of(metrics or "gauge", scoring, checks)
        self._computed = self.evaluator.metrics if self.evaluator else []
        self._names = [*(metric.name for metric in self._computed), *self._ready]
        if len(set(self._names)) < len(self._names):
            names = ", ".join(self._names)
            raise InputError(f"A metric and a column of scores share a name: {names}.")

    @property
    def columns(self) -> list[str]:
        """The columns that a table must have."""
        named = (one for one in (self._human, *self._ready.values()) if isinstance(one, str))
        return [name for name in named if not Path(name).exists() or Path(name).is_dir()]

    def run_on_numbers(self, pair: str | Iterable[str] | None) -> dict[str, dict[str, Any]]:
        """Correlate lists or files of numbers, which need no text beside them."""
        if isinstance(self._human, str | os.PathLike):
            languages = parse_pair(pair) if isinstance(pair, str) else None
            self._human = read_scores(InputFile(self._human), languages)
        self._human = as_list(self._human, "human")
        return self.run([as_input([""] * len(self._human), pair=pair)])

    def run(
        self, inputs: Sequence[Input], progress: Progress | None = None
    ) -> dict[str, dict[str, Any]]:
        """Return each metric's figures, as `mtgauge.correlate` describes them."""
        inputs = [replace(one, read=list(one).__iter__) for one in inputs]
        table, totals = self._scores(inputs, progress)
        groups = _groups(inputs, table)
        units = _units([segment for one in inputs for segment in one], groups)
        by_pair = {}
        for seed, (family, population) in enumerate(_families(groups, units)):
            for name in family:
                rows = groups[name]
                by_pair[name] = bootstrap(
                    table[0, rows], table[1:, rows], self._resamples, seed, units[rows], population
                )
        signs = [1 if metric.higher_is_better else -1 for metric in self._computed]
        signs += [1] * len(self._ready)
        overall = mean_of([by_pair[pair] for pair in groups])
        return {
            name: {
                **_described(overall, index, self._names, signs, sum(map(len, groups.values()))),
                "missing": int(np.isnan(table[1 + index]).sum()),
                "failed": totals.missing[name],
                "signature": totals.signatures.get(name),
                "pairs": {
                    pair: _described(by_pair[pair], index, self._names, signs, len(rows))
                    for pair, rows in groups.items()
                },
            }
            for index, name in enumerate(self._names)
        }

    def _scores(self, inputs: Sequence[Input], progress: Progress | None) -> tuple[Floats, Totals]:
        """Return the scores as [people and metrics, segments], with NaN where one is missing."""
        # Every number is read and every input checked before a model loads.
        given = ("human", self._human), *self._ready.items()
        known = [[numbers(one, values, name) for name, values in given] for one in inputs]
        runs = [
            self.evaluator.stream(one, _within(progress, inputs, index), flags=False)
            for index, one in enumerate(inputs)
            if self.evaluator
        ]
        totals = Totals(self._computed)
        for rows, run in zip(known, runs, strict=False):
            values = [[score.value for score in result.scores.values()] for result in run]
            rows[1:1] = np.array(values, float).T
            totals.add(run.totals.as_json())
        return np.hstack([np.vstack(rows) for rows in known]), totals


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


def _groups(inputs: Sequence[Input], table: Floats) -> dict[str, list[int]]:
    """Group the segments that have every score by language pair, or else by file."""
    complete = np.isnan(table).sum(axis=0) == 0
    if not complete.all():
        log.warning(
            "%d of %d segments lack a score and are left out.", (~complete).sum(), len(complete)
        )
    labels = chain.from_iterable((str(s.pair or one.name) for s in one) for one in inputs)
    rows: dict[str, list[int]] = defaultdict(list)
    for index, label in enumerate(labels):
        indices = rows[label]
        if complete[index]:
            indices.append(index)
    usable = {
        label: indices
        for label, indices in rows.items()
        if len(indices) >= LEAST_SEGMENTS and np.ptp(table[0, indices]) > 0
    }
    need = (
        f"A correlation needs {LEAST_SEGMENTS} segments with scores, and human scores that differ."
    )
    if not usable:
        raise InputError(need)
    for label in rows.keys() - usable.keys():
        log.warning("%s is left out. %s", label, need)
    return usable


def _units(segments: Sequence[Segment], groups: Mapping[str, Sequence[int]]) -> NDArray[np.intp]:
    """Number each row's unit of resampling: its document, or else its source.

    A unit is known by its texts, since ids may differ between systems and pairs. Where there are
    no sources, references stand in. Scores that come with no text stand alone.
    """
    units = np.arange(len(segments))
    first: dict[object, int] = {}
    texts = [s.source or s.references or s.translation for s in segments]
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


def _described(
    result: Correlations, index: int, names: Sequence[str], signs: Sequence[int], size: int
) -> dict[str, Any]:
    def by_kind(values: Floats) -> dict[str, Any]:
        return {
            kind: None if math.isnan(value.sum()) else value.tolist()
            for kind, value in zip(KINDS, values, strict=True)
        }

    others = [other for other in range(len(names)) if other != index]
    return {
        **by_kind(result.observed[index]),
        "n": size,
        "ci": by_kind(result.interval(index)),
        "p": {names[o]: by_kind(result.p_value(index, o, signs[index] * signs[o])) for o in others},
    }
