"""The run of `correlate`: how well metrics agree with people."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from mtgauge.checks.options import CheckOptions
from mtgauge.comparing.measures import Rows, figures_of
from mtgauge.comparing.output import Writable
from mtgauge.comparing.rated import FolderChoice, Rated, from_folder, from_table
from mtgauge.core.errors import InputError, counted, option, recorded
from mtgauge.core.files import PathLike
from mtgauge.core.options import check_ranges, named_files
from mtgauge.core.segments import Progress
from mtgauge.core.tabular import Tabular, flattened
from mtgauge.formats.campaign import is_campaign
from mtgauge.formats.inputs import NO_FILES, Files, Input, ReadOptions
from mtgauge.formats.lists import as_input, as_list, as_names, names_for
from mtgauge.formats.ratings import Numbers, read_scores
from mtgauge.formats.read import read_input
from mtgauge.formats.tables import find_column
from mtgauge.formats.text import InputFile
from mtgauge.report import agreement as report
from mtgauge.report.tables import MEAN
from mtgauge.scoring.evaluator import Evaluator, Metrics
from mtgauge.scoring.options import MetricOptions
from mtgauge.scoring.registry import is_metric
from mtgauge.scoring.results import Totals
from mtgauge.stats.resampling import Floats

NOT_IN_FRAMES = ("missing", "failed", "signature")
"""These are known only for all language pairs together."""
log = logging.getLogger(__name__)


class Agreement(Writable, Tabular, dict[str, dict[str, Any]]):
    """Each metric's figures by its name, as `mtgauge.correlate` describes them."""

    def records(self) -> Iterator[dict[str, Any]]:
        """Yield a row for each metric, and with several language pairs one more for each."""
        for name, figures in self.items():
            pairs = figures["pairs"]
            by_pair = pairs if len(pairs) == 1 else {MEAN: figures} | pairs
            for pair, values in by_pair.items():
                cells = {
                    key: {"score": value, "ci": values["ci"][key]}
                    if key in values.get("ci", ())
                    else value
                    for key, value in values.items()
                    if not isinstance(value, dict) and key not in NOT_IN_FRAMES
                }
                yield flattened({"metric": name, "pair": pair} | cells)

    def headline(self) -> str:
        return f"{counted(len(self), 'metric')} against human scores"

    def _laid_out(self, format: str) -> str:
        return report.text(self, format, self.warnings)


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
        """Read tables, line-aligned `files` or a campaign's folder, or else only scores."""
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
        tables: list[PathLike | None] = list(paths) or [None]
        return self.read_inputs(
            read_input(table, files, reading, self._needs, columns) for table in tables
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
        """The human scores, which only a campaign's folder can do without."""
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
            raise InputError(f"The input has no metric's scores. Add {option('metrics')}.")
        if len(set(names)) < len(names):
            raise InputError(f"A metric and a column of scores share a name: {', '.join(names)}.")
        signs = self._signs(list(ready))
        with recorded() as warnings:
            table, scores, totals = self._scores(inputs, names, progress)
            result = Agreement(figures_of(table, scores, names, signs, self._options.resamples))
            for name, column in zip(names, scores[1:], strict=True):
                given = [rated.scores[name] for rated in inputs if name in rated.scores]
                result[name] |= {
                    "missing": int(np.isnan(np.concatenate(given or [column])).sum()),
                    "failed": totals.missing[name],
                    "signature": totals.signatures.get(name),
                }
                _warn_if_reversed(name, result[name])
        result.files, result.warnings = self.files(inputs), warnings
        return result

    def _signs(self, ready: Sequence[str]) -> Floats:
        """Return 1 or -1 for people's scores and then for each metric's: -1 if lower is better."""
        human = self._options.human
        known = [str(human) if isinstance(human, str | os.PathLike) else "human", *ready]
        signs = np.ones(len(known))
        for name in names_for("lower_is_better", self._options.lower_is_better):
            if not (column := find_column([*known, "human"], name)):
                raise InputError(
                    f"{option('lower_is_better')} names '{name}', "
                    f"which is none of the scores that are given: {', '.join(known)}."
                )
            signs[known.index(column) if column in known else 0] = -1
        return np.insert(signs, 1, [1 if m.higher_is_better else -1 for m in self._computed])

    def _scores(
        self, inputs: Sequence[Rated], names: Sequence[str], progress: Progress | None
    ) -> tuple[Rows, Floats, Totals]:
        """Return the rows, and their scores as [people and metrics, rows] with NaN for none."""
        texts = [rated.segments for rated in inputs]
        runs = [  # Every input is checked before a model loads.
            self.evaluator.stream(one, _within(progress, texts, index), flags=False)
            if self.evaluator
            else None
            for index, one in enumerate(texts)
        ]
        table, blocks, totals = Rows(), [], Totals(self._computed)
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


def _warn_if_reversed(name: str, figures: Mapping[str, Any]) -> None:
    if interval := figures["ci"].get("pair_accuracy"):
        is_reversed = interval[1] < 0.5
    else:
        low, high = figures["ci"].get("spearman") or (0, 0)
        is_reversed = low > 0 if figures["opposed"] else high < 0
    if is_reversed:
        log.warning(
            "%s orders outputs worse than chance. If its scores or people's count errors, "
            "name those with %s.",
            *(name, option("lower_is_better")),
        )
