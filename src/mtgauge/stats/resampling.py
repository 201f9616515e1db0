"""A paired bootstrap (Koehn, 2004) for measures of metrics, over sources or documents.

A resample is only a count for each unit, so a measure weighs its rows and never copies them.
"""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.special import gammaincinv

from mtgauge.stats.options import LEVEL
from mtgauge.stats.significance import widening_for

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Measures = Callable[[Floats], Floats]
"""Takes how often each unit is drawn, [units, resamples], and returns [measures, resamples]."""
BLOCK = 400_000
"""How many numbers a measure works on at once. So many stay in the processor's cache."""


@dataclass(frozen=True)
class Estimates:
    """`observed` is [metrics, measures], and `resampled` [resamples, metrics, measures].

    NaN stands where a measure is undefined.
    """

    observed: Floats
    resampled: Floats

    def interval(self, metric: int) -> Floats:
        """Return the 95% percentile intervals: [measures, 2]."""
        with warnings.catch_warnings(action="ignore"):
            ends = np.nanquantile(self.resampled[:, metric], [0.025, 0.975], axis=0)
        return np.asarray(ends.T.clip(-1, 1))

    def p_value(self, first: int, second: int, sign: ArrayLike = 1) -> Floats:
        """Test, two-sided, that two metrics are equally good. `sign` is -1 for opposed scales."""
        difference = self.observed[first] - np.multiply(sign, self.observed[second])
        resampled = self.resampled[:, first] - np.multiply(sign, self.resampled[:, second])
        as_far = np.abs(resampled - difference) >= np.abs(difference) - 1e-12
        p = (as_far.sum(0) + 1) / (np.isfinite(resampled).sum(0) + 1)
        return np.where(np.isnan(difference), np.nan, p)


def mean_of(groups: Sequence[Estimates]) -> Estimates:
    """Return the unweighted mean over groups, such as language pairs, resample by resample."""
    return Estimates(
        np.mean([group.observed for group in groups], axis=0),
        np.mean([group.resampled for group in groups], axis=0),
    )


def ranks(merits: Floats, p_values: Floats) -> dict[int, int]:
    """Rank the metrics whose merit is defined, as WMT's metrics task does.

    From the best down, a metric shares the rank above it, unless one that has that rank is
    significantly better. `p_values` is [metrics, metrics].
    """
    ranked: dict[int, int] = {}
    rank, cluster = 1, list[int]()
    for index in np.argsort(-merits, kind="stable")[: np.isfinite(merits).sum()].tolist():
        if (p_values[index, cluster] < LEVEL).any():
            rank, cluster = rank + 1, []
        cluster.append(index)
        ranked[index] = rank
    return ranked


class Resampling:
    """Draws of whole units, which are the same for every measure and every metric.

    `units` numbers each row's unit, such as its source. Draws are from `population`, which is
    those units unless given. With one seed and one population, the same units are drawn.
    """

    def __init__(
        self, units: ArrayLike, resamples: int, seed: int = 0, population: ArrayLike | None = None
    ) -> None:
        distinct = np.unique(units if population is None else population)
        self.owners: Indices = np.searchsorted(distinct, np.asarray(units))
        """Each row's unit, counted from 0."""
        self.size, self.resamples, self._seed = len(distinct), resamples, seed
        generator = np.random.default_rng(seed)
        for _ in self._draws(generator, self.size):  # The spreads follow the units in the stream.
            pass
        self._widening = widening_for(
            np.bincount(self.owners),
            lambda degrees: 2 * gammaincinv(degrees / 2, generator.random(resamples)),
        )

    def sums(self, values: Floats, owners: Indices | None = None) -> Floats:
        """Add up [rows, width] by unit, into [width, units]. `owners` is for other rows' units."""
        owners = self.owners if owners is None else owners
        return np.asarray(tally(owners, np.arange(len(owners)), len(owners), self.size) @ values).T

    def estimate(self, measures: Measures, width: int) -> Floats:
        """Return the measures as observed, and then in each resample: [1 + resamples, measures].

        `width` is how many numbers `measures` holds for one resample.
        """
        draws = self._draws(np.random.default_rng(self._seed), max(width, self.size))
        with np.errstate(divide="ignore", invalid="ignore"):
            observed = measures(np.ones((self.size, 1)))
            errors = np.hstack([measures(_counts(drawn)) for drawn in draws]) - observed
        return np.hstack([observed, observed + errors * self._widening]).T

    def _draws(self, generator: np.random.Generator, width: int) -> Iterator[NDArray[np.int64]]:
        step = max(1, BLOCK // width)
        for done in range(0, self.resamples, step):
            yield generator.integers(self.size, size=(min(step, self.resamples - done), self.size))


def _counts(drawn: NDArray[np.int64]) -> Floats:
    """Turn the units that are drawn, [resamples, units], into counts: [units, resamples]."""
    places = drawn * len(drawn) + np.arange(len(drawn))[:, None]
    return np.bincount(places.ravel(), minlength=drawn.size).reshape(-1, len(drawn)).astype(float)


def tally(
    rows: Indices, columns: Indices, width: int, height: int | None = None
) -> sparse.csr_array:
    """Return the sparse matrix that counts how often each pair of a row and a column occurs."""
    shape = (rows.max() + 1 if height is None else height, width)
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=shape)
