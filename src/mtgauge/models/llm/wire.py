"""Reads a chat completion. Services leave out, or set to null, almost any part of one."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import regex

from mtgauge.core.languages import UNSPACED_SCRIPTS
from mtgauge.models.llm.protocol import Choice, Reply, Request, Token, Usage, estimate_tokens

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
