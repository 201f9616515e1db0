"""Cleans a pool: rules first, then a grade from LaBSE or a metric.

A pair is graded when a strategy first reaches it, and the verdict is kept with the pool. Grading
a million pairs ahead would take hours, and a run shows only a few of them.
"""

import logging
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median

from mtgauge.checks import failures, loops
from mtgauge.checks.language import is_language
from mtgauge.errors import InputError
from mtgauge.languages import Pair
from mtgauge.prepared import remembered
from mtgauge.retrieval import embeddings
from mtgauge.retrieval.pool import Example, Pool
from mtgauge.retrieval.terms import terms
from mtgauge.scorers.protocol import Scorer
from mtgauge.segments import Segment

RULES_VERSION = 1
LONGEST, FEWEST_TERMS = 600, 2
SAMPLE = 1000
UNFIT = -1.0

log = logging.getLogger(__name__)


def is_clean(example: Example, pair: Pair) -> bool:
    """Of a fit length, no copy, no loop, and each side in its language."""
    source, target = example
    if max(map(len, example)) > LONGEST or len(words := terms(source)) < FEWEST_TERMS:
        return False
    segment = Segment(source, target, pair=pair)
    return (
        words != terms(target)
        and not (failures.empty(segment) or failures.length(segment))
        and not loops.repetition(segment)
        and False not in map(is_language, example, pair)
    )


@dataclass(frozen=True)
class Grader:
    signature: str
    grade: Callable[[Pool, list[Example]], list[float]]
    good: float
    """A grade that is good enough in any pool."""


RULES_ALONE = Grader("rules", lambda _, examples: [1.0] * len(examples), 1.0)


def by_similarity(embedder: embeddings.Embedder) -> Grader:
    def grade(pool: Pool, examples: list[Example]) -> list[float]:
        vectors = embedder.embed([side for example in examples for side in example], pool.store)
        return [round(float(value), 4) for value in (vectors[::2] * vectors[1::2]).sum(axis=1)]

    return Grader(embeddings.SIGNATURE, grade, 0.75)


def by_metric(scorer: Scorer) -> Grader:
    def grade(pool: Pool, examples: list[Example]) -> list[float]:
        scores = scorer.score([Segment(*example, pair=pool.pair) for example in examples])
        return [UNFIT if score.value is None else score.value for score in scores]

    return Grader(scorer.signature, grade, 0.6 * scorer.metric.top)


class GradedPool:
    def __init__(self, pool: Pool, grader: Grader) -> None:
        self.pool, self._grader = pool, grader

    def good(self, examples: Sequence[Example]) -> list[Example]:
        """Those that are clean, and either good in any pool or in the better half of this one."""
        grades = self._grades(examples)
        least = self._grader.good
        if any(UNFIT < grade < least for grade in grades):
            least = min(least, self._median)
        return [e for e, grade in zip(examples, grades, strict=True) if grade >= least]

    def best_first(self, seed: int) -> list[Example]:
        """The better half of the clean sample in a random order, and then the rest by grade."""
        better = [example for example, grade in self._sample.items() if grade >= self._median]
        random.Random(seed).shuffle(better)
        return better + sorted(self._sample, key=lambda e: -self._sample[e])[len(better) :]

    @cached_property
    def _median(self) -> float:
        return median(self._sample.values())

    @cached_property
    def _sample(self) -> dict[Example, float]:
        """The same under every seed, so that it is graded once."""
        pool = self.pool
        drawn = list(dict.fromkeys(pool.sample(SAMPLE, 0)))
        graded = zip(drawn, self._grades(drawn), strict=True)
        if not (clean := {example: grade for example, grade in graded if grade > UNFIT}):
            raise InputError(
                f"No pair drawn from {pool.name} is a clean {pool.pair} translation. Are its "
                "sides the right way round? --examples random takes pairs as they are."
            )
        log.info("%d of %d pairs drawn from %s are clean.", len(clean), len(drawn), pool.name)
        return clean

    def _grades(self, examples: Sequence[Example]) -> list[float]:
        kind = ("grade", RULES_VERSION, self._grader.signature)
        return remembered(self.pool.store, kind, examples, self._fresh_grades)

    def _fresh_grades(self, examples: list[Example]) -> list[float]:
        clean = [example for example in examples if is_clean(example, self.pool.pair)]
        values = self._grader.grade(self.pool, clean) if clean else []
        grades = dict(zip(clean, values, strict=True))
        return [grades.get(example, UNFIT) for example in examples]
