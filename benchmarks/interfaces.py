"""Each command through each of its interfaces, at 10 segments, a usual size and ten times that.

    python -m benchmarks.interfaces [--only WORD...] [--skip WORD...] [--scale 1]

The command line is a whole process, from file to file. Python and HTTP have their models loaded
already, and take lists and JSON, or the same file where a row is about files. Nothing is cached.
LLMs are a scripted server on 127.0.0.1 that answers at once, so their rows show mtgauge's own cost.
"""

import argparse
import base64
import logging
import random
import re
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir, nullcontext
from dataclasses import dataclass
from functools import cache, partial
from itertools import count, groupby, product
from pathlib import Path

import mtgauge
from benchmarks.documents import PAIRED, WRITERS, save
from benchmarks.timing import MTGAUGE, timed
from mtgauge.scoring.registry import METRICS
from recipes.datasets import DATA, ntrex
from tests.llm.server import ScriptedServer
from tests.server.running import Running

LANGUAGES = {"ar": "arb", "hi": "hin", "ja": "jpn", "ru": "rus", "zh": "zho-CN"}
NEWS = DATA.absolute()
ACTIONS = {
    "Delete {}?": "Удалить {}?",
    "Open <b>{}</b>": "Открыть <b>{}</b>",
    "Cannot save {}: %s": "Не удалось сохранить {}: %s",
    "Send {} to {{name}}": "Отправить {} пользователю {{name}}",
    "&Rename {}…": "&Переименовать {}…",
}
THINGS = {"file": "файл", "report": "отчёт", "folder": "папку", "draft": "черновик"}
SYSTEMS = ("translation", "b", "c", "d")
RULES, RERANK = "-m rules", f"rerank --candidate-column {' '.join(SYSTEMS)}"
FILE = "FILE"
SOME_FAIL = 0, 1
"""These statuses allow for the few references that fail a check, as a copy of its source does."""
PER_REQUEST = 5000
BUILT_IN = [name for name in METRICS if name.startswith("gauge")]
serial, draw = count(), random.Random(0)
references = {}
"""Each row's reference by the row's number, for the scripted translator."""


@cache
def news(language):
    return list(zip(ntrex(NEWS, "eng"), ntrex(NEWS, LANGUAGES[language]), strict=True))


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
        references[number] = sides["reference"]
        rows.append(row | sides | {"human": round(100 - 200 * share)})
    return rows


def save_verdicts(name, rows):
    """Write the XLIFF file, and a verdict on each segment, with an edit where it is bad."""
    save(name, rows)
    verdicts = [
        {"file": name, "id": id}
        | {column: row[column] for column in ("lp", "source", "translation")}
        | {"verdict": "bad" if bad else "good", "edit": row["reference"] if bad else ""}
        for id, row in enumerate(rows)
        for bad in [row["human"] < 90]
    ]
    save("verdicts.tsv", verdicts)


def post_segments(server, rows, route="score"):
    sides = ("source", "translation", "reference")
    segments = [{side: row[side] for side in sides} | {"pair": row["lp"]} for row in rows]
    for first in range(0, len(rows), PER_REQUEST):
        body = {"segments": segments[first : first + PER_REQUEST]}
        server.post(f"/v1/{route}", json=body).raise_for_status().json()


def post_file(name, format, server, _):
    query = {"name": name, "format": format, "pair": "en-ru"}
    server.post("/v1/file", params=query, content=Path(name).read_bytes()).raise_for_status()


def post_edits(server, _):
    file = base64.b64encode(Path("ru.xlf").read_bytes()).decode()
    body = {"file": file, "verdicts": Path("verdicts.tsv").read_text("utf-8")}
    server.post("/v1/fix", params={"name": "ru.xlf"}, json=body).raise_for_status().json()


@dataclass(frozen=True)
class Case:
    """One row of the table. It runs in a folder in which `write` has saved the rows as `file`."""

    text: Callable
    usual: int
    command: str
    """The command's name and its options. `file` goes between them, or in the place of `FILE`."""
    python: Callable
    """It takes the rows as columns."""
    serving: str | None = None
    """The options of the server that `http` is called with."""
    http: Callable | None = post_segments
    least: int = 10
    file: str = "rows.csv"
    write: Callable = save
    statuses: tuple = (0,)
    has_cache: bool = True
    quick: float = 3
    """A process that takes fewer seconds is timed twice, and the better time counts."""


