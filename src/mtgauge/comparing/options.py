"""What `compare` is to compare and explain. This module loads nothing heavy."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Selection:
    """Which systems to keep, which of them the others are tested against, and the breakdowns."""

    systems: Sequence[str]
    baseline: str | None
    by: Sequence[str]
    lower_is_better: Sequence[str] = ()
    """The scores from outside that count errors."""


@dataclass(frozen=True, kw_only=True)
class ExplainOptions:
    explain: bool = False
    """Say why systems differ: each one's flags, unaligned words, word order and punctuation."""
    language_model: str | None = None
    """A causal model, on the Hub or in a folder, whose perplexity is to join the explanation."""

    @property
    def is_asked(self) -> bool:
        return self.explain or bool(self.language_model)


NO_EXPLANATION = ExplainOptions()
