"""The metrics of `calibrate` and `triage`: one for every segment, and one for a cascade."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, cast

from mtgauge.core.errors import InputError
from mtgauge.core.segments import Progress, Role, Segment
from mtgauge.formats.inputs import Input
from mtgauge.formats.lists import Texts, as_input, as_list
from mtgauge.formats.ratings import Numbers, numbers
from mtgauge.formats.tables import find_column
from mtgauge.scoring.custom import Column, MetricLike
from mtgauge.scoring.evaluator import Evaluator, Stream
from mtgauge.scoring.protocol import Scorer
from mtgauge.triaging.policy import Scale

READY = "score"
"""The column that a list of ready-made scores becomes."""


class Stages:
    """`metric` may be an `Evaluator`, whose second metric is then the cascade's."""

    def __init__(
        self,
        metric: MetricLike | Evaluator | None,
        column: str | None,
        cascade: MetricLike | None,
        **options: Any,
    ) -> None:
        if metric and column:
            raise InputError("Give either a metric, or the column of --scores.")
        if cascade and cascade == (column or metric or "gauge"):
            raise InputError(f"--cascade takes a second metric, and {cascade} is the first.")
        self.column = column
        given = [Column(column) if column else metric or "gauge", *filter(None, [cascade])]
        if isinstance(metric, Evaluator):
            self.both = Evaluator.of(metric, **options)
            if len(metric.scorers) != 1 + bool(cascade):
                raise InputError("The Evaluator must have one metric, or two for a cascade.")
        else:
            self.both = Evaluator(cast(list[MetricLike], given), **options)
        self.first = self.both.with_scorers(self.both.scorers[:1])
        self.second = self.both.scorers[1] if cascade else None
        if self.second and "document" in self.second.metric.needs:
            raise InputError(
                "A cascade asks about single segments, "
                f"and {self.second.metric.name} needs documents."
            )
        # A policy names a metric as `-m` or `--scores` would find it again.
        self._names = [own.name for own in self.both.metrics]
        if not isinstance(metric, Evaluator):
            for index, one in enumerate([column or given[0], *given[1:]]):
                if isinstance(one, str | os.PathLike):
                    self._names[index] = str(one)

    def start(self, segments: Input, progress: Progress | None) -> tuple[Stream, list[Scorer]]:
        """Return the first metric's results, and both scorers as they are for this input."""
        stream = self.first.stream(segments, progress, find_pair=False)
        scorers = [*stream.scorers, *(one.for_input(segments) for one in self.both.scorers[1:])]
        self.both.latest = scorers
        return stream, scorers

    def scales(self, scorers: Sequence[Scorer]) -> list[Scale]:
        """Call it after the input's checks, as a hosted judge may send a trial request."""
        return [
            Scale(name, scorer.signature, scorer.metric.higher_is_better)
            for name, scorer in zip(self._names, scorers, strict=True)
        ]

    @property
    def needs(self) -> frozenset[Role]:
        """The checks read a translation, whatever the metric does."""
        return self.both.needs | {"translation"}

    def check(self, segments: Input) -> None:
        """Refuse what would fail halfway."""
        self.both.check(segments)
        if self.column and not find_column(segments.columns, self.column):
            raise InputError(
                f"{segments.name} has no column '{self.column}' of scores. "
                f"It has: {', '.join(segments.columns)}."
            )
        if self.column:
            numbers(segments, self.column)


def scored_input(
    scores: Numbers | None, sources: Texts | Input | None, translations: Texts | None, *rest: Any
) -> tuple[Input, str | None]:
    """As `as_input`, with the name of the column of ready-made scores, which a list becomes."""
    if scores is None or isinstance(scores, str | os.PathLike):
        return as_input(sources, translations, *rest), None if scores is None else str(scores)
    listed = as_list(scores, "scores")
    if sources is None and translations is None:
        sources = [""] * len(listed)  # Ready-made scores need no text.
    segments = as_input(sources, translations, *rest)
    values = numbers(segments, listed, "scores").tolist()

    def read() -> Iterator[Segment]:
        for segment, value in zip(segments, values, strict=True):
            yield replace(segment, fields={**segment.fields, READY: value})

    columns = tuple(dict.fromkeys((*segments.columns, READY)))
    return replace(segments, columns=columns, read=read), READY
