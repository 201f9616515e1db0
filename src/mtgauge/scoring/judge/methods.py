"""Chooses how a run reads its scores. A service is tried once, on a fixed segment."""

import math
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from mtgauge.core.errors import InputError
from mtgauge.core.languages import Pair
from mtgauge.core.segments import Segment
from mtgauge.models.llm.local import LocalLLM
from mtgauge.models.llm.protocol import LLM, Choice, Reply, Request, ServiceError, Token, Usage
from mtgauge.scoring.judge.exact import (
    LocalReader,
    PrefillReader,
    Walk,
    leading_digits,
    next_token_request,
)
from mtgauge.scoring.judge.parsing import Number, find_score
from mtgauge.scoring.judge.prompts import LEAD, Prompts, Question
from mtgauge.scoring.judge.sampling import (
    NO_PROBABILITIES,
    REPLY_TOKENS,
    TOP_TOKENS,
    DrawnReader,
    Reader,
    Reading,
    Sampling,
)
from mtgauge.scoring.options import JudgeOptions

# The methods that read whole replies: `single`, `mean`, `prob`, and `exact` from one request.


UNREADABLE = "The reply holds no score from 0 to 100."


def _number(choice: Choice) -> Number | str:
    """The choice's score, or why it has none."""
    return choice.problem or find_score(choice.text) or UNREADABLE


def _number_tokens(choice: Choice, number: Number) -> tuple[list[Token], Token | None]:
    """The tokens that spell the number, and the one after them. Reasoning may come first."""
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


class _FromReplies(ABC):
    def __init__(self, llm: LLM) -> None:
        self._llm = llm

    @abstractmethod
    def request(self, question: Question) -> Request: ...

    @abstractmethod
    def _reading(self, reply: Reply) -> Reading: ...

    def read(self, questions: Sequence[Question]) -> list[Reading]:
        replies = self._llm.complete([self.request(question) for question in questions])
        return [Reading(problem=r.failure) if r.failure else self._reading(r) for r in replies]

    def estimate(self, questions: Sequence[Question]) -> Usage:
        return self._llm.estimate([self.request(question) for question in questions])


class SampledReader(_FromReplies):
    def __init__(self, llm: LLM, sampling: Sampling, lead: str = "") -> None:
        super().__init__(llm)
        self._how, self._lead, self.signature = sampling, lead, sampling.signature

    def request(self, question: Question) -> Request:
        how = self._how
        logprobs = 5 if how.method == "prob" else None
        seed = how.seed_for(question)
        return Request(
            question.messages, how.count, REPLY_TOKENS, how.temperature, seed, logprobs, self._lead
        )

    def _reading(self, reply: Reply) -> Reading:
        numbers = [_number(choice) for choice in reply.choices]
        problems = Counter(number for number in numbers if isinstance(number, str))
        problem = max(problems, key=problems.__getitem__, default=None)
        valid = [
            (c, n) for c, n in zip(reply.choices, numbers, strict=True) if isinstance(n, Number)
        ]
        share = len(valid) / len(numbers)
        if self._how.method != "prob":
            return Reading(Counter(number.value for _, number in valid), share, problem)
        chances = defaultdict(list)
        for choice, number in valid:
            if (chance := _probability(*_number_tokens(choice, number))) is not None:
                chances[number.value].append(chance)
        # Each distinct value counts once: samples already repeat in proportion to probability.
        weights = {value: fmean(seen) for value, seen in chances.items()}
        return Reading(weights, share, NO_PROBABILITIES if valid and not weights else problem)


def _probability(spelling: Sequence[Token], after: Token | None) -> float | None:
    """Of a number's tokens, and of no digit coming next."""
    known = [token.logprob for token in spelling if token.logprob is not None]
    if not spelling or len(known) < len(spelling):
        return None
    ends = 1.0
    if after:
        least = 0 if after.logprob is None else math.exp(after.logprob)
        digits = sum(p for text, p in after.top.items() if leading_digits(text))
        ends = max(1 - digits, least) if after.top else least or 1
    return math.exp(sum(known)) * ends


