"""What every back end takes and gives."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

from mtgauge.errors import MtgaugeError
from mtgauge.llm.reasoning import without_reasoning
from mtgauge.llm.usage import Usage, estimate_tokens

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
