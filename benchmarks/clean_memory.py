"""Time and peak memory of cleaning a translation memory with the checks alone, at two sizes.

python -m benchmarks.clean_memory [--units 1000000]
"""

import argparse
import random
import tempfile
from pathlib import Path
from xml.sax.saxutils import escape

from benchmarks.timing import MTGAUGE, timed
from recipes.hendy.data import wmt


def write_memory(path, count):
    """WMT22's sentences, told apart by a number. 5% repeat, 2% conflict and 2% lose the number."""
    test, rng = wmt("en-de"), random.Random(0)
    with path.open("w", encoding="utf-8") as file:
        file.write('<tmx version="1.4"><header srclang="en"/><body>\n')
        for id in range(count):
            draw = rng.random()
            number = rng.randrange(id + 1) if draw < 0.07 else id
            source = f"{number}: {test.sources[number % len(test.sources)]}"
            target = test.references[number % len(test.sources)]
            target = (
                target if draw > 0.98 else f"{number}: {'Also ' if draw < 0.02 else ''}{target}"
            )
            file.write(
                f'<tu tuid="{id}"><tuv xml:lang="en"><seg>{escape(source)}</seg></tuv>'
                f'<tuv xml:lang="de"><seg>{escape(target)}</seg></tuv></tu>\n'
            )
        file.write("</body></tmx>\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--units", type=int, default=1_000_000)
    parser.add_argument("--fewer", type=int, help="the smaller size: a tenth unless given")
    arguments = parser.parse_args()
    command = [*MTGAUGE, "score", "in.tmx", "-m", "rules", "--drop-flagged", "--drop-duplicates"]
    command += ["-o", "clean.tmx", "--dropped", "dropped.tmx"]
    print("| Units | File | Time | CPU time | Peak memory |\n|---|---|---|---|---|")
    for count in (arguments.fewer or arguments.units // 10, arguments.units):
        with tempfile.TemporaryDirectory() as name:
            write_memory(path := Path(name, "in.tmx"), count)
            run = timed(command, cwd=name)
            print(
                f"| {count:,} | {path.stat().st_size / 1e6:.0f} MB | {run.seconds:.0f} s "
                f"| {run.cpu_seconds:.0f} s | {run.megabytes:.0f} MB |"
            )


if __name__ == "__main__":
    main()
