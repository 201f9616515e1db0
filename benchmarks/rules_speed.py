"""How many segments a second the checks alone get through, beside those of another commit.

    python -m benchmarks.rules_speed CATALOGUES [--against SRC] [--repeats N]

CATALOGUES is a folder of PROJECT/LANGUAGE.po, as `benchmarks.catalogues` writes it, and SRC is the
`src` folder of another checkout. Each run is a new process on one core. Its CPU time counts from
when the segments have been read, so it includes loading the checks and all that they need.
"""

import argparse
import compileall
import json
import os
import sys
import tempfile
from pathlib import Path
from statistics import median

import mtgauge
from benchmarks.checks import NTREX
from benchmarks.everyday import strings
from benchmarks.timing import timed
from recipes.datasets import DATA, INDIC, indic, ntrex

RUN = """
import sys, time, mtgauge
rows = mtgauge.read(sys.argv[1])
segments, started = list(rows), time.process_time()
from mtgauge.checks.options import CheckOptions
try:
    from mtgauge.checks.run import Checks
except ImportError:  # The first release has it elsewhere, and takes one segment at a time.
    from mtgauge.checks.rules import Checks
    Checks.foresee = lambda *_: None
checks = Checks(CheckOptions())
find_flags = checks.for_input(rows)
for start in range(0, len(segments), 512):
    checks.foresee(chunk := segments[start : start + 512])
    flags = list(map(find_flags, chunk))
print(time.process_time() - started)
"""


def sets(catalogues):
    """Each set's rows are a pair, a source and a translation."""
    paths = sorted(catalogues.glob("*/*.po"), key=lambda path: path.stem)
    english = ntrex(DATA, "eng")
    return {
        "Shipped strings": [
            (str(one.pair), one.source, one.translation) for path in paths for one in strings(path)
        ],
        "NTREX news": [
            (f"en:{language}", *sides)
            for language in NTREX
            for sides in zip(english, ntrex(DATA, language), strict=True)
        ],
        "WMT23 Indic": [
            (pair, row.source, row.translation)
            for pair in INDIC
            for row in indic(DATA, pair, "dev")
        ],
    }


def seconds(source, rows):
    environment = os.environ | {"PYTHONPATH": str(source), "OMP_NUM_THREADS": "1"}
    return float(timed([sys.executable, "-c", RUN, rows], env=environment).output)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("catalogues", type=Path)
    parser.add_argument("--against", type=Path)
    parser.add_argument("--repeats", type=int, default=3, help="The median of these is shown.")
    given = parser.parse_args()
    sources = [Path(mtgauge.__file__).parents[1], *filter(None, [given.against])]
    for source in sources:
        compileall.compile_dir(source, quiet=1)
    print("| Set | Segments | A second | The other commit | Ratio |")
    for name, rows in sets(given.catalogues).items():
        with tempfile.TemporaryDirectory() as work:
            records = (dict(zip(("lp", "source", "translation"), r, strict=True)) for r in rows)
            (path := Path(work, "rows.jsonl")).write_text("\n".join(map(json.dumps, records)))
            runs = [[seconds(source, path) for source in sources] for _ in range(given.repeats)]
        rates = [len(rows) / median(times) for times in zip(*runs, strict=True)]
        cells = [*(f"{rate:,.0f}" for rate in rates), *(f"{rates[0] / r:.1f}" for r in rates[1:])]
        print(f"| {name} | {len(rows):,} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
