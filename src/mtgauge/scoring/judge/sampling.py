"""How `single`, `mean` and `prob` sample, and the same samples drawn from known probabilities."""

import math
import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from mtgauge.core.cache import key_of
from mtgauge.core.segments import Score
from mtgauge.models.llm.protocol import Usage
from mtgauge.scoring.judge.prompts import Question

# What a method makes of the judge's answer, and how that becomes a score.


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


@dataclass(frozen=True)
class Sampling:
    method: str
    count: int
    temperature: float
    seed: int

    @property
    def signature(self) -> str:
        return f"{self.method}(n={self.count},t={self.temperature:g},seed={self.seed})"

    def seed_for(self, question: Question) -> int:
        """With one seed for all, every segment would have the same luck."""
        return int.from_bytes(key_of(self.seed, question.messages)[:4])


class DrawnReader:
    """Samples at temperature 1 from `exact`'s probabilities, which cost less than one reply."""

    def __init__(self, exact: Reader, sampling: Sampling) -> None:
        self._exact, self._how, self.signature = exact, sampling, sampling.signature

    def read(self, questions: Sequence[Question]) -> list[Reading]:
        return list(map(self._drawn, questions, self._exact.read(questions)))

    def estimate(self, questions: Sequence[Question]) -> Usage:
        return self._exact.estimate(questions)

    def _drawn(self, question: Question, exact: Reading) -> Reading:
        if exact.problem:
            return exact
        answers = [*exact.weights, None]
        chances = [*exact.weights.values(), max(0, 1 - exact.share)]
        draws = random.Random(self._how.seed_for(question)).choices(
            answers, chances, k=self._how.count
        )
        counts = Counter(value for value in draws if value is not None)
        weights = {
            v: exact.weights[v] if self._how.method == "prob" else n for v, n in counts.items()
        }
        return Reading(weights, counts.total() / len(draws))


NO_PROBABILITIES = "The service gave no probabilities for the score."


REPLY_TOKENS, TOP_TOKENS = 64, 20
