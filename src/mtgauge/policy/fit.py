"""A labelled sample becomes a rule, with the curve of work saved against risk."""

from dataclasses import dataclass

import numpy as np

from mtgauge.policy.advice import other_risk, what_would_help
from mtgauge.policy.cascade import SET_ASIDE, Joint
from mtgauge.policy.parts import Band, Calibration, Point, Rule, Terms
from mtgauge.stats.risk import Counts, Flags, Floats, safe_threshold

CURVE = (0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3)


@dataclass(frozen=True)
class Sample:
    """One item a segment. A score is NaN where the segment goes to review whatever it scores."""

    scores: Floats
    bad: Flags
    words: Floats
    second: Floats
    repeats: Counts | None = None
    """How many rows held each segment, where not just one."""


def fit(sample: Sample, terms: Terms, width: float) -> Calibration:
    """`width` is the share of segments that a cascade may take."""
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
        found = threshold(ranking, tested, risk)
        if found is None:
            return Point(risk, Rule(None), 0.0, 0.0, 0.0, 0.0)
        sign, doubtful = terms.metric.sign, np.zeros_like(usable)
        rule = Rule(sign * found)
        if joint and terms.cascade:
            top, edge, other = joint.thresholds(found)
            rule = Rule(sign * top, Band(sign * edge, terms.cascade.sign * other))
            doubtful = (edge <= first) & (first < top)
        accepted = ranking >= found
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
