"""Intervals and paired tests for scores made of statistics that add up.

The paired bootstrap is Koehn's (2004), shifted to the null as in Noreen (1989); approximate
randomization follows Riezler and Maxwell (2005). Both are two-sided. A block of resamples is one
matrix product, and only each resample's scores are kept.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

Floats = NDArray[np.float64]
Formula = Callable[[Floats], Floats]
Weights = NDArray[np.uint8]
"""How often each unit counts: [resamples, units]. Chance never draws one unit 256 times."""
CACHED = 16_000
"""So many draws stay in the processor's cache while they are counted."""
PRODUCT_ROWS = 64
"""So many rows of weights are enough for a matrix product to run at full speed."""
BLOCK = 2_000_000
"""How many weights are held at a time."""
TIE = 1e-10
"""Differences closer than this are equal, so that identical systems get p = 1."""


@dataclass(frozen=True)
class Summary:
    """What `Draws` show, with a row a system."""

    scores: Floats
    intervals: Floats
    differences: Floats
    difference_intervals: Floats
    p_values: Floats
    pair_p_values: Floats | None
    """As `Draws.pair_p_values`, or None if only the baseline's pairs were drawn."""


@dataclass(frozen=True)
class Draws:
    """One metric's scores, and how chance moves them. The first system is the baseline."""

    scores: Floats
    """[systems]"""
    errors: Floats
    """[resamples, systems]: how far each resample's score lies from the score."""
    swapped: Floats
    """[trials, pairs]: the differences that equal systems would show. The pairs are those of
    `numpy.triu_indices`, or only the first of them, which hold the baseline."""
    bootstraps: bool
    """Whether a difference must pass the bootstrap as well as randomization."""

    @property
    def differences(self) -> Floats:
        return self.scores - self.scores[:1]

    def intervals(self) -> Floats:
        """95% intervals of the scores: [systems, 2]."""
        return _interval(self.scores, self.errors)

    def difference_intervals(self) -> Floats:
        return _interval(self.differences, self.errors - self.errors[:, :1])

    @property
    def has_all_pairs(self) -> bool:
        return len(self.swapped.T) == pair_count(len(self.scores))

    def p_values(self) -> Floats:
        """For each system, that it equals the baseline."""
        return np.concatenate([[1.0], self._p_against(0)])

    def pair_p_values(self) -> Floats:
        """For each pair of `numpy.triu_indices`, that its two systems are equal."""
        return np.concatenate([self._p_against(first) for first in range(len(self.scores))])

    def _p_against(self, first: int) -> Floats:
        """Test the systems after `first` against it. The larger of the tests' p-values counts."""
        later = slice(first + 1, None)
        limit = np.abs(self.scores[later] - self.scores[first]) - TIE
        nulls = [self.swapped[:, _pairs_of(first, len(self.scores))]]
        if self.bootstraps:
            nulls.append(self.errors[:, later] - self.errors[:, [first]])
        as_far = np.max([(~(np.abs(null) < limit)).sum(axis=0) for null in nulls], axis=0)
        return np.asarray((as_far + 1) / (len(self.swapped) + 1))

    def summary(self) -> Summary:
        changes = self.differences, self.difference_intervals()
        pairs = self.pair_p_values() if self.has_all_pairs else None
        return Summary(self.scores, self.intervals(), *changes, self.p_values(), pairs)

    def of(self, systems: Sequence[int]) -> "Draws":
        """Keep these systems, of which the first must be the baseline."""
        chosen, count = np.asarray(systems), len(self.scores)
        places = np.zeros((count, count), int)
        places[np.triu_indices(count, 1)] = range(pair_count(count))
        first, second = np.triu_indices(len(chosen), 1)
        # Swaps move a difference either way alike, so the order within a pair does not matter.
        pairs = (places + places.T)[chosen[first], chosen[second]]
        swapped = self.swapped[:, pairs if self.has_all_pairs else pairs[: len(chosen) - 1]]
        return Draws(self.scores[chosen], self.errors[:, chosen], swapped, self.bootstraps)

    def plus(self, other: "Draws") -> "Draws":
        """Add the draws of another language pair, resample by resample."""
        shared = min(self.swapped.shape[1], other.swapped.shape[1])
        swapped = self.swapped[:, :shared] + other.swapped[:, :shared]
        scores, errors = self.scores + other.scores, self.errors + other.errors
        return Draws(scores, errors, swapped, self.bootstraps)

    def over(self, count: int) -> "Draws":
        """Turn the sum over `count` test sets into their mean."""
        parts = self.scores / count, self.errors / count, self.swapped / count
        return Draws(*parts, self.bootstraps)


def pair_count(systems: int) -> int:
    return systems * (systems - 1) // 2


def _pairs_of(first: int, systems: int) -> slice:
    """Return the places, among all pairs, of those of `first` with each later system."""
    start = pair_count(systems) - pair_count(systems - first)
    return slice(start, start + systems - first - 1)


def _interval(centres: Floats, errors: Floats) -> Floats:
    finite = np.isfinite(errors).all(axis=1)
    defined = errors if finite.all() else errors[finite]
    if not len(defined):
        return np.full((len(centres), 2), np.nan)
    # This is `np.quantile`, whose first call imports all of `numpy.ma`.
    ranks, ends = np.arange(len(defined)), np.array([0.025, 0.975]) * (len(defined) - 1)
    bounds = np.array([np.interp(ends, ranks, one) for one in np.sort(defined.T)])
    return np.asarray(centres[:, None] + bounds)


