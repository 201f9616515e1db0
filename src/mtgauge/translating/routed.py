"""Hybrids of Hendy et al. (2023): translators that choose among others by estimated quality."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import tee
from statistics import median

from mtgauge.core.segments import chunked
from mtgauge.reranking.chooser import Chooser, best_index
from mtgauge.translating.options import RouteOptions
from mtgauge.translating.protocol import Source, Translation, Translator, with_sources

log = logging.getLogger(__name__)


def best(candidates: Sequence[Translation], sign: int) -> Translation:
    """Return the candidate that `best_index` picks. If all failed, it has all their reasons."""
    texts, scores = [c.text for c in candidates], [c.score for c in candidates]
    if (index := best_index(texts, scores, sign, [len(c.flags) for c in candidates])) is not None:
        return candidates[index]
    if blank := next((c for c in candidates if c.text is not None), None):
        return blank
    reasons = dict.fromkeys(candidate.reason or "" for candidate in candidates)
    return replace(candidates[0], reason=" ".join(reasons))


class BestOf:
    """A translator that asks several for every segment, and keeps the best with its score."""

    def __init__(self, translators: Sequence[Translator], chooser: Chooser) -> None:
        self._translators, self._chooser = translators, chooser

    def translate(self, sources: Iterable[Source]) -> Iterator[Translation]:
        behind, *copies = tee(sources, len(self._translators) + 1)
        streams = (t.translate(copy) for t, copy in zip(self._translators, copies, strict=True))
        rows = zip(behind, zip(*streams, strict=True), strict=True)
        for chunk in chunked(rows, min(self._chooser.scorer.metric.chunk_size, 128)):
            pools = [[source.with_translation(c.text or "") for c in row] for source, row in chunk]
            for (_, row), scores in zip(chunk, self._chooser.scores(pools), strict=True):
                scored = [replace(c, score=score) for c, score in zip(row, scores, strict=True)]
                yield best(scored, self._chooser.sign)


class Routed:
    """Asks `second` only where `first` has no score that reaches `threshold`, and keeps the better.

    The `route` best asks for all, which is max-routing, and missing only where `first` failed or
    was flagged. With no `threshold` it is the median score of `first`, which must then finish
    before `second` starts. `sign` is -1 where a lower score is better.
    """

    def __init__(
        self, first: Translator, second: Translator, routing: RouteOptions, sign: int
    ) -> None:
        self._first, self._second, self._routing, self._sign = first, second, routing, sign

    def translate(self, sources: Iterable[Source]) -> Iterator[Translation]:
        drafts: Iterable[tuple[Source, Translation]] = with_sources(self._first, sources)
        route, threshold, sign = self._routing.route, self._routing.threshold, self._sign
        if threshold is None and route in (None, "threshold"):
            log.info("The first engine translates everything, to find its median score.")
            drafts = list(drafts)
            threshold = median([d.score for _, d in drafts if d.score is not None] or [0.0])
            log.info(
                "Segments that score %s %.4g go to the fallback.",
                "below" if sign > 0 else "above",
                threshold,
            )

        def is_routed(draft: Translation) -> bool:
            if route == "missing":
                return draft.text is None or bool(draft.flags)
            return threshold is None or draft.score is None or sign * draft.score < sign * threshold

        ahead, behind = tee(drafts)
        seconds = self._second.translate(source for source, draft in ahead if is_routed(draft))
        for _, draft in behind:
            if is_routed(draft):
                draft = replace(best([draft, next(seconds)], sign), routed=True)
            yield draft
