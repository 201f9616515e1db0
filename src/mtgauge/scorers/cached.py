"""Stores scores as they come, and scores nothing twice."""

from collections.abc import Sequence
from dataclasses import astuple

from mtgauge.scorers.protocol import Scorer, Wrapper
from mtgauge.segments import Score, Segment, Span
from mtgauge.store import Store, key_of


class Cached(Wrapper):
    """For a scorer that reads only the sides that it needs. With no store, a call's repeated
    segments are still scored once. A failure is not stored, so a rerun tries it again."""

    def __init__(self, inner: Scorer, store: Store | None) -> None:
        super().__init__(inner)
        self._store = store

    def score(self, segments: Sequence[Segment]) -> list[Score]:
        signature, needs = self.signature, self.metric.needs
        keys = [
            key_of(
                signature,
                "source" in needs and segment.source,
                segment.translation,
                "reference" in needs and segment.references,
            )
            for segment in segments
        ]
        stored = self._store.get(keys) if self._store else {}
        scores = {
            key: Score(value, None, tuple(Span(*span) for span in spans), details)
            for key, (value, spans, details) in stored.items()
        }
        if missing := {k: s for k, s in zip(keys, segments, strict=True) if k not in scores}:
            fresh = dict(zip(missing, self.inner.score(list(missing.values())), strict=True))
            if self._store:
                done = ((key, score) for key, score in fresh.items() if score.value is not None)
                self._store.put(
                    {k: (s.value, [astuple(x) for x in s.spans], s.details) for k, s in done}
                )
            scores |= fresh
        return [scores[key] for key in keys]
