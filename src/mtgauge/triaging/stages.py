"""The metrics of `calibrate` and `triage`: one for every segment, and one for a cascade."""

import os
from collections.abc import Sequence

from mtgauge.checks.options import CheckOptions
from mtgauge.core.errors import InputError, option
from mtgauge.core.segments import Result, Role
from mtgauge.formats.inputs import Input
from mtgauge.formats.ratings import numbers
from mtgauge.formats.tables import find_column
from mtgauge.scoring.custom import Column, MetricLike
from mtgauge.scoring.evaluator import Evaluator, check_sides
from mtgauge.scoring.options import MetricOptions
from mtgauge.scoring.protocol import Scorer
from mtgauge.triaging.policy import Scale


class Stages:
    """The first stage is `metric`, or the input's `column` of scores. The second is `cascade`.

    `metric` may be an `Evaluator`, whose second metric is then the cascade's.
    `lower_is_better` says that the column counts errors.
    """

    def __init__(
        self,
        metric: MetricLike | Evaluator | None,
        column: str | None,
        cascade: MetricLike | None,
        scoring: MetricOptions,
        checks: CheckOptions,
        lower_is_better: bool = False,
    ) -> None:
        if metric and column:
            raise InputError(f"Give either a metric, or the column of {option('scores')}.")
        if not isinstance(lower_is_better, bool):
            raise InputError(f"{option('lower_is_better')} is True or False here, for one column.")
        if lower_is_better and not column:
            raise InputError(
                f"{option('lower_is_better', True)} goes with {option('scores')}. "
                "A metric knows its own direction."
            )
        first = column or metric or "gauge"
        if cascade and cascade == first:
            raise InputError(
                f"{option('cascade')} takes a second metric, and {cascade} is the first."
            )
        self._column, second = column, [cascade] if cascade else []
        if isinstance(first, Evaluator):
            self.evaluator = Evaluator.of(first, scoring, checks)
            if len(first.scorers) != 1 + len(second):
                raise InputError("The Evaluator must have one metric, or two for a cascade.")
        else:
            metrics = [Column(column, lower_is_better) if column else first, *second]
            self.evaluator = Evaluator(metrics, scoring, checks)
        if cascade and "document" in self.evaluator.metrics[1].needs:
            raise InputError(
                "A cascade asks about single segments, "
                f"and {self.evaluator.metrics[1].name} needs documents."
            )
        # A policy names a metric as the command line would find it again.
        self._names = [
            str(given) if isinstance(given, str | os.PathLike) else loaded.name
            for given, loaded in zip([first, *second], self.evaluator.metrics, strict=True)
        ]

    @property
    def needs(self) -> frozenset[Role]:
        """The sides to read. The checks read a translation, whatever the metric does."""
        return self.evaluator.needs | {"translation"}

    @property
    def columns(self) -> list[str]:
        """The columns to read beside them."""
        return [self._column] if self._column else []

    def scales(self, scorers: Sequence[Scorer]) -> list[Scale]:
        """Return each stage's scale. Check the input first, as a judge may send a trial request."""
        return [
            Scale(name, scorer.signature, scorer.metric.higher_is_better)
            for name, scorer in zip(self._names, scorers, strict=True)
        ]

    def check(self, segments: Input) -> None:
        """Refuse an input that would fail halfway."""
        check_sides(self.evaluator.metrics, segments.roles, segments.name, bool(segments.files))
        if self._column and not find_column(segments.columns, self._column):
            raise InputError(
                f"{segments.name} has no column '{self._column}' of scores. "
                f"It has: {', '.join(segments.columns)}."
            )
        if self._column and self._column not in segments.survey.numeric_columns:
            numbers(segments, self._column)


def acceptable_score(result: Result) -> float | None:
    """Return the score of a segment that a threshold may accept: one with no error, read whole."""
    return None if result.errors else next(iter(result.scores.values())).whole_value
