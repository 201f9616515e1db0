"""The rate of `score -m judge` with 64 requests at once, to a loopback server that takes 200 ms.

python -m benchmarks.judge_service [--segments 7000]
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

from benchmarks.timing import MTGAUGE, timed
from recipes import datasets
from recipes.sato.data import write_tables
from tests.llm.server import ScriptedServer, choice, completion

CONCURRENCY, LATENCY = 64, 0.2
ANSWER = completion(choice("90", tokens=[("90", {str(n): 0.05 for n in range(81, 101)})]))


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--segments", type=int, default=7000)
    count, times = parser.parse_args().segments, []

    def script(_):
        times.append(time.perf_counter())
        return ANSWER

    with tempfile.TemporaryDirectory() as work, ScriptedServer(script, LATENCY) as server:
        table, _ = write_tables(datasets.DATA, ["et-en"], Path(work), count, 0)
        service = ["--llm", "openai:m", "--base-url", server.url, "--concurrency", CONCURRENCY]
        command = [*MTGAUGE, "score", table, "-m", "judge", *service]
        run = timed(command, env=os.environ | {"MTGAUGE_CACHE": work})
    ideal = len(times) * LATENCY / CONCURRENCY
    print(f"{len(times):,} requests, at most {server.peak} at once; ideally {ideal:.1f} s")
    busy = times[-1] - times[0] + LATENCY
    print(f"first request to last reply: {busy:.1f} s, {ideal / busy:.0%} of the ideal rate")
    print(f"whole process: {run.seconds:.1f} s, {ideal / run.seconds:.0%}")


if __name__ == "__main__":
    main()
