"""What `mtgauge train` gains on a pair with no training data, from a few hundred labels.

    python -m benchmarks.adaptation [--pair km-en] [--labels 200 500]

The labels and the 490 rows that measure the gain are disjoint random parts of MLQE-PE's test21,
the only rated text for such pairs. The models are thrown away, and every option is the default.
"""

import argparse
import random
import tempfile
import time

import mtgauge
from recipes.datasets import DATA, mlqe_test21


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pair", default="km-en")
    parser.add_argument("--labels", type=int, nargs="+", default=[200, 500])
    arguments = parser.parse_args()
    pair, rows = arguments.pair, mlqe_test21(DATA, arguments.pair)
    random.Random(0).shuffle(rows)
    unseen = rows[:490]
    sources = {row.source for row in unseen}
    pool = [row for row in rows if row.source not in sources]

    def columns(some):
        return [r.source for r in some], [r.translation for r in some], [r.z for r in some]

    *texts, human = columns(unseen)
    scores = {"gauge": mtgauge.score(*texts, pair=pair).scores}
    for count in arguments.labels:
        *seen, labels = columns(pool[:count])
        with tempfile.TemporaryDirectory() as folder:
            started = time.process_time()
            mtgauge.train(*seen, human=labels, pair=pair, output=folder, holdout=0)
            print(f"{len(labels)} labels: {time.process_time() - started:.0f} CPU seconds")
            scores[f"{count} labels"] = mtgauge.score(*texts, pair=pair, metrics=folder).scores
    for name, found in mtgauge.correlate(human=human, scores=scores).items():
        low, high = found["ci"]["spearman"]
        p = found["p"].get("gauge", {}).get("spearman", 1)
        print(f"| {name} | {found['spearman']:.3f} [{low:.3f}, {high:.3f}] | p = {p:.3f} |")


if __name__ == "__main__":
    main()
