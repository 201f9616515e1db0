"""How well metrics agree with people, with a paired bootstrap over segments (Koehn, 2004)."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import stats

KINDS = ("spearman", "pearson", "kendall")
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Correlations:
    """observed: [metrics, KINDS]. resampled: [resamples, metrics, KINDS]. NaN where undefined."""

    observed: Floats
    resampled: Floats

    def interval(self, metric: int) -> Floats:
        """The 95% percentile intervals: [KINDS, 2]."""
        with warnings.catch_warnings(action="ignore"):
            return np.asarray(np.nanquantile(self.resampled[:, metric], [0.025, 0.975], axis=0).T)

    def p_value(self, first: int, second: int, sign: int = 1) -> Floats:
        """Two-sided, that both agree with people equally well. `sign` is -1 for opposed scales."""
        difference = self.observed[first] - sign * self.observed[second]
        resampled = self.resampled[:, first] - sign * self.resampled[:, second]
        as_far = np.abs(resampled - difference) >= np.abs(difference) - 1e-12
        p = (as_far.sum(0) + 1) / (np.isfinite(resampled).sum(0) + 1)
        return np.where(np.isnan(difference), np.nan, p)


def correlations(human: Floats, metrics: Floats) -> Floats:
    """Spearman's rho, Pearson's r and Kendall's tau-b for each metric: [metrics, KINDS]."""
    rows = np.vstack([human, metrics])
    constant = (rows == rows[:, :1]).all(axis=1)
    with warnings.catch_warnings(action="ignore"):
        ranked = stats.rankdata(rows, axis=1)
        spearman, pearson = (np.asarray(np.corrcoef(r))[0, 1:] for r in (ranked, rows))
        kendall = [stats.kendalltau(human, row, method="asymptotic")[0] for row in metrics]
    result = np.stack([spearman, pearson, kendall], axis=1)
    return np.where(constant[0] | constant[1:, None], np.nan, result)


def bootstrap(human: Floats, metrics: Floats, resamples: int, seed: int = 0) -> Correlations:
    """Every metric sees the same resamples. Takes O(resamples * metrics * n log n)."""
    chance = np.random.default_rng(seed)
    draws = (chance.integers(len(human), size=len(human)) for _ in range(resamples))
    resampled = [correlations(human[draw], metrics[:, draw]) for draw in draws]
    return Correlations(correlations(human, metrics), np.array(resampled))


def mean_of(groups: list[Correlations]) -> Correlations:
    """The unweighted mean over independent groups, such as language pairs."""
    return Correlations(
        np.mean([group.observed for group in groups], axis=0),
        np.mean([group.resampled for group in groups], axis=0),
    )
