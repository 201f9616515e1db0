"""From options to a judge."""

from collections.abc import Collection

from mtgauge.errors import InputError
from mtgauge.llm.spec import make_llm
from mtgauge.llm.usage import Meter
from mtgauge.scorers.guarded import Guarded
from mtgauge.scorers.judge.base import Judge
from mtgauge.scorers.judge.error_style import ErrorJudge
from mtgauge.scorers.judge.score_style import ScoreJudge
from mtgauge.scorers.options import MetricOptions
from mtgauge.scorers.protocol import Scorer
from mtgauge.store import Store


def make_judge(
    options: MetricOptions,
    store: Store | None,
    skipped: Collection[str] = (),
    meter: Meter | None = None,
) -> Scorer:
    """Make the judge with the rules that lower its scores, less those that are `skipped`."""
    judge = bare_judge(options, store, meter)
    return Guarded(judge, skipped) if "source" in judge.metric.needs else judge


def bare_judge(options: MetricOptions, store: Store | None, meter: Meter | None = None) -> Judge:
    """Make the judge alone. It shares the budget and the count of usage of `meter`, if given."""
    if not options.llm:
        raise InputError(
            "The judge needs a model. Name one with --llm openai:MODEL (and --base-url for any "
            "service but OpenAI's), or with --llm hf:REPO_OR_FOLDER to run it here."
        )
    kind = ErrorJudge if options.judge_style == "errors" else ScoreJudge
    return kind(make_llm(options.llm, options, options, store, meter), options)
