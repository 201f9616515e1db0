"""The doc- metrics. Each segment gets the score of its document."""

from collections import deque
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby
from statistics import fmean

import numpy as np

from mtgauge.core import documents
from mtgauge.core.errors import InputError
from mtgauge.core.segments import Progress, Score, Segment, chunked
from mtgauge.formats.systems import Corpus, system_column
from mtgauge.models.llm.protocol import Usage
from mtgauge.scoring.lexical.scorer import Lexical, Texts
from mtgauge.scoring.options import MetricOptions
from mtgauge.scoring.protocol import Scorer, Tally, Wrapper, mean_tally


def by_document(inner: Scorer, options: MetricOptions) -> Scorer:
    return Joined(inner) if isinstance(inner, Lexical) else Windowed(inner, options.doc_sentences)


class _ByDocument(Wrapper):
    def __init__(self, inner: Scorer) -> None:
        super().__init__(inner)
        own = inner.metric
        self.metric = replace(
            own, name=f"doc-{own.name}", needs=own.needs | {"document"}, details=()
        )

    def score(self, segments: Sequence[Segment]) -> list[Score]:
        """`segments` must hold whole documents."""
        groups = list(_runs(segments))
        scores = self._score_documents(groups)
        return [score for group, score in zip(groups, scores, strict=True) for _ in group]

    def _score_documents(self, whole: Sequence[Sequence[Segment]]) -> list[Score]:
        raise NotImplementedError


class Joined(_ByDocument):
    """Doc-BLEU and its kin: a document's lines are joined, and scored as one."""

    inner: Lexical

    @property
    def signature(self) -> str:
        return f"{self.inner.signature}|doc:joined"

    def for_input(self, segments: Iterable[Segment]) -> Scorer:
        return Joined(self.inner.for_texts(map(_texts, _runs(segments))))

    def _score_documents(self, whole: Sequence[Sequence[Segment]]) -> list[Score]:
        return self.inner.score_texts(list(map(_texts, whole)))

    def tally(self, corpus: Corpus, progress: Progress | None = None) -> Tally:
        groups = documents.members(corpus.documents)
        joined = Corpus(
            {
                name: [documents.join(lines[i] for i in group) for group in groups]
                for name, lines in corpus.systems.items()
            },
            references=[documents.join_references(corpus.references[i] for i in g) for g in groups],
            pair=corpus.pair,
        )
        found = self.inner.tally(joined, progress, unit="Document")
        return _spread(replace(found, signature=f"{found.signature}|doc:joined"), groups)


class Windowed(_ByDocument):
    """Doc-COMETkiwi and its kin: the mean over a window that slides through the document."""

    def __init__(self, inner: Scorer, size: int) -> None:
        super().__init__(inner)
        self._size = size

    @property
    def signature(self) -> str:
        return f"{self.inner.signature}|doc:window{self._size}"

    def for_input(self, segments: Iterable[Segment]) -> Scorer:
        # A document's parts may lie further apart than one call of `score` sees.
        deque(_runs(segments), maxlen=0)
        return super().for_input(segments)

    def estimate(self, segments: Iterable[Segment]) -> Usage:
        return self.inner.estimate(
            w for document in _runs(segments) for w in self._windows(document)
        )

    def _windows(self, document: Sequence[Segment]) -> list[Segment]:
        return list(documents.windows(document, self._size, self.inner.fits))

    def _score_documents(self, whole: Sequence[Sequence[Segment]]) -> list[Score]:
        windows = list(map(self._windows, whole))
        chunks = chunked((w for own in windows for w in own), self.inner.metric.chunk_size)
        scores = (score for chunk in chunks for score in self.inner.score(chunk))
        return [_mean([next(scores) for _ in own]) for own in windows]

    def tally(self, corpus: Corpus, progress: Progress | None = None) -> Tally:
        groups, scores = documents.members(corpus.documents), list[Score]()
        size = max(1, self.metric.chunk_size * len(groups) // len(corpus) // len(corpus.systems))
        for chunk in chunked(groups, size):
            scores += self._score_documents(
                [[corpus.segment(name, i) for i in g] for g in chunk for name in corpus.systems]
            )
            if progress:
                progress(len(scores) // len(corpus.systems), len(groups))
        return _spread(mean_tally(scores, len(corpus.systems), self.signature), groups)


def _texts(document: Sequence[Segment]) -> Texts:
    return (
        documents.join(segment.translation for segment in document),
        documents.join_references(segment.references for segment in document),
        document[0].pair,
    )


def _mean(scores: Sequence[Score]) -> Score:
    """One failed window fails the document, and blank ones are passed over."""
    values = [score.value for score in scores if score.value is not None]
    failure = next((score for score in scores if score.failed), None)
    if failure or not values:
        return failure or scores[0]
    truncated = any(score.details.get("truncated") for score in scores)
    return Score(fmean(values), details={"truncated": True} if truncated else {})


def _runs(segments: Iterable[Segment]) -> Iterator[list[Segment]]:
    """Each system's documents. Segments come as a stream, so a document must be one run."""
    seen, system = set(), cache(system_column)

    def document(segment: Segment) -> Hashable:
        name = str(segment.fields.get(system(tuple(segment.fields)) or ""))
        return (segment.document, segment.pair, name) if segment.document else object()

    for key, members in groupby((s for s in segments if not s.skipped), document):
        run = list(members)
        if key in seen:
            raise InputError(
                f"{run[0].place}: the document '{run[0].document}' comes back after another. "
                "Sort the segments by system and document."
            )
        seen.add(key)
        yield run


def _spread(by_document: Tally, groups: Sequence[Sequence[int]]) -> Tally:
    """From a row for each document to a row for each segment."""
    owner = np.empty(sum(map(len, groups)), int)
    for number, group in enumerate(groups):
        owner[group] = number
    systems, _, width = by_document.statistics.shape
    statistics = np.zeros((systems, len(owner), width))
    statistics[:, [group[0] for group in groups]] = by_document.statistics
    return replace(
        by_document,
        statistics=statistics,
        counted=by_document.counted[owner],
        segment_scores=lambda: by_document.segment_scores()[:, owner],
    )
