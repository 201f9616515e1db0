"""The judge that asks for a number."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from mtgauge.errors import ModelError
from mtgauge.llm.protocol import LLM, Message, Reply, Request
from mtgauge.llm.usage import Usage
from mtgauge.scorers.judge.base import Judge
from mtgauge.scorers.judge.examples import Examples, read_examples
from mtgauge.scorers.judge.methods import choose_reader, guess_reader
from mtgauge.scorers.judge.prompts import STEPS_QUESTION, Prompts
from mtgauge.scorers.judge.reading import Reader, Reading
from mtgauge.scorers.judge.tuned import scoring_prompts
from mtgauge.scorers.options import MetricOptions
from mtgauge.segments import Score, Segment

STEPS_REQUEST = Request((Message("user", STEPS_QUESTION),), max_tokens=256)

log = logging.getLogger(__name__)


class ScoreJudge(Judge):
    def __init__(self, llm: LLM, options: MetricOptions) -> None:
        prompts = scoring_prompts(options)
        count = 3 if options.judge_shots is None else options.judge_shots
        if options.judge_examples and count:
            table = read_examples(options.judge_examples, options.judge_examples_column)
            examples = Examples(table, count, options.judge_pick, options.judge_seed)
            prompts = replace(prompts, examples=examples)
        if options.auto_cot:  # A stand-in of the usual length, until the steps are written.
            prompts = replace(prompts, steps="1. A step of the evaluation.\n" * 12)
        super().__init__(llm, options, prompts, ("spread", "share"))

    @property
    def method(self) -> str:
        return self._reader.signature

    @cached_property
    def prompts(self) -> Prompts:
        if not self._options.auto_cot:
            return self._prompts
        return replace(self._prompts, steps=_steps(*self.llm.complete([STEPS_REQUEST])))

    @cached_property
    def _reader(self) -> Reader:
        return choose_reader(self.llm, self._options)

    def readings(self, segments: Sequence[Segment]) -> list[Reading]:
        """The values behind each score, with their probabilities or counts."""
        return self._reader.read([self.prompts.ask(segment) for segment in segments])

    def _score(self, segments: Sequence[Segment]) -> list[Score]:
        return [reading.score(self._options.least_share) for reading in self.readings(segments)]

    def _estimate(self, chunks: Iterable[Sequence[Segment]]) -> Usage:
        reader, trial = guess_reader(self.llm, self._options)
        if trial:
            log.info(
                "The method depends on what the service supports, so the estimate assumes %s. "
                "Score one segment first, or name a --method, for a closer one.",
                reader.signature,
            )
        usage, prompts = trial or Usage(), self._prompts
        if self._options.auto_cot and (steps := self.llm.estimate([STEPS_REQUEST])).requests:
            usage += steps
        else:
            prompts = self.prompts
        return sum((reader.estimate(list(map(prompts.ask, chunk))) for chunk in chunks), usage)


def _steps(reply: Reply) -> str:
    """Of a list that ran on until it was cut off, the whole lines."""
    if not reply.failure:
        (choice,) = reply.choices
        lines = choice.text.split("\n")[: -1 if choice.finish == "length" else None]
        if choice.finish != "content_filter" and any(line.startswith("1") for line in lines):
            return "\n".join(filter(str.strip, lines))
    reason = reply.failure or reply.choices[0].problem or "Its reply is no numbered list."
    raise ModelError(f"The model wrote no evaluation steps, so leave out --auto-cot. {reason}")
