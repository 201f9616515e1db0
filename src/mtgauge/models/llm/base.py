"""The base of both back ends. It stores replies as they came, so that none is paid for twice."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from mtgauge.core.cache import Store, key_of
from mtgauge.models.llm.protocol import Accept, Choice, Meter, Reply, Request, Usage
from mtgauge.models.llm.wire import read_reply, read_usage
from mtgauge.models.options import LLMOptions

FORMAT_VERSION = 1
"""A stored reply is the list of chat completions, as they came, that hold its choices so far."""


@dataclass
class Exchange:
    """An exchange is a request with its completions so far. `n` choices may take several."""

    request: Request
    key: bytes
    raw: list[Any] = field(default_factory=list)
    choices: list[Choice] = field(default_factory=list)
    prompt_tokens: int | None = None
    failure: str | None = None
    rejected: bool = False
    interrupted: bool = False

    def add(self, completion: Any) -> Reply:
        """Take the completion's choices, if it has any that can be used."""
        part = read_reply(completion, self.request)
        if not part.failure:
            self.raw.append(completion)
            self.choices += part.choices
            self.prompt_tokens = part.prompt_tokens
        return part

    @property
    def lacking(self) -> int:
        return max(0, self.request.n - len(self.choices))

    @property
    def cost(self) -> Usage:
        """The most that one request for the lacking choices may cost."""
        return Usage(1, self.request.prompt_tokens(), self.lacking * self.request.max_tokens)

    @property
    def reply(self) -> Reply:
        if self.failure:
            return Reply(failure=self.failure, rejected=self.rejected)
        return Reply(tuple(self.choices[: self.request.n]), None, self.prompt_tokens)


class LLM(ABC):
    """An LLM answers chat requests, from the store where it can.

    A back end adds `signature` and `_finish`. Making one is cheap: no model loads, and no text is
    sent, until a reply is not stored.
    """

    def __init__(self, options: LLMOptions, store: Store | None, meter: Meter) -> None:
        self.options, self.store, self.meter = options, store, meter

    @property
    @abstractmethod
    def signature(self) -> str:
        """The signature identifies the model and where it runs, and never holds a key.

        A server may be asked which model it has loaded.
        """

    @property
    def last_signature(self) -> str:
        """This is `signature` with nothing sent: a server's model is the one last seen there."""
        return self.signature

    def _former_signature(self) -> str | None:
        """Return the signature under which earlier releases stored this model's replies, if any."""
        return None

    @abstractmethod
    def _finish(self, exchanges: Sequence[Exchange]) -> None:
        """Give each exchange its lacking choices, through `_keep`, or a failure."""

    @property
    def usage(self) -> Usage:
        return self.meter.usage

    def complete(self, requests: Sequence[Request], accept: Accept | None = None) -> list[Reply]:
        """Return one reply for each request, in order.

        Each is stored as it comes, and equal requests share one. A stored reply that `accept` turns
        down is asked for again, once. Past the token budget, requests fail without being sent.
        Raises `ServiceError` where none can succeed.
        """
        exchanges = self._look_up(requests, accept, self.signature)
        unfinished = [exchange for exchange in exchanges.values() if exchange.lacking]
        self.meter.add(Usage(stored=len(exchanges) - len(unfinished)))
        if unfinished:
            self._finish(unfinished)
        return [exchanges[request].reply for request in requests]

    def stored_reply(self, request: Request) -> Reply | None:
        """Return the reply if the store has all of it. Nothing is sent, as a dry run needs."""
        exchange = self._look_up([request], None, self.last_signature)[request]
        return None if exchange.lacking else exchange.reply

    def forget(self, requests: Sequence[Request]) -> None:
        """Drop the stored replies to these requests, so that a later run asks again."""
        if self.store:
            self.store.put({_key(self._as_sent(one), self.signature): [] for one in requests})

    def estimate(self, requests: Sequence[Request], accept: Accept | None = None) -> Usage:
        """Return what `complete` would spend, with replies at their longest. Nothing is sent."""
        exchanges = self._look_up(requests, accept, self.last_signature).values()
        return sum((one.cost if one.lacking else Usage(stored=1) for one in exchanges), Usage())

    def _look_up(
        self, requests: Sequence[Request], accept: Accept | None, signature: str
    ) -> dict[Request, Exchange]:
        """Start an exchange for each distinct request, with what the store has of its reply."""
        sent = {request: self._as_sent(request) for request in requests}
        exchanges = {request: Exchange(one, _key(one, signature)) for request, one in sent.items()}
        if not self.store:
            return exchanges
        stored = self.store.get([exchange.key for exchange in exchanges.values()])
        if former := self._former_signature():
            keys = {_key(exchange.request, former): exchange.key for exchange in exchanges.values()}
            stored = {keys[key]: raw for key, raw in self.store.get(list(keys)).items()} | stored
        for request, exchange in exchanges.items():
            completions = stored.get(exchange.key)
            for completion in completions if isinstance(completions, list) else ():
                exchange.add(completion)
            if accept and not exchange.lacking and not accept(request, exchange.reply):
                exchanges[request] = Exchange(exchange.request, exchange.key)
        return exchanges

    def _as_sent(self, request: Request) -> Request:
        reasoning = self.options.reasoning_tokens if request.max_tokens > 1 else 0
        return replace(
            request,
            max_tokens=request.max_tokens + reasoning,
            temperature=float(request.temperature),
        )

    def _keep(self, exchange: Exchange, completion: Any) -> None:
        part = exchange.add(completion)
        exchange.failure, exchange.interrupted = part.failure, part.interrupted
        if self.store and not part.failure:
            self.store.put({exchange.key: exchange.raw})
        self.meter.add(read_usage(completion, exchange.request, part.choices))


def _key(request: Request, signature: str) -> bytes:
    return key_of("reply", FORMAT_VERSION, signature, vars(request))
