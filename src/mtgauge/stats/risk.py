"""The lowest threshold above which, with a given confidence, at most a given share is bad.

This is learn-then-test (Angelopoulos et al. 2021, arXiv:2110.01052) with exact binomial tests.
The threshold moves down the ranked sample while each test passes. One such walk spends the whole
error probability on its start, and stops for good at a few early bad segments. So several walks
share it, and one that reaches the next start hands its share on (Wiens's fallback procedure).

The starts are ranks, not fixed scores. The bound holds all the same, and needs no risk that rises
as the threshold falls: docs/methods.md has the argument.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr, ndtri

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Counts = NDArray[np.intp]

STARTS = ((0.08, 0.1), (0.25, 0.7), (0.5, 0.15), (1.0, 0.05))
"""How far down the sample each walk starts, and its share of the error probability. They were
chosen on simulated scores, and bear only on how much is accepted."""


def safe_threshold(
    scores: Floats, bad: Flags, risk: float, confidence: float, repeats: Counts | None = None
) -> float | None:
    """Accept the scores at or above this. None where the sample supports no threshold.

    `repeats` says in how many rows each segment stood. They may be its raters, and then it is one
    draw, or its occurrences, and then it weighs more. The threshold must be proved both ways.
    """
    proved = _proved(scores, bad, risk, confidence)
    if repeats is not None and len(set(repeats)) > 1:
        proved &= _proved(scores.repeat(repeats), bad.repeat(repeats), risk, confidence)
    return min(proved, default=None)


def _proved(scores: Floats, bad: Flags, risk: float, confidence: float) -> set[float]:
    """With that confidence, all of these thresholds are safe."""
    # Tied scores are walked in a random order, which does not depend on the order of the rows.
    order = np.lexsort((bad, scores))[np.random.default_rng(0).permutation(len(scores))]
    order = order[np.argsort(-scores[order], kind="stable")]
    ranked, size = scores[order], len(scores)
    p = bdtr(np.cumsum(bad[order]), np.arange(1, size + 1), risk)
    ends_tie = np.append(ranked[1:] < ranked[:-1], True)

    starts = _starts(size, risk, 1 - confidence)
    proved, level = set[float](), 0.0
    for (start, share), end in zip(starts, [*(rank for rank, _ in starts[1:]), size], strict=False):
        level += share
        passed = np.logical_and.accumulate(p[start - 1 : end] <= level)
        # The start lies just above the score that follows it, so that is the first it can prove.
        proved.update(ranked[start:end][passed[1:] & ends_tie[start:end]].tolist())
        if not passed[-1]:
            level = 0.0
    return proved


def least_sample(risk: float, confidence: float) -> int:
    """How many segments it takes to prove `risk` when none of them is bad."""
    return math.ceil(math.log(1 - confidence) / math.log(1 - risk)) + 1


def usual_sample(risk: float, confidence: float) -> int:
    """How many segments it takes to prove `risk` in about four samples of five, when the
    best-scored quarter is bad at a third of that rate. It is rounded to two digits."""
    # The normal approximation of the test at which the walk with the largest share starts.
    depth, share = max(STARTS, key=lambda start: start[1])
    spread, truth = (math.sqrt(rate * (1 - rate)) for rate in (risk, risk / 3))
    margin = ndtri(1 - share * (1 - confidence)) * spread + ndtri(0.8) * truth
    tested = max((margin / (risk - risk / 3)) ** 2, least_sample(risk, confidence))
    return int(float(f"{tested / depth:.2g}"))


@lru_cache(maxsize=256)
def _starts(size: int, risk: float, error: float) -> tuple[tuple[int, float], ...]:
    """Each walk's first rank and its level. A walk with no room leaves its share to the next."""
    starts: dict[int, float] = {}
    level = 0.0
    for (depth, share), (limit, _) in zip(STARTS, (*STARTS[1:], STARTS[-1]), strict=True):
        level += share * error
        steps = _steps(size - 1, risk, level)
        if depth == 1:
            steps = steps[-1:]
        else:
            steps = steps[(steps >= depth * size) & (steps < limit * size)]
        if len(steps):
            starts[int(steps[0])] = starts.get(int(steps[0]), 0.0) + level
            level = 0.0
    return tuple(sorted(starts.items()))


def _steps(size: int, risk: float, level: float) -> NDArray[np.intp]:
    """The ranks at which a test first allows 0, 1, 2... bad segments: the best places to start."""
    allowed = np.arange(int(size * risk) + 1)
    low, high = allowed + 1, np.full(len(allowed), size + 1)
    while (low < high).any():
        middle = (low + high) // 2
        passes = bdtr(allowed, middle, risk) <= level
        low, high = (
            np.where(passes, low, np.minimum(middle + 1, high)),
            np.where(passes, middle, high),
        )
    return high[high <= size]
