"""`correlate` on the WMT23 folder: its time, and its distance from mt-metrics-eval's figures.

python -m benchmarks.meta_evaluation [--alarms RUNS]
"""

import argparse
import json
import time

import numpy as np

import mtgauge
from benchmarks.timing import MTGAUGE, timed
from mtgauge.formats.campaign import Campaign
from mtgauge.stats import agreement
from mtgauge.stats.agreement import MEASURES
from recipes.campaigns import WMT23
from recipes.datasets import DATA

REFERENCES = {"en-de": "refA", "he-en": "refB", "zh-en": "refA"}
KNOWN = {
    "CometKiwi-src": [(0.5690, 0.938), (0.5433, 0.889), (0.5246, 0.896)],
    "MetricX-23-QE-src": [(0.5962, 0.929), (0.5607, 0.914), (0.5266, 0.876)],
    "GEMBA-MQM-src": [(0.5718, 0.982), (0.5626, 0.947), (0.5216, 0.937)],
    "COMET-{}": [(0.5738, 0.960), (0.5295, 0.931), (0.5136, 0.868)],
    "chrF-{}": [(0.5189, 0.837), (0.4575, 0.819), (0.4850, 0.798)],
}
"""acc_eq and SPA from mt-metrics-eval's own code, for each pair of `REFERENCES`."""


def largest_gaps(result):
    """Return the largest distance from a known acc_eq, and from a known SPA."""
    gaps = []
    for name, cells in KNOWN.items():
        for (pair, reference), (acc_eq, spa) in zip(REFERENCES.items(), cells, strict=True):
            figures = result[name.format(reference)]["pairs"][pair]
            gaps.append([figures["acc_eq"] - acc_eq, figures["spa"] - spa])
    return np.abs(gaps).max(axis=0)


def false_alarms(runs, sources=200, systems=8, seed=0):
    """How often two equally good metrics are called different, at the 5% level."""
    generator, alarms = np.random.default_rng(seed), np.zeros(len(MEASURES))
    source, system = np.indices((sources, systems)).reshape(2, -1)

    def noise():
        return generator.normal(size=sources)[source] + generator.normal(size=len(source))

    for _ in range(runs):
        quality = 0.05 * system + noise()
        result = mtgauge.correlate(
            human=(quality + noise()).round(),
            scores={"a": quality + noise(), "b": quality + noise()},
            system_column=system,
            resamples=199,
        )
        alarms += [result["a"]["p"]["b"][measure] < 0.05 for measure in MEASURES]
    return dict(zip(MEASURES, (alarms / runs).tolist(), strict=True))


def seconds_for_one_metric(pair):
    """Return the CPU time of acc_eq and SPA alone, without reading, intervals or tests."""
    campaign = Campaign(DATA / WMT23, pair)
    human, metric = map(campaign.scores, (campaign.kinds["mqm"], campaign.metrics["CometKiwi-src"]))
    systems = sorted(human.keys() - campaign.references.keys())
    grids = [np.column_stack([scores[system] for system in systems]) for scores in (human, metric)]
    grids = [grid[~np.isnan(grids[0]).all(axis=1)] for grid in grids]
    started = time.process_time()
    agreement.acc_eq(*grids), agreement.spa(*grids)
    return time.process_time() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--alarms", type=int, metavar="RUNS", help="count false alarms instead")
    if runs := parser.parse_args().alarms:
        print(false_alarms(runs))
        return
    run = timed([*MTGAUGE, "correlate", DATA / WMT23, "--format", "json"])
    result = json.loads(run.output)
    cells = sum(len(figures["pairs"]) for figures in result.values())
    print(
        f"{cells} files of scores: {run.seconds:.1f} s, {run.cpu_seconds:.1f} CPU seconds, "
        f"{run.megabytes:.0f} MB"
    )
    print("Largest gaps: acc_eq {:.5f}, SPA {:.4f}".format(*largest_gaps(result)))
    for pair in REFERENCES:
        print(f"acc_eq and SPA of one metric, {pair}: {seconds_for_one_metric(pair):.3f} CPU s")


if __name__ == "__main__":
    main()
