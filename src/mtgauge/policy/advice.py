"""What would help, where a sample cannot support the promise."""

from collections.abc import Iterable

import numpy as np

from mtgauge.policy.parts import Point, Terms, percent
from mtgauge.stats.risk import Counts, Flags, Floats, least_sample, safe_threshold

MULTIPLES = (2, 3, 5, 10)
MOST_LABELS = 50_000
"""More than this is no advice that anyone could take."""


def what_would_help(
    scores: Floats, bad: Flags, repeats: Counts, labels: int, terms: Terms
) -> list[str]:
    """`scores` are those that were tested, higher being better, of `labels` segments in all."""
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
    found = f"Of the best-scored fifth, {best:.0%} are bad"
    if best == 1 or best > 2 * worst + 0.1:
        return [f"{found}, and of the worst {worst:.0%}. Is '{terms.bad}' what you mean by bad?"]
    return [
        f"{found}, so more labels alone will hardly do. Adapt the model with mtgauge train, on "
        f"other segments than these{'' if terms.cascade else ', or add --cascade judge'}."
    ]


def other_risk(curve: Iterable[Point], risk: float) -> list[str]:
    """The next risk on the curve that accepts anything."""
    better = (point for point in curve if point.risk > risk and point.segments)
    return [f"--risk {p.risk:g} would accept {p.segments:.0%} of the segments." for p in better][:1]
