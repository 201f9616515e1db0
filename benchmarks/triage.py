"""Does the bound hold, and how much is accepted? `python -m benchmarks.triage`

Each pair's 1,000 WMT23 dev rows are the pool, and its worst quarter by the raters' z-scores is
bad. Each calibration draws its labels from the pool with replacement, and its threshold is then
applied to the whole pool. Flagged segments go to review.
"""

import argparse

import numpy as np
from scipy.stats import binomtest

import mtgauge
from mtgauge.core.text import word_count
from mtgauge.triaging.fit import Sample, fit
from mtgauge.triaging.policy import Scale, Terms
from mtgauge.triaging.stages import acceptable_score
from recipes.datasets import DATA, INDIC, indic


def pool(pair: str, metric: str) -> Sample:
    rows = indic(DATA, pair, "dev")
    texts = [row.source for row in rows], [row.translation for row in rows]
    results = mtgauge.score(*texts, pair=pair, metrics=metric)
    human = np.array([row.z for row in rows])
    return Sample(
        np.array([acceptable_score(result) for result in results], float),
        human < np.quantile(human, 0.25),
        np.array([word_count(result.segment) for result in results], float),
        np.full(len(rows), np.nan),
    )


def measure(whole: Sample, labels: int, risk: float, trials: int, applied=None) -> list[str]:
    """`applied` are the scores that each threshold is applied to, if they are not the pool's."""
    applied = whole.scores if applied is None else applied
    terms = Terms(risk, 0.95, "the worst quarter", False, Scale("", "", True), None, "")
    random, shares, words, risks = np.random.default_rng(0), [], [], []
    for _ in range(trials):
        rows = random.integers(len(whole.bad), size=labels)
        drawn = Sample(whole.scores[rows], whole.bad[rows], whole.words[rows], whole.second[rows])
        threshold = fit(drawn, terms, 0).chosen.rule.threshold
        accepted = applied >= (np.inf if threshold is None else threshold)
        shares.append(accepted.mean())
        words.append(whole.words[accepted].sum() / whole.words.sum())
        risks.append(whole.bad[accepted].sum() / max(1, accepted.sum()))
    broken = sum(found > risk for found in risks)
    low, high = binomtest(broken, trials).proportion_ci()
    return [
        f"{np.isnan(whole.scores).mean():.1%}",
        f"{np.median(shares):.1%}",
        f"{np.median(words):.1%}",
        f"{np.median(risks):.1%}",
        f"{broken / trials:.1%} ({low:.1%} to {high:.1%})",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", nargs="+", default=["en-gu", "en-ta"], choices=INDIC)
    parser.add_argument("--metric", default="gauge")
    parser.add_argument("--labels", nargs="+", type=int, default=[500])
    parser.add_argument("--risk", nargs="+", type=float, default=[0.15])
    parser.add_argument("--trials", type=int, default=1000)
    asked = parser.parse_args()
    if not DATA.is_dir():
        raise SystemExit(f"The public data is not in {DATA}; MTGAUGE_SHARED names its folder.")
    headings = ["Pair", "Labels", "Risk", "Flagged", "Segments accepted", "Words saved"]
    headings += ["Bad among accepted", "Bound broken (95% interval)"]
    print("| " + " | ".join(headings) + " |\n" + "|---" * len(headings) + "|")
    for pair in asked.pairs:
        whole = pool(pair, asked.metric)
        for labels in asked.labels:
            for risk in asked.risk:
                cells = measure(whole, labels, risk, asked.trials)
                print("| " + " | ".join([pair, str(labels), f"{risk:.0%}", *cells]) + " |")


if __name__ == "__main__":
    main()
