"""The one interface of BLEU, a neural model, a judge and a user's own metric."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from mtgauge.core.segments import Metric, Progress, Score, Segment, chunked
from mtgauge.models.llm.protocol import Meter, Usage

if TYPE_CHECKING:
    from mtgauge.core.cache import Store
    from mtgauge.formats.systems import Corpus
    from mtgauge.scoring.options import MetricOptions


BLANK_REFERENCE = Score(None, "Its reference is blank.", skipped=True)
"""Against nothing, a perfect translation would score 0."""


class Scorer(ABC):
    """A subclass gives `metric`, `signature` and `score`. All else has a default.

    `signature` is text that fixes all that a score depends on, besides its segment, such as
    `gauge|model:3f2a…|int8`. It may be an attribute or a property. Making a scorer should be
    cheap: a model loads on the first call of `score`, after the input has been checked.
    """

    metric: Metric
    concurrency: int | None = 1
    """How many threads may call `score` at once. None means that it has no model to share."""

    if TYPE_CHECKING:  # A real property would forbid the attribute.

        @property
        def signature(self) -> str: ...

    @abstractmethod
    def score(self, segments: Sequence[Segment]) -> list[Score]:
        """Return one score a segment, in order, each independent of the others."""

    def for_input(self, segments: Iterable[Segment]) -> "Scorer":
        """Return the scorer for this input, whose signature is final, or refuse the input.

        It is called before any scoring, may iterate more than once, and leaves `self` as it is.
        """
        return self

    def tally(self, corpus: "Corpus", progress: Progress | None = None) -> "Tally":
        """Return each system's statistics for `compare`. By default they give the mean score."""
        return tally_scores(self, corpus, progress)

    @property
    def reads_reference(self) -> bool:
        """Whether a reference changes the score. Some metrics read one, and can do without."""
        return "reference" in self.metric.needs

    def expected_scores(self, candidates: Sequence[Segment]) -> "Floats":
        """Return each candidate's mean score with every candidate as its reference in turn.

        The candidates translate one source, and none is blank. NaN stands for no score.
        """

        def pairwise(distinct: Sequence[Segment]) -> Floats:
            pairs = (replace(a, references=(b.translation,)) for a in distinct for b in distinct)
            chunks = chunked(pairs, self.metric.chunk_size)
            values = [score.value for chunk in chunks for score in self.score(chunk)]
            return np.array(values, float).reshape(len(distinct), -1)

        return mean_of_pairs(candidates, pairwise)

    def fits(self, segment: Segment) -> bool:
        """Say whether the model reads the whole segment, so that a window need not shrink."""
        return True

    def estimate(self, segments: Iterable[Segment]) -> Usage:
        """Return what scoring the segments would ask of an LLM. Nothing is sent."""
        return Usage()

    @property
    def usage(self) -> Usage | None:
        """What it has asked of an LLM so far, or None if it asks none."""
        return None

    def footprint(self) -> tuple[int, int] | None:
        """Return the model's bytes on disk and number of parameters, or None if not known."""
        return None


@dataclass(frozen=True)
class ScorerSpec:
    """What a row of the table of metrics makes its scorer from."""

    name: str
    """The metric's name, or its model's folder or Hub id."""
    label: str
    """What output calls the metric."""
    options: "MetricOptions"
    store: "Store | None"
    skipped: Collection[str]
    """The checks that are to lower no score."""
    meter: Meter | None
    """The budget of LLM tokens that a judge shares with a translator."""


@runtime_checkable
class ScorerLike(Protocol):
    """An object with the three members that have no default need not subclass `Scorer`."""

    @property
    def metric(self) -> Metric: ...

    @property
    def signature(self) -> str: ...

    def score(self, segments: Sequence[Segment]) -> list[Score]: ...


class _Completed(Scorer):
    def __init__(self, given: ScorerLike) -> None:
        self.metric, self._given = given.metric, given

    @property
    def signature(self) -> str:
        return self._given.signature

    def score(self, segments: Sequence[Segment]) -> list[Score]:
        return self._given.score(segments)


class Wrapper(Scorer):
    """A scorer that adds something to another, and forwards all that it does not override.

    `tally` and `expected_scores` are the exceptions: they go through the wrapper's own `score`.
    """

    def __init__(self, inner: ScorerLike) -> None:
        self.inner = inner if isinstance(inner, Scorer) else _Completed(inner)
        self.metric, self.concurrency = inner.metric, self.inner.concurrency

    @property
    def signature(self) -> str:
        return self.inner.signature

    def score(self, segments: Sequence[Segment]) -> list[Score]:
        return self.inner.score(segments)

    def for_input(self, segments: Iterable[Segment]) -> Scorer:
        wrapper = copy(self)
        wrapper.inner = self.inner.for_input(segments)
        return wrapper

    @property
    def reads_reference(self) -> bool:
        return "reference" in self.metric.needs or self.inner.reads_reference

    def fits(self, segment: Segment) -> bool:
        return self.inner.fits(segment)

    def estimate(self, segments: Iterable[Segment]) -> Usage:
        return self.inner.estimate(segments)

    @property
    def usage(self) -> Usage | None:
        return self.inner.usage

    def footprint(self) -> tuple[int, int] | None:
        return self.inner.footprint()


Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Tally:
    """A metric's statistics of a corpus. They add up, so one resampling routine serves all."""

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
    details: Callable[[Floats], dict[str, Any]] | None = None
    """From one system's summed statistics to the parts of its score, as JSON values."""

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the segments' scores, since their function may hold a whole scorer."""
        return vars(self) | {"segment_scores": self.segment_scores().copy}


def tally_scores(scorer: Scorer, corpus: "Corpus", progress: Progress | None) -> Tally:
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


def mean_of_pairs(
    candidates: Sequence[Segment], pairwise: Callable[[Sequence[Segment]], Floats]
) -> Floats:
    """Return each candidate's expected score. A repeated text is scored once, and weighs more.

    `pairwise` gives the scores of distinct candidates: [as translation, as reference].
    """
    counts = Counter(candidate.translation for candidate in candidates)
    scores = pairwise(list({one.translation: one for one in candidates}.values()))
    usable = ~np.isnan(scores).all(axis=0)
    weights = np.array(list(counts.values()))[usable]
    with np.errstate(invalid="ignore"):
        means = (scores[:, usable] * weights).sum(axis=1) / weights.sum()
    # The order of a sum changes its last digits, which must not decide a tie.
    by_text = dict(zip(counts, means.round(10), strict=True))
    return np.array([by_text[candidate.translation] for candidate in candidates])


def mean_of_sums(sums: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        return sums[..., 0] / sums[..., 1]
