"""How well metrics agree with people, with a paired bootstrap over sources (Koehn, 2004)."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats

KINDS = ("spearman", "pearson", "kendall")
Floats = NDArray[np.float64]
BLOCK = 500_000
"""How many resampled scores SciPy gets at once, as each call costs a millisecond."""


@dataclass(frozen=True)
class Correlations:
    """observed: [metrics, KINDS]. resampled: [resamples, metrics, KINDS]. NaN where undefined."""

    observed: Floats
    resampled: Floats

    def interval(self, metric: int) -> Floats:
        """The 95% percentile intervals: [KINDS, 2]."""
        with warnings.catch_warnings(action="ignore"):
            ends = np.nanquantile(self.resampled[:, metric], [0.025, 0.975], axis=0)
        return np.asarray(ends.T.clip(-1, 1))

    def p_value(self, first: int, second: int, sign: int = 1) -> Floats:
        """Two-sided, that both agree with people equally well. `sign` is -1 for opposed scales."""
        difference = self.observed[first] - sign * self.observed[second]
        resampled = self.resampled[:, first] - sign * self.resampled[:, second]
        as_far = np.abs(resampled - difference) >= np.abs(difference) - 1e-12
        p = (as_far.sum(0) + 1) / (np.isfinite(resampled).sum(0) + 1)
        return np.where(np.isnan(difference), np.nan, p)


def correlations(human: Floats, metrics: Floats) -> Floats:
    """Spearman's rho, Pearson's r and Kendall's tau-b for each metric: [metrics, KINDS]."""
    return _correlations(np.vstack([human, metrics]))


def _correlations(rows: Floats) -> Floats:
    """[human and metrics, ..., segments] to [metrics, ..., KINDS]."""
    constant = (rows == rows[..., :1]).all(axis=-1)
    with warnings.catch_warnings(action="ignore"):
        spearman, pearson = (
            stats.pearsonr(values[:1], values[1:], axis=-1)[0]
            for values in (stats.rankdata(rows, axis=-1), rows)
        )
        kendall = stats.kendalltau(rows[:1], rows[1:], method="asymptotic", axis=-1)[0]
    result = np.stack([spearman, pearson, kendall], axis=-1)
    return np.where((constant[:1] | constant[1:])[..., None], np.nan, result)


def bootstrap(
    human: Floats,
    metrics: Floats,
    resamples: int,
    seed: int = 0,
    units: ArrayLike | None = None,
    population: ArrayLike | None = None,
) -> Correlations:
    """Every metric sees the same resamples. Takes O(resamples * metrics * n log n).

    `units` numbers each row's unit, such as its source, and a unit's rows are drawn together.
    Draws are from `population`, which is those units unless given. Calls with one seed and one
    population draw the same units.
    """
    generator, rows = np.random.default_rng(seed), np.vstack([human, metrics])
    places = np.arange(len(human))
    units = places if units is None else np.asarray(units)
    distinct = np.unique(units if population is None else population)
    owners, size = np.searchsorted(distinct, units), len(distinct)
    sizes = np.bincount(owners, minlength=size)

    def drawn() -> NDArray[np.intp]:
        counts = np.bincount(generator.integers(size, size=size), minlength=size)
        return places.repeat(counts[owners])

    def resampled(count: int) -> Floats:
        chosen = np.array([drawn() for _ in range(count)])
        if chosen.shape[1] < 2:  # The draw has missed this part of the population.
            return np.full((len(metrics), count, len(KINDS)), np.nan)
        return _correlations(rows[:, chosen])

    # Only resamples of one length make a block.
    step = max(1, BLOCK // rows.size) if np.ptp(sizes) == 0 else 1
    blocks = [resampled(min(step, resamples - done)) for done in range(0, resamples, step)]
    observed = _correlations(rows)
    errors = np.hstack(blocks).swapaxes(0, 1) - observed
    # The bootstrap is too sure of itself on few units. Dividing each resample's error by a draw of
    # the spread's own error gives it the tails of Student's t, for the units' effective number.
    effective = sizes.sum() ** 2 / (sizes**2).sum()
    spread = stats.chi2.ppf(generator.random(resamples), max(effective - 1, 0.5))
    return Correlations(observed, observed + errors * np.sqrt(effective / spread)[:, None, None])


def mean_of(groups: list[Correlations]) -> Correlations:
    """The unweighted mean over groups, such as language pairs, resample by resample."""
    return Correlations(
        np.mean([group.observed for group in groups], axis=0),
        np.mean([group.resampled for group in groups], axis=0),
    )
