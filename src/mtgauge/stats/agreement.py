"""How well a metric chooses among the translations of one source, and among systems.

A correlation over all rows mostly rewards telling hard sources from easy ones. These measures,
which WMT uses, do not. Each takes two arrays of [sources, systems], people's scores and a metric's,
in which higher is better and NaN marks a missing score.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from mtgauge.core.segments import Span
from mtgauge.stats.resampling import Indices, Resampling

Scores = NDArray[np.float64]
MEASURES = ("pair_accuracy", "acc_eq", "spa", "average")
"""`average` is the mean of acc_eq and SPA, by which WMT24 ranks metrics."""
MOST_FLIPS = 4_000_000
"""How many sign flips are held at a time."""
ROUNDING = 1e-12
"""Two scores that differ by less than this share are equal, as 25.2 and 25.200000000000003 are.
Sums of the same MQM penalties come out so, in another order."""


def _differences(human: Scores, metric: Scores) -> tuple[Scores, Scores, NDArray[np.bool_]]:
    """For each source and pair of systems: both differences, and whether both are known."""
    first, second = np.triu_indices(human.shape[1], 1)

    def differences(scores: Scores) -> Scores:
        gaps = scores[:, first] - scores[:, second]
        return np.where(np.abs(gaps) < ROUNDING * np.abs(scores[:, first]), 0, gaps)

    by_people, by_metric = differences(human), differences(metric)
    known = ~np.isnan(by_people + by_metric)
    return np.where(known, by_people, 0), np.where(known, by_metric, 0), known


def pair_counts(human: Scores, metric: Scores) -> Scores:
    """For each source, the pairs in people's order and all that people tell apart: [sources, 2].

    A pair that the metric ties counts half. The counts add up, so they can be resampled.
    """
    by_people, by_metric, _ = _differences(human, metric)
    decided = by_people != 0
    credit = np.where(decided, (1 + np.sign(by_people) * np.sign(by_metric)) / 2, 0)
    return np.stack([credit.sum(1), decided.sum(1)], axis=1)


def pair_accuracy(human: Scores, metric: Scores) -> float:
    """The share of one source's pairs that the metric puts in people's order. Chance is 0.5."""
    right, decided = pair_counts(human, metric).sum(0)
    return float(right / decided) if decided else float("nan")


def tie_counts(human: Scores, metric: Scores) -> Scores:
    """For each source, its share of right pairs in `acc_eq`, and 1 if it has any pair."""
    by_people, by_metric, known = _differences(human, metric)
    sizes = known.sum(1, keepdims=True)
    weights = np.where(known, 1 / np.maximum(sizes, 1), 0)
    ordered = np.where(np.sign(by_people) == np.sign(by_metric), weights, 0)
    tied = np.where(by_people == 0, weights, 0)
    # As the threshold passes a pair's gap, the pair turns from ordered into tied.
    gaps, place = np.unique(np.append(np.abs(by_metric), 0), return_inverse=True)
    threshold = gaps[np.bincount(place, np.append(tied - ordered, 0)).cumsum().argmax()]
    shares = np.where(np.abs(by_metric) <= threshold, tied, ordered).sum(1)
    return np.stack([shares, sizes[:, 0] > 0], axis=1)


def acc_eq(human: Scores, metric: Scores) -> float:
    """Accuracy with tie calibration (Deutsch et al., 2023), averaged over sources.

    A pair is right if the metric orders it as people do, or ties it where they do. Two of the
    metric's scores tie if they differ by at most the threshold that gives the best result.
    """
    right, sources = tie_counts(human, metric).sum(0)
    return float(right / sources) if sources else float("nan")


def spa(human: Scores, metric: Scores, permutations: int = 1000, seed: int = 0) -> float:
    """Soft pairwise accuracy (Thompson et al., 2024).

    For each pair of systems, a paired permutation test says how sure people's scores make it that
    the first is better, and how sure the metric's do. This is 1 less the mean distance of the two.
    """
    differences = _system_differences(human, metric)
    if not differences.size:
        return float("nan")
    generator, leads = np.random.default_rng(seed), np.zeros(differences.shape[1])
    step = max(1, MOST_FLIPS // max(differences.shape))
    for done in range(0, permutations, step):
        swapped = generator.integers(0, 2, (min(step, permutations - done), len(differences)))
        # Swapping some sources makes the lead greater where their differences sum to less than 0.
        # A tie counts half, or a metric that ties two systems would favour whichever comes second.
        leads += np.sign(swapped.astype(float) @ differences).sum(0)
    by_people, by_metric = np.split((1 - leads / permutations) / 2, 2)
    return 1 - float(np.abs(by_people - by_metric).mean())


def _system_differences(human: Scores, metric: Scores) -> Scores:
    """For each source: people's difference for each pair of systems, and then the metric's."""
    by_people, by_metric, known = _differences(human, metric)
    return np.hstack([by_people[:, known.any(0)], by_metric[:, known.any(0)]])


def resampled_agreement(
    human: Scores, metric: Scores, owners: Indices, resampling: Resampling
) -> Scores:
    """Return the measures as observed, and then in each resample: [1 + resamples, MEASURES].

    `owners` gives each source's unit. acc_eq keeps its threshold in the resamples.
    """
    tallies = np.hstack([pair_counts(human, metric), tie_counts(human, metric)])
    sums = resampling.sums(tallies, owners)
    accuracies = resampling.estimate(lambda counts: sums[::2] @ counts / (sums[1::2] @ counts), 4)
    soft = spa(human, metric) + _spa_errors(human, metric, owners, resampling)
    return np.column_stack([accuracies, soft, (accuracies[:, 1] + soft) / 2])


def _spa_errors(human: Scores, metric: Scores, owners: Indices, resampling: Resampling) -> Scores:
    """Return 0, and then how far each resample moves SPA.

    A permutation test for each resample would take too long. Its normal limit stands in, which
    needs only the sums of the differences and of their squares.
    """
    differences = _system_differences(human, metric)
    differences /= np.maximum(np.abs(differences).max(0), np.finfo(float).tiny)
    sums, squares = (resampling.sums(values, owners) for values in (differences, differences**2))

    def measure(counts: Scores) -> Scores:
        z_scores = np.nan_to_num(sums @ counts / np.sqrt(squares @ counts))
        by_people, by_metric = np.split(ndtr(z_scores), 2)
        return np.asarray(-np.abs(by_people - by_metric).mean(0, keepdims=True))

    resampled = resampling.estimate(measure, len(sums))[1:, 0]
    # Noise adds to a distance on the whole, so the resamples lie too low, and are centred.
    return np.append(0, resampled - np.median(resampled))


def span_counts(human: Iterable[Span], metric: Iterable[Span], length: int) -> list[int]:
    """Count a translation's characters: those that both mark, people's, the metric's, and all."""
    by_people, by_metric = (
        {index for span in spans for index in range(span.start, min(span.end, length))}
        for spans in (human, metric)
    )
    return [len(by_people & by_metric), len(by_people), len(by_metric), length]


def span_f1(counts: Scores) -> Scores:
    """Return the F1 over characters, and that of marking every one, from summed `span_counts`."""
    both, by_people, by_metric, characters = counts
    return np.array([2 * both / (by_people + by_metric), 2 * by_people / (by_people + characters)])


def resampled_span_f1(sums: Scores, resampling: Resampling) -> Scores:
    """Return both F1 as observed and in each resample, from each unit's `span_counts`."""
    return resampling.estimate(lambda counts: span_f1(sums @ counts), len(sums))
