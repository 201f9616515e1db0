"""Each command through each of its interfaces, at 10 segments, a usual size and ten times that.

    python -m benchmarks.interfaces [--only WORD...] [--scale 1]

The command line is a whole process, from file to file. Python and HTTP take lists and JSON, and
have their models loaded already. Nothing is cached. LLMs are a scripted server on 127.0.0.1 that
answers at once, so their rows show mtgauge's own cost.
"""

import argparse
import csv
import random
import re
import tempfile
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache
from itertools import count, product
from pathlib import Path

import mtgauge
from benchmarks.timing import MTGAUGE, timed
from recipes.datasets import DATA, ntrex
from tests.llm.server import ScriptedServer
from tests.server.running import Running

LANGUAGES = {"ar": "arb", "hi": "hin", "ja": "jpn", "ru": "rus", "zh": "zho-CN"}
ACTIONS = {
    "Delete {}?": "Удалить {}?",
    "Open <b>{}</b>": "Открыть <b>{}</b>",
    "Cannot save {}: %s": "Не удалось сохранить {}: %s",
    "Send {} to {{name}}": "Отправить {} пользователю {{name}}",
    "&Rename {}…": "&Переименовать {}…",
}
THINGS = {"file": "файл", "report": "отчёт", "folder": "папку", "draft": "черновик"}
SYSTEMS = ("translation", "b", "c", "d")
PER_REQUEST = 5000
serial, draw = count(), random.Random(0)


@cache
def news(language):
    return list(zip(ntrex(DATA, "eng"), ntrex(DATA, LANGUAGES[language]), strict=True))


def sentences(size, languages=tuple(LANGUAGES), joined=1):
    for _ in range(size):
        language = draw.choice(languages)
        start = draw.randrange(len(news(language)) - joined)
        yield *map(" ".join, zip(*news(language)[start : start + joined], strict=True)), language


def paragraphs(size):
    return sentences(size, joined=4)


def russian(size):
    return sentences(size, ["ru"])


def ui_strings(size):
    for action, thing in draw.choices(list(product(ACTIONS, THINGS)), k=size):
        yield action.format(thing), ACTIONS[action].format(THINGS[thing]), "ru"


