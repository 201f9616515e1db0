"""Options of the LLM back ends. This module loads nothing heavy."""

from dataclasses import dataclass
from typing import Protocol

from mtgauge.core.options import check_ranges


@dataclass(frozen=True, kw_only=True)
class LLMOptions:
    base_url: str | None = None
    """The address of an OpenAI-compatible service, such as http://localhost:8080/v1."""
    api_key_env: str | None = None
    """The environment variable that holds the service's key. OpenAI and Azure have their own."""
    concurrency: int = 8
    """The most requests under way at once."""
    retries: int = 10
    """How often a request is sent again after a transient fault."""
    timeout: float = 300
    """How many seconds to wait for one reply."""
    token_budget: int | None = None
    """Send no request that could take the run past so many tokens."""
    reasoning_effort: str | None = None
    """For a service's reasoning model: none, low, medium or high."""
    reasoning_tokens: int = 0
    """Room for a model's reasoning, added to each reply's length limit."""

    def __post_init__(self) -> None:
        ranges = {
            "concurrency": (1, 1024),
            "retries": (0, 100),
            "timeout": (0.01, 86_400),
            "token_budget": (0, 10**15),
            "reasoning_tokens": (0, 1_000_000),
        }
        check_ranges(self, ranges)


class ModelSettings(Protocol):
    """These settings say how a model runs in this process. `ModelOptions` has them all."""

    @property
    def device(self) -> str: ...
    @property
    def precision(self) -> str: ...
    @property
    def threads(self) -> int | None: ...
    @property
    def batch_size(self) -> int | None: ...
