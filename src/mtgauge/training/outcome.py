"""What a training run gained, on the rows that it held out."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mtgauge.scorers.protocol import Scorer
from mtgauge.stats.correlation import KINDS, correlations
from mtgauge.training.labelled import Labelled


@dataclass(frozen=True)
class Trained:
    """`before` and `after` are correlations on the held-out rows, averaged over language pairs.

    They are None with too few such rows, and `before` also where training starts from nothing.
    """

    folder: Path
    trained_on: int
    held_out: int
    before: dict[str, float] | None = None
    after: dict[str, float] | None = None
    llm: str | None = None
    """The SPEC of a judge that was tuned."""


def agreement(scorer: Scorer, rows: Sequence[Labelled]) -> dict[str, float] | None:
    if not rows:
        return None
    scores = scorer.score([row.segment for row in rows])
    groups = defaultdict(list)
    for row, score in zip(rows, scores, strict=True):
        if score.value is not None:
            groups[row.group].append((row.human, score.value))
    tables = (np.array(group).T for group in groups.values() if len(group) >= 3)
    found = [correlations(table[0], table[1:])[0] for table in tables]
    found = [values for values in found if not np.isnan(values).any()]
    return dict(zip(KINDS, np.mean(found, axis=0).tolist(), strict=True)) if found else None
