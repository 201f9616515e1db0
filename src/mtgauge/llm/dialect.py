"""Writes request bodies. No one body suits every service, so each one's errors teach its ways."""

import re
from dataclasses import dataclass, replace
from typing import Any

from mtgauge.llm.protocol import Request

CHOICE_LIMITS = (128, 8, 4, 2, 1)
FEW_LOGPROBS = 5
WHOLE_TAIL = {"top_k": 0, "min_p": 0}
PREFILL = {"continue_final_message": True, "add_generation_prompt": False}
OPTIONAL = (
    *({*WHOLE_TAIL}, {*PREFILL}, {"logprobs", "top_logprobs"}),
    *({name} for name in ("top_p", "seed", "store", "temperature")),
)
"""Parameters that a request can do without, in groups that go together, the least missed first."""


@dataclass(frozen=True)
class Dialect:
    """The usual one suits vLLM, llama-server and Ollama."""

    length: str = "max_tokens"
    dropped: frozenset[str] = frozenset({"store"})
    most_choices: int = CHOICE_LIMITS[0]
    most_logprobs: int = 20

    def body(self, request: Request, done: int) -> dict[str, Any]:
        """The request for the choices after the first `done`, without the model."""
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
        if request.prefill:
            messages.append({"role": "assistant", "content": request.prefill})
            body |= PREFILL
        return {name: value for name, value in body.items() if name not in self.dropped}

    def after(self, body: dict[str, Any], complaint: str) -> "Dialect | None":
        """Another way to ask, where a service's complaint about `body` suggests one."""
        words = set(re.findall(r"[\w\\]+", complaint))
        named = words & body.keys()
        if "n" in body and words & {"n", "n_cmpl", "candidateCount"}:
            return replace(self, most_choices=next(n for n in CHOICE_LIMITS if n < body["n"]))
        if "max_tokens" in named and "max_completion_tokens" in words:
            return replace(self, length="max_completion_tokens")
        if "logprobs" in complaint and body.get("top_logprobs", 0) > FEW_LOGPROBS:
            return replace(self, most_logprobs=FEW_LOGPROBS)
        unwanted = next((group for group in OPTIONAL if group & named), None)
        return replace(self, dropped=self.dropped | unwanted) if unwanted else None


FIRST_PARTY = Dialect("max_completion_tokens", frozenset({*WHOLE_TAIL, *PREFILL}))
"""OpenAI's and Azure's, which refuse parameters that they do not know."""
