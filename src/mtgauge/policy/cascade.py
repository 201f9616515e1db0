"""Two metrics as one score, so that a cascade is calibrated as a whole.

Both are put on one scale, their rank among a few rows set aside. The joint score is the second
metric's rank, kept within half a band of the first's. Whatever the threshold, a segment further
from it than that needs no second score, so the band moves with the threshold, and one walk down
the joint scores tests both together. Scores here are turned so that higher is better.
"""

import math

import numpy as np

from mtgauge.stats.risk import Floats

SET_ASIDE = 40
"""The rows that fix the scale. Their labels are not used, so the tests stay exact."""
FAR = 1000.0


class _Ranks:
    """From scores to ranks and back: 0 to 1 over the scores seen, and linear beyond them."""

    def __init__(self, scores: Floats) -> None:
        values, counts = np.unique(scores, return_counts=True)
        middles = np.cumsum(counts) - counts / 2
        reach = FAR * np.ptp(values)
        self._values = np.r_[values[0] - reach, values, values[-1] + reach]
        self._ranks = np.r_[-FAR, (middles - middles[0]) / np.ptp(middles), 1 + FAR]

    def of(self, scores: Floats) -> Floats:
        return np.interp(scores, self._values, self._ranks)

    def score_at(self, rank: float) -> float:
        """Rounded down, so that the score that gave this rank reaches it."""
        return math.floor(np.interp(rank, self._ranks, self._values) * 1e6 + 1e-4) / 1e6


class Joint:
    """`width` is the share of segments in the band. Each metric needs two scores that differ."""

    def __init__(self, first: Floats, second: Floats, width: float) -> None:
        self._first, self._second = _Ranks(first), _Ranks(second[~np.isnan(second)])
        self._half = width / 2

    def scores(self, first: Floats, second: Floats) -> Floats:
        """A missing second score counts as the worst, since in the band it means review."""
        ranks = self._first.of(first)
        others = np.nan_to_num(self._second.of(second), nan=-np.inf)
        return np.clip(others, ranks - self._half, ranks + self._half).round(13)

    def thresholds(self, joint: float) -> tuple[float, float, float]:
        """The band's upper and lower edge, and the second metric's threshold."""
        return (
            self._first.score_at(joint + self._half),
            self._first.score_at(joint - self._half),
            self._second.score_at(joint),
        )
