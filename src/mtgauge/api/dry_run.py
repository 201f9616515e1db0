"""`mtgauge.dry_run`: what scoring would ask of an LLM, with nothing sent."""

from collections import deque
from collections.abc import Iterable
from typing import Any

from mtgauge.api.arguments import References, Texts, as_input, check_keywords
from mtgauge.api.evaluator import Evaluator
from mtgauge.checks.options import CheckOptions
from mtgauge.formats.inputs import Input
from mtgauge.llm.usage import Usage
from mtgauge.scorers.judge.base import Judge
from mtgauge.scorers.options import MetricOptions
from mtgauge.scorers.protocol import innermost


def dry_run(
    sources: Texts | Input | None,
    translations: Texts | None = None,
    references: References | None = None,
    *,
    metrics: str | Iterable[str] = "judge",
    pair: str | Iterable[str] | None = None,
    documents: Iterable[Any] | None = None,
    **options: Any,
) -> Usage:
    """Takes what `score` takes. Tokens are estimates, and replies count at their longest."""
    check_keywords(dry_run, options, MetricOptions, CheckOptions)
    segments = as_input(sources, translations, references, pair, documents)
    evaluator = Evaluator(metrics, **options)
    evaluator.check(segments)
    total = Usage()
    for scorer in evaluator.scorers:
        if isinstance(judge := innermost(scorer), Judge):
            judge.planned = Usage()
            evaluator.scorers = [scorer]
            deque(evaluator.stream(segments), maxlen=0)
            total += judge.planned
    return total
