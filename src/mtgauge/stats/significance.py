"""Intervals and paired tests for scores made of statistics that add up.

The paired bootstrap is Koehn's (2004), shifted to the null as in Noreen (1989); approximate
randomization follows Riezler and Maxwell (2005). Both are two-sided. A block of resamples is one
matrix product, and only each resample's scores are kept.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

Floats = NDArray[np.float64]
Formula = Callable[[Floats], Floats]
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


@dataclass(frozen=True)
class Draws:
    """One metric's scores, and how chance moves them. The first system is the baseline."""

    scores: Floats
    """[systems]"""
    errors: Floats
    """[resamples, systems]: how far each resample's score lies from the score."""
    null: Floats
    """[tests, trials, systems]: differences from the baseline that equal systems would show."""

    @property
    def differences(self) -> Floats:
        return self.scores - self.scores[:1]

    def intervals(self) -> Floats:
        """95% intervals of the scores: [systems, 2]."""
        return _interval(self.scores, self.errors)

    def difference_intervals(self) -> Floats:
        return _interval(self.differences, self.errors - self.errors[:, :1])

    def p_values(self) -> Floats:
        """For each system, that it equals the baseline: the largest of the tests' p-values."""
        limit = np.abs(self.differences) - TIE
        nearer = (-limit < self.null) & (self.null < limit)
        return np.asarray(((~nearer).sum(axis=1).max(axis=0) + 1) / (nearer.shape[1] + 1))

    def summary(self) -> Summary:
        changes = self.differences, self.difference_intervals()
        return Summary(self.scores, self.intervals(), *changes, self.p_values())

    def of(self, systems: Sequence[int]) -> "Draws":
        chosen = list(systems)
        return Draws(self.scores[chosen], self.errors[:, chosen], self.null[..., chosen])


def _interval(centres: Floats, errors: Floats) -> Floats:
    finite = np.isfinite(errors).all(axis=1)
    defined = errors if finite.all() else errors[finite]
    if not len(defined):
        return np.full((len(centres), 2), np.nan)
    return np.asarray(centres[:, None] + np.quantile(defined, [0.025, 0.975], axis=0).T)


def resample(
    statistics: Sequence[Floats],
    formulas: Sequence[Formula],
    sizes: Floats,
    resamples: int,
    trials: int | None,
    seed: Sequence[int],
) -> list[Draws]:
    """One `Draws` a metric, from its statistics: [systems, units, width].

    A unit is a segment or a document, and `sizes` counts each one's segments. With `trials` the
    test is approximate randomization, and otherwise the bootstrap. All metrics and systems see the
    same draws. Takes O((resamples + trials) * units * systems * width).
    """
    chance, units = np.random.default_rng(seed), len(sizes)
    # The bootstrap is too sure of itself on few units. Dividing each resample's error by a draw of
    # the spread's own error gives it the tails of Student's t, for the units' effective number.
    effective = sizes.sum() ** 2 / (sizes**2).sum()
    widening = np.sqrt(effective / chance.chisquare(max(effective - 1, 0.5), (resamples, 1)))

    def counts(rows: int) -> Floats:
        if units < 1000:  # One call for all rows, while they are too short to pay for their own.
            drawn = chance.integers(units, size=(rows, units)) + units * np.arange(rows)[:, None]
            return np.bincount(drawn.ravel(), minlength=drawn.size).reshape(rows, -1).astype(float)
        weights = np.empty((rows, units))
        for row in weights:
            row[:] = np.bincount(chance.integers(units, size=units), minlength=units)
        return weights

    def swaps(rows: int) -> Floats:
        bits = np.frombuffer(chance.bytes(rows * units // 8 + 1), np.uint8)
        return np.unpackbits(bits, count=rows * units).reshape(rows, units).astype(float)

    totals = [one.sum(axis=1) for one in statistics]
    scores = [formula(one) for formula, one in zip(formulas, totals, strict=True)]
    systems, rows = len(totals[0]), trials or resamples
    errors = np.empty((len(statistics), resamples, systems))
    for index, block, sums in _sums(statistics, counts, resamples):
        errors[index, block] = (formulas[index](sums) - scores[index]) * widening[block]
    null = np.zeros((len(statistics), 1 if trials else 2, rows, systems))
    for index, block, gained in _sums([one[1:] - one[:1] for one in statistics], swaps, rows):
        formula, total = formulas[index], totals[index]
        null[index, 0, block, 1:] = formula(total[1:] - gained) - formula(total[0] + gained)
    for index, one in enumerate(statistics):
        if one.any(axis=(0, 2)).sum() < 2:
            errors[index] = np.nan  # One unit says nothing of the spread.
    if not trials:
        # Alone, the bootstrap gives too many false alarms for BLEU on a few dozen segments.
        # Randomization is exact, so a difference must pass both.
        np.subtract(errors, errors[..., :1], out=null[:, 1])
    return [Draws(*one) for one in zip(scores, errors, null, strict=True)]


def _sums(
    statistics: Sequence[Floats], weights: Callable[[int], Floats], rows: int
) -> Iterator[tuple[int, slice, Floats]]:
    """Yield weighted sums over the units, a block of rows at a time: a metric's index, the block,
    and its sums as [rows, systems, width]. All rows at once could take gigabytes."""
    if not len(statistics[0]):
        return
    table = np.hstack([system for one in statistics for system in one])
    cuts = list(accumulate(len(one) * one.shape[2] for one in statistics))[:-1]
    step = max(1, min(BLOCK // len(table), BLOCK // 4 // table.shape[1]))
    # On a busy machine BLAS's threads wait for each other far longer than these products take.
    with threadpool_limits(1, "blas") if table.size > 20_000 else nullcontext():
        for done in range(0, rows, step):
            block = slice(done, min(done + step, rows))
            sums = weights(block.stop - done) @ table
            for index, part in enumerate(np.hsplit(sums, cuts)):
                yield index, block, part.reshape(len(part), len(statistics[index]), -1)


def mean_of(groups: Iterable[Draws]) -> Draws:
    """The unweighted mean over independent test sets, such as language pairs."""
    parts = zip(*((group.scores, group.errors, group.null) for group in groups), strict=True)
    return Draws(*(np.mean(part, axis=0) for part in parts))


def holm(p_values: Floats) -> Floats:
    """Holm's (1979) adjustment, which bounds the chance of any false alarm among these tests."""
    order = np.argsort(p_values, axis=None)
    adjusted = np.empty(p_values.size)
    adjusted[order] = np.maximum.accumulate(p_values.ravel()[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1).reshape(p_values.shape)
