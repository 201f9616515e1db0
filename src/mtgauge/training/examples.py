"""What the estimator learns from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from mtgauge.segments import Span


@dataclass(frozen=True, slots=True)
class Example:
    """A pair, and whatever is known of its quality. Each kind of knowledge is optional."""

    source: str
    translation: str
    low: float = 0.0
    high: float = 100.0
    """The score lies between `low` and `high`; they are equal where it is known."""
    group: str | None = None
    rank: float = 0.5
    """Its place, from 0 to 1, among the pairs of its `group`, which share raters and a scale."""
    spans: tuple[Span, ...] | None = None
    """The translation's errors. None where nobody looked for them."""
    source_spans: tuple[Span, ...] | None = None
    """The parts of the source that were lost or changed."""
    better: "Example | None" = None
    """A pair that must score higher."""
    alternatives: "tuple[Example, ...]" = ()
    """Other translations of the same source, with which this one is compared by `merit`."""
    merit: float = 0.0
    """Only differences count. Of two translations one apart, the first wins three times in four."""
    weight: float = 1.0

    @property
    def together(self) -> "tuple[Example, ...]":
        """This pair and those that it is compared with, which must share a batch."""
        return (self, self.better) if self.better else (self, *self.alternatives)


def ranks(values: Sequence[float]) -> NDArray[np.float64]:
    """Each value's place between 0 and 1. Ties share their mean place."""
    places: NDArray[np.float64] = (rankdata(values) - 0.5) / len(values)
    return places
