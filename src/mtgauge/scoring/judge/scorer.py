"""The judge as a scorer: 0-100, and higher is better. It asks for a number or a list of errors."""

import logging
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from mtgauge.core.cache import Store
from mtgauge.core.errors import InputError, ModelError, option
from mtgauge.core.segments import Metric, Score, Segment, chunked
from mtgauge.models.llm.base import LLM
from mtgauge.models.llm.local import LocalLLM
from mtgauge.models.llm.protocol import Message, Meter, Reply, Request, Usage
from mtgauge.models.llm.spec import make_llm
from mtgauge.scoring.judge.distribution import Distribution
from mtgauge.scoring.judge.examples import ExampleChooser, read_examples
from mtgauge.scoring.judge.parsing import find_errors, mqm_score
from mtgauge.scoring.judge.prompts import (
    ERRORS,
    STEPS_QUESTION,
    Prompts,
    read_template,
    scoring_prompts,
)
from mtgauge.scoring.judge.readers import Reader, choose_reader, guess_reader
from mtgauge.scoring.options import MetricOptions
from mtgauge.scoring.penalties import Penalised
from mtgauge.scoring.protocol import Scorer, ScorerSpec, Wrapper

READING_VERSION = 1
"""This is part of the signature: raise it with any change to how a reply becomes a score."""
LIST_TOKENS = 1024
STEPS_REQUEST = Request((Message("user", STEPS_QUESTION),), max_tokens=256)
USUAL_STEPS = "1. A step of the evaluation.\n" * 12
"""These stand in for the model's own steps until they are written, as in a dry run."""

log = logging.getLogger(__name__)


def make(spec: ScorerSpec) -> Scorer:
    """Make the judge with the rules that lower its scores."""
    judge = bare_judge(spec.options, spec.store, spec.meter)
    return Penalised(judge, spec.skipped) if "source" in judge.metric.needs else judge


def bare_judge(options: MetricOptions, store: Store | None, meter: Meter | None = None) -> "Judge":
    """Make the judge alone. It shares the budget and the count of usage of `meter`, if given."""
    if not options.llm:
        raise InputError(
            f"The judge needs a model. Name one with {option('llm', 'openai:MODEL')} (and "
            f"{option('base_url')} for any service but OpenAI's), or with "
            f"{option('llm', 'hf:REPO_OR_FOLDER')} to run it here."
        )
    kind = ErrorJudge if options.judge_style == "errors" else ScoreJudge
    return kind(make_llm(options.llm, options, options, store, meter), options)


class Judge(Scorer):
    """A judge asks an LLM about each segment. This base holds what the two styles share."""

    def __init__(
        self, llm: LLM, options: MetricOptions, prompts: Prompts, details: tuple[str, ...]
    ) -> None:
        self.llm, self._options, self._prompts = llm, options, prompts
        chunk_size = 64 if isinstance(llm, LocalLLM) else max(256, 16 * options.concurrency)
        self.metric = Metric("judge", prompts.needs, details=details, chunk_size=chunk_size)

    @property
    def usage(self) -> Usage:
        return self.llm.usage

    @property
    @abstractmethod
    def method(self) -> str: ...

    @property
    def prompts(self) -> Prompts:
        return self._prompts

    @property
    def signature(self) -> str:
        return self.signature_for(has_references=True)

    def signature_for(self, has_references: bool) -> str:
        options = self._options
        parts = [
            self.llm.signature,
            f"method:{self.method}",
            self.prompts.signature(has_references),
        ]
        if options.reasoning_tokens:
            parts.append(f"room:{options.reasoning_tokens}")
        return f"judge|{'|'.join(parts)}|share:{options.least_share:g}|v:{READING_VERSION}"

    def score(self, segments: Sequence[Segment]) -> list[Score]:
        usable = list(map(self._is_usable, segments))
        asked = [segment for segment, use in zip(segments, usable, strict=True) if use]
        scores = iter(self._score(asked))
        return [next(scores) if use else Score(None, "The reference is blank.") for use in usable]

    def for_input(self, segments: Iterable[Segment]) -> Scorer:
        if self._prompts.use_reference and not any(map(_has_reference, segments)):
            return _WithoutReferences(self)
        return self

    def estimate(self, segments: Iterable[Segment]) -> Usage:
        return self._estimate(chunked(filter(self._is_usable, segments), self.metric.chunk_size))

    def footprint(self) -> tuple[int, int] | None:
        """A service does not tell the size of its model."""
        return self.llm.weights.footprint() if isinstance(self.llm, LocalLLM) else None

    def _is_usable(self, segment: Segment) -> bool:
        return "reference" not in self.metric.needs or _has_reference(segment)

    @abstractmethod
    def _score(self, segments: Sequence[Segment]) -> list[Score]: ...

    @abstractmethod
    def _estimate(self, chunks: Iterable[Sequence[Segment]]) -> Usage: ...