def made_rows(texts):
    """Each system's translation is the reference with a stretch cut out, and the made-up human
    score says how long the first one's is. A number makes each row differ from all others."""
    rows = []
    for source, reference, language in texts:
        number, row = next(serial), {"lp": f"en-{language}"}
        for system in reversed(SYSTEMS):
            share, start = draw.random() ** 4 / 2, draw.randrange(len(reference) // 2 + 1)
            kept = reference[:start] + reference[start + int(share * len(reference)) :]
            row[system] = f"{number}. {kept}"
        sides = {"source": f"{number}. {source}", "reference": f"{number}. {reference}"}
        rows.append(row | sides | {"human": round(100 - 200 * share)})
    return rows


@dataclass(frozen=True)
class Case:
    """`python` takes the columns. `serving` starts a server, whose route is the command's name."""

    text: Callable
    usual: int
    command: str
    python: Callable
    serving: str | None = None
    least: int = 10


def cases(url):
    llm, service = {"base_url": url, "cache": False}, f"--base-url {url}"
    judging = f"-m judge --llm openai:m --method single {service}"
    gauge = mtgauge.Evaluator(cache=False)
    judge = mtgauge.Evaluator("judge", llm="openai:m", method="single", **llm)

    def sides(c):
        return c["source"], c["translation"], c["reference"]

    def scoring(metrics):
        return lambda c: mtgauge.score(*sides(c), pair=c["lp"], metrics=metrics)

    def triage(c):
        mtgauge.triage(*sides(c), pair=c["lp"], metric=gauge, threshold=70)

    def compare(c):
        mtgauge.compare(None, {name: c[name] for name in SYSTEMS}, c["reference"], pair="en-ru")

    def correlate(c):
        mtgauge.correlate(*sides(c), human=c["human"], metrics="chrf", pair="en-ru")

    def calibrate(c):
        mtgauge.calibrate(*sides(c), human=c["human"], metric="chrf", bad_below=50, pair="en-ru")

    def translate(c):
        mtgauge.translate(c["source"], engine="openai:t", pair="en-ru", **llm)

    def train(c):
        with tempfile.TemporaryDirectory() as folder:
            how = {"output": Path(folder, "model"), "epochs": 1, "cache": False}
            mtgauge.train(*sides(c)[:2], human=c["human"], pair="en-ru", **how)

    lexical = "-m bleu chrf"
    return {
        "score, gauge": Case(sentences, 100, "score", scoring(gauge), ""),
        "score, gauge on paragraphs": Case(paragraphs, 10, "score", scoring(gauge), ""),
        "score, BLEU and chrF": Case(
            sentences, 500, f"score {lexical}", scoring(["bleu", "chrf"]), lexical
        ),
        "score, judge": Case(sentences, 100, f"score {judging}", scoring(judge), judging),
        "triage, gauge on UI strings": Case(
            ui_strings, 100, "triage --threshold 70", triage, "--threshold 70"
        ),
        "compare, 4 systems": Case(
            russian, 1000, f"compare --systems {' '.join(SYSTEMS)}", compare
        ),
        "correlate, chrF": Case(russian, 500, "correlate --human human -m chrf", correlate),
        "calibrate, chrF": Case(
            russian, 300, "calibrate --human human -m chrf --bad-below 50", calibrate
        ),
        "translate, LLM": Case(russian, 100, f"translate --engine openai:t {service}", translate),
        "train, 1 epoch": Case(
            ui_strings, 25, "train --human human --epochs 1 -o model", train, least=25
        ),
    }


def by_command_line(case, rows):
    with tempfile.TemporaryDirectory() as folder:
        with Path(folder, "rows.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
        command, *flags = case.command.split()
        whole = [*MTGAUGE, command, "rows.csv", *flags, "--no-cache"]
        first = timed(whole, cwd=folder).seconds
        # On a virtual machine, memory that nothing has touched lately can add seconds to a start.
        return first if first > 6 else min(first, timed(whole, cwd=folder).seconds)


def by_python(case, rows):
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    started = time.perf_counter()
    case.python(columns)
    return time.perf_counter() - started


def by_http(case, rows, server):
    sides = ("source", "translation", "reference")
    segments = [{side: row[side] for side in sides} | {"pair": row["lp"]} for row in rows]
    started = time.perf_counter()
    for first in range(0, len(rows), PER_REQUEST):
        body = {"segments": segments[first : first + PER_REQUEST]}
        server.post(f"/v1/{case.command.split()[0]}", json=body).raise_for_status().json()
    return time.perf_counter() - started


def reply(body):
    """A judge's score, or a translation with one Russian word for each of the source's."""
    last = body["messages"][-1]["content"].strip().split("\n")[-1]
    return "80" if body["model"] == "m" else re.sub(r"[A-Za-z]+", "слово", last)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", default=[""], help="the rows with these words")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the usual sizes")
    arguments = parser.parse_args()
    print("| Command | Segments | Command line, s | Python, s | HTTP, s |")
    print("|---|--:|--:|--:|--:|")
    with ScriptedServer(reply) as llm:
        for name, case in cases(llm.url).items():
            if not any(word in name for word in arguments.only):
                continue
            usual = max(case.least, round(case.usual * arguments.scale))
            served = case.serving is not None
            with Running(*case.serving.split()) if served else nullcontext() as server:
                by_python(case, first := made_rows(case.text(case.least)))  # Loads what it needs.
                if server:
                    by_http(case, first, server)
                for size in sorted({case.least, usual, 10 * usual}):
                    rows = made_rows(case.text(size))
                    process, python = by_command_line(case, rows), by_python(case, rows)
                    http = f"{by_http(case, rows, server):.2f}" if server else ""
                    print(
                        f"| {name * (size == case.least)} | {size:,} | {process:.2f} | "
                        f"{python:.2f} | {http} |",
                        flush=True,
                    )


if __name__ == "__main__":
    main()
