"""`mtgauge compare` against `sacrebleu --paired-bs`: whole processes, two systems, cache off.

    python -m benchmarks.lexical [--full | --small]

The text is WMT22 de-en. Beyond its 1,984 lines each line is half of one and half of another, so
that all differ and neither tool's caches help. sacreBLEU takes minutes for TER on 40,000 lines,
so that runs on 4,000 unless --full is given.
"""

import argparse
import json
import random
import re
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import MTGAUGE, timed
from recipes.datasets import DATA, lines

FILES = {
    "ref": "testset/wmt-testset",
    "a": "system-outputs/MS-Translator",
    "b": "system-outputs/text-davinci-003/zeroshot",
}


def write_inputs(folder, count):
    root = DATA / "gpt-MT/evaluation"
    sides = [lines(root / path / "deen/test.de-en.en") for path in FILES.values()]
    real = list(zip(*sides, strict=True))
    chance, rows, seen = random.Random(0), [], [set() for _ in sides]

    def spliced(one, other):
        one, other = one.split(), other.split()
        return " ".join(one[: len(one) // 2] + other[len(other) // 2 :])

    while len(rows) < count:
        row = real.pop(0) if real else tuple(map(spliced, *chance.sample(rows[:1900], 2)))
        if all(text not in own for text, own in zip(row, seen, strict=True)):
            rows.append(row)
            for text, own in zip(row, seen, strict=True):
                own.add(text)
    for name, side in zip(FILES, zip(*rows, strict=True), strict=True):
        (folder / name).write_text("\n".join(side) + "\n", "utf-8")


def race(folder, metrics, repeats):
    """The quickest of `repeats` runs of each."""
    ours = [*MTGAUGE, "compare", "-r", "ref", "-t", "a", "b", "--no-cache", "--format", "json"]
    theirs = [sys.executable, "-m", "sacrebleu", "ref", "-i", "a", "b", "--paired-bs"]
    theirs += ["-f", "text", "-w", "10"]  # Its JSON output fails on its own float32 values.
    runs = [
        [timed([*command, "-m", *metrics], cwd=folder) for command in (ours, theirs)]
        for _ in range(repeats)
    ]
    own, peer = (min(side, key=lambda run: run.seconds) for side in zip(*runs, strict=True))
    scores = [row[metric]["score"] for row in json.loads(own.output) for metric in metrics]
    expected = map(float, re.findall(r"([\d.]+) \([\d.]+ ±", peer.output))
    assert all(abs(a - b) < 1e-9 for a, b in zip(scores, expected, strict=True))
    return own, peer


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true")
    parser.add_argument("--small", action="store_true", help="only the runs of 2,000 lines")
    arguments = parser.parse_args()
    long_ter = 40_000 if arguments.full else 4_000
    cases = [
        (40_000, ["bleu", "chrf"]),
        (40_000, ["chrf"]),
        (40_000, ["bleu"]),
        (long_ter, ["ter"]),
        *((2_000, metrics) for metrics in (["bleu", "chrf"], ["chrf"], ["bleu"], ["ter"])),
    ]
    print("| Metrics | Lines | mtgauge | sacreBLEU | Speed | Memory |\n|---|--:|--:|--:|--:|--:|")
    for count, metrics in cases[4 * arguments.small :]:
        with tempfile.TemporaryDirectory() as folder:
            write_inputs(Path(folder), count)
            own, peer = race(folder, metrics, 5 if count <= 2_000 and "ter" not in metrics else 1)
        both = " | ".join(f"{run.seconds:.2f} s, {run.megabytes:,.0f} MB" for run in (own, peer))
        print(
            f"| {' and '.join(metrics)} | {count:,} | {both} | {peer.seconds / own.seconds:.1f}x "
            f"| 1/{peer.megabytes / own.megabytes:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
