"""Stores scores as they come, and scores nothing twice."""

from collections.abc import Sequence
from dataclasses import astuple
from typing import Any

from mtgauge.prepared import remembered
from mtgauge.scorers.protocol import ScorerLike, Wrapper
from mtgauge.segments import Score, Segment, Span
from mtgauge.store import Store


class Cached(Wrapper):
    """For a scorer that reads only the sides that it needs. With no store, a call's repeated
    segments are still scored once. A failure is not stored, so a rerun tries it again."""

    def __init__(self, inner: ScorerLike, store: Store | None) -> None:
        super().__init__(inner)
        self._store = store

    def score(self, segments: Sequence[Segment]) -> list[Score]:
        needs = self.metric.needs
        texts = [
            ("source" in needs and s.source, s.translation, "reference" in needs and s.references)
            for s in segments
        ]
        by_texts = dict(zip(texts, segments, strict=True))

        def compute(missing: list[Any]) -> list[Any]:
            return list(map(astuple, self.inner.score([by_texts[own] for own in missing])))

        rows = remembered(self._store, self.signature, texts, compute, lambda row: row[0] is None)
        return [
            Score(value, reason, tuple(Span(*span) for span in spans), *rest)
            for value, reason, spans, *rest in rows
        ]
