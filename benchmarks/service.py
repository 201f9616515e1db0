"""The service against the command line and Python, under overload, and under Schemathesis.

    python -m benchmarks.service [--segments 2000] [--seconds 600] [--threads N] [--pace N]
                                 [--only PART...]

The clients run on the same cores as the server, and every request goes to 127.0.0.1.
"""

import argparse
import asyncio
import json
import random
import resource
import tempfile
import time
from collections import Counter, defaultdict, deque
from pathlib import Path
from statistics import median, quantiles

import numpy as np
import psutil

import mtgauge
from benchmarks.timing import MTGAUGE, timed
from recipes.datasets import DATA, INDIC, indic
from tests.server.fuzzing import schemathesis
from tests.server.running import Running

PARTS = ("rate", "latency", "overload", "schema")
CLIENTS, OVERLOAD, MOST_CONNECTIONS = 32, 10, 900
IDLE = 1100
HEALTH = b"GET /health HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n"


class Client:
    """HTTP/1.1 at its barest, since a full client would take a good share of the cores."""

    def __init__(self, port):
        self.port, self.idle, self.slots = port, deque(), asyncio.Semaphore(MOST_CONNECTIONS)

    async def score(self, row):
        """The status, the result and the seconds."""
        started, body = time.perf_counter(), json.dumps({"segments": [row]}).encode()
        async with self.slots:
            # In turn, so that none lies idle until the server closes it.
            link = (
                self.idle.popleft() if self.idle else await asyncio.open_connection(*self.address)
            )
            link[1].write(
                b"POST /v1/score HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
                b"Content-Length: %d\r\n\r\n%b" % (len(body), body)
            )
            head = (await link[0].readuntil(b"\r\n\r\n")).lower().split()
            answer = await link[0].readexactly(int(head[head.index(b"content-length:") + 1]))
            self.idle.append(link)
        result = json.loads(answer)["results"][0] if head[1] == b"200" else None
        return int(head[1]), result, time.perf_counter() - started

    @property
    def address(self):
        return "127.0.0.1", self.port


def by_command_line(rows, flags):
    """The results, and the segments a second with and without the start-up."""
    with tempfile.TemporaryDirectory() as folder:

        def score(some):
            path = Path(folder, "segments.jsonl")
            records = ({"src": r["source"], "mt": r["translation"], "lp": r["pair"]} for r in some)
            path.write_text("".join(json.dumps(record) + "\n" for record in records))
            return timed([*MTGAUGE, "score", path, "--no-cache", "--format", "jsonl", *flags])

        start, whole = min(score(rows[:1]).seconds for _ in range(2)), score(rows)
    results = [
        {key: value for key, value in json.loads(line).items() if key not in ("src", "mt", "lp")}
        for line in whole.output.split("\n")[:-1]
    ]
    return results, len(rows) / whole.seconds, len(rows) / (whole.seconds - start)


async def rate(server, rows, expected):
    client, todo = Client(server.port), zip(rows, expected, strict=True)

    async def work():
        for row, wanted in todo:
            assert (await client.score(row))[1] == wanted

    started = time.perf_counter()
    await asyncio.gather(*(work() for _ in range(CLIENTS)))
    return len(rows) / (time.perf_counter() - started)


async def latency(server, rows):
    client, evaluator = Client(server.port), mtgauge.Evaluator(cache=False)
    python, http = [], []
    for row in rows:
        started = time.perf_counter()
        mtgauge.score([row["source"]], [row["translation"]], pair=row["pair"], metrics=evaluator)
        python.append(time.perf_counter() - started)
        http.append((await client.score(row))[2])
    print(
        f"One client, median of {len(rows)}: HTTP {1000 * median(http):.1f} ms, "
        f"Python {1000 * median(python):.1f} ms, {median(http) / median(python):.2f}x"
    )


