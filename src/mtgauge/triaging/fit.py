"""A labelled sample becomes a rule, with the curve of work saved against risk."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from mtgauge.core.errors import option
from mtgauge.stats.risk import Counts, Flags, Floats, least_sample, safe_threshold
from mtgauge.triaging.policy import Band, Calibration, Point, Rule, Terms, percent

CURVE = (0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3)
MULTIPLES = (2, 3, 5, 10)
MOST_LABELS = 50_000
"""More than this is no advice that anyone could take."""
SET_ASIDE = 40
"""The rows that fix the scale. Their labels are not used, so the tests stay exact."""
FAR = 1000.0


@dataclass(frozen=True)
class Sample:
    """The labelled segments. A score is NaN where its segment goes to review in any case."""

    scores: Floats
    bad: Flags
    words: Floats
    second: Floats
    repeats: Counts | None = None
    """How many rows held each segment, where not just one."""


def fit(sample: Sample, terms: Terms, width: float) -> Calibration:
    """Find the rule for each risk. `width` is the share of segments that a cascade may take."""
    first = terms.metric.sign * sample.scores
    usable = ~np.isnan(first)
    repeats = np.ones(len(first), int) if sample.repeats is None else sample.repeats
    ranking, tested, joint, advice = first, usable.copy(), None, []
    if terms.cascade:
        second = terms.cascade.sign * sample.second
        aside = np.random.default_rng(0).permutation(np.flatnonzero(usable))[:SET_ASIDE]
        tested[aside] = False
        if all(len(np.unique(s[~np.isnan(s)])) > 1 for s in (first[aside], second[aside])):
            joint = Joint(first[aside], second[aside], width)
            ranking = joint.scores(first, second)
        elif tested.any():
            advice.append(f"{terms.cascade.name} is not used: its scores are missing or all alike.")

    def threshold(scores: Floats, among: Flags, risk: float) -> float | None:
        bad = sample.bad[among]
        return safe_threshold(scores[among], bad, risk, terms.confidence, repeats[among])

    def point(risk: float) -> Point:
        lowest = threshold(ranking, tested, risk)
        if lowest is None:
            return Point(risk, Rule(None), 0.0, 0.0, 0.0, 0.0)
        sign, doubtful = terms.metric.sign, np.zeros_like(usable)
        rule = Rule(sign * lowest)
        if joint and terms.cascade:
            top, edge, other = joint.thresholds(lowest)
            rule = Rule(sign * top, Band(sign * edge, terms.cascade.sign * other))
            doubtful = (edge <= first) & (first < top)
        accepted = ranking >= lowest
        shares = (
            accepted.mean(),
            sample.words[accepted].sum() / max(1, sample.words.sum()),
            sample.bad[accepted].mean(),
            doubtful.mean(),
        )
        return Point(risk, rule, *(round(float(share), 4) for share in shares))

    curve = {risk: point(risk) for risk in sorted({*CURVE, terms.risk})}
    chosen = curve[terms.risk]
    if chosen.rule.threshold is None:
        advice += what_would_help(
            ranking[tested], sample.bad[tested], repeats[tested], len(first), terms
        )
        advice += other_risk(curve.values(), terms.risk)
    if joint:
        alone = threshold(first, usable, terms.risk)
        share = 0.0 if alone is None else float((first >= alone).mean())
        gain = "" if chosen.segments > share else ", so the cascade gains nothing here"
        advice.append(f"{terms.metric.name} alone would accept {share:.0%} of the segments{gain}.")
    held, bad = int((~usable).sum()), int(sample.bad.sum())
    return Calibration(len(first), bad, held, chosen, tuple(curve.values()), tuple(advice))


class Joint:
    """Two metrics as one score, so that a cascade is calibrated as a whole.

    Both are put on one scale, their rank among a few rows set aside. The joint score is the second
    metric's rank, kept within half a band of the first's. Whatever the threshold, a segment further
    from it than that needs no second score. So the band moves with the threshold, and one sequence
    of tests on the joint scores covers both metrics.

    `width` is the share of segments in the band. Scores are signed so that higher is better, and
    each metric needs two that differ.
    """

    def __init__(self, first: Floats, second: Floats, width: float) -> None:
        self._first, self._second = _Ranks(first), _Ranks(second[~np.isnan(second)])
        self._half = width / 2

    def scores(self, first: Floats, second: Floats) -> Floats:
        """A missing second score counts as the worst, since in the band it means review."""
        ranks = self._first.of(first)
        others = np.nan_to_num(self._second.of(second), nan=-np.inf)
        return np.clip(others, ranks - self._half, ranks + self._half).round(13)

    def thresholds(self, joint: float) -> tuple[float, float, float]:
        """Return the band's upper and lower edge, and the second metric's threshold."""
        return (
            self._first.score_at(joint + self._half),
            self._first.score_at(joint - self._half),
            self._second.score_at(joint),
        )


class _Ranks:
    """A map between scores and ranks, which run from 0 to 1 over the scores seen, and on beyond."""

    def __init__(self, scores: Floats) -> None:
        values, counts = np.unique(scores, return_counts=True)
        middles = np.cumsum(counts) - counts / 2
        reach = FAR * np.ptp(values)
        self._values = np.r_[values[0] - reach, values, values[-1] + reach]
        self._ranks = np.r_[-FAR, (middles - middles[0]) / np.ptp(middles), 1 + FAR]

    def of(self, scores: Floats) -> Floats:
        return np.interp(scores, self._values, self._ranks)

    def score_at(self, rank: float) -> float:
        """Rounded down, so that the score that gave this rank reaches it."""
        return math.floor(np.interp(rank, self._ranks, self._values) * 1e6 + 1e-4) / 1e6


def what_would_help(
    scores: Floats, bad: Flags, repeats: Counts, labels: int, terms: Terms
) -> list[str]:
    """Give advice where a sample of `labels` segments cannot support the bound.

    `scores` are those that were tested, higher being better.
    """
    risk, least = percent(terms.risk), least_sample(terms.risk, terms.confidence)
    if len(scores) < least:
        return [
            f"Only {len(scores):,} labelled segments could be tested. To prove {risk} takes "
            f"{least:,} even if none is bad, and as a rule several times that. Label more."
        ]
    for times in (times for times in MULTIPLES if times * labels <= MOST_LABELS):
        more = np.tile(scores, times), np.tile(bad, times)
        if safe_threshold(*more, terms.risk, terms.confidence, np.tile(repeats, times)) is not None:
            return [f"About {times * labels:,} labels might do, if the new ones are like these."]
    fifths = np.quantile(scores, [0.2, 0.8])
    worst, best = bad[scores <= fifths[0]].mean(), bad[scores >= fifths[1]].mean()
    finding = f"Of the best-scored fifth, {best:.0%} are bad"
    if best == 1 or best > 2 * worst + 0.1:
        return [f"{finding}, and of the worst {worst:.0%}. Is '{terms.bad}' what you mean by bad?"]
    cascade = "" if terms.cascade else f", or add {option('cascade', 'judge')}"
    return [
        f"{finding}, so more labels alone will hardly do. Adapt the model with mtgauge train, on "
        f"other segments than these{cascade}."
    ]


def other_risk(curve: Iterable[Point], risk: float) -> list[str]:
    """Name the next risk on the curve that accepts anything."""
    better = (point for point in curve if point.risk > risk and point.segments)
    return [
        f"{option('risk', point.risk)} would accept {point.segments:.0%} of the segments."
        for point in better
    ][:1]
