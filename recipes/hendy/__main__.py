"""Runs the paper's experiments for one LLM, and prints their tables in Markdown.

    python -m recipes.hendy openai:MODEL --pairs de-en en-de --dry-run

Replies are stored, so a run that is stopped goes on where it was.
"""

import argparse
import logging
import sys
import tempfile
from pathlib import Path

import mtgauge
from recipes.datasets import DATA
from recipes.hendy.data import Parallel, ntrex, wmt

SENTENCE_STRATEGIES = {"RR": "random", "QR": "quality", "QS": "similar"}
DOCUMENT_STRATEGIES = {"DR": "document-random", "DF": "document-first", "DH": "history"}


def experiments(given: argparse.Namespace) -> dict[str, dict[str, dict]]:
    """Each table's rows, as options of `mtgauge.translate`. The first row is its baseline."""
    most = max(given.shots)
    strategies = {"Zero-shot": {}} | {
        f"{k}-shot {name}": {"examples": strategy, "shots": k}
        for k in given.shots
        for name, strategy in SENTENCE_STRATEGIES.items()
        if name != "QS" or k == most
    }
    windows = {f"Zero-shot w={w}": {"window": w} for w in given.windows}
    documents = {
        f"{most}-shot {name} w={w}": {"examples": strategy, "shots": most, "window": w}
        for w, names in ((1, ("QR", "DR")), (given.document_window, ("QR", "DR", "DF", "DH")))
        for name in names
        for strategy in [(SENTENCE_STRATEGIES | DOCUMENT_STRATEGIES)[name]]
    }
    tables = {"strategies": strategies, "windows": windows, "documents": documents}
    return {name: tables[name] for name in given.tables}


def table(test: Parallel, pool: list, rows: dict[str, dict], given: argparse.Namespace) -> str:
    common = {"engine": given.llm, "pair": test.pair, "documents": test.documents}
    common |= {name: value for name in PASSED if (value := getattr(given, name)) is not None}
    systems, counts = {}, {}
    for name, options in rows.items():
        options = common | options | ({"pool": pool} if "examples" in options else {})
        if "examples" not in options:
            options.pop("pool_filter", None)
        print(f"{test.pair}: {name}", file=sys.stderr)
        if given.dry_run:
            plan = mtgauge.translate(test.sources, dry_run=True, **options)
            counts[name] = [plan["requests"], plan["tokens"]]
            continue
        done = mtgauge.translate(test.sources, **options)
        systems[name] = [text or "" for text in done.texts]
        counts[name] = [done.usage.requests + done.usage.stored, done.texts.count(None)]
    if given.dry_run:
        return markdown(["Requests", "Tokens, at most"], counts)
    compared = mtgauge.compare(
        test.sources,
        systems,
        test.references,
        metrics=given.metrics,
        pair=test.pair,
        documents=test.documents,
    )
    names = [metric.name for metric in compared.metrics]
    cells = {r["system"]: [*(cell(r[n]) for n in names), *counts[r["system"]]] for r in compared}
    return markdown([*names, "Requests", "Failed"], cells)


def cell(result: dict) -> str:
    """A star marks a difference from the first row at p < 0.05."""
    score = "-" if result["score"] is None else f"{result['score']:.1f}"
    return score + "*" * (result["p"] is not None and result["p"] < 0.05)


def markdown(columns: list[str], rows: dict[str, list]) -> str:
    lines = [["System", *columns], ["---", *["---:"] * len(columns)]]
    lines += [[name, *map(str, values)] for name, values in rows.items()]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


PASSED = {
    "base_url": str,
    "api_key_env": str,
    "concurrency": int,
    "reasoning_effort": str,
    "reasoning_tokens": int,
    "pool_filter": str,
    "device": str,
    "threads": int,
}
"""Options of `mtgauge translate` that go to it unchanged."""


def arguments(words: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m recipes.hendy", description=__doc__.split("\n")[0])
    add, tables = parser.add_argument, ["strategies", "windows", "documents"]
    add("llm", help="openai:MODEL or hf:REPO_OR_FOLDER")
    add("--pairs", nargs="+", default=["de-en", "en-de"])
    add("--test", choices=["wmt", "ntrex"], default="wmt", help="the paper's test sets, or NTREX")
    add("--documents", type=int, help="a seeded sample of so many; all of WMT, or 20 of NTREX")
    add("--pool", nargs="+", help="as for mtgauge translate; else NTREX, less any test documents")
    add("--tables", nargs="+", choices=tables, default=tables)
    add("--shots", nargs="+", type=int, default=[1, 5])
    add("--windows", nargs="+", type=int, default=[1, 2, 4, 8, 16, 32])
    add("--document-window", type=int, default=10, help="the window of the third table")
    add("--metrics", nargs="+", default=["gauge", "chrf", "bleu", "doc-bleu"])
    add("--data", type=Path, default=DATA, help="a folder with clones of gpt-MT and NTREX")
    add("--dry-run", action="store_true", help="count requests and tokens, and send nothing")
    for name, kind in PASSED.items():
        add(f"--{name.replace('_', '-')}", type=kind)
    return parser.parse_args(words)


def main(words: list[str] | None = None) -> None:
    given = arguments(words)
    with tempfile.TemporaryDirectory() as folder:
        sets = []
        for pair in given.pairs:
            if given.test == "ntrex":
                test, rest = ntrex(pair, given.data).split(given.documents or 20)
            else:
                test = wmt(pair, given.data).split(given.documents)[0]
                rest = None if given.pool else ntrex(pair, given.data)
            sets.append((test, given.pool or [rest.save(Path(folder, f"{pair}.jsonl"))]))
        for title, rows in experiments(given).items():
            for test, pool in sets:
                text = table(test, pool, rows, given)
                print(f"## {title.title()}: {test.pair}, {len(test.sources):,} sentences")
                print(f"\n{text}\n", flush=True)


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    try:
        main()
    except (mtgauge.MtgaugeError, OSError) as error:
        raise SystemExit(str(error)) from error
