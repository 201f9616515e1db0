"""The ways to get a distribution over scores from an LLM, and the choice among them.

| Reader          | Method             | It needs                                            |
|-----------------|--------------------|-----------------------------------------------------|
| `LocalReader`   | exact              | a model in this process                             |
| `DrawnReader`   | single, mean, prob | the same; it samples from `LocalReader`'s result    |
| `PrefillReader` | exact              | a service that continues the start of an answer     |
| `TopReader`     | exact              | a service whose model writes each number as a token |
| `SampledReader` | single, mean, prob | any model; prob needs log-probabilities             |
"""

import math
import random
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import TYPE_CHECKING, Any, Protocol

from mtgauge.core.cache import key_of
from mtgauge.core.errors import InputError, option
from mtgauge.core.languages import Pair
from mtgauge.core.segments import Segment, chunked
from mtgauge.models.batching import token_batches
from mtgauge.models.llm.base import LLM
from mtgauge.models.llm.local import LocalLLM
from mtgauge.models.llm.protocol import Choice, Reply, Request, ServiceError, Token, Usage
from mtgauge.scoring.judge.distribution import (
    ANSWER_TOKENS,
    Distribution,
    Node,
    NumberSearch,
    leading_digits,
)
from mtgauge.scoring.judge.parsing import Number, find_score
from mtgauge.scoring.judge.prompts import LEAD, Prompts, Question
from mtgauge.scoring.options import JudgeOptions

if TYPE_CHECKING:
    from mtgauge.scoring.judge.numerals import Numerals


FORMAT_VERSION = 1
"""`LocalReader` stores the probabilities of 0 to 100, and then a [value, probability] for each
answer with a fraction."""
BATCH_SIZE, BATCH_TOKENS = 16, 8192
REPLY_TOKENS, TOP_TOKENS = 64, 20
LEAST_PREFILLED_PREFIX, LEAST_PREFILLED_LEAF = 1e-3, 1e-2
USUAL_STARTS = ("", *"0123456789", "10", "50", "80", "90", "95", "100")
"""An estimate assumes these starts: about as many as a model that is unsure of its score needs."""
NO_PROBABILITIES = "The service gave no probabilities for the score."
UNREADABLE = "The reply holds no score from 0 to 100."


class Reader(Protocol):
    """A reader is one way to ask questions. Its signature names it in the signature of a score."""

    @property
    def signature(self) -> str: ...

    def read(self, questions: Sequence[Question]) -> list[Distribution]: ...

    def estimate(self, questions: Sequence[Question]) -> Usage:
        """Return what `read` would spend. Nothing is sent."""


@dataclass(frozen=True)
class Sampling:
    """These are the settings of the methods that sample: single, mean and prob."""

    method: str
    count: int
    temperature: float
    seed: int

    @property
    def signature(self) -> str:
        return f"{self.method}(n={self.count},t={self.temperature:g},seed={self.seed})"

    def seed_for(self, question: Question) -> int:
        """Return a seed for one question, so that segments do not share their sampling error."""
        return int.from_bytes(key_of(self.seed, question.messages)[:4])


class LocalReader:
    """This reader takes exact probabilities from a local model's logits, and stores them."""

    signature = "exact(local)"

    def __init__(self, llm: LocalLLM) -> None:
        self._llm = llm

    @cached_property
    def _numerals(self) -> "Numerals":
        network = self._llm.network  # First, since it names the extra if torch is missing.
        from mtgauge.scoring.judge.numerals import Numerals

        return Numerals(network)

    def read(self, questions: Sequence[Question]) -> list[Distribution]:
        keys, distributions, missing = self._look_up(questions)
        meter, prompts = self._llm.meter, {}
        meter.add(Usage(stored=len(distributions)))
        for key, question in missing.items():
            prompt = self._numerals.prompt(question)
            if problem := self._llm.network.too_long(len(prompt.ids) + ANSWER_TOKENS):
                distributions[key] = Distribution(problem=problem)
            else:
                prompts[key] = prompt
        size = self._llm.settings.batch_size or BATCH_SIZE
        for batch in token_batches(prompts, lambda key: len(prompts[key].ids), BATCH_TOKENS, size):
            count = meter.affordable([len(prompts[key].ids) + ANSWER_TOKENS for key in batch])
            distributions |= dict.fromkeys(batch[count:], Distribution(problem=meter.refusal))
            if paid := [prompts[key] for key in batch[:count]]:
                rows = map(_entry, self._numerals.probabilities(paid))
                entries = dict(zip(batch, rows, strict=False))
                if self._llm.store:
                    self._llm.store.put(entries)
                meter.add(Usage(count, sum(len(prompt.ids) for prompt in paid)))
                distributions |= {key: _distribution(row) for key, row in entries.items()}
        return [distributions[key] for key in keys]

    def estimate(self, questions: Sequence[Question]) -> Usage:
        _, distributions, missing = self._look_up(questions)
        tokens = sum(Request(question.messages).prompt_tokens() for question in missing.values())
        return Usage(len(missing), tokens, stored=len(distributions))

    def _look_up(
        self, questions: Sequence[Question]
    ) -> tuple[list[bytes], dict[bytes, Distribution], dict[bytes, Question]]:
        """Return each question's key, the stored distributions, and the questions with none."""
        model, store = self._llm.signature, self._llm.store
        keys = [key_of("numbers", FORMAT_VERSION, model, q.messages, LEAD) for q in questions]
        stored = {
            key: _distribution(row) for key, row in (store.get(keys) if store else {}).items()
        }
        return keys, stored, {k: q for k, q in zip(keys, questions, strict=True) if k not in stored}


