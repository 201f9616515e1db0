"""Writes request bodies. No one body suits every service, so each one's errors teach its ways."""

import logging
import re
import threading
from typing import Any

from mtgauge.llm.protocol import Request

CHOICE_LIMITS = (128, 8, 4, 2, 1)
FEW_LOGPROBS = 5
OPTIONAL = (
    ("top_k", "min_p"),
    ("continue_final_message", "add_generation_prompt"),
    ("logprobs", "top_logprobs"),
    ("temperature",),
    ("top_p",),
    ("seed",),
    ("store",),
)
"""Parameters that a request can do without, in groups that go together."""

log = logging.getLogger(__name__)


class Dialect:
    def __init__(self, model: str, effort: str | None, first_party: bool) -> None:
        """`first_party` means OpenAI or Azure, which refuse parameters that they do not know."""
        self._model, self._effort = model, effort
        self._length = "max_completion_tokens" if first_party else "max_tokens"
        self._dropped = {*OPTIONAL[0], *OPTIONAL[1]} if first_party else {"store"}
        self._most_choices, self._most_logprobs = CHOICE_LIMITS[0], 20
        self._lock = threading.Lock()

    def body(self, request: Request, done: int) -> dict[str, Any]:
        """The request for the choices after the first `done`."""
        messages = [message._asdict() for message in request.messages]
        body: dict[str, Any] = {
            "model": self._model,
            "messages": messages,
            self._length: request.max_tokens,
            "temperature": request.temperature,
            "seed": request.sample_seed(done),
            "store": False,
        }
        if (count := min(request.n - done, self._most_choices)) > 1:
            body["n"] = count  # Some models refuse even n = 1.
        if request.temperature > 0:  # Servers' own defaults cut off the distribution's tail.
            body |= {"top_p": 1, "top_k": 0, "min_p": 0}
        if request.logprobs is not None:
            most = min(max(request.logprobs, 1), self._most_logprobs)
            body |= {"logprobs": True, "top_logprobs": most}
        if request.prefill:
            messages.append({"role": "assistant", "content": request.prefill})
            body |= {"continue_final_message": True, "add_generation_prompt": False}
        if self._effort:
            body["reasoning_effort"] = self._effort
        with self._lock:
            return {name: value for name, value in body.items() if name not in self._dropped}

    def learn(self, body: dict[str, Any], complaint: str) -> bool:
        """Whether a service's complaint about `body` shows a way to ask that it may take."""
        words = set(re.findall(r"[\w\\]+", complaint))
        named = words & body.keys()
        with self._lock:
            if "n" in body and words & {"n", "n_cmpl", "candidateCount"}:
                fewer = next(limit for limit in CHOICE_LIMITS if limit < body["n"])
                self._most_choices = min(self._most_choices, fewer)
            elif "max_tokens" in named and "max_completion_tokens" in words:
                if not re.search("supported", complaint):
                    return False  # vLLM names both when a limit is too large.
                self._length = "max_completion_tokens"
            elif "logprobs" in complaint and body.get("top_logprobs", 0) > FEW_LOGPROBS:
                self._most_logprobs = FEW_LOGPROBS
            elif unwanted := {name for group in OPTIONAL if named & {*group} for name in group}:
                if "temperature" in unwanted - self._dropped:
                    log.warning("%s takes no temperature, and samples at its own.", self._model)
                self._dropped |= unwanted
            else:
                return False
        return True
