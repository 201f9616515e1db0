"""`mtgauge.score`: a score and flags for each segment."""

from collections.abc import Iterable
from statistics import fmean
from typing import Any

from mtgauge.api.arguments import References, Texts, as_input, check_keywords
from mtgauge.api.evaluator import Evaluator, Metrics
from mtgauge.checks.options import CheckOptions
from mtgauge.formats.inputs import Input
from mtgauge.scorers.options import MetricOptions
from mtgauge.segments import Progress, Result


class Results(list[Result]):
    """One `Result` a segment, in input order. `scores` and `mean` are the first metric's."""

    def __init__(self, results: Iterable[Result], evaluator: Evaluator, segments: Input) -> None:
        super().__init__(results)
        self.metrics, self.signatures = evaluator.metrics, evaluator.signatures
        self.segments = evaluator.with_files(segments)

    def of(self, metric: str) -> list[float | None]:
        return [result.scores[metric].value for result in self]

    @property
    def scores(self) -> list[float | None]:
        return [result.score for result in self]

    @property
    def mean(self) -> float | None:
        """Missing scores are left out."""
        values = [value for value in self.scores if value is not None]
        return fmean(values) if values else None

    @property
    def flags(self) -> list[list[str]]:
        return [[flag.name for flag in result.flags] for result in self]


def score(
    sources: Texts | Input | None = None,
    translations: Texts | None = None,
    references: References | None = None,
    *,
    metrics: Metrics | Evaluator = "gauge",
    pair: str | Iterable[str] | None = None,
    documents: Iterable[Any] | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Results:
    """Score each translation. `sources` may be None for metrics that read only references.

    `options` are those of `Evaluator`. Pass one as `metrics` to keep its models between calls.
    """
    check_keywords(score, options, MetricOptions, CheckOptions)
    segments = as_input(sources, translations, references, pair, documents)
    evaluator = Evaluator.of(metrics, **options)
    return Results(evaluator.stream(segments, progress), evaluator, segments)