def _entry(probabilities: Mapping[float, float]) -> list[Any]:
    fractions = ([value, probability] for value, probability in probabilities.items() if value % 1)
    return [*(probabilities.get(value, 0.0) for value in range(101)), *fractions]


def _distribution(entry: Sequence[Any]) -> Distribution:
    return Distribution.exact(dict([*enumerate(entry[:101]), *entry[101:]]))


class DrawnReader:
    """This reader samples at temperature 1 from exact probabilities, which is cheap."""

    def __init__(self, exact: Reader, sampling: Sampling) -> None:
        self._exact, self._sampling, self.signature = exact, sampling, sampling.signature

    def read(self, questions: Sequence[Question]) -> list[Distribution]:
        return list(map(self._drawn, questions, self._exact.read(questions)))

    def estimate(self, questions: Sequence[Question]) -> Usage:
        return self._exact.estimate(questions)

    def _drawn(self, question: Question, exact: Distribution) -> Distribution:
        if exact.problem:
            return exact
        answers = [*exact.weights, None]
        probabilities = [*exact.weights.values(), max(0, 1 - exact.share)]
        generator = random.Random(self._sampling.seed_for(question))
        draws = generator.choices(answers, probabilities, k=self._sampling.count)
        counts = Counter(value for value in draws if value is not None)
        weights = {
            v: exact.weights[v] if self._sampling.method == "prob" else n for v, n in counts.items()
        }
        return Distribution(weights, counts.total() / len(draws))


class PrefillReader:
    """This reader has a service continue each likely start of an answer by one token."""

    def __init__(self, llm: LLM, lead: str, group_size: int) -> None:
        self._llm, self._lead, self._group_size = llm, lead, group_size
        self.signature = "exact(prefill)" if lead else "exact(prefill,bare)"

    def read(self, questions: Sequence[Question]) -> list[Distribution]:
        # A few at a time, so that a server still has a prompt cached when its next digits come.
        groups = chunked(questions, self._group_size)
        return [distribution for group in groups for distribution in self._read(group)]

    def estimate(self, questions: Sequence[Question]) -> Usage:
        total = Usage()
        for question in dict.fromkeys(questions):
            first = self._llm.estimate([self._request(question, ())])
            rest = [self._request(question, (start,)) for start in USUAL_STARTS]
            total += self._llm.estimate(rest) if first.requests else first
        return total

    def _request(self, question: Question, node: Node) -> Request:
        return next_token_request(question, self._lead + "".join(node))

    def _read(self, questions: Sequence[Question]) -> list[Distribution]:
        searches = {
            question: NumberSearch(LEAST_PREFILLED_PREFIX, LEAST_PREFILLED_LEAF)
            for question in questions
        }
        failed: dict[Question, Distribution] = {}
        while unfinished := {
            q: search for q, search in searches.items() if search.open and q not in failed
        }:
            requests = [
                self._request(q, node) for q, search in unfinished.items() for node in search.open
            ]
            replies = iter(self._llm.complete(requests))
            for question, search in unfinished.items():
                by_node = {node: next(replies) for node in search.open}
                if problem := next(filter(None, map(_problem, by_node.values())), None):
                    failed[question] = Distribution(problem=problem)
                else:
                    search.step({node: first_token_top(r) for node, r in by_node.items()})
        return [failed.get(q) or Distribution.exact(searches[q].probabilities) for q in questions]


def next_token_request(question: Question, start: str) -> Request:
    return Request(question.messages, max_tokens=1, logprobs=TOP_TOKENS, prefill=start)


def first_token_top(reply: Reply) -> Mapping[str, float]:
    """Return the likeliest first tokens of a reply, with their probabilities."""
    return next((token.top for choice in reply.choices for token in choice.tokens), {})


