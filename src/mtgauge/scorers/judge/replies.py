"""The methods that read whole replies: `single`, `mean`, `prob`, and `exact` from one request."""

import math
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean

from mtgauge.llm.protocol import LLM, Choice, Reply, Request, Token
from mtgauge.llm.usage import Usage
from mtgauge.scorers.judge.number import Number, find_score
from mtgauge.scorers.judge.prompts import Question
from mtgauge.scorers.judge.reading import Reading
from mtgauge.scorers.judge.sampling import Sampling
from mtgauge.scorers.judge.walk import Walk, leading_digits

REPLY_TOKENS, TOP_TOKENS = 64, 20
UNREADABLE = "The reply holds no score from 0 to 100."
NO_PROBABILITIES = "The service gave no probabilities for the score."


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
