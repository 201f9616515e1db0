"""What a method makes of the judge's answer, and how that becomes a score."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from mtgauge.llm.usage import Usage
from mtgauge.scorers.judge.prompts import Question
from mtgauge.segments import Score


@dataclass(frozen=True)
class Reading:
    weights: Mapping[float, float] = field(default_factory=dict)
    """Each value's probability or count."""
    share: float = 0.0
    """How much of the probability, or of the samples, was a valid number."""
    problem: str | None = None
    """Why the rest was not."""

    def score(self, least_share: float) -> Score:
        total, share = sum(self.weights.values()), round(min(self.share, 1.0), 4)
        if total <= 0:
            return Score(None, self.problem or "The model gives no number from 0 to 100.")
        if share < least_share:
            reason = f"Less than {least_share:.0%} of the answer was a number from 0 to 100."
            return Score(None, f"{reason} {self.problem or ''}".strip(), details={"share": share})
        mean = sum(value * weight for value, weight in self.weights.items()) / total
        variance = sum((value - mean) ** 2 * w for value, w in self.weights.items()) / total
        details = {"spread": round(math.sqrt(variance), 4), "share": share}
        return Score(round(mean, 4), details=details)


class Reader(Protocol):
    @property
    def signature(self) -> str: ...

    def read(self, questions: Sequence[Question]) -> list[Reading]: ...

    def estimate(self, questions: Sequence[Question]) -> Usage:
        """What `read` would spend. Sends nothing."""
