"""Memory and time a row at two sizes, and the rate on a two-node Ray cluster.

    python -m benchmarks.scale [parquet] [tsv] [gauge] [others] [ray] [--part 0.1]

Rows are news sentences from NTREX with words dropped at random, so that no two are the same.
For gauge's two sizes they are cut to two words a side. `--part` scales every size.
"""

import argparse
import csv
import os
import random
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.timing import MTGAUGE, timed
from mtgauge.core.segments import chunked
from recipes.datasets import DATA, ntrex

COLUMNS = ("id", "source", "translation", "reference")


def rows(count, words=None):
    pairs = list(zip(ntrex(DATA, "eng"), ntrex(DATA, "deu"), strict=True))
    pairs, choose, seen = [(s.split(), t.split()) for s, t in pairs], random.Random(0), set()
    for number in range(count):
        source, reference = choose.choice(pairs)
        translation = [word for word in reference if choose.random() > 0.2]
        while words:
            short = tuple(tuple(choose.sample(s, min(words, len(s)))) for s in choose.choice(pairs))
            if hash(short) not in seen:
                seen.add(hash(short))
                source, translation = short
                reference = translation
                break
        yield number, *map(" ".join, (source, translation, reference))


def made(path, count, words=None):
    """Made by another process: a child's peak memory is never less than its parent's."""
    call = f"from benchmarks.scale import save; save({str(path)!r}, {count}, {words})"
    subprocess.run([MTGAUGE[0], "-c", call], check=True)
    return path


def save(path, count, words):
    if path.endswith(".tsv"):
        with Path(path).open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, delimiter="\t", lineterminator="\n")
            writer.writerow(COLUMNS)
            writer.writerows(rows(count, words))
        return
    import pyarrow as pa
    import pyarrow.parquet as pq

    chunks = chunked(rows(count, words), 100_000)
    tables = (pa.table(list(zip(*chunk, strict=True)), names=COLUMNS) for chunk in chunks)
    pq.write_table(pa.concat_tables(tables), path)  # Row groups of a million, as is usual.


def two_sizes(label, folder, count, command, suffix=".tsv", words=None):
    """Each run starts with an empty store. The time of start-up is taken off both."""
    found = {}
    for size in (10, 10, count // 10, count):  # The first builds the runtime model.
        path = made(folder / f"in{suffix}", size, words)
        for stored in folder.glob("cache/store.*"):
            stored.unlink()
        found[size] = timed([*MTGAUGE, command[0], path, *command[1:], "-o", folder / f"o{suffix}"])
    start, figures = found.pop(10), []
    for size, run in found.items():
        cpu, wall = run.cpu_seconds - start.cpu_seconds, run.seconds - start.seconds
        figures.append((run.megabytes, cpu / size))
        print(
            f"{label}, {size:,} rows: {run.megabytes:,.0f} MB, "
            f"{cpu / size * 1e6:,.0f} CPU µs a row, {size / wall:,.0f} rows a second",
            flush=True,
        )
    memory, cpu = (large / small for small, large in zip(*figures, strict=True))
    print(f"{label}: memory {memory:.2f}x, CPU time a row {cpu:.2f}x", flush=True)


def on_ray(folder, sizes):
    """The start-up of each side is what it takes for a few rows on each core."""
    from tests.scale.nodes import running_cluster

    paths = {
        (metric, size): made(folder / f"{metric}-{size}.parquet", size)
        for metric, count in sizes.items()
        for size in (8, count)
    }

    def seconds(metric, size, nodes=None):
        output = folder / f"{time.monotonic_ns()}.parquet"
        command = [*MTGAUGE, "score", paths[metric, size], "-m", metric, "--no-cache", "-o", output]
        if not nodes:
            return timed(command).seconds
        shards = ["--shard-rows", 4] * (size == 8)
        return timed([*command, "--ray", nodes.address, *shards], env=nodes.environment).seconds

    alone = {key: seconds(*key) for key in paths}
    with running_cluster() as nodes:
        shared = {key: seconds(*key, nodes) for key in paths}
    for metric, count in sizes.items():
        one, ray = ((count - 8) / (t[metric, count] - t[metric, 8]) for t in (alone, shared))
        print(
            f"{metric}, {count:,} rows: {one:,.0f} a second after {alone[metric, 8]:.1f} s in one "
            f"process, {ray:,.0f} after {shared[metric, 8]:.1f} s on Ray: {ray / one:.0%}"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("which", nargs="*", default=["parquet", "tsv", "gauge", "others", "ray"])
    parser.add_argument("--part", type=float, default=1)
    arguments = parser.parse_args()
    which, part = arguments.which, arguments.part
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["MTGAUGE_CACHE"] = str(folder / "cache")
        for form in (form for form in ("parquet", "tsv") if form in which):
            command = ["score", "-m", "chrf"]
            two_sizes(f"chrF, {form}", folder, int(2_000_000 * part), command, f".{form}")
        if "gauge" in which:
            command = ["score", "-l", "en-de", "--batch-size", "64"]
            two_sizes("gauge", folder, int(100_000 * part), command, words=2)
        if "others" in which:
            triage = ["triage", "--threshold", "50", "--scores", "id"]
            two_sizes("triage", folder, int(200_000 * part), triage)
            translate = ["translate", "-l", "en-de", "--engine", "command:cat"]
            two_sizes("translate", folder, int(200_000 * part), translate)
        if "ray" in which:
            sizes = {"chrf": 120_000, "gauge": 3_000, "gauge-fast": 12_000}
            first = made(folder / "first.tsv", 1)
            timed([*MTGAUGE, "score", first, "-m", *sizes])  # Builds the runtime models.
            on_ray(folder, {metric: int(size * part) for metric, size in sizes.items()})


if __name__ == "__main__":
    main()
