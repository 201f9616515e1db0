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
    weight: float = 1.0


def ranks(values: Sequence[float]) -> NDArray[np.float64]:
    """Each value's place between 0 and 1. Ties share their mean place."""
    places: NDArray[np.float64] = (rankdata(values) - 0.5) / len(values)
    return places