class _WithoutReferences(Wrapper):
    """This wrapper's signature says that no reference was used, for an input that has none."""

    def __init__(self, judge: Judge) -> None:
        super().__init__(judge)
        self._judge = judge

    @property
    def signature(self) -> str:
        return self._judge.signature_for(has_references=False)


def _has_reference(segment: Segment) -> bool:
    return any(map(str.strip, segment.references))


class ScoreJudge(Judge):
    """This judge asks for a number from 0 to 100, and scores the mean of the answers."""

    def __init__(self, llm: LLM, options: MetricOptions) -> None:
        prompts = scoring_prompts(options)
        count = 3 if options.judge_shots is None else options.judge_shots
        if options.judge_examples and count:
            table = read_examples(options.judge_examples, options.judge_examples_column)
            examples = ExampleChooser(table, count, options.judge_pick, options.judge_seed)
            prompts = replace(prompts, examples=examples)
        if options.auto_cot:
            prompts = replace(prompts, steps=USUAL_STEPS)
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

    def distributions(self, segments: Sequence[Segment]) -> list[Distribution]:
        """Return the values behind each score, with their probabilities or counts."""
        return self._reader.read([self.prompts.ask(segment) for segment in segments])

    def _score(self, segments: Sequence[Segment]) -> list[Score]:
        return [
            distribution.score(self._options.least_share)
            for distribution in self.distributions(segments)
        ]

    def _estimate(self, chunks: Iterable[Sequence[Segment]]) -> Usage:
        reader, trial = guess_reader(self.llm, self._options)
        if trial:
            log.info(
                "The method depends on what the service supports, so the estimate assumes %s. "
                "Score one segment first, or give %s, for a closer one.",
                reader.signature,
                option("method"),
            )
        usage, prompts = trial or Usage(), self._prompts
        if self._options.auto_cot:
            if reply := self.llm.stored_reply(STEPS_REQUEST):
                prompts = replace(prompts, steps=_steps(reply))
            else:
                usage += self.llm.estimate([STEPS_REQUEST])
        return sum((reader.estimate(list(map(prompts.ask, chunk))) for chunk in chunks), usage)


def _steps(reply: Reply) -> str:
    """Return the evaluation steps that the model wrote, less a last line that was cut off."""
    if not reply.failure:
        (choice,) = reply.choices
        lines = choice.text.split("\n")[: -1 if choice.finish == "length" else None]
        if choice.finish != "content_filter" and any(line.startswith("1") for line in lines):
            return "\n".join(filter(str.strip, lines))
    reason = reply.failure or reply.choices[0].problem or "Its reply is no numbered list."
    raise ModelError(
        f"The model wrote no evaluation steps, so leave out {option('auto_cot')}. {reason}"
    )


class ErrorJudge(Judge):
    """This judge asks for a list of errors, and scores it as MQM does."""

    def __init__(self, llm: LLM, options: MetricOptions) -> None:
        template = read_template(options.prompt) if options.prompt else ERRORS
        super().__init__(llm, options, Prompts(template, options.use_reference), ("mqm",))

    @property
    def method(self) -> str:
        return "errors"

    def _requests(self, segments: Sequence[Segment]) -> list[Request]:
        return [Request(self.prompts.ask(s).messages, max_tokens=LIST_TOKENS) for s in segments]

    def _score(self, segments: Sequence[Segment]) -> list[Score]:
        return list(map(_mqm, self.llm.complete(self._requests(segments)), segments))

    def _estimate(self, chunks: Iterable[Sequence[Segment]]) -> Usage:
        return sum((self.llm.estimate(self._requests(chunk)) for chunk in chunks), Usage())


def _mqm(reply: Reply, segment: Segment) -> Score:
    if problem := reply.failure or reply.choices[0].problem:
        return Score(None, problem)
    if (errors := find_errors(reply.choices[0].text)) is None:
        return Score(None, "The reply is not a list of errors.")
    return mqm_score(errors, segment.translation)
