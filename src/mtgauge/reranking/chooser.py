"""Scores a source's candidates, by estimated quality or by minimum Bayes risk, and picks one."""

import logging
import math
import os
from collections.abc import Collection, Sequence

from mtgauge.core.cache import Store
from mtgauge.core.errors import InputError, option
from mtgauge.core.segments import Score, Segment
from mtgauge.core.text import is_blank
from mtgauge.models.llm.protocol import Meter
from mtgauge.reranking.options import usual_metric
from mtgauge.scoring.custom import MetricLike, as_scorer
from mtgauge.scoring.options import MetricOptions
from mtgauge.scoring.protocol import Scorer
from mtgauge.scoring.registry import make_scorer

log = logging.getLogger(__name__)


class Chooser:
    """A chooser holds the metric that picks among candidates, and refuses one that cannot.

    Without `mbr`, each candidate is scored against its source. With it, a candidate's score is its
    mean with every candidate as the reference in turn, itself and repeated ones included
    (minimum Bayes risk). The metric is gauge unless given, or chrF with `mbr`. A judge shares the
    token budget of `meter`.
    """

    def __init__(
        self,
        metric: MetricLike | None,
        mbr: bool,
        options: MetricOptions,
        store: Store | None = None,
        skipped: Collection[str] = (),
        meter: Meter | None = None,
    ) -> None:
        if metric is None:
            metric = usual_metric(mbr)
        if isinstance(metric, str | os.PathLike):
            self.scorer = make_scorer(str(metric), options, store, skipped, meter)
        else:
            self.scorer = as_scorer(metric)
        self.mbr, self._warned = mbr, False
        _check_metric(self.scorer, mbr)

    @property
    def sign(self) -> int:
        """A score times this is higher for the better candidate."""
        return 1 if self.scorer.metric.higher_is_better else -1

    @property
    def needs_source(self) -> bool:
        return "source" in self.scorer.metric.needs

    def scores(self, pools: Sequence[Sequence[Segment]]) -> list[list[float | None]]:
        """Score each source's candidates. A blank one gets no score, and is no reference."""
        filled = [[one for one in pool if not is_blank(one.translation)] for pool in pools]
        scores = self._expected(filled) if self.mbr else self._estimated(filled)
        if not self._warned and (reasons := [s.reason for s in scores if s.value is None]):
            self._warned, name = True, self.scorer.metric.name
            log.warning("Some translations have no %s score to choose by. %s", name, reasons[0])
        values = (score.value for score in scores)
        return [[None if is_blank(s.translation) else next(values) for s in pool] for pool in pools]

    def _estimated(self, pools: Sequence[Sequence[Segment]]) -> list[Score]:
        # Samples repeat, and an LLM or a user's function would be asked about each copy.
        distinct = list(dict.fromkeys(one for pool in pools for one in pool))
        scores = dict(zip(distinct, self.scorer.score(distinct) if distinct else (), strict=True))
        return [scores[one] for pool in pools for one in pool]

    def _expected(self, pools: Sequence[Sequence[Segment]]) -> list[Score]:
        return [
            Score(None, "It cannot be compared with the others.") if math.isnan(v) else Score(v)
            for pool in filter(None, pools)
            for v in map(float, self.scorer.expected_scores(pool))
        ]


def best_index(
    texts: Sequence[str | None],
    scores: Sequence[float | None],
    sign: int,
    flags: Sequence[int] = (),
) -> int | None:
    """Return the index of the best score, or None if every text is missing or blank.

    A tie goes to the fewest `flags`, and then to the earliest. A text with no score loses to any
    that has one.
    """

    def merit(index: int) -> tuple[float, int]:
        score = scores[index]
        return -math.inf if score is None else sign * score, -flags[index] if flags else 0

    filled = (index for index, text in enumerate(texts) if text and not is_blank(text))
    return max(filled, key=merit, default=None)


def _check_metric(scorer: Scorer, mbr: bool) -> None:
    name, needs = scorer.metric.name, scorer.metric.needs
    if "document" in needs:
        raise InputError(f"{name} cannot choose a translation, since it scores whole documents.")
    if mbr and not scorer.reads_reference:
        raise InputError(
            f"{option('mbr', True)} takes a metric that compares a translation with a reference, "
            f"such as chrf, bleu or comet. {name} can choose without it."
        )
    if not mbr and "reference" in needs:
        raise InputError(
            f"{name} cannot choose a translation, since it needs a reference. Add "
            f"{option('mbr', True)} to compare the candidates with each other, or name a metric "
            "that needs none: gauge, judge or cometkiwi."
        )
