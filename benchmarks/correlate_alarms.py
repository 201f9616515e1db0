"""How often `correlate` calls two equally good metrics different, at the 5% level."""

import argparse

import numpy as np

import mtgauge
from mtgauge.stats.correlation import KINDS


def false_alarms(runs, sources=40, systems=12, pairs=("en-de",), per_document=None, seed=0):
    """Half of each score's variance belongs to the source (or its document), in every pair."""
    generator = np.random.default_rng(seed)
    shape = (len(pairs), sources, systems)
    pair, source, _ = np.indices(shape).reshape(3, -1)
    owner = source // (per_document or 1)

    def draw():
        return generator.normal(size=sources)[owner] + generator.normal(size=len(source))

    alarms = np.zeros(len(KINDS))
    for _ in range(runs):
        human = draw()
        found = mtgauge.correlate(
            [f"source {number}" for number in source],
            [f"output {row}" for row in range(len(source))],
            human=human,
            scores={"a": human + draw(), "b": human + draw()},
            pair=[pairs[number] for number in pair],
            documents=owner if per_document else None,
            resamples=199,
        )
        alarms += [found["a"]["p"]["b"][kind] < 0.05 for kind in KINDS]
    return dict(zip(KINDS, (alarms / runs).tolist(), strict=True))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1500)
    print(false_alarms(parser.parse_args().runs))