async def overload(server, rows, expected, pace, seconds):
    """Requests leave on time, whether or not the earlier ones are answered. `expected` has the
    results of the first rows."""
    client, process = Client(server.port), psutil.Process(server.process.pid)
    times, verdicts, megabytes = defaultdict(list), Counter(), []

    async def ask(index):
        status, result, taken = await client.score(rows[index])
        times[status].append(taken)
        if status == 200 and index < len(expected):
            verdicts["right" if result == expected[index] else "wrong"] += 1

    async def lie_idle():
        """A connection that sends nothing, and opens again when the server closes it."""
        while True:
            reader, writer = await asyncio.open_connection(*client.address)
            await reader.read()
            writer.close()

    async def probe():
        while True:
            asked = time.perf_counter()
            reader, writer = await asyncio.open_connection(*client.address)
            writer.write(HEALTH)
            probes.append((b" 200 " in await reader.read(), time.perf_counter() - asked))
            writer.close()
            await asyncio.sleep(1)

    probes = []
    beside = [asyncio.create_task(job()) for job in (*[lie_idle] * IDLE, probe)]
    started, draw = time.perf_counter(), random.Random(0)
    async with asyncio.TaskGroup() as requests:
        for number in range(round(pace * seconds)):
            if (early := started + number / pace - time.perf_counter()) > 0:
                await asyncio.sleep(early)
            if number / pace >= len(megabytes) / 10:
                megabytes.append(process.memory_info().rss / 1e6)
            requests.create_task(ask(draw.randrange(len(rows))))
    taken = time.perf_counter() - started
    assert all(task.cancel() for task in beside), "A probe or an idle connection failed."
    print(f"{len(rows):,} distinct segments")
    print(f"{pace:,.0f} requests a second for {seconds} s; all answered after {taken:.1f} s")
    answered, slowest = sum(good for good, _ in probes), max(wait for _, wait in probes)
    print(f"  /health, beside {IDLE:,} idle connections: {answered} of {len(probes)} answered,")
    print(f"  the slowest in {slowest:.2f} s")
    for status, own in sorted(times.items()):
        middle, slow = (1000 * quantiles(own, n=100)[n] for n in (49, 98))
        print(f"  {status}: {len(own):,}, median {middle:,.1f} ms, 99th centile {slow:,.0f} ms")
    print(f"  {verdicts['right']:,} equal the command line's, and {verdicts['wrong']} do not")
    print(f"  {megabytes[0]:.0f} MB before. In each tenth of the time:")
    for name, measure in (("most", max), ("median", median)):
        values = (f"{measure(part):.0f}" for part in np.array_split(megabytes, 10))
        print(f"    {name}: {', '.join(values)}")
    late = megabytes[len(megabytes) // 2 :]
    slope = np.polyfit(np.arange(len(late)) / 600, late, 1)[0]
    print(f"  Trend over the second half: {slope:+.2f} MB a minute")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--segments", type=int, default=2000)
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--threads", help="the model's, if not one a core")
    parser.add_argument("--pace", type=float, help="of the overload, if not ten times the rate")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()
    every = [
        {"source": row.source, "translation": row.translation, "pair": pair}
        for pair in INDIC
        for row in indic(DATA, pair, "dev")
    ]
    random.Random(0).shuffle(every)
    rows = every[: arguments.segments]
    flags = ["--threads", arguments.threads] if arguments.threads else []
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(8192, hard), hard))
    with Running("--threshold", 70, *flags) as server:
        expected, pace = [], arguments.pace
        if "rate" in arguments.only or ("overload" in arguments.only and not pace):
            expected, whole, steady = by_command_line(rows, flags)
            served = asyncio.run(rate(server, rows, expected))
            pace = pace or OVERLOAD * served
            print(f"{CLIENTS} clients, {len(rows):,} segments: {served:.1f} a second")
            print(f"  command line: {whole:.1f} a second, so {served / whole:.0%}")
            print(f"  less its start-up: {steady:.1f} a second, so {served / steady:.0%}")
        if "latency" in arguments.only:
            asyncio.run(latency(server, every[-150:]))
        if "overload" in arguments.only:
            asyncio.run(overload(server, every, expected, pace, arguments.seconds))
        if "schema" in arguments.only:
            ran = schemathesis(server.url, 100)
            print(
                ran.stdout[ran.stdout.rfind("Test cases:") :] if not ran.returncode else ran.stdout
            )


if __name__ == "__main__":
    main()
