"""What BLEU, chrF and TER have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from mtgauge.scorers.additive import Floats

Columns = Sequence[Sequence[str]]
"""One sequence of texts for each system, or for each set of references."""
Present = NDArray[np.bool_]
"""[references, segments]: false where a segment has fewer references than others."""


class Counter(ABC):
    """Gives the same statistics as `peer`, the sacreBLEU metric that turns them into scores."""

    peer: Any
    part_size: ClassVar[int]
    """How many characters one call of `count` should get."""
    seconds_per_million = 0.0
    """The cost of a million characters where it is in Python, which threads cannot share out."""

    @abstractmethod
    def count(self, systems: Columns, references: Columns, present: Present) -> Floats:
        """[systems, segments, width]"""

    def refusal(self, texts: Sequence[str]) -> str | None:
        """Why a segment with these texts cannot be scored."""
        return None

    def scores(self, statistics: Floats) -> Floats:
        """[..., width] to [...]"""
        rows = statistics.reshape(-1, statistics.shape[-1])
        scores = (self._score(row.tolist()) for row in rows)
        return np.fromiter(scores, float, len(rows)).reshape(statistics.shape[:-1])

    def corpus_scores(self, sums: Floats) -> Floats:
        """As `scores`. The peer takes one row at a time, which is too slow for the
        [resamples, systems, width] of a breakdown, so those go through its formula on arrays."""
        if sums.ndim < 3:
            return self.scores(sums)
        with np.errstate(all="ignore"):
            return self._formula(sums)

    @abstractmethod
    def _formula(self, sums: Floats) -> Floats:
        """The peer's score of a corpus: [..., width] to [...]."""

    def _score(self, statistics: list[float]) -> float:
        return float(self.peer._compute_score_from_stats(statistics).score)

    def signature(self, references: set[int]) -> str:
        """sacreBLEU's, for segments with these numbers of references."""
        self.peer.num_refs = min(references) if len(references) == 1 else -1
        return str(self.peer.get_signature())