def _problem(reply: Reply) -> str | None:
    """Return the reason that a one-token reply cannot be used, or None.

    Such a reply is meant to be cut off, and one that ends at once may list no token.
    """
    if reply.failure:
        return reply.failure
    (choice,) = reply.choices
    if choice.refusal or choice.finish == "content_filter":
        return choice.problem
    if choice.tokens:
        return None if choice.tokens[0].top else NO_PROBABILITIES
    return NO_PROBABILITIES if choice.content else None


class _ReplyReader(ABC):
    """A reader of this kind sends one request for each question, and reads the whole reply."""

    def __init__(self, llm: LLM) -> None:
        self._llm = llm

    @abstractmethod
    def request(self, question: Question) -> Request: ...

    @abstractmethod
    def _distribution(self, reply: Reply) -> Distribution: ...

    def read(self, questions: Sequence[Question]) -> list[Distribution]:
        replies = self._llm.complete([self.request(question) for question in questions])
        return [
            Distribution(problem=r.failure) if r.failure else self._distribution(r) for r in replies
        ]

    def estimate(self, questions: Sequence[Question]) -> Usage:
        return self._llm.estimate([self.request(question) for question in questions])


class TopReader(_ReplyReader):
    """This reader takes the alternatives to the reply's number, where a number is one token."""

    signature = "exact(top)"

    def request(self, question: Question) -> Request:
        return Request(question.messages, max_tokens=REPLY_TOKENS, logprobs=TOP_TOKENS)

    def _distribution(self, reply: Reply) -> Distribution:
        (choice,) = reply.choices
        if isinstance(number := _number(choice), str):
            return Distribution(problem=number)
        spelling, _ = _number_tokens(choice, number)
        if not spelling or not spelling[0].top:
            return Distribution(problem=NO_PROBABILITIES)
        if leading_digits(spelling[0].text.lstrip()) != str(int(number.value)):
            return Distribution(
                problem=f"The score is not one token. Pass {option('method', 'prob')}, or mean."
            )
        search = NumberSearch(math.inf, math.inf)
        search.step({(): spelling[0].top})
        # Only the reply's own number shows what follows its whole part, as in 87.5.
        weights = {
            number.value if value == int(number.value) else value: probability
            for value, probability in search.probabilities.items()
        }
        return Distribution.exact(weights)


class SampledReader(_ReplyReader):
    """This reader samples replies, and weighs their scores by count or, for prob, probability."""

    def __init__(self, llm: LLM, sampling: Sampling, lead: str = "") -> None:
        super().__init__(llm)
        self._sampling, self._lead, self.signature = sampling, lead, sampling.signature

    def request(self, question: Question) -> Request:
        sampling = self._sampling
        logprobs = 5 if sampling.method == "prob" else None
        seed = sampling.seed_for(question)
        return Request(
            question.messages,
            sampling.count,
            REPLY_TOKENS,
            sampling.temperature,
            seed,
            logprobs,
            self._lead,
        )

    def _distribution(self, reply: Reply) -> Distribution:
        numbers = [_number(choice) for choice in reply.choices]
        problems = Counter(number for number in numbers if isinstance(number, str))
        problem = max(problems, key=problems.__getitem__, default=None)
        valid = [
            (c, n) for c, n in zip(reply.choices, numbers, strict=True) if isinstance(n, Number)
        ]
        share = len(valid) / len(numbers)
        if self._sampling.method != "prob":
            return Distribution(Counter(number.value for _, number in valid), share, problem)
        probabilities = defaultdict(list)
        for choice, number in valid:
            if (probability := _probability(*_number_tokens(choice, number))) is not None:
                probabilities[number.value].append(probability)
        # Each distinct value counts once: samples already repeat in proportion to probability.
        weights = {value: fmean(seen) for value, seen in probabilities.items()}
        return Distribution(weights, share, NO_PROBABILITIES if valid and not weights else problem)


def _number(choice: Choice) -> Number | str:
    """Return the choice's score, or the reason that it has none."""
    return choice.problem or find_score(choice.text) or UNREADABLE


def _number_tokens(choice: Choice, number: Number) -> tuple[list[Token], Token | None]:
    """Return the tokens that spell the number, and the next one. Reasoning may come first."""
    text, whole = choice.text, "".join(token.text for token in choice.tokens)
    # Counted from the end, and on the number alone: services garble parts of characters.
    written = text[number.start : number.end]
    start = len(whole)
    for _ in range(text.count(written, number.start)):
        if (start := whole.rfind(written, 0, start)) < 0:
            return [], None
    spelling, at = list[Token](), 0
    for token in choice.tokens:
        if at >= start + len(written):
            return spelling, token
        if (at := at + len(token.text)) > start:
            spelling.append(token)
    return spelling, None


