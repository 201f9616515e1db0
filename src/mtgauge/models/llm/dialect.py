"""Writes the body of a chat request. No one body suits every service, so each service's
complaints show which parameters it takes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from mtgauge.models.llm.protocol import (
    Request,
)

CHOICE_LIMITS = (128, 8, 4, 2, 1)
FEW_LOGPROBS = 5
WHOLE_TAIL = {"top_k": 0, "min_p": 0}
PREFILL = {"continue_final_message": True, "add_generation_prompt": False}
OPTIONAL = (
    *({*WHOLE_TAIL}, {*PREFILL}, {"store"}, {"top_p"}, {"seed"}),
    *({"logprobs", "top_logprobs", "provider"}, {"temperature"}),
)
"""Parameters that a request can do without, in groups that go together, the least missed first."""


@dataclass(frozen=True)
class ApiDialect:
    """A dialect is a way to write requests. The default suits vLLM, llama-server and Ollama."""

    length: str = "max_tokens"
    dropped: frozenset[str] = frozenset({"store"})
    most_choices: int = CHOICE_LIMITS[0]
    most_logprobs: int = 20
    routes: bool = False
    """OpenRouter must be told to pick a provider that heeds `logprobs`."""

    def body(self, request: Request, done: int) -> dict[str, Any]:
        """Return the body that asks for the choices after the first `done`. It names no model."""
        messages = [message._asdict() for message in request.messages]
        body: dict[str, Any] = {
            "messages": messages,
            self.length: request.max_tokens,
            "temperature": request.temperature,
            "seed": request.sample_seed(done),
            "store": False,
        }
        if (count := min(request.n - done, self.most_choices)) > 1:
            body["n"] = count  # Some models refuse even n = 1.
        if request.temperature > 0:  # Servers' own defaults cut off the distribution's tail.
            body |= {"top_p": 1, **WHOLE_TAIL}
        if request.logprobs is not None:
            most = min(max(request.logprobs, 1), self.most_logprobs)
            body |= {"logprobs": True, "top_logprobs": most}
            if self.routes:
                body["provider"] = {"require_parameters": True}
        if request.prefill:
            messages.append({"role": "assistant", "content": request.prefill})
            body |= PREFILL
        return {name: value for name, value in body.items() if name not in self.dropped}

    def after(self, body: dict[str, Any], complaint: str) -> "ApiDialect | None":
        """Return another dialect, if a service's complaint about `body` suggests one."""
        complaint = complaint.lower()
        words = set(re.findall(r"[\w\\]+", complaint))
        named = words & body.keys()
        if "n" in body and words & {"n", "n_cmpl", "candidatecount", "candidates"}:
            return replace(self, most_choices=next(n for n in CHOICE_LIMITS if n < body["n"]))
        if "max_completion_tokens" in words and self.length in named:
            return self._other_length()
        if "logprobs" in complaint and body.get("top_logprobs", 0) > FEW_LOGPROBS:
            return replace(self, most_logprobs=FEW_LOGPROBS)
        unwanted = next((group for group in OPTIONAL if group & named), None)
        return replace(self, dropped=self.dropped | unwanted) if unwanted else None

    def guesses(self, body: dict[str, Any]) -> Iterator["ApiDialect"]:
        """Yield other dialects to try, for a complaint that names nothing.

        Each optional parameter of `body` is left out alone, and then more and more of them.
        """
        groups = [group for group in OPTIONAL if group & body.keys()]
        single = replace(self, most_choices=1) if "n" in body else self
        yield single
        yield self._other_length()
        if body.get("top_logprobs", 0) > FEW_LOGPROBS:
            yield replace(self, most_logprobs=FEW_LOGPROBS)
        for group in groups:
            yield replace(self, dropped=self.dropped | group)
        for group in groups:
            single = replace(single, dropped=single.dropped | group)
            yield single

    def _other_length(self) -> "ApiDialect":
        other = "max_completion_tokens" if self.length == "max_tokens" else "max_tokens"
        return replace(self, length=other)


FIRST_PARTY = ApiDialect("max_completion_tokens", frozenset({*WHOLE_TAIL, *PREFILL}))
"""OpenAI and Azure refuse parameters that they do not know."""
OPENROUTER = ApiDialect(routes=True)


class Negotiation:
    """A negotiation looks for a dialect in which a service takes one request, trying each once."""

    def __init__(self) -> None:
        self._tried: set[ApiDialect] = set()
        self._complaint: str | None = None
        self._guesses: Iterator[ApiDialect] = iter(())

    def after(
        self, refused: ApiDialect, body: dict[str, Any], complaint: str, guess: bool
    ) -> ApiDialect | None:
        """Return the next dialect to try. Without `guess`, the complaint must point to it."""
        self._tried.add(refused)
        if (named := refused.after(body, complaint)) and named not in self._tried:
            return named
        if guess and complaint != self._complaint:  # A new complaint means that the old is met.
            self._complaint, self._guesses = complaint, refused.guesses(body)
        return next((other for other in self._guesses if other not in self._tried), None)
