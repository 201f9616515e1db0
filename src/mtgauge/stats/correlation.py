"""Spearman's, Pearson's and Kendall's correlation of metrics with people, over all rows.

Sorting each resample again would take most of a run, so the rows are sorted once and weighed.
"""

import warnings

import numpy as np

from mtgauge.stats.resampling import BLOCK, Estimates, Floats, Indices, Measures, Resampling, tally

KINDS = ("spearman", "pearson", "kendall")


def correlations(human: Floats, metrics: Floats) -> Floats:
    """Return Spearman's rho, Pearson's r and Kendall's tau-b of each metric: [metrics, KINDS]."""
    from scipy import stats  # It takes longer to import than most runs of `correlate` take.

    rows = np.vstack([human, metrics])
    constant = (rows == rows[:, :1]).all(axis=-1)
    with warnings.catch_warnings(action="ignore"):
        spearman, pearson = (
            stats.pearsonr(values[:1], values[1:], axis=-1)[0]
            for values in (stats.rankdata(rows, axis=-1), rows)
        )
        kendall = stats.kendalltau(rows[:1], rows[1:], method="asymptotic", axis=-1)[0]
    result = np.stack([spearman, pearson, kendall], axis=-1)
    return np.where((constant[:1] | constant[1:])[:, None], np.nan, result)


def resampled_correlations(human: Floats, metric: Floats, resampling: Resampling) -> Floats:
    """Return the correlations as observed, and then in each resample: [1 + resamples, KINDS].

    It takes O(resamples * n + min(resamples, units) * n log n).
    """
    owners = resampling.owners
    levels = [np.unique(scores, return_inverse=True)[1] for scores in (human, metric)]
    rows_by_level = [tally(level, owners, resampling.size) for level in levels]
    concordance = _concordance(levels, resampling)
    x, y = _standardised(human), _standardised(metric)
    moments = resampling.sums(np.stack([np.ones(len(x)), x, y, x * x, y * y, x * y], axis=1))

    def measures(counts: Floats) -> Floats:
        n, sx, sy, sxx, syy, sxy = moments @ counts
        pearson = (n * sxy - sx * sy) / np.sqrt(n * sxx - sx**2) / np.sqrt(n * syy - sy**2)
        products, spreads, untied = counts[owners], [], []
        for level, by_level in zip(levels, rows_by_level, strict=True):
            sizes = by_level @ counts
            ranks = sizes.cumsum(axis=0) - (sizes + n) / 2  # Midranks, less their mean.
            products *= ranks[level]
            spreads.append(np.einsum("ij,ij,ij->j", sizes, ranks, ranks))
            untied.append((n**2 - np.einsum("ij,ij->j", sizes, sizes)) / 2)
        spearman = products.sum(axis=0) / np.sqrt(spreads[0] * spreads[1])
        kendall = (counts * concordance(counts)).sum(axis=0) / np.sqrt(untied[0] * untied[1])
        is_defined = (untied[0] > 0) & (untied[1] > 0)
        return np.where(is_defined, np.clip([spearman, pearson, kendall], -1, 1), np.nan)

    return resampling.estimate(measures, len(human))


def _standardised(scores: Floats) -> Floats:
    """Shift and scale the scores so that sums of their squares neither overflow nor cancel."""
    centred = scores - np.median(scores)
    return np.asarray(centred / (np.abs(centred).max() or 1))


def _concordance(levels: list[Indices], resampling: Resampling) -> Measures:
    """Return a linear map C, for which counts · C(counts) is the concordant pairs less the others.

    Two rows that differ in the coarser of the two scores first differ in one bit of its level. For
    each bit, a row that has it set is compared at once with all that have the same higher bits and
    have it clear: in the order of the finer score, those are two stretches of a running sum.
    """
    coarse, fine = sorted(levels, key=np.max)
    owners, size, span = resampling.owners, resampling.size, fine.max() + 1
    steps = []
    for bit in range(int(coarse.max()).bit_length()):
        is_set, starts = (coarse >> bit) % 2 == 1, (coarse >> bit + 1) * span
        keys = starts + fine
        lower = np.flatnonzero(~is_set)[np.argsort(keys[~is_set])]
        bounds = np.stack([starts, keys, keys + 1, starts + span])[:, is_set]
        first, below, above, last = (
            tally(owners[is_set], places, len(lower) + 1, size)
            for places in np.searchsorted(keys[lower], bounds)
        )
        steps.append((((below - first) - (last - above))[:, 1:], owners[lower]))

    def apply(counts: Floats) -> Floats:
        parts = (stretches @ counts[lower].cumsum(axis=0) for stretches, lower in steps)
        return sum(parts, np.zeros(counts.shape))

    if size > min(resampling.resamples, 2000):
        return apply
    # There are fewer units than resamples, so the map's matrix is the cheaper thing to compute.
    blocks = np.array_split(np.eye(size), min(size, 1 + size * len(owners) // BLOCK), axis=1)
    matrix = np.hstack([apply(block) for block in blocks])
    return lambda counts: matrix @ counts


def bootstrap(human: Floats, metrics: Floats, resamples: int, seed: int = 0) -> Estimates:
    """Return each metric's correlations, for rows that are independent of each other."""
    resampling = Resampling(np.arange(len(human)), resamples, seed)
    values = np.stack([resampled_correlations(human, one, resampling) for one in metrics], axis=1)
    return Estimates(values[0], values[1:])
