"""The JSON of the chat API: a request's body, and the completion that answers it."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import regex

from mtgauge.core.languages import UNSPACED_SCRIPTS
from mtgauge.models.llm.protocol import (
    Choice,
    Reply,
    Request,
    Token,
    Usage,
    estimate_tokens,
)

# Requests. No one body suits every service, so its complaints show which parameters it takes.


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


# Completions. Services leave out, or set to null, almost any part of one.

UNKNOWN_LOGPROB = -9999
"""Services give this for a token outside their list of the likeliest."""
FINISH_REASONS = {
    **dict.fromkeys(("stop", "eos", "eos_token", "end_turn", "stop_sequence"), "stop"),
    **dict.fromkeys(("length", "max_tokens", "model_length"), "length"),
    **dict.fromkeys(("content_filter", "safety", "recitation", "refusal"), "content_filter"),
}
"""Any other reason, such as `error` or `abort`, means that the reply was interrupted."""
LEAST_TOKEN = regex.compile(
    rf"(?V1)\d{{1,3}}|[{UNSPACED_SCRIPTS}]{{1,5}}|[\p{{L}}\p{{M}}--[{UNSPACED_SCRIPTS}]]{{1,14}}"
)
"""Matches a stretch of text for which every tokenizer needs a token at least."""


def read_reply(completion: Any, request: Request) -> Reply:
    """Return the completion's choices that came to a known end, however many they are."""
    try:
        every = [_choice(choice, request.prefill) for choice in completion["choices"]]
    except (AttributeError, KeyError, TypeError, ValueError, OverflowError):
        every = []
    if not every:
        return Reply(failure="The service's reply is not a chat completion.")
    choices = tuple(choice for choice in every if choice.finish in FINISH_REASONS)
    if not choices:
        failure = f"The service interrupted the reply ({every[0].finish[:40]})."
        return Reply(failure=failure, interrupted=True)
    counted = _count(completion, "prompt_tokens")
    # Ollama cuts a prompt to its context in silence. A smaller count may leave out a cached start.
    if counted and 1000 < counted < sum(len(LEAST_TOKEN.findall(m[1])) for m in request.messages):
        return Reply(failure="The service read only part of the prompt. Raise its context length.")
    return Reply(choices, None, counted)


def read_usage(completion: Any, request: Request, choices: Sequence[Choice]) -> Usage:
    """Return the service's counts of tokens, or estimates where it gives none."""
    # llama-server counts only one of several choices.
    seen = sum(len(choice.tokens) or bool(choice.content) for choice in choices)
    written = _count(completion, "completion_tokens")
    return Usage(
        1,
        _count(completion, "prompt_tokens") or request.prompt_tokens(),
        max(written, seen) if written else sum(estimate_tokens(c.content) for c in choices),
    )


def _count(completion: Any, name: str) -> int | None:
    usage = completion.get("usage")
    count = usage.get(name) if isinstance(usage, dict) else None
    return count if isinstance(count, int) and count > 0 else None


def _choice(choice: Any, prefill: str) -> Choice:
    message = choice.get("message") or {}
    content = message.get("content") or ""
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part.get("type") == "text")
    # Some simple servers never give a reason. Gemini adds a detail: "content_filter: RECITATION".
    reason = (choice.get("finish_reason") or "stop").partition(":")[0].lower()
    return Choice(
        # llama-server repeats the prefill, and a token may end in half a surrogate pair.
        content.removeprefix(prefill).encode(errors="replace").decode(),
        "error" if choice.get("error") else FINISH_REASONS.get(reason, reason),
        message.get("refusal"),
        _tokens((choice.get("logprobs") or {}).get("content") or ()),
    )


def _tokens(entries: Sequence[Any]) -> tuple[Token, ...]:
    """DeepSeek may give 0 for each token and -9999 for all others, which is no distribution."""
    listed = (one for entry in entries for one in (entry, *(entry.get("top_logprobs") or ())))
    if set(map(_logprob, listed)) == {0, None}:
        return tuple(Token(str(entry["token"]), None) for entry in entries)
    return tuple(map(_token, entries))


def _token(entry: Any) -> Token:
    top: dict[str, float] = defaultdict(float)
    for other in entry.get("top_logprobs") or ():
        if (logprob := _logprob(other)) is not None:
            top[str(other["token"])] += math.exp(logprob)
    return Token(str(entry["token"]), _logprob(entry), dict(top))


def _logprob(entry: Any) -> float | None:
    value = entry.get("logprob")
    return min(float(value), 0.0) if value is not None and value > UNKNOWN_LOGPROB else None
