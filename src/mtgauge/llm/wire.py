"""Reads a chat completion. Services leave out, or set to null, almost any part of one."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from mtgauge.llm.protocol import Choice, Reply, Request, Token
from mtgauge.llm.usage import Usage, estimate_tokens

UNKNOWN_LOGPROB = -9999
"""What services give for a token outside their list of the likeliest."""


def read_reply(completion: Any, request: Request) -> Reply:
    """The choices that came, however many they are."""
    try:
        choices = tuple(_choice(choice, request.prefill) for choice in completion["choices"])
    except (AttributeError, KeyError, TypeError, ValueError, OverflowError):
        choices = ()
    if not choices:
        return Reply(failure="The service's reply is not a chat completion.")
    counted = _count(completion, "prompt_tokens")
    # Ollama cuts a prompt to its context in silence. No tokenizer needs fewer tokens than words.
    if counted and 1000 < counted < sum(len(m.content.split()) for m in request.messages):
        return Reply(failure="The service read only part of the prompt. Raise its context length.")
    return Reply(choices, None, counted)


def read_usage(completion: Any, request: Request, choices: Sequence[Choice]) -> Usage:
    """The service's own counts, or estimates where it gives none."""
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
    return Choice(
        # llama-server repeats the prefill, and a token may end in half a surrogate pair.
        content.removeprefix(prefill).encode(errors="replace").decode(),
        choice.get("finish_reason") or "stop",
        message.get("refusal"),
        tuple(map(_token, (choice.get("logprobs") or {}).get("content") or ())),
    )


def _token(entry: Any) -> Token:
    top: dict[str, float] = defaultdict(float)
    for other in entry.get("top_logprobs") or ():
        if (logprob := _logprob(other)) is not None:
            top[str(other["token"])] += math.exp(logprob)
    return Token(str(entry["token"]), _logprob(entry), dict(top))


def _logprob(entry: Any) -> float | None:
    value = entry.get("logprob")
    return min(float(value), 0.0) if value is not None and value > UNKNOWN_LOGPROB else None
