"""The judge as a scorer: 0-100, higher is better."""

import logging
import math
from abc import abstractmethod
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property

from mtgauge.core.cache import Store
from mtgauge.core.errors import InputError, ModelError
from mtgauge.core.segments import Metric, Score, Segment, chunked
from mtgauge.models.llm.local import LocalLLM
from mtgauge.models.llm.protocol import LLM, Message, Meter, Reply, Request, Usage
from mtgauge.models.llm.spec import make_llm
from mtgauge.scoring.guarded import Guarded
from mtgauge.scoring.judge.methods import choose_reader, guess_reader
from mtgauge.scoring.judge.parsing import find_errors, mqm_score
from mtgauge.scoring.judge.prompts import (
    ERRORS,
    STEPS_QUESTION,
    Examples,
    Prompts,
    read_examples,
    read_template,
    scoring_prompts,
)
from mtgauge.scoring.judge.sampling import Reader, Reading
from mtgauge.scoring.options import MetricOptions
from mtgauge.scoring.protocol import Scorer, Wrapper

READING_VERSION = 1
"""Part of the signature: raise it with any change to how a reply becomes a score."""


class Judge(Scorer):
    """What both styles share."""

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
        parts = (self.llm.signature, f"method:{self.method}", self.prompts.signature)
        options = self._options
        room = f"|room:{options.reasoning_tokens}" * bool(options.reasoning_tokens)
        return f"judge|{'|'.join(parts)}{room}|share:{options.least_share:g}|v:{READING_VERSION}"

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
        if not isinstance(self.llm, LocalLLM):
            return None
        from safetensors import safe_open

        weights = self.llm.weights
        paths = [
            p for own in (weights, weights.base) if own for p in own.folder.glob("*.safetensors")
        ]
        parameters = 0
        for path in paths:
            with safe_open(path, "numpy") as file:
                names = file.keys()
                parameters += sum(math.prod(file.get_slice(name).get_shape()) for name in names)
        return sum(path.stat().st_size for path in paths), parameters

    def _is_usable(self, segment: Segment) -> bool:
        return "reference" not in self.metric.needs or _has_reference(segment)

    @abstractmethod
    def _score(self, segments: Sequence[Segment]) -> list[Score]: ...

    @abstractmethod
    def _estimate(self, chunks: Iterable[Sequence[Segment]]) -> Usage: ...


class _WithoutReferences(Wrapper):
    """The judge of an input that has no reference to show."""

    @property
    def signature(self) -> str:
        return self.inner.signature.replace("|refs:shown", "|refs:unused")


def _has_reference(segment: Segment) -> bool:
    return any(map(str.strip, segment.references))


# The judge that asks for a list of errors.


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


# The judge that asks for a number.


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


# From options to a judge.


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
