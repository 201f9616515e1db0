"""From options to a judge."""

from mtgauge.errors import InputError
from mtgauge.llm.spec import make_llm
from mtgauge.scorers.guarded import Guarded
from mtgauge.scorers.judge.error_style import ErrorJudge
from mtgauge.scorers.judge.score_style import ScoreJudge
from mtgauge.scorers.options import MetricOptions
from mtgauge.scorers.protocol import Scorer
from mtgauge.store import Store


def make_judge(options: MetricOptions, store: Store | None) -> Scorer:
    if not options.llm:
        raise InputError(
            "The judge needs a model. Name one with --llm openai:MODEL (and --base-url for any "
            "service but OpenAI's), or with --llm hf:REPO_OR_FOLDER to run it here."
        )
    kind = ErrorJudge if options.judge_style == "errors" else ScoreJudge
    judge = kind(make_llm(options.llm, options, options, store), options)
    return Guarded(judge) if "source" in judge.metric.needs else judge
