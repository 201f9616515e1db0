"""`mtgauge.dry_run`: what scoring would ask of an LLM, with nothing sent."""

from collections.abc import Iterable
from typing import Any

from mtgauge.api.arguments import References, Texts, as_input, check_keywords
from mtgauge.api.evaluator import Evaluator, Metrics
from mtgauge.checks.options import CheckOptions
from mtgauge.formats.inputs import Input
from mtgauge.llm.usage import Usage
from mtgauge.scorers.options import MetricOptions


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
