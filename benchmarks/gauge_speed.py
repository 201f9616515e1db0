"""The default score against unbabel-comet on a network of CometKiwi's shape, in one run.

    MTGAUGE_COMET_PYTHON=VENV/bin/python python -m benchmarks.gauge_speed [--peer-segments 4000]

mtgauge is timed as a whole process with its cache off, and the peer's `predict()` alone, with its
model already loaded.
"""

import argparse
import json
import random
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.comet_peer import KIWI, predict
from benchmarks.timing import MTGAUGE, timed
from recipes.datasets import DATA, INDIC, indic


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--peer-segments", type=int, default=320, help="a random sample; 0 for none"
    )
    arguments = parser.parse_args()
    rows = [
        {"src": row.source, "mt": row.translation, "lp": pair}
        for pair in INDIC
        for row in indic(DATA, pair, "dev")
    ]
    with tempfile.TemporaryDirectory() as folder:

        def score(some):
            path = Path(folder) / "segments.jsonl"
            path.write_text("".join(json.dumps(row) + "\n" for row in some))
            return timed([*MTGAUGE, "score", path, "--no-cache", "--format", "jsonl"])

        score(rows[:1])  # Builds the runtime model, if this is the first run.
        print(f"--help: {median(timed([*MTGAUGE, '--help']).seconds for _ in range(5)):.2f} s")
        print(f"One segment: {median(score(rows[:1]).seconds for _ in range(3)):.2f} s")
        ours = score(rows)
    rate = len(rows) / ours.seconds
    print(f"{len(rows):,} segments: {ours.seconds:.1f} s, {rate:.1f}/s, {ours.megabytes:,.0f} MB")
    if arguments.peer_segments:
        sample = random.Random(0).sample(rows, arguments.peer_segments)
        peer_rate = len(sample) / predict(KIWI, sample)["seconds"]
        print(f"unbabel-comet on {len(sample):,}: {peer_rate:.2f} a second")
        print(f"Ratio: {rate / peer_rate:.1f}x")


if __name__ == "__main__":
    main()