def model_cases(url):
    """Return the rows in which a model or an LLM does the work."""
    llm, service = {"base_url": url, "cache": False}, f"--base-url {url}"
    judging = f"-m judge --llm openai:m --method single {service}"
    models = {name: mtgauge.Evaluator(name, cache=False) for name in BUILT_IN}
    gauge = models.pop("gauge")
    judge = mtgauge.Evaluator("judge", llm="openai:m", method="single", **llm)

    def triage(c):
        mtgauge.triage(*sides(c), pair=c["lp"], metric=gauge, threshold=70)

    def rerank(c):
        mtgauge.rerank(c["source"], candidates(c), pair="en-ru", metric=gauge)

    def translate(c):
        mtgauge.translate(c["source"], engine="openai:t", pair="en-ru", **llm)

    def repair(c):
        mtgauge.fix(
            *sides(c)[:2],
            engine="openai:t",
            pair="en-ru",
            metric=gauge.scorers[0],
            threshold=70,
            **llm,
        )

    def train(c):
        how = {"output": "trained", "epochs": 1, "cache": False}
        mtgauge.train(*sides(c)[:2], human=c["human"], pair="en-ru", **how)

    triaging = "--threshold 70"
    return {
        "score, gauge": Case(sentences, 100, "score", scoring(gauge), triaging),
        "score, gauge on paragraphs": Case(paragraphs, 10, "score", scoring(gauge), triaging),
        "triage, gauge on UI strings": Case(
            ui_strings,
            100,
            f"triage {triaging}",
            triage,
            triaging,
            partial(post_segments, route="triage"),
        ),
        **{
            f"score, {name}": Case(sentences, 100, f"score -m {name}", scoring(model), f"-m {name}")
            for name, model in models.items()
        },
        "score, judge": Case(sentences, 100, f"score {judging}", scoring(judge), judging),
        "rerank, gauge, 4 candidates": Case(russian, 10, RERANK, rerank),
        "translate, LLM": Case(
            russian, 100, f"translate --engine openai:t {service}", translate, statuses=SOME_FAIL
        ),
        "fix, LLM and gauge": Case(
            russian, 20, f"fix --engine openai:t {triaging} {service}", repair, statuses=SOME_FAIL
        ),
        "train, 1 epoch": Case(
            ui_strings, 25, "train --human human --epochs 1 -o model", train, least=25
        ),
    }


def light_cases():
    """Return the rows that need no model."""

    def compare(c):
        mtgauge.compare(None, {name: c[name] for name in SYSTEMS}, c["reference"], pair="en-ru")

    def correlate(c):
        mtgauge.correlate(*sides(c), human=c["human"], metrics="chrf", pair="en-ru")

    def calibrate(c):
        mtgauge.calibrate(*sides(c), human=c["human"], metric="chrf", bad_below=50, pair="en-ru")

    def rerank(c):
        mtgauge.rerank(c["source"], candidates(c), pair="en-ru", mbr=True)

    def check(_):
        mtgauge.check("ru.po")

    def sample(_):
        mtgauge.sample("ru.xlf", output="sample.html")

    def clean(_):
        filters = {"drop_flagged": True, "drop_duplicates": True, "dropped": "dropped.tmx"}
        mtgauge.write(by_rules("ru.tmx"), "clean.tmx", **filters)

    def review(_):
        mtgauge.write(by_rules("ru.xlf"), "review.html")

    def fix(_):
        mtgauge.fix("ru.xlf", edits="verdicts.tsv", output="fixed.xlf")

    lexical, xliff = "-m bleu chrf", partial(Case, russian, file="ru.xlf")
    cleaning = f"{RULES} --drop-flagged --drop-duplicates -o clean.tmx --dropped dropped.tmx"
    return {
        "score, BLEU and chrF": Case(
            sentences, 500, f"score {lexical}", scoring(["bleu", "chrf"]), lexical
        ),
        "compare, 4 systems": Case(
            russian, 1000, f"compare --systems {' '.join(SYSTEMS)}", compare
        ),
        "correlate, chrF": Case(russian, 500, "correlate --human human -m chrf", correlate),
        "calibrate, chrF": Case(
            russian, 300, "calibrate --human human -m chrf --bad-below 50", calibrate
        ),
        "rerank, MBR with chrF, 4 candidates": Case(russian, 200, f"{RERANK} --mbr", rerank),
        "check, PO": Case(
            russian, 300, "check", check, file="ru.po", statuses=(0, 3), has_cache=False
        ),
        "sample, XLIFF": xliff(1000, "sample -o sample.html", sample, has_cache=False),
        "clean a TMX memory": Case(russian, 300, f"score {cleaning}", clean, file="ru.tmx"),
        "review page, XLIFF": xliff(
            300,
            f"score {RULES} -o review.html",
            review,
            RULES,
            partial(post_file, "ru.xlf", "html"),
        ),
        "fix, a reviewer's edits": xliff(
            *(300, "fix --edits verdicts.tsv -o fixed.xlf", fix, RULES, post_edits),
            write=save_verdicts,
            statuses=SOME_FAIL,
            has_cache=False,
        ),
    }


