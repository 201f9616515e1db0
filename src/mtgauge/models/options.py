"""The options of neural models and of LLMs. This module loads nothing heavy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from mtgauge.core.options import check_choices, check_ranges, make_lists


@dataclass(frozen=True, kw_only=True)
class LLMOptions:
    """How an LLM is reached, and what it may spend."""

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


Precision = Literal["auto", "float32", "fast"]


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    """How neural models run."""

    device: str = "cpu"
    """Where models run: cpu, or with torch installed cuda or cuda:N."""
    precision: Precision = "auto"
    """auto is int8 for gauge on a CPU, and float32 for COMET and MetricX, which fast runs in
    bfloat16. float32 needs torch."""
    threads: int | None = None
    """How many cores to use. All unless given."""
    batch_size: int | None = None
    """How many segments a model reads at once. Scores do not depend on it."""
    base: Sequence[str] = ()
    """A local copy of a model's pretrained encoder, used in place of the download."""
    cache: bool = True
    """Keep results in the cache as they come, and reuse those that it has."""

    def __post_init__(self) -> None:
        check_ranges(self, {"threads": (1, 1024), "batch_size": (1, 65_536)})
        check_choices(self, precision=Precision)
        make_lists(self, "base")

    @property
    def is_int8(self) -> bool:
        """Whether a model that has an int8 form is to run in it."""
        return self.device == "cpu" and self.precision != "float32"


def split_spec(engine: object) -> tuple[str, str]:
    """Return the kind and the argument of a SPEC. Both are empty for anything but a string."""
    kind, _, argument = engine.partition(":") if isinstance(engine, str) else ("", "", "")
    return kind.strip().lower(), argument.strip()
