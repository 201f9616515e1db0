"""The judge that asks for a list of errors."""

from collections.abc import Iterable, Sequence

from mtgauge.llm.protocol import LLM, Reply, Request
from mtgauge.llm.usage import Usage
from mtgauge.scorers.judge.base import Judge
from mtgauge.scorers.judge.error_list import find_errors, mqm_score
from mtgauge.scorers.judge.prompts import ERRORS, Prompts
from mtgauge.scorers.judge.template import read_template
from mtgauge.scorers.options import MetricOptions
from mtgauge.segments import Score, Segment

LIST_TOKENS = 1024


class ErrorJudge(Judge):
    def __init__(self, llm: LLM, options: MetricOptions) -> None:
        template = read_template(options.prompt) if options.prompt else ERRORS
        super().__init__(llm, options, Prompts(template, options.use_reference), ("mqm",))

    @property
    def method(self) -> str:
        return "errors"

    def _requests(self, segments: Sequence[Segment]) -> list[Request]:
        return [Request(self.prompts.ask(s).messages, max_tokens=LIST_TOKENS) for s in segments]

    def _score(self, segments: Sequence[Segment]) -> list[Score]:
        return list(map(_listed, self.llm.complete(self._requests(segments)), segments))

    def _estimate(self, chunks: Iterable[Sequence[Segment]]) -> Usage:
        return sum((self.llm.estimate(self._requests(chunk)) for chunk in chunks), Usage())


def _listed(reply: Reply, segment: Segment) -> Score:
    if problem := reply.failure or reply.choices[0].problem:
        return Score(None, problem)
    if (errors := find_errors(reply.choices[0].text)) is None:
        return Score(None, "The reply is not a list of errors.")
    return mqm_score(errors, segment.translation)
