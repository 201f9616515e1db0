"""How well a metric chooses among the translations of one source, and among systems.

A correlation over all rows mostly rewards telling hard sources from easy ones. These measures,
which WMT uses, do not. Each takes two arrays of [sources, systems], people's scores and a metric's,
in which higher is better and NaN marks a missing score.
"""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.float64]


def _differences(human: Scores, metric: Scores) -> tuple[Scores, Scores, NDArray[np.bool_]]:
    """For each source and pair of systems: both differences, and whether both are known."""
    first, second = np.triu_indices(human.shape[1], 1)
    by_people, by_metric = (scores[:, first] - scores[:, second] for scores in (human, metric))
    return by_people, by_metric, ~np.isnan(by_people + by_metric)


def pair_counts(human: Scores, metric: Scores) -> Scores:
    """For each source, the pairs in people's order and all that people tell apart: [sources, 2].

    A pair that the metric ties counts half. The counts add up, so they can be resampled.
    """
    by_people, by_metric, known = _differences(human, metric)
    decided = known & (by_people != 0)
    credit = np.where(decided, (1 + np.sign(by_people) * np.sign(by_metric)) / 2, 0)
    return np.stack([credit.sum(1), decided.sum(1)], axis=1)


def pair_accuracy(human: Scores, metric: Scores) -> float:
    """The share of one source's pairs that the metric puts in people's order. Chance is 0.5."""
    right, decided = pair_counts(human, metric).sum(0)
    return float(right / decided) if decided else float("nan")


def acc_eq(human: Scores, metric: Scores) -> float:
    """Accuracy with tie calibration (Deutsch et al., 2023), averaged over sources.

    A pair is right if the metric orders it as people do, or ties it where they do. Two of the
    metric's scores tie if they differ by at most the threshold that gives the best result.
    """
    by_people, by_metric, known = _differences(human, metric)
    sizes = known.sum(1)
    if not sizes.any():
        return float("nan")
    weights = np.repeat(1 / np.maximum(sizes, 1), sizes) / np.count_nonzero(sizes)
    by_people, by_metric = by_people[known], by_metric[known]
    ordered = weights * (np.sign(by_people) * np.sign(by_metric) > 0)
    tied = weights * (by_people == 0)
    # As the threshold passes a pair's gap, the pair turns from ordered into tied.
    gaps, place = np.unique(np.abs(by_metric), return_inverse=True)
    gains = np.cumsum(np.bincount(place, tied - ordered))
    return float(ordered.sum() + max(gains.max(), 0 if gaps[0] else gains[0]))


def spa(human: Scores, metric: Scores, permutations: int = 1000, seed: int = 0) -> float:
    """Soft pairwise accuracy (Thompson et al., 2024).

    For each pair of systems, a paired permutation test says how sure people's scores make it that
    the first is better, and how sure the metric's do. This is 1 less the mean distance of the two.
    """
    swapped = np.random.default_rng(seed).integers(0, 2, (permutations, len(human))).astype(float)
    distances = []
    for first, second in combinations(range(human.shape[1]), 2):
        differences = np.stack([s[:, first] - s[:, second] for s in (human, metric)], axis=1)
        known = ~np.isnan(differences).any(1, keepdims=True)
        if known.any():
            # Swapping some sources makes the lead no smaller where their differences sum to <= 0.
            p_values = (swapped @ np.where(known, differences, 0) <= 0).mean(0)
            distances.append(abs(p_values[0] - p_values[1]))
    return 1 - float(np.mean(distances)) if distances else float("nan")
