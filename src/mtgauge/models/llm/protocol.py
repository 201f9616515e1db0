"""The plain data of an LLM: requests, replies, and the count of tokens that they spend.

Every scorer imports this module, so it loads nothing heavy.
"""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass, field
from itertools import accumulate
from typing import Literal, NamedTuple

from mtgauge.core.errors import MtgaugeError, option
from mtgauge.models.llm.text import without_reasoning


class ServiceError(MtgaugeError):
    """No request can succeed: a bad key, a spent quota, an unknown model, a wrong address."""


class Message(NamedTuple):
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True)
class Request:
    """A request asks for `n` answers to a chat. Every field is part of its key in the store."""

    messages: tuple[Message, ...]
    n: int = 1
    max_tokens: int = 256
    temperature: float = 0.0
    seed: int = 0
    logprobs: int | None = None
    """Ask for each token's log-probability, and for so many of the likeliest alternatives."""
    prefill: str = ""
    """The start of the answer, for the model to go on from. Not every service can."""

    def prompt_tokens(self) -> int:
        """Estimate the prompt's length without the model's tokenizer."""
        texts = (*(message.content for message in self.messages), self.prefill)
        return sum(4 + estimate_tokens(text) for text in texts)

    def sample_seed(self, index: int) -> int:
        """Return one sample's seed. Seeds stand well apart, since servers count up from them."""
        return (self.seed * 10_007 + index) % 2**31


@dataclass(frozen=True)
class Token:
    text: str
    logprob: float | None
    top: Mapping[str, float] = field(default_factory=dict)
    """The likeliest tokens in this place, with their probabilities."""


@dataclass(frozen=True)
class Choice:
    """A choice is one answer as it came. Use its `text`, and only if it has no `problem`."""

    content: str
    finish: str = "stop"
    """The reason that it ended: stop, length or content_filter."""
    refusal: str | None = None
    tokens: tuple[Token, ...] = ()

    @property
    def text(self) -> str:
        """The answer without reasoning blocks, end tokens or the space around it."""
        return without_reasoning(self.content)

    @property
    def problem(self) -> str | None:
        """The reason that the answer is incomplete, or None. Refusals in prose are not detected."""
        if self.refusal:
            return "The model refused."
        if self.finish == "content_filter":
            return "The service filtered the reply."
        if self.finish == "length" and not self.text:
            return cut_off_reasoning()
        if self.finish == "length":
            return "The reply was cut off."
        return None if self.text else "The reply is empty."


@dataclass(frozen=True)
class Reply:
    """A reply holds exactly the `n` choices that were asked for, or none and a `failure`."""

    choices: tuple[Choice, ...] = ()
    failure: str | None = None
    prompt_tokens: int | None = None
    """The prompt's length as the back end counted it."""
    rejected: bool = False
    """The service turned the request down, and would again."""
    interrupted: bool = False
    """The service broke the reply off, and may give a whole one if it is asked again."""


@dataclass(frozen=True)
class Usage:
    """Usage counts the requests and tokens that were spent, or that a dry run expects."""

    requests: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    stored: int = 0
    """Replies that came from the store, and cost nothing."""
    retries: int = 0

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    def as_plan(self) -> dict[str, int]:
        """Return the counts that a dry run shows."""
        counts = {name: count for name, count in vars(self).items() if name != "retries"}
        return counts | {"tokens": self.tokens}

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    def __str__(self) -> str:
        requests = "1 request" if self.requests == 1 else f"{self.requests:,} requests"
        retries = f", {self.retries:,} sent again" if self.retries else ""
        return (
            f"{requests}, {self.prompt_tokens:,} tokens in and {self.completion_tokens:,} out, "
            f"{self.stored:,} from the cache{retries}"
        )


Accept = Callable[[Request, Reply], bool]
"""Says whether a stored reply is good enough to be used again."""


class Meter:
    """A meter adds up usage and keeps it within a budget. Threads and models may share one."""

    def __init__(self, budget: int | None = None) -> None:
        self.usage = Usage()
        self.refusal = f"The budget of {budget or 0:,} tokens is spent. Run again to go on."
        self._budget, self._held, self._spent = budget, 0, False
        self._changed = threading.Condition()

    def add(self, usage: Usage) -> None:
        with self._changed:
            self.usage += usage

    @contextmanager
    def reserve(self, tokens: int) -> Iterator[bool]:
        """Yield whether work that may cost `tokens` can start. After one no, all answers are no."""
        with self._changed:
            # Work under way often costs less than it holds, so wait for it before refusing.
            self._changed.wait_for(lambda: self._spent or not self._held or self._fits(tokens))
            self._spent = self._spent or not self._fits(tokens)
            allowed = not self._spent
            held = tokens if allowed else 0
            self._held += held
        try:
            yield allowed
        finally:
            with self._changed:
                self._held -= held
                self._changed.notify_all()

    def affordable(self, costs: Sequence[int]) -> int:
        """Return how many pieces of work, from the first on, fit in the budget together."""
        with self._changed:
            count = 0 if self._spent else sum(map(self._fits, accumulate(costs)))
            self._spent |= count < len(costs)
            return count

    def _fits(self, tokens: int) -> bool:
        return self._budget is None or self.usage.tokens + self._held + tokens <= self._budget


def estimate_tokens(text: str) -> int:
    """Count a token for each 3.5 bytes of UTF-8, which is close for common tokenizers."""
    return -(-len(text.encode()) * 2 // 7)


def cut_off_reasoning() -> str:
    """Return the reason for a reply that reached its length limit before the answer began."""
    return f"The reply was cut off while the model was reasoning. {reasoning_advice()}"


def reasoning_advice() -> str:
    effort, tokens = option("reasoning_effort", "none"), option("reasoning_tokens")
    return f"Pass {effort}, or allow a longer reply with {tokens}."
