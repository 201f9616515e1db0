"""How often each test calls two equal systems different at the 5% level.

    python -m benchmarks.false_alarms [--runs 2000]

Both systems draw their segments from one distribution. In documents, each system also has luck of
its own with each document, which makes a document's segments move together.
"""

import argparse

import numpy as np

from mtgauge.scoring.lexical.bleu import Bleu
from mtgauge.scoring.options import LexicalOptions
from mtgauge.scoring.protocol import mean_of_sums
from mtgauge.stats import significance

SETTINGS = [
    *((metric, units, False) for metric in ("mean", "bleu") for units in (10, 30, 300)),
    *((metric, units, True) for metric in ("mean", "bleu") for units in (5, 20, 100)),
]
FORMULAS = {"mean": mean_of_sums, "bleu": Bleu(LexicalOptions(), "13a", False).scores}


def simulate(chance, metric, units, in_documents, systems=2, advantage=0.0):
    """Statistics, [systems, units, width], and the units' sizes."""
    sizes = chance.geometric(0.1, units) if in_documents else np.ones(units, int)
    count = sizes.sum()
    luck = np.repeat(chance.normal(0, 0.4 * in_documents, (systems, units)), sizes, axis=1)
    merit = chance.normal(size=count) + chance.normal(0, 0.6, (systems, count)) + luck
    merit[1:] += advantage
    quality = 1 / (1 + np.exp(-1 - merit))
    if metric == "mean":
        rows = np.dstack([quality, np.ones_like(quality)])
    else:
        wanted = 4 + chance.geometric(0.06, count)
        length = chance.poisson(wanted, (systems, count))
        totals = np.maximum(length[..., None] - np.arange(4), 0)
        matches = chance.binomial(totals, quality[..., None] ** np.arange(1, 5))
        rows = np.dstack([length, np.broadcast_to(wanted, length.shape), matches, totals])
    return np.add.reduceat(rows.astype(float), sizes.cumsum() - sizes, axis=1), sizes.astype(float)


def alarms(test, metric, units, in_documents, runs, draws=199, **how):
    """The share of runs with any system called different, after Holm's correction."""
    chance, found = np.random.default_rng(units), 0
    for run in range(runs):
        statistics, sizes = simulate(chance, metric, units, in_documents, **how)
        counts = (draws, None) if test == "bootstrap" else (2, draws)
        (own,) = significance.resample([statistics], [FORMULAS[metric]], sizes, *counts, [run])
        found += significance.holm(own.p_values()[1:]).min() <= 0.05
    return found / runs


def pair_alarms(runs, systems=6):
    """The share of runs in which the tests of all pairs tell any two equal systems apart."""
    chance, wrong = np.random.default_rng(0), 0
    for run in range(runs):
        statistics, sizes = simulate(chance, "mean", 100, False, systems)
        (draws,) = significance.resample(
            [statistics], [mean_of_sums], sizes, 1000, None, [run], True
        )
        wrong += significance.holm(draws.pair_p_values()).min() < 0.05
    return wrong / runs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    runs = parser.parse_args().runs
    print(f"Sampling error at 5%: ± {1.96 * (0.05 * 0.95 / runs) ** 0.5:.1%}")
    tests = ("bootstrap", "randomization")
    for metric, units, in_documents in SETTINGS:
        rates = (f"{t} {alarms(t, metric, units, in_documents, runs):.1%}" for t in tests)
        print(metric, units, "documents:" if in_documents else "segments:", *rates, flush=True)
    rates = (f"{t} {alarms(t, 'mean', 100, False, runs, 499, systems=6):.1%}" for t in tests)
    print("mean 100 segments, 6 systems:", *rates)
    print(f"mean 100 segments, all pairs of 6 systems: bootstrap {pair_alarms(runs):.1%}")


if __name__ == "__main__":
    main()
