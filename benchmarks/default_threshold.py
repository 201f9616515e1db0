"""What does `triage` let through with no policy? `python -m benchmarks.default_threshold`

In MLQE-PE's 2020 test, a segment is bad if its raters' mean is below 70 out of 100. In the WMT23
test, it is bad if a rater marked a major error in it, or if it is a hallucination. The threshold
and both rules were fixed before any result was seen. `--write` updates the figures that `triage`
prints, and their table in docs/accuracy.md.
"""

import argparse
import json
import random
import re
from collections.abc import Iterator
from pathlib import Path

import mtgauge
from mtgauge.triaging import default
from recipes import datasets
from recipes.datasets import DATA, MLQE, WMT23_MQM

DOCS = Path(__file__).parent.parent / "docs/accuracy.md"
HEADER = """| Test set | Pair | Segments | Bad | Accepted | Bad among accepted |
|---|---|--:|--:|--:|--:|"""
COUNTS = ("segments", "bad", "accepted", "accepted_bad")
Judged = tuple[str, str, bool]


def public_sets() -> Iterator[tuple[str, str, list[Judged]]]:
    for pair in MLQE:
        rated = datasets.mlqe(DATA, pair, "test")
        yield "MLQE-PE", pair, [(row.source, row.translation, row.mean < 70) for row in rated]
    path = DATA / "wmt-qe-2023-data/gold_labels/hallucinations_gold_T2_header.tsv"
    golds = datasets.records(path, "\t")
    for pair in WMT23_MQM:
        tests, rows = datasets.wmt23_test(DATA, pair), []
        for gold in (gold for gold in golds if gold["lp"] == pair):
            marks = f"{gold['error']} {gold['start_id']}".lower()
            is_bad = bool(re.search("major|hallucination", marks))
            test = tests[int(gold["sid"])]
            rows.append((test.source, test.translation, is_bad))
        yield "WMT23 MQM", pair, rows


def measure(rows: list[Judged], pair: str, triage: mtgauge.Evaluator) -> dict[str, int]:
    sources, translations, bad = zip(*rows, strict=True)
    decisions = mtgauge.triage(sources, translations, pair=pair, metric=triage).decisions
    accepted = [one for one, decision in zip(bad, decisions, strict=True) if decision == "accept"]
    return dict(zip(COUNTS, (len(bad), sum(bad), len(accepted), sum(accepted)), strict=True))


def table(sets: list[dict]) -> str:
    total = {"set": "All", "lp": ""} | {key: sum(one[key] for one in sets) for key in COUNTS}
    lines = [HEADER]
    for one in (*sets, total):
        segments, bad, accepted, missed = (one[key] for key in COUNTS)
        shares = f"{bad / segments:.0%} | {accepted / segments:.0%}"
        through = f"{missed / accepted:.0%}" if accepted else "-"
        lines.append(f"| {one['set']} | {one['lp']} | {segments:,} | {shares} | {through} |")
    return "\n".join(lines) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, help="So many of each set, at random, and not all.")
    parser.add_argument("--write", action="store_true")
    asked = parser.parse_args()
    if not DATA.is_dir():
        raise SystemExit(f"The public data is not in {DATA}; MTGAUGE_SHARED names its folder.")
    evaluator, sets = mtgauge.Evaluator(default.METRIC), []
    for name, pair, rows in public_sets():
        rows = random.Random(0).sample(rows, min(asked.rows or len(rows), len(rows)))
        sets.append({"set": name, "lp": pair, **measure(rows, pair, evaluator)})
    print(table(sets))
    if asked.write:
        signatures = [*evaluator.signatures.values(), evaluator.checks_signature]
        stored = {"threshold": default.THRESHOLD, "signatures": signatures, "sets": sets}
        default.MEASURED.write_text(json.dumps(stored, indent=1) + "\n", "utf-8")
        old = re.compile(rf"{re.escape(HEADER)}\n(\|.*\n)*")
        DOCS.write_text(old.sub(table(sets), DOCS.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    main()
