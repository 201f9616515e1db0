"""Hybrids of Hendy et al. (2023): translators that choose among others by estimated quality."""

import logging
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import tee
from statistics import median

from mtgauge.core.segments import chunked
from mtgauge.scoring.protocol import Scorer
from mtgauge.translating.protocol import Source, Translation, Translator

log = logging.getLogger(__name__)


class Scored:
    """Gives each translation of `inner` its score."""

    def __init__(self, inner: Translator, scorer: Scorer) -> None:
        self._inner, self._scorer = inner, scorer

    def translate(self, sources: Iterable[Source]) -> Iterator[Translation]:
        ours, theirs = tee(sources)
        done = zip(ours, self._inner.translate(theirs), strict=True)
        warned = False
        for chunk in chunked(done, min(self._scorer.metric.chunk_size, 128)):
            asked = {s.number: s.with_translation(t.text) for s, t in chunk if t.text}
            values = self._scorer.score(list(asked.values())) if asked else []
            scores = dict(zip(asked, values, strict=True))
            if not warned and (reasons := [v.reason for v in values if v.value is None]):
                warned, name = True, self._scorer.metric.name
                log.warning("Some translations have no %s score to choose by. %s", name, reasons[0])
            for source, translation in chunk:
                score = scores.get(source.number)
                yield replace(translation, score=score.value) if score else translation


def best(candidates: Sequence[Translation]) -> Translation:
    """The highest score, and then the fewest flags. The earlier wins a tie.

    A text with no score loses to one that has one, and beats only a failure.
    """
    winner = max(
        candidates,
        key=lambda c: (c.text is not None, c.score is not None, c.score or 0, -len(c.flags)),
    )
    if winner.text is None:
        return replace(winner, reason=" ".join(dict.fromkeys(c.reason or "" for c in candidates)))
    return winner


class BestOf:
    """Asks each of several `Scored` translators for every segment."""

    def __init__(self, translators: Sequence[Translator]) -> None:
        self._translators = translators

    def translate(self, sources: Iterable[Source]) -> Iterator[Translation]:
        copies = zip(self._translators, tee(sources, len(self._translators)), strict=True)
        return map(best, zip(*(one.translate(copy) for one, copy in copies), strict=True))


class Routed:
    """Asks `second` only where `first` has no score that reaches `threshold`, and keeps the better.

    Infinity makes that max-routing, and minus infinity asks only where `first` failed or was
    flagged. None stands for the median score of `first`, which must then finish before `second`
    starts.
    """

    def __init__(self, first: Translator, second: Translator, threshold: float | None) -> None:
        self._first, self._second, self._threshold = first, second, threshold

    def translate(self, sources: Iterable[Source]) -> Iterator[Translation]:
        ours, theirs = tee(sources)
        drafts: Iterable[tuple[Source, Translation]]
        drafts = zip(ours, self._first.translate(theirs), strict=True)
        if (threshold := self._threshold) is None:
            log.info("The first engine translates everything, to find its median score.")
            drafts = list(drafts)
            threshold = median([d.score for _, d in drafts if d.score is not None] or [0.0])
            log.info("Segments that score below %.4g go to the fallback.", threshold)

        def doubtful(draft: Translation) -> bool:
            if threshold == -math.inf:
                return draft.text is None or bool(draft.flags)
            score = -math.inf if draft.score is None else draft.score
            return draft.text is None or score < threshold

        ahead, behind = tee(drafts)
        seconds = self._second.translate(source for source, draft in ahead if doubtful(draft))
        for _, draft in behind:
            yield replace(best([draft, next(seconds)]), routed=True) if doubtful(draft) else draft
