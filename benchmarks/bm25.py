"""Our BM25 index against bm25s, on real English sentences and with the same terms.

    pip install --no-deps --target /tmp/bm25s bm25s
    PYTHONPATH=/tmp/bm25s python -m benchmarks.bm25 [--copies 1]

The pool is 20,000 distinct sources of WMT's quality estimation data, `--copies` times over. The
queries are 500 of WMT22's test sentences. bm25s runs on NumPy, its default. Memory counts
only what passes the peak of reading the data, so it says little for one copy.
"""

import argparse
import json
import resource
import subprocess
import sys
import time

from mtgauge.models.retrieval import K1, B, Index, terms
from recipes.datasets import DATA, lines
from recipes.hendy.data import wmt

SENTENCES, QUERIES, TOP = 20_000, 500, 50


def ours(texts):
    index = Index.build(texts)
    return lambda query: index.search(query, TOP)


def theirs(texts):
    import bm25s

    # Ids that share their objects take less memory than lists of strings.
    vocabulary = {}
    ids = [[vocabulary.setdefault(term, len(vocabulary)) for term in terms(t)] for t in texts]
    index = bm25s.BM25(k1=K1, b=B, method="lucene")
    index.index((ids, vocabulary), show_progress=False)

    def search(query):
        rows, _ = index.retrieve([sorted(set(terms(query)))], k=TOP, show_progress=False)
        return rows[0].tolist()

    return search


def measure(name, copies):
    """Each side runs in a process of its own, so that its peak memory is its own."""
    files = sorted((DATA / "wmt-qe-2023-data").glob("**/train.en*.df.short.tsv"))
    pool = list(dict.fromkeys(line.split("\t")[1] for file in files for line in lines(file)[1:]))
    pool, queries = pool[:SENTENCES], wmt("en-de").sources[:QUERIES]
    build = {"ours": ours, "bm25s": theirs}[name]
    build(pool[:100])  # The library's import is not counted.
    memory, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    search = build(pool * copies)
    built = time.process_time()
    best = [search(query)[:5] for query in queries]
    figures = {
        "sentences": len(pool) * copies,
        "seconds to index": round(built - start, 2),
        "ms a query": round((time.process_time() - built) * 1000 / len(queries), 2),
        "MB more at the peak": (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - memory) >> 10,
    }
    print(json.dumps([figures, [[row % len(pool) for row in rows] for rows in best]]))


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--copies", type=int, default=1)
    parser.add_argument("--side", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.side:
        measure(given.side, given.copies)
        return
    results = []
    for name in ("ours", "bm25s"):
        command = [sys.executable, "-m", "benchmarks.bm25", *sys.argv[1:], "--side", name]
        figures, best = json.loads(subprocess.check_output(command))
        print(name, figures)
        results.append([set(rows) for rows in best])
    shared = sum(len(a & b) for a, b in zip(*results, strict=True))
    print(f"Of the best five, {shared / sum(map(len, results[1])):.1%} are the same.")


if __name__ == "__main__":
    main()
