"""How `single`, `mean` and `prob` sample, and the same samples drawn from known probabilities."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from mtgauge.llm.usage import Usage
from mtgauge.scorers.judge.prompts import Question
from mtgauge.scorers.judge.reading import Reader, Reading
from mtgauge.store import key_of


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
