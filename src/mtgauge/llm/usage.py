"""Tokens: estimated, spent and budgeted."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from itertools import accumulate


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
