"""How well metrics agree with people, with a paired bootstrap over segments (Koehn, 2004)."""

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
    return _correlations(np.vstack([human, metrics]))


def _correlations(rows: Floats) -> Floats:
    """[human and metrics, ..., segments] to [metrics, ..., KINDS]."""
    constant = (rows == rows[..., :1]).all(axis=-1)
    with warnings.catch_warnings(action="ignore"):
        spearman, pearson = (
            stats.pearsonr(own[:1], own[1:], axis=-1)[0]
            for own in (stats.rankdata(rows, axis=-1), rows)
        )
        kendall = stats.kendalltau(rows[:1], rows[1:], method="asymptotic", axis=-1)[0]
    result = np.stack([spearman, pearson, kendall], axis=-1)
    return np.where((constant[:1] | constant[1:])[..., None], np.nan, result)


def bootstrap(
    human: Floats, metrics: Floats, resamples: int, seed: int = 0, segments: ArrayLike | None = None
) -> Correlations:
    """Every metric sees the same resamples. Takes O(resamples * metrics * n log n).

    `segments` numbers each row's segment. A segment's rows, one a rater, are drawn together.
    """
    chance, rows = np.random.default_rng(seed), np.vstack([human, metrics])
    places = np.arange(len(human))
    distinct, owners = np.unique(places if segments is None else segments, return_inverse=True)
    size = len(distinct)

    def drawn() -> NDArray[np.intp]:
        return places.repeat(np.bincount(chance.integers(size, size=size), minlength=size)[owners])

    # Only resamples of one length make a block.
    step = max(1, BLOCK // rows.size) if np.ptp(np.bincount(owners)) == 0 else 1
    blocks = (range(min(step, resamples - done)) for done in range(0, resamples, step))
    resampled = [_correlations(rows[:, np.array([drawn() for _ in block])]) for block in blocks]
    return Correlations(_correlations(rows), np.hstack(resampled).swapaxes(0, 1))


def mean_of(groups: list[Correlations]) -> Correlations:
    """The unweighted mean over independent groups, such as language pairs."""
    return Correlations(
        np.mean([group.observed for group in groups], axis=0),
        np.mean([group.resampled for group in groups], axis=0),
    )
