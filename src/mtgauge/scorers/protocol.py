"""The one interface of BLEU, a neural model and a judge."""

from collections.abc import Sequence
from typing import Protocol

from mtgauge.segments import Metric, Score, Segment


class Scorer(Protocol):
    """Making one is cheap: a model loads on the first call of `score`, after the input's checks."""

    @property
    def metric(self) -> Metric: ...

    @property
    def signature(self) -> str:
        """Fixes all that a score depends on, besides its segment: `gauge|model:3f2a…|int8`."""

    def score(self, segments: Sequence[Segment]) -> list[Score]:
        """One score a segment, in order, each independent of the others."""


class Wrapper:
    """A scorer that adds something to another, and passes for it."""

    def __init__(self, inner: Scorer) -> None:
        self.inner = inner

    @property
    def metric(self) -> Metric:
        return self.inner.metric

    @property
    def signature(self) -> str:
        return self.inner.signature


def innermost(scorer: Scorer) -> Scorer:
    """The scorer below any wrappers."""
    return innermost(scorer.inner) if isinstance(scorer, Wrapper) else scorer