def format_case(suffix):
    """The rules check a file, and the results go into its own format, or else into a table."""
    file, is_paired = f"ru{suffix}", suffix in PAIRED
    output = "scored.tsv" if is_paired or suffix in (".ts", ".xcstrings") else f"scored{suffix}"
    files = {"source": f"en{suffix}", "translation": file} if is_paired else {"file": file}
    named = f"-s en{suffix} -t" if is_paired else ""

    def python(_):
        mtgauge.write(by_rules(**files), output)

    command = f"score {RULES} -l en-ru -o {output} {named} {FILE}"
    answer = Path(output).suffix[1:].replace("xlf", "xliff")
    http = None if is_paired or suffix == ".parquet" else partial(post_file, file, answer)
    return Case(russian, 100, command, python, RULES, http, file=file, quick=0)


def sides(c):
    return c["source"], c["translation"], c["reference"]


def candidates(c):
    return list(zip(*(c[name] for name in SYSTEMS), strict=True))


def scoring(metrics):
    return lambda c: mtgauge.score(*sides(c), pair=c["lp"], metrics=metrics)


def by_rules(file=None, **files):
    return mtgauge.score(mtgauge.read(file, pair="en-ru", **files), metrics="rules", cache=False)


def by_command_line(case):
    name, *flags = (case.file if word == FILE else word for word in case.command.split())
    whole = [*MTGAUGE, name, *([] if case.file in flags else [case.file]), *flags]
    whole += ["--no-cache"] * case.has_cache
    first = timed(whole, case.statuses).seconds
    # On a virtual machine, memory that nothing has touched lately can add seconds to a start.
    return first if first > case.quick else min(first, timed(whole, case.statuses).seconds)


def seconds(work, *arguments):
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def measure(case, size, server, with_command_line=True):
    """Return the seconds of each interface, with None for one that the case lacks."""
    rows = made_rows(case.text(size))
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        case.write(case.file, rows)
        return (
            by_command_line(case) if with_command_line else None,
            seconds(case.python, columns),
            seconds(case.http, server, rows) if server and case.http else None,
        )


def reply(body):
    """Return a judge's score, or the row's reference in the form that the prompt asks for."""
    if body["model"] == "m":
        return "80"
    last = body["messages"][-1]["content"].strip().split("\n")[-1]
    if not (row := re.match(r"(1\. )?(\d+)\. ", last)):
        return "yes"  # It is asked whether its reply is a translation.
    text = references[int(row[2])]
    return f"1. {text}" if row[1] else f"<translation>{text}</translation>"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", default=[""], help="the rows with any of these words")
    parser.add_argument("--skip", nargs="+", default=[], help="but not those with any of these")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the usual sizes")
    arguments = parser.parse_args()

    def is_chosen(name):
        only, skip = (any(w in name for w in words) for words in (arguments.only, arguments.skip))
        return only and not skip

    logging.getLogger("mtgauge").setLevel(logging.ERROR)  # The damaged rows draw warnings.
    print("| Command | Segments | Command line, s | Python, s | HTTP, s |")
    print("|---|--:|--:|--:|--:|")
    with ScriptedServer(reply) as llm:
        formats = {f"format {suffix}": format_case(suffix) for suffix in WRITERS}
        cases = model_cases(llm.url) | light_cases() | formats
        chosen = [(name, case) for name, case in cases.items() if is_chosen(name)]
        for serving, group in groupby(chosen, lambda named: named[1].serving):
            with Running(*serving.split()) if serving else nullcontext() as server:
                for name, case in group:
                    show_case(name, case, server, arguments.scale)


def show_case(name, case, server, scale):
    draw.seed(name)  # A row has the same text whichever others run.
    measure(case, case.least, server, with_command_line=False)  # It loads what the row needs.
    for size in sorted({max(case.least, round(case.usual * scale * n)) for n in (0, 1, 10)}):
        times = ("" if one is None else f"{one:.2f}" for one in measure(case, size, server))
        print(f"| {name * (size == case.least)} | {size:,} | {' | '.join(times)} |", flush=True)


if __name__ == "__main__":
    main()