class TopReader(_FromReplies):
    """For a model that writes each number as one token: its alternatives are the other scores."""

    signature = "exact(top)"

    def request(self, question: Question) -> Request:
        return Request(question.messages, max_tokens=REPLY_TOKENS, logprobs=TOP_TOKENS)

    def _reading(self, reply: Reply) -> Reading:
        (choice,) = reply.choices
        if isinstance(number := _number(choice), str):
            return Reading(problem=number)
        spelling, _ = _number_tokens(choice, number)
        if not spelling or not spelling[0].top:
            return Reading(problem=NO_PROBABILITIES)
        if leading_digits(spelling[0].text.lstrip()) != str(int(number.value)):
            return Reading(problem="The score is not one token. Pass --method prob or mean.")
        walk = Walk(math.inf, math.inf)
        walk.step({(): spelling[0].top})
        # Only the reply's own number shows what follows its whole part, as in 87.5.
        weights = {
            number.value if value == int(number.value) else value: chance
            for value, chance in walk.found.items()
        }
        return Reading(weights, sum(weights.values()))


TRIAL = Prompts().ask(
    Segment(
        "Die Fähre legt jeden Morgen um sieben Uhr ab.",
        "The ferry leaves at seven in the morning.",
        pair=Pair("de", "en"),
    )
)


class _Untried(Exception):
    """A dry run has come to a trial whose reply is not stored."""


def choose_reader(llm: LLM, options: JudgeOptions) -> Reader:
    return _choose(llm, options, send=True)


def guess_reader(llm: LLM, options: JudgeOptions) -> tuple[Reader, Usage | None]:
    """As `choose_reader`, with nothing sent. Where that takes a guess, also the trial's cost."""
    try:
        return _choose(llm, options, send=False), None
    except _Untried:
        top = TopReader(llm)
        reader = (
            top if options.method == "exact" else SampledReader(llm, _sampling(options, "prob"))
        )
        return reader, top.estimate([TRIAL])


def _sampling(options: JudgeOptions, method: str) -> Sampling:
    count = 1 if method == "single" else options.samples
    return Sampling(method, count, options.judge_temperature, options.judge_seed)


def _choose(llm: LLM, options: JudgeOptions, send: bool) -> Reader:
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
    plain = _try(llm, top.request(TRIAL), send)
    if plain.failure:
        raise ServiceError(f"{options.llm} fails on a trial segment. {plain.failure}")
    tokens = plain.choices[0].tokens
    if all(token.logprob is None for token in tokens):
        if method != "auto":
            raise InputError(
                f"--method {method} needs log-probabilities, and {options.llm} gives none. "
                "Use --method mean. A reasoning model may give them with --reasoning-effort none."
            )
        return SampledReader(llm, _sampling(options, "mean"))
    if method != "prob":
        if any(len(leading_digits(text.lstrip())) > 1 for token in tokens for text in token.top):
            return top
        if (lead := _lead(llm, plain, send)) is not None:
            return PrefillReader(llm, lead, max(1, options.concurrency // 2))
    if method == "exact":
        raise InputError(
            f"--method exact cannot work with {options.llm}: its likeliest tokens hold no whole "
            "numbers, and it does not go on from a given start of an answer. Use --method prob."
        )
    return SampledReader(llm, _sampling(options, "prob"))


def _try(llm: LLM, request: Request, send: bool) -> Reply:
    """A passing fault must not pass for a lack, or a rerun would choose another method."""
    if not send and llm.estimate([request]).requests:
        raise _Untried
    (reply,) = llm.complete([request])
    if reply.failure and not reply.rejected:
        raise ServiceError(f"Cannot find out what the service supports. {reply.failure}")
    return reply


def _lead(llm: LLM, plain: Reply, send: bool) -> str | None:
    """How to begin an answer that the service goes on from, or None where it does not."""
    request = next_token_request(TRIAL, "8")
    # One more digit is one more token. A service that ends the turn and starts another adds more.
    longer = _try(llm, request, send).prompt_tokens
    if not longer or not plain.prompt_tokens or longer - plain.prompt_tokens != 1:
        return None
    for lead in (LEAD, ""):  # A template that trims the lead's last space leaves no digit likely.
        reply = _try(llm, replace(request, prefill=lead), send)
        places = [token.top for choice in reply.choices for token in choice.tokens[:1]]
        if sum(p for top in places for text, p in top.items() if leading_digits(text)) > 0.5:
            return lead
    return None
