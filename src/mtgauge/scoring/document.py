"""The doc- metrics, which give each segment the score of its document."""

from abc import abstractmethod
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
    """Return the document-level form of a scorer."""
    return Joined(inner) if isinstance(inner, Lexical) else Windowed(inner, options.doc_sentences)


class _ByDocument(Wrapper):
    def __init__(self, inner: Scorer) -> None:
        super().__init__(inner)
        metric = inner.metric
        self.metric = replace(
            metric, name=f"doc-{metric.name}", needs=metric.needs | {"document"}, details=()
        )

    def score(self, segments: Sequence[Segment]) -> list[Score]:
        """Score `segments`, which must hold whole documents."""
        groups = list(_documents(segments))
        scores = self._score_documents(groups)
        return [score for group, score in zip(groups, scores, strict=True) for _ in group]

    @abstractmethod
    def _score_documents(self, docs: Sequence[Sequence[Segment]]) -> list[Score]:
        """Return one score a document."""


class Joined(_ByDocument):
    """Doc-BLEU and its kin, which join a document's lines and score them as one."""

    inner: Lexical

    @property
    def signature(self) -> str:
        return f"{self.inner.signature}|doc:joined"

    def for_input(self, segments: Iterable[Segment]) -> Scorer:
        return Joined(self.inner.for_texts(map(_texts, _documents(segments))))

    def _score_documents(self, docs: Sequence[Sequence[Segment]]) -> list[Score]:
        return self.inner.score_texts(list(map(_texts, docs)))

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
        tally = self.inner.tally(joined, progress, unit="Document")
        return _spread(replace(tally, signature=f"{tally.signature}|doc:joined"), groups)


class Windowed(_ByDocument):
    """Doc-COMETkiwi and its kin, which average a window that slides through the document."""

    def __init__(self, inner: Scorer, size: int) -> None:
        super().__init__(inner)
        self._size = size

    @property
    def signature(self) -> str:
        return f"{self.inner.signature}|doc:window{self._size}"

    def for_input(self, segments: Iterable[Segment]) -> Scorer:
        # A document's parts may lie further apart than one call of `score` sees.
        deque(_documents(segments), maxlen=0)
        return super().for_input(segments)

    def estimate(self, segments: Iterable[Segment]) -> Usage:
        return self.inner.estimate(
            w for document in _documents(segments) for w in self._windows(document)
        )

    def _windows(self, document: Sequence[Segment]) -> list[Segment]:
        return list(documents.windows(document, self._size, self.inner.fits))

    def _score_documents(self, docs: Sequence[Sequence[Segment]]) -> list[Score]:
        windows = list(map(self._windows, docs))
        chunks = chunked(
            (w for of_document in windows for w in of_document), self.inner.metric.chunk_size
        )
        scores = (score for chunk in chunks for score in self.inner.score(chunk))
        return [_mean([next(scores) for _ in of_document]) for of_document in windows]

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
    """Average a document's windows. One that failed fails it, and blank ones are left out."""
    values = [score.value for score in scores if score.value is not None]
    failure = next((score for score in scores if score.failed), None)
    if failure or not values:
        return failure or scores[0]
    truncated = any(score.details.get("truncated") for score in scores)
    return Score(fmean(values), details={"truncated": True} if truncated else {})


def _documents(segments: Iterable[Segment]) -> Iterator[list[Segment]]:
    """Yield each system's documents. Segments are a stream, so a document's must be in a row."""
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
    """Turn a tally with a row for each document into one with a row for each segment."""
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