def _probability(spelling: Sequence[Token], after: Token | None) -> float | None:
    """Return the probability of a number's tokens with no further digit, if it is known."""
    known = [token.logprob for token in spelling if token.logprob is not None]
    if not spelling or len(known) < len(spelling):
        return None
    ends = 1.0
    if after:
        least = 0 if after.logprob is None else math.exp(after.logprob)
        digits = sum(p for text, p in after.top.items() if leading_digits(text))
        ends = max(1 - digits, least) if after.top else least or 1
    return math.exp(sum(known)) * ends


# Choosing a reader. A service is tried on one fixed segment, whose replies show what it supports.

TRIAL = Prompts().ask(
    Segment(
        "Die Fähre legt jeden Morgen um sieben Uhr ab.",
        "The ferry leaves at seven in the morning.",
        pair=Pair("de", "en"),
    )
)

Trial = Callable[[Request], Reply]
"""Gets the reply to a trial request: from the service, or in a dry run from the store alone."""


class _NotStored(Exception):
    """A dry run has come to a trial whose reply is not stored."""


def choose_reader(llm: LLM, options: JudgeOptions) -> Reader:
    """Return the best reader that the method and the model allow."""

    def send(request: Request) -> Reply:
        (reply,) = llm.complete([request])
        # A transient fault must not count as a missing feature, or a rerun would choose otherwise.
        if reply.failure and not reply.rejected:
            raise ServiceError(f"Cannot find out what the service supports. {reply.failure}")
        return reply

    return _reader(llm, options, send)


def guess_reader(llm: LLM, options: JudgeOptions) -> tuple[Reader, Usage | None]:
    """Return the reader that `choose_reader` would, with nothing sent.

    If a trial is still to be made, the reader is a guess, and comes with the trial's cost.
    """

    def look_up(request: Request) -> Reply:
        if not (reply := llm.stored_reply(request)):
            raise _NotStored
        return reply

    try:
        return _reader(llm, options, look_up), None
    except _NotStored:
        top, sampled = TopReader(llm), SampledReader(llm, _sampling(options, "prob"))
        return top if options.method == "exact" else sampled, top.estimate([TRIAL])


def _reader(llm: LLM, options: JudgeOptions, trial: Trial) -> Reader:
    method = options.method
    if isinstance(llm, LocalLLM):
        if method in ("auto", "exact"):
            return LocalReader(llm)
        if options.judge_temperature == 1:
            return DrawnReader(LocalReader(llm), _sampling(options, method))
        return SampledReader(llm, _sampling(options, method), LEAD)
    if method in ("single", "mean"):
        return SampledReader(llm, _sampling(options, method))

    top = TopReader(llm)
    plain = trial(top.request(TRIAL))
    if plain.failure:
        raise ServiceError(f"{options.llm} fails on a trial segment. {plain.failure}")
    tokens = plain.choices[0].tokens
    if all(token.logprob is None for token in tokens):
        if method != "auto":
            raise InputError(
                f"{option('method', method)} needs log-probabilities, and {options.llm} gives "
                f"none. Use {option('method', 'mean')}. A reasoning model may give them with "
                f"{option('reasoning_effort', 'none')}."
            )
        return SampledReader(llm, _sampling(options, "mean"))
    if method != "prob":
        if any(len(leading_digits(text.lstrip())) > 1 for token in tokens for text in token.top):
            return top
        if (lead := _working_lead(plain, trial)) is not None:
            return PrefillReader(llm, lead, max(1, options.concurrency // 2))
    if method == "exact":
        raise InputError(
            f"{option('method', 'exact')} cannot work with {options.llm}: its likeliest tokens "
            "hold no whole numbers, and it does not go on from a given start of an answer. "
            f"Use {option('method', 'prob')}."
        )
    return SampledReader(llm, _sampling(options, "prob"))


def _working_lead(plain: Reply, trial: Trial) -> str | None:
    """Return a start of an answer that the service continues with digits, or None."""
    request = next_token_request(TRIAL, "8")
    # One more digit is one more token. A service that ends the turn and starts another adds more.
    longer = trial(request).prompt_tokens
    if not longer or not plain.prompt_tokens or longer - plain.prompt_tokens != 1:
        return None
    for lead in (LEAD, ""):  # A template that trims the lead's last space leaves no digit likely.
        top = first_token_top(trial(replace(request, prefill=lead)))
        if sum(probability for text, probability in top.items() if leading_digits(text)) > 0.5:
            return lead
    return None


def _sampling(options: JudgeOptions, method: str) -> Sampling:
    count = 1 if method == "single" else options.samples
    return Sampling(method, count, options.judge_temperature, options.judge_seed)
