"""The built-in models against unbabel-comet on a network of CometKiwi's shape, in one run.

    MTGAUGE_COMET_PYTHON=VENV/bin/python python -m benchmarks.gauge_speed [gauge gauge-fast]

mtgauge is timed as a whole process with its cache off, and the peer's `predict()` alone, with its
model loaded and warm. Both run with all that the processor has, and then held to AVX2.
"""

import argparse
import os
import tempfile
from pathlib import Path

from benchmarks.comet_peer import BATCH_SIZE, KIWI, predict
from benchmarks.processors import SETTINGS, kernels, score, write_rows
from recipes.datasets import DATA, INDIC, indic


def some_batches(rows, count):
    """Return `count` of the peer's batches, spread evenly from its shortest to its longest.

    It sorts its input by the source's length, so single rows drawn at random would give it more
    padding than it has on the whole input.
    """
    ordered = sorted(rows, key=lambda row: len(row["src"]))
    total = -(-len(rows) // BATCH_SIZE)
    count = min(count, total)
    starts = (int((n + 0.5) * total / count) * BATCH_SIZE for n in range(count))
    return [row for start in starts for row in ordered[start : start + BATCH_SIZE]]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("metrics", nargs="*", default=["gauge", "gauge-fast"])
    parser.add_argument("--settings", nargs="+", default=["native", "avx2"], choices=SETTINGS)
    parser.add_argument("--segments", type=int, default=4000)
    parser.add_argument(
        "--peer-batches", type=int, default=10, help=f"of {BATCH_SIZE} segments; 0 for no peer"
    )
    asked = parser.parse_args()
    rows = [
        {"src": row.source, "mt": row.translation, "lp": pair}
        for pair in INDIC
        for row in indic(DATA, pair, "dev")
    ][: asked.segments]
    sample = some_batches(rows, asked.peer_batches)
    with tempfile.TemporaryDirectory() as folder:
        whole = write_rows(Path(folder) / "whole.jsonl", rows)
        one = write_rows(Path(folder) / "one.jsonl", rows[:1])
        for setting in asked.settings:
            print(f"{setting}, {len(rows):,} segments")
            if sample:
                peer = predict(KIWI, sample, environment=os.environ | SETTINGS[setting])
                peer_rate = len(sample) / peer["seconds"]
                print(
                    f"  unbabel-comet: {peer_rate:.2f}/s, timed on {len(sample):,} segments; "
                    f"{len(rows) / peer_rate:,.0f} s when scaled to all ({peer['kernels']})",
                    flush=True,
                )
            for metric in asked.metrics:
                said = kernels(metric, setting)
                start, ours = score(one, metric, setting), score(whole, metric, setting)
                rate = len(rows) / ours.seconds
                ratio = f"{rate / peer_rate:.1f}x, " if sample else ""
                print(
                    f"  {metric}: {ratio}{rate:.1f}/s, {ours.seconds:.1f} s, "
                    f"{ours.cpu_seconds:.1f} CPU s, {ours.megabytes:,.0f} MB; "
                    f"one segment {start.seconds:.2f} s ({said})",
                    flush=True,
                )


if __name__ == "__main__":
    main()
