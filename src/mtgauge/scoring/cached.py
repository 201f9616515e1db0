"""Stores scores as they come, and scores nothing twice."""

from collections.abc import Sequence
from dataclasses import astuple
from typing import Any

from mtgauge.core.cache import Store, cached_values
from mtgauge.core.segments import Score, Segment, Span
from mtgauge.scoring.protocol import ScorerLike, Wrapper


class Cached(Wrapper):
    """Stores the scores of a scorer that reads only the sides that it needs.

    With no store, a call's repeated segments are still scored once. A failure is not stored, so a
    rerun tries it again.
    """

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
            return list(map(astuple, self.inner.score([by_texts[key] for key in missing])))

        rows = cached_values(
            self._store, self.signature, texts, compute, lambda row: row[0] is None
        )
        scores = dict(zip(texts, map(_restored, rows), strict=True))
        if damaged := [key for key, score in scores.items() if score is None]:
            scores.update(zip(damaged, map(_restored, compute(damaged)), strict=True))
        return [scores[key] or Score(None, "The score is not valid.") for key in texts]


def _restored(row: Any) -> Score | None:
    """Return None for a stored value that is no score."""
    try:
        value, reason, spans, details, skipped = row
        score = Score(value, reason, tuple(Span(*span) for span in spans), dict(details), skipped)
    except (TypeError, ValueError):
        return None
    return score if isinstance(value, int | float | None) else None
