"""What every back end takes and gives."""

import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass, field
from functools import lru_cache
from itertools import accumulate
from typing import Literal, NamedTuple, Protocol

from mtgauge.core.errors import MtgaugeError

# Tokens: estimated, spent and budgeted.


def estimate_tokens(text: str) -> int:
    """A token for each 3.5 bytes of UTF-8: near for common tokenizers, and no bound."""
    return -(-len(text.encode()) * 2 // 7)


@dataclass(frozen=True)
class Usage:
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
        """What a dry run shows."""
        counts = {name: count for name, count in vars(self).items() if name != "retries"}
        return counts | {"tokens": self.tokens}

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    def __str__(self) -> str:
        return (
            f"{self.requests:,} request{'s' * (self.requests != 1)}, {self.prompt_tokens:,} tokens "
            f"in and {self.completion_tokens:,} out, {self.stored:,} from the cache"
        ) + f", {self.retries:,} sent again" * (self.retries > 0)


class Meter:
    """Adds up usage, and keeps it within a budget. Threads and models may share one."""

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
        """Whether work that may cost `tokens` can start. After one no, every answer is no."""
        with self._changed:
            # Work under way often costs less than it holds, so wait for it before refusing.
            self._changed.wait_for(lambda: self._spent or not self._held or self._fits(tokens))
            self._spent = self._spent or not self._fits(tokens)
            allowed = not self._spent
            self._held += tokens * allowed
        try:
            yield allowed
        finally:
            with self._changed:
                self._held -= tokens * allowed
                self._changed.notify_all()

    def affordable(self, costs: Sequence[int]) -> int:
        """How many pieces of work, from the first on, can start together."""
        with self._changed:
            count = 0 if self._spent else sum(map(self._fits, accumulate(costs)))
            self._spent |= count < len(costs)
            return count

    def _fits(self, tokens: int) -> bool:
        return self._budget is None or self.usage.tokens + self._held + tokens <= self._budget


# Languages as a prompt names them.


@lru_cache(maxsize=1024)
def language_name(tag: str) -> str:
    """`Portuguese (Brazil)` for `pt-BR`, and `Catalan (Valencian)` for `ca-valencia`.

    An unknown tag stays as it is.
    """
    from babel import Locale

    english = Locale("en")
    language, *rest = tag.split("-")
    if language not in english.languages:
        return tag
    names = {**english.scripts, **english.territories}
    parts = [names.get(part) or english.variants.get(part.upper()) or part for part in rest]
    name = str(english.languages[language])
    return f"{name} ({', '.join(parts)})" if parts else name


# Takes the answer out of a reply that also holds the model's reasoning.


TAG = "(?:think|thinking|reasoning|thought)"
OPENING = re.compile(rf"\s*(?:<{TAG}>|\[THINK\]|<\|channel\|>analysis)", re.IGNORECASE)
CLOSING = re.compile(rf"</{TAG}>|\[/THINK\]|<\|channel\|>final<\|message\|>", re.IGNORECASE)
END_TOKEN = re.compile(
    r"<\|(?:im_end|eot_id|end_of_text|endoftext|end|return)\|>|<end_of_turn>|<eos>"
    r"|<｜end▁of▁sentence｜>"
)


def without_reasoning(content: str) -> str:
    """Empty where the reasoning never ends. Tags inside an answer are part of its text."""
    # Some chat templates open the block themselves, so that the reply only closes it.
    before, closed, after = content.partition("</think>\n")
    if closed and "<think>" not in before:
        content = after
    start = 0
    while opening := OPENING.match(content, start):
        if not (closing := CLOSING.search(content, opening.end())):
            return ""
        start = closing.end()
    answer = END_TOKEN.split(content[start:], maxsplit=1)[0].strip()
    return answer if "<s>" in answer else answer.removesuffix("</s>").rstrip()


ROOM_ADVICE = "Pass --reasoning-effort none, or give it room with --reasoning-tokens."


class ServiceError(MtgaugeError):
    """No request can succeed: a bad key, a spent quota, an unknown model, a wrong address."""


class Message(NamedTuple):
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True)
class Request:
    """Every field is part of the key under which the reply is stored."""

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
        """An estimate, made without the model's tokenizer."""
        texts = (*(message.content for message in self.messages), self.prefill)
        return sum(4 + estimate_tokens(text) for text in texts)

    def sample_seed(self, index: int) -> int:
        """Servers count up from a seed for further choices, so seeds stand well apart."""
        return (self.seed * 10_007 + index) % 2**31


@dataclass(frozen=True)
class Token:
    text: str
    logprob: float | None
    top: Mapping[str, float] = field(default_factory=dict)
    """The likeliest tokens in this place, with their probabilities."""


@dataclass(frozen=True)
class Choice:
    """One answer, as it came. Use `text`, and only where there is no `problem`."""

    content: str
    finish: str = "stop"
    """Why it ended: stop, length or content_filter."""
    refusal: str | None = None
    tokens: tuple[Token, ...] = ()

    @property
    def text(self) -> str:
        """The answer without reasoning blocks, end tokens or the space around it."""
        return without_reasoning(self.content)

    @property
    def problem(self) -> str | None:
        """Why this is no whole answer. A refusal in plain words is for the caller to find."""
        if self.refusal:
            return "The model refused."
        if self.finish == "content_filter":
            return "The service filtered the reply."
        if self.finish == "length" and not self.text:
            return f"The reply was cut off while the model was reasoning. {ROOM_ADVICE}"
        if self.finish == "length":
            return "The reply was cut off."
        return None if self.text else "The reply is empty."


@dataclass(frozen=True)
class Reply:
    """Exactly the `n` choices that were asked for, or none and a `failure`."""

    choices: tuple[Choice, ...] = ()
    failure: str | None = None
    prompt_tokens: int | None = None
    """The prompt's length as the back end counted it."""
    rejected: bool = False
    """The service turned the request down, and would again."""
    interrupted: bool = False
    """The service broke the reply off, and may give a whole one if it is asked again."""


Accept = Callable[[Request, Reply], bool]


class LLM(Protocol):
    """Making one is cheap: no model loads, and no text is sent, until a reply is not stored."""

    @property
    def signature(self) -> str:
        """Fixes the model and where it runs. It never holds a key. A local server is asked."""

    @property
    def last_signature(self) -> str:
        """As `signature`, with nothing sent: a local server's model is the one last seen."""

    @property
    def usage(self) -> Usage:
        """What this object has spent so far."""

    def complete(self, requests: Sequence[Request], accept: Accept | None = None) -> list[Reply]:
        """One reply a request, in order. Each is stored as it comes, and equal requests share one.

        A stored reply that `accept` turns down is asked for again, once. Past the token budget,
        requests fail without being sent. Raises `ServiceError` where none can succeed.
        """

    def forget(self, requests: Sequence[Request]) -> None:
        """Drop the stored replies to these requests, so that a later run asks again."""

    def estimate(self, requests: Sequence[Request], accept: Accept | None = None) -> Usage:
        """What `complete` would spend, with replies at their longest. Sends nothing."""
