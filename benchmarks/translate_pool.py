"""Indexing and lexical search in a large pool.

    python -m benchmarks.translate_pool [--pairs 1000000]

No public set here is that large, so the pool is made: each sentence joins the start of a real
English one to the end of another, and one word in ten becomes a new rare one. The queries are
WMT22's English test sentences, which are not among those.
"""

import argparse
import json
import random
import sys
import time
from pathlib import Path

from benchmarks.timing import timed
from mtgauge.core.files import cache_folder
from mtgauge.core.languages import Pair
from mtgauge.models import retrieval
from mtgauge.translating.examples import RERANKED, SEARCHED
from mtgauge.translating.pools import PoolFiles
from recipes.datasets import DATA, lines
from recipes.hendy.data import ntrex, wmt


def make_pool(path: Path, size: int) -> None:
    files = sorted((DATA / "wmt-qe-2023-data").glob("**/train.en*.df.short.tsv"))
    english = [line.split("\t")[1] for file in files for line in lines(file)[1:]]
    real = [text.replace('"', "").split() for text in english + ntrex("en-de").sources]
    chance, german = random.Random(0), [text.strip() for text in ntrex("en-de").references]
    with path.open("w", encoding="utf-8") as out:
        out.write("source\ttranslation\n")
        for _ in range(size):
            one, other = chance.choice(real), chance.choice(real)
            words = one[: len(one) // 2 + 2] + other[len(other) // 2 - 2 :]
            for place in chance.sample(range(len(words)), len(words) // 10):
                words[place] = f"w{int(2_000_000 ** chance.random()):x}"
            out.write(f"{' '.join(words)}\t{chance.choice(german).replace(chr(34), '')}\n")


def search(path: str) -> None:
    """In a process of its own, so that its peak memory is its own."""
    pool, queries = PoolFiles([path], keep=True)(Pair("en", "de")), wmt("en-de").sources
    started = time.perf_counter()
    for query in queries:
        pool.search(query, SEARCHED)
    rate = len(queries) / (time.perf_counter() - started)
    found = [pool.search(query, RERANKED)[:5] for query in queries[::40]]
    retrieval.POSTINGS_READ = sys.maxsize
    exact = [pool.search(query, 5) for query in queries[::40]]
    kept = sum(len({*a} & {*b}) for a, b in zip(found, exact, strict=True)) / sum(map(len, exact))
    print(json.dumps({"inputs a second": round(rate), "of the exact top 5": round(kept, 3)}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--pairs", type=int, default=1_000_000)
    parser.add_argument("--step", nargs=2, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.step:
        step, path = given.step
        return search(path) if step == "search" else PoolFiles([path], True)(Pair("en", "de"))
    if not (path := cache_folder() / f"benchmark-pool-{given.pairs}.tsv").exists():
        make_pool(path, given.pairs)
    print(
        f"{path}: {path.stat().st_size / 1e6:.0f} MB. Delete it, and pools/ beside it, after use."
    )
    for step in ("open", "open", "search"):  # The first indexes it, unless an earlier run did.
        ran = timed([sys.executable, "-m", "benchmarks.translate_pool", "--step", step, path])
        print(
            f"{step}: {ran.seconds:.1f} s ({ran.cpu_seconds:.1f} s of CPU), {ran.megabytes:.0f} MB",
            ran.output.strip(),
        )
    return None


if __name__ == "__main__":
    main()
