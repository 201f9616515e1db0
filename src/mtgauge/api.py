"""`mtgauge.score`: a score and flags for each segment."""

from collections.abc import Iterable
from statistics import fmean
from typing import Any

from mtgauge.checks.options import CheckOptions
from mtgauge.core.errors import InputError
from mtgauge.core.files import PathLike
from mtgauge.core.options import check_keywords
from mtgauge.core.segments import Progress, Result
from mtgauge.formats.inputs import Input
from mtgauge.formats.lists import References, Texts, as_input
from mtgauge.formats.write import output_format
from mtgauge.models.llm.protocol import Usage
from mtgauge.report.output import write_results
from mtgauge.scoring.evaluator import Evaluator, Metrics
from mtgauge.scoring.options import MetricOptions
from mtgauge.scoring.totals import Keep

# `mtgauge.dry_run`: what scoring would ask of an LLM, with nothing sent.


def dry_run(
    sources: Texts | Input | None,
    translations: Texts | None = None,
    references: References | None = None,
    *,
    metrics: Metrics | Evaluator = "judge",
    pair: str | Iterable[str] | None = None,
    documents: Iterable[Any] | None = None,
    **options: Any,
) -> Usage:
    """Takes what `score` takes. Tokens are estimates, and replies count at their longest."""
    check_keywords(dry_run, options, MetricOptions, CheckOptions)
    segments = as_input(sources, translations, references, pair, documents)
    run = Evaluator.of(metrics, **options).stream(segments, flags=False)
    return sum(
        (scorer.estimate(s for s in run.segments if not s.skipped) for scorer in run.scorers),
        Usage(),
    )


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


# `mtgauge.write`: results to a file.


def write(results: Results, output: PathLike, *, format: str | None = None, **keep: Any) -> None:
    """Save what `score` or `triage` gave, in the format of the file's extension.

    An XLIFF, TMX, PO or Excel file that `mtgauge.read` gave comes back with the results added.
    `keep` holds the options of `Keep`, such as `keep_above=70`.
    """
    check_keywords(write, keep, Keep)
    if not isinstance(results, Results) or len(results) != len(results.segments):
        raise InputError("Pass the whole of what mtgauge.score or mtgauge.triage returned.")
    form = output_format(output, format)
    decided = any(result.decision for result in results)
    statement = getattr(results, "statement", "")
    write_results(
        results, results.segments, results, output, form, decided, statement, Keep(**keep)
    )
