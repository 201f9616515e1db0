"""The memory that a large TMX file takes, and the time that checks and error spans add.

python -m benchmarks.localisation memory [--megabytes 200]
python -m benchmarks.localisation speed [--segments 1000] [--rounds 3]
"""

import argparse
import os
import sys
import tempfile
from itertools import cycle
from pathlib import Path
from statistics import median
from xml.sax.saxutils import escape

from benchmarks.timing import MTGAUGE, timed
from mtgauge.core.files import cache_folder
from recipes.datasets import DATA, ntrex

HEAD = '<?xml version="1.0" encoding="UTF-8"?>\n<tmx version="1.4"><header srclang="en"/><body>\n'
UNIT = """  <tu tuid="{}" creationdate="20240305T101500Z" creationid="import" usagecount="1">
    <prop type="x-Origin">Machine translation</prop>
    <tuv xml:lang="en"><seg>{}</seg></tuv>
    <tuv xml:lang="de"><seg>{}</seg></tuv>
  </tu>
"""
# The command without its checks and spans. The rules that lower a score are part of it.
BARE = """
from mtgauge.checks.run import Checks
from mtgauge.cli.main import main
from mtgauge.models.gauge.estimate import Estimate
Checks.for_input = lambda self, segments: lambda segment: ()
Estimate.spans = lambda self, threshold: ()
main()
"""


def memory(folder, megabytes):
    """NTREX's sentences, three to a unit, again and again: the model scores each unit once."""
    sides = [ntrex(DATA, language) for language in ("eng", "deu")]
    pairs = [[escape(" ".join(side[at : at + 3])) for side in sides] for at in range(0, 1800, 3)]
    model = timed([*MTGAUGE, "score", "examples/ferry.tsv", "--no-cache"]).megabytes
    print(f"The model, on ten sentences: peak {model:.0f} MB")
    for name, size in (("small", 0), ("large", megabytes * 1e6)):
        path = folder / f"{name}.tmx"
        with path.open("wb") as file:
            file.write(HEAD.encode())
            for units, pair in enumerate(cycle(pairs)):
                if units >= len(pairs) and file.tell() >= size:
                    break
                file.write(UNIT.format(units, *pair).encode())
            file.write(b"</body></tmx>\n")
        options = ["--no-cache"] if name == "small" else []
        run = timed([*MTGAUGE, "score", path, "-o", folder / "scored.tmx", *options])
        print(
            f"{path.stat().st_size / 1e6:.1f} MB, {units:,} units: peak {run.megabytes:.0f} MB, "
            f"{run.cpu_seconds:.0f} s of CPU"
        )
    print(f"That is {run.megabytes - model:.0f} MB above the model.")


def speed(folder, count, rounds):
    paths = [folder / "source.txt", folder / "translation.txt"]
    for path, language in zip(paths, ("eng", "deu"), strict=True):
        path.write_text("\n".join(ntrex(DATA, language)[-count:]), "utf-8")
    arguments = ["score", "-s", paths[0], "-t", paths[1], "-l", "en-de", "--no-cache"]
    commands = {"bare": [sys.executable, "-c", BARE], "whole": MTGAUGE}
    seconds = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            seconds[name].append(timed([*command, *arguments, "--format", "jsonl"]).seconds)
    bare, whole = (median(own) for own in seconds.values())
    print(f"{count:,} segments: {bare:.2f} s bare, {whole:.2f} s with checks and spans.")
    print(f"That is {whole / bare - 1:.1%} slower. All runs: {seconds}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["memory", "speed"])
    parser.add_argument("--megabytes", type=float, default=200)
    parser.add_argument("--segments", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    timed([*MTGAUGE, "score", "examples/ferry.tsv"])  # Builds the runtime model, once.
    with tempfile.TemporaryDirectory() as folder:
        # An empty store, so that the model is loaded and used in every run.
        (Path(folder) / "runtimes").symlink_to(cache_folder() / "runtimes")
        os.environ["MTGAUGE_CACHE"] = folder
        if given.what == "memory":
            memory(Path(folder), given.megabytes)
        else:
            speed(Path(folder), given.segments, given.rounds)


if __name__ == "__main__":
    main()
