"""Applies rules to scored segments, and asks the second metric about the doubtful ones."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from mtgauge.languages import Pair
from mtgauge.policy.parts import Band, Rule, Scale
from mtgauge.scorers.protocol import Scorer
from mtgauge.segments import Result, Score, chunked

CHUNK = 512
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Cascade:
    scorer: Scorer
    scale: Scale
    budget: int | None
    """The most segments that it may be asked about."""


def open_score(result: Result) -> float | None:
    """The score of a segment that a threshold may accept: one with no flag, read whole."""
    return None if result.flags else whole_value(next(iter(result.scores.values())))


def whole_value(score: Score) -> float | None:
    """Return the value, unless the model cut the segment and so vouches only for its start."""
    return None if score.details.get("truncated") else score.value


def decide(
    results: Iterable[Result],
    rules: Mapping[Pair | None, Rule],
    scale: Scale,
    cascade: Cascade | None = None,
) -> Iterator[Result]:
    """Each result with its decision and the reason, in order."""
    left = cascade.budget if cascade else None
    unasked = 0
    for chunk in chunked(results, CHUNK if cascade else 1):
        own = [rules.get(result.segment.pair, Rule(None)) for result in chunk]
        decided = [_first(result, rule, scale) for result, rule in zip(chunk, own, strict=True)]
        bands = {
            index: band
            for index, rule in enumerate(own)
            if (band := rule.band) and _doubtful(decided[index], band, scale)
        }
        if cascade and bands:
            asked = list(bands)[:left]
            left = None if left is None else left - len(asked)
            unasked += len(bands) - len(asked)
            scores = cascade.scorer.score([chunk[i].segment for i in asked]) if asked else []
            answers = dict(zip(asked, scores, strict=True))
            for index, band in bands.items():
                decided[index] = _second(decided[index], answers.get(index), band, cascade)
        yield from decided
    if unasked:
        log.warning(
            "The cascade's budget ran out, so %s doubtful segments go to review unasked. "
            "The bound was proved for a run that asks about them all.",
            f"{unasked:,}",
        )


def _first(result: Result, rule: Rule, scale: Scale) -> Result:
    name = next(iter(result.scores))
    if (value := open_score(result)) is None:
        flags = ", ".join(dict.fromkeys(flag.name for flag in result.flags))
        reason = "It has no score." if result.score is None else f"{name} read only its start."
        reason = f"Failed checks: {flags}." if flags else reason
        return replace(result, decision="review", reason=reason)
    if rule.threshold is None:
        return replace(result, decision="review", reason="The policy accepts nothing.")
    return _compared(result, name, value, rule.threshold, scale)


def _doubtful(result: Result, band: Band, scale: Scale) -> bool:
    value = open_score(result)
    return result.decision == "review" and value is not None and scale.reaches(value, band.edge)


def _second(result: Result, score: Score | None, band: Band, cascade: Cascade) -> Result:
    name = cascade.scorer.metric.name
    if score is None:
        return replace(result, reason=f"It is doubtful, and the budget for {name} is spent.")
    result = replace(result, scores={**result.scores, name: score})
    if score.value is None:
        return replace(result, reason=f"It is doubtful, and there is no {name} score.")
    if whole_value(score) is None:
        return replace(result, reason=f"It is doubtful, and {name} read only its start.")
    return _compared(result, name, score.value, band.threshold, cascade.scale)


def _compared(result: Result, name: str, value: float, threshold: float, scale: Scale) -> Result:
    accepted = scale.reaches(value, threshold)
    better, worse = ("at least", "below") if scale.higher_is_better else ("at most", "above")
    # As few digits as tell the two apart.
    digits = next((n for n in range(3, 17) if f"{value:.{n}g}" != f"{threshold:.{n}g}"), 3)
    reason = f"{name} {value:.{digits}g} is {better if accepted else worse} {threshold:.{digits}g}."
    return replace(result, decision="accept" if accepted else "review", reason=reason)
