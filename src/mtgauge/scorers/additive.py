"""Scores as statistics that add up, so that one resampling routine serves every metric."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mtgauge.formats.corpus import Corpus
from mtgauge.scorers.protocol import Scorer
from mtgauge.segments import Progress, Score, chunked

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Tally:
    """One metric's view of a corpus."""

    statistics: Floats
    """[systems, segments, width]. A document's statistics stand at its first segment."""
    formula: Callable[[Floats], Floats]
    """From summed statistics to scores: [..., width] to [...]."""
    segment_scores: Callable[[], Floats]
    """[systems, segments], with NaN where there is none. Computed on demand."""
    counted: NDArray[np.bool_]
    """[segments]: those that the statistics cover."""
    signature: str
    failures: Sequence[str] = ()
    """The reason for each score that is missing."""


def tally_scores(scorer: Scorer, corpus: Corpus, progress: Progress | None) -> Tally:
    """Score each segment of each system, for a metric whose corpus score is the mean."""
    scores: list[Score] = []
    size = max(1, scorer.metric.chunk_size // len(corpus.systems))
    # All systems go into each call, so what they share is scored or encoded once.
    for indices in chunked(range(len(corpus)), size):
        scores += scorer.score([corpus.segment(s, i) for i in indices for s in corpus.systems])
        if progress:
            progress(indices[-1] + 1, len(corpus))
    return mean_tally(scores, len(corpus.systems), scorer.signature)


def mean_tally(scores: Sequence[Score], systems: int, signature: str) -> Tally:
    """`scores` go segment by segment, and within that system by system.

    A segment counts only where every system has a score, so that the means compare.
    """
    values = np.array([score.value for score in scores], float).reshape(-1, systems).T
    complete = np.isfinite(values).all(axis=0)
    statistics = np.stack([values, np.ones_like(values)], axis=-1)
    statistics[:, ~complete] = 0
    failures = [score.reason or "" for score in scores if score.failed]
    return Tally(statistics, mean_of_sums, lambda: values, complete, signature, failures)


def mean_of_sums(sums: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return sums[..., 0] / sums[..., 1]
