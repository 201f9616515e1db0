"""The options of engines and routers. This module loads nothing heavy."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from mtgauge.core.errors import InputError
from mtgauge.core.options import check_choices, check_ranges

Strategy = Literal["random", "quality", "similar", "document-random", "document-first", "history"]
PoolFilter = Literal["similarity", "gauge", "rules"]
Route = Literal["threshold", "best", "missing"]

PAPER_NAMES = dict(zip(("rr", "qr", "qs", "dr", "df", "dh"), get_args(Strategy), strict=True))
USUAL_SHOTS = 5


@dataclass(frozen=True, kw_only=True)
class PromptOptions:
    window: int = 1
    """How many consecutive sentences of a document go in one request."""
    examples: str | None = None
    """random, quality, similar (the usual), document-random, document-first or history."""
    shots: int | None = None
    """How many examples a prompt shows. 5 with --pool or --examples, and else 0."""
    pool: Sequence[str] = ()
    """A bilingual file of examples; or files of sources, targets and, if any, document ids."""
    pool_filter: PoolFilter = "similarity"
    """What grades the pool's pairs after the rules: LaBSE similarity, gauge, or nothing more."""
    glossary: str | None = None
    """A file of terms and their translations. A prompt lists those that its text holds."""
    style: str | None = None
    """An instruction for every request, such as "Use the formal Sie."."""
    temperature: float = 0.0
    """Of an LLM's first candidate."""
    seed: int = 0
    """Fixes the examples that are drawn, and an LLM's samples."""

    def __post_init__(self) -> None:
        ranges = {"window": (1, 1000), "shots": (0, 200), "seed": (0, 2**31)}
        check_ranges(self, {**ranges, "temperature": (0, 2)})
        if isinstance(self.pool, str | os.PathLike):
            object.__setattr__(self, "pool", (self.pool,))
        if self.examples:
            name = self.examples.lower()
            object.__setattr__(self, "examples", PAPER_NAMES.get(name, name))
        check_choices(self, examples=Strategy, pool_filter=PoolFilter)
        if self.style and self.style.encode(errors="replace").decode() != self.style:
            raise InputError("--style is not valid Unicode. Set the terminal to UTF-8.")
        if len(self.pool) > 3:
            raise InputError("--pool takes one bilingual file, or sources, targets and ids.")
        if self.example_count and not self.pool and self.examples != "history":
            raise InputError("Examples come from a bilingual file. Name one with --pool.")

    @property
    def example_count(self) -> int:
        return USUAL_SHOTS * bool(self.pool or self.examples) if self.shots is None else self.shots


@dataclass(frozen=True, kw_only=True)
class EngineOptions:
    beam: int | None = None
    """The beam of an encoder-decoder. The model's own, or else 4."""
    prefix: str | None = None
    """What an encoder-decoder reads before each text, in place of the usual for its family."""
    min_match: float = 100
    """The lowest match rate that a memory may use. A match below 100 is marked for review."""
    blank_lines: bool | None = None
    """Keep a program's segments apart with blank lines. On for apertium, which needs it."""

    def __post_init__(self) -> None:
        check_ranges(self, {"beam": (1, 64), "min_match": (0, 100)})


@dataclass(frozen=True, kw_only=True)
class RouteOptions:
    fallback: str | None = None
    """A second engine."""
    route: Route | None = None
    """Ask the fallback for low scores (threshold, the usual), for all (best) or for failures."""
    threshold: float | None = None
    """The score below which the fallback is asked. The first engine's median unless given."""
    best_of: int = 1
    """Keep the best of so many candidates: an engine's usual one, and sampled others."""
    fallback_base_url: str | None = None
    """The address of the fallback's service, if not that of --base-url."""
    fallback_api_key_env: str | None = None
    """The environment variable that holds that service's key."""

    def __post_init__(self) -> None:
        check_ranges(self, {"best_of": (1, 64)})
        check_choices(self, route=Route)
        if not self.fallback and (self.route or self.threshold is not None):
            raise InputError("Routing needs a second engine. Name it with --fallback.")
        if self.threshold is not None and self.route not in (None, "threshold"):
            raise InputError(f"--threshold has no part in --route {self.route}.")
        if self.threshold is not None and not math.isfinite(self.threshold):
            raise InputError(f"--threshold must be a number, not {self.threshold}.")
