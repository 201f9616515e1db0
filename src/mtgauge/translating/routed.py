"""Hybrids of Hendy et al. (2023): translators that choose among others by estimated quality."""

import logging
import math
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import tee
from statistics import median

from mtgauge.core.cache import Store
from mtgauge.core.errors import InputError
from mtgauge.core.segments import chunked
from mtgauge.models.llm.protocol import Meter
from mtgauge.scoring.custom import MetricLike, as_scorer
from mtgauge.scoring.options import MetricOptions, ReferenceFreeOptions
from mtgauge.scoring.protocol import Scorer
from mtgauge.scoring.registry import make_scorer
from mtgauge.translating.protocol import Source, Translation, Translator, with_sources

log = logging.getLogger(__name__)


def choosing_scorer(
    metric: MetricLike,
    options: ReferenceFreeOptions,
    store: Store | None = None,
    skipped: Collection[str] = (),
    meter: Meter | None = None,
) -> Scorer:
    """Make the scorer that chooses between translations, or refuse a metric that cannot.

    A judge shares the token budget of `meter`.
    """
    if isinstance(metric, str | os.PathLike):
        scorer = make_scorer(str(metric), MetricOptions(**vars(options)), store, skipped, meter)
    else:
        scorer = as_scorer(metric)
    if scorer.metric.needs - {"source", "translation"} or not scorer.metric.higher_is_better:
        raise InputError(
            f"{scorer.metric.name} cannot choose a translation. That takes a metric of single "
            "segments that needs no reference: gauge, judge or cometkiwi."
        )
    return scorer


class Scored:
    """A translator that gives each translation of `inner` its score."""

    def __init__(self, inner: Translator, scorer: Scorer) -> None:
        self._inner, self._scorer = inner, scorer

    def translate(self, sources: Iterable[Source]) -> Iterator[Translation]:
        results, warned = with_sources(self._inner, sources), False
        for chunk in chunked(results, min(self._scorer.metric.chunk_size, 128)):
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
    """Return the candidate with the highest score, and then with the fewest flags.

    The earlier one wins a tie. A text with no score loses to one that has a score, and beats
    only a failure.
    """
    winner = max(
        candidates,
        key=lambda c: (c.text is not None, c.score is not None, c.score or 0, -len(c.flags)),
    )
    if winner.text is None:
        return replace(winner, reason=" ".join(dict.fromkeys(c.reason or "" for c in candidates)))
    return winner


class BestOf:
    """A translator that asks several `Scored` ones for every segment, and keeps the best."""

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
        drafts: Iterable[tuple[Source, Translation]] = with_sources(self._first, sources)
        if (threshold := self._threshold) is None:
            log.info("The first engine translates everything, to find its median score.")
            drafts = list(drafts)
            threshold = median([d.score for _, d in drafts if d.score is not None] or [0.0])
            log.info("Segments that score below %.4g go to the fallback.", threshold)

        def is_routed(draft: Translation) -> bool:
            if threshold == -math.inf:
                return draft.text is None or bool(draft.flags)
            score = -math.inf if draft.score is None else draft.score
            return draft.text is None or score < threshold

        ahead, behind = tee(drafts)
        seconds = self._second.translate(source for source, draft in ahead if is_routed(draft))
        for _, draft in behind:
            yield replace(best([draft, next(seconds)]), routed=True) if is_routed(draft) else draft