def widening_for(sizes: NDArray[Any], chi_squared: Callable[[float], Floats]) -> Floats:
    """Return what to multiply each resample's error by, for units of these sizes.

    The bootstrap is too sure of itself on few units. Dividing each error by a draw of the spread's
    own error gives it the tails of Student's t, for the units' effective number. `chi_squared`
    draws a value for each resample, given the degrees of freedom.
    """
    effective = sizes.sum() ** 2 / (sizes**2).sum()
    return np.asarray(np.sqrt(effective / chi_squared(max(effective - 1, 0.5))))


def resample(
    statistics: Sequence[Floats],
    formulas: Sequence[Formula],
    sizes: Floats,
    resamples: int,
    trials: int | None,
    seed: Sequence[int],
    all_pairs: bool = False,
) -> list[Draws]:
    """One `Draws` a metric, from its statistics: [systems, units, width].

    A unit is a segment or a document, and `sizes` counts each one's segments. With `trials` the
    test is approximate randomization, and otherwise the bootstrap. All metrics and systems see the
    same draws. Takes O((resamples + trials) * units * systems * width), and for `all_pairs`, in
    place of only the baseline's, O(trials * systems² * width) more.
    """
    generator, units = np.random.default_rng(seed), len(sizes)
    widening = widening_for(sizes, lambda degrees: generator.chisquare(degrees, (resamples, 1)))

    def counts(rows: int) -> Weights:
        weights, step = np.empty((rows, units), np.uint8), max(1, CACHED // units)
        for part in np.split(weights, range(step, rows, step)):
            drawn = generator.integers(units, size=part.shape)
            drawn[1:] += units * np.arange(1, len(part))[:, None]
            part[:] = np.bincount(drawn.ravel(), minlength=part.size).reshape(part.shape)
        return weights

    def swaps(rows: int) -> Weights:
        bits = np.frombuffer(generator.bytes(rows * units // 8 + 1), np.uint8)
        return np.unpackbits(bits, count=rows * units).reshape(rows, units)

    totals = [one.sum(axis=1) for one in statistics]
    scores = [formula(one) for formula, one in zip(formulas, totals, strict=True)]
    systems, rows = len(totals[0]), trials or resamples
    errors = np.empty((len(statistics), resamples, systems))
    for index, block, sums in _sums(statistics, counts, resamples):
        errors[index, block] = (formulas[index](sums) - scores[index]) * widening[block]
    firsts = range(systems - 1 if all_pairs else 1)
    swapped = np.zeros((len(statistics), rows, pair_count(systems) if all_pairs else systems - 1))
    for index, block, sums in _sums([one[1:] - one[:1] for one in statistics], swaps, rows):
        formula, total = formulas[index], totals[index]
        for first in firsts:
            # What one system gains from another follows from what the baseline gains from each.
            gained = sums[:, first:] - sums[:, [first - 1]] if first else sums
            differences = formula(total[first + 1 :] - gained) - formula(total[first] + gained)
            swapped[index, block, _pairs_of(first, systems)] = differences
    for index, one in enumerate(statistics):
        if one.any(axis=(0, 2)).sum() < 2:
            errors[index] = np.nan  # One unit says nothing of the spread.
    # Alone, the bootstrap gives too many false alarms for BLEU on a few dozen segments.
    # Randomization is exact, so a difference must pass both.
    parts = zip(scores, errors, swapped, strict=True)
    return [Draws(*one, bootstraps=not trials) for one in parts]


def _sums(
    statistics: Sequence[Floats], weights: Callable[[int], Weights], rows: int
) -> Iterator[tuple[int, slice, Floats]]:
    """Yield weighted sums over the units, a block of rows at a time: a metric's index, the block,
    and its sums as [rows, systems, width]. All rows at once could take gigabytes."""
    if not len(statistics[0]):
        return
    table = np.hstack([system for one in statistics for system in one])
    cuts = list(accumulate(len(one) * one.shape[2] for one in statistics))[:-1]
    step = max(1, min(BLOCK // len(table), BLOCK // 4 // table.shape[1]))
    height = max(PRODUCT_ROWS, CACHED // len(table))
    # On a busy machine BLAS's threads wait for each other far longer than these products take.
    with _blas().limit(limits=1) if table.size > 20_000 else nullcontext():
        for done in range(0, rows, step):
            block = slice(done, min(done + step, rows))
            drawn = weights(block.stop - done)
            parts = np.split(drawn, range(height, len(drawn), height))
            sums = np.vstack([part.astype(float) @ table for part in parts])
            for index, part in enumerate(np.hsplit(sums, cuts)):
                yield index, block, part.reshape(len(part), len(statistics[index]), -1)


@cache
def _blas() -> Any:
    """Find NumPy's library once, since that takes longer than a small table's products."""
    return ThreadpoolController().select(user_api="blas")


def clusters(merit: Floats, differs: NDArray[np.bool_]) -> list[int]:
    """Number each system's significance cluster, from 1 for the best.

    As in WMT's human evaluations, a cluster ends where every system so far beats every later one.
    `differs` says so for each two systems: [systems, systems].
    """
    order = np.argsort(-merit, kind="stable")
    ranked = differs[np.ix_(order, order)]
    starts = [ranked[:place, place:].all() for place in range(len(order))]
    return [int(cluster) for cluster in np.cumsum(starts)[np.argsort(order)]]


def holm(p_values: Floats) -> Floats:
    """Holm's (1979) adjustment, which bounds the chance of any false alarm among these tests."""
    order = np.argsort(p_values, axis=None)
    adjusted = np.empty(p_values.size)
    adjusted[order] = np.maximum.accumulate(p_values.ravel()[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1).reshape(p_values.shape)
