"""Short cases that a model gets wrong when it rewards the literal, or reads syntax as text.

A right row passes if it scores 70 or more, and its wrong twin 10 less or is flagged. The cases are
model-written, and no training example holds one of them.

    python -m benchmarks.hard_cases [--model gauge]
"""

import argparse
from pathlib import Path

import mtgauge

ROOT = Path(__file__).parent.parent
CASES = ROOT / "tests/gauge/cases"
# For each file: its pair, and the numbers of each right row and its wrong twin, counted from 0.
TWINS = {
    "word-for-word-scores-high.tsv": (None, {right: right + 1 for right in range(0, 24, 2)}),
    "ui-opposites.tsv": (None, {1: 0, 3: 2, 7: 6, **dict.fromkeys((5, 9, 10, 11))}),
    "wrong-words-score-high.tsv": (None, {1: 0}),
    "positional-printf.jsonl": (None, dict.fromkeys(range(4))),
    "icu-russian-plural.tsv": ("en-ru", {0: 1, 2: 3, 4: 5}),
}


def twins(evaluator):
    """Each file's name, with the results of a right row and of its wrong twin or None."""
    for name, (pair, rows) in TWINS.items():
        results = mtgauge.score(mtgauge.read(CASES / name, pair=pair), metrics=evaluator)
        for right, wrong in rows.items():
            yield name, results[right], None if wrong is None else results[wrong]
    # In the example, a badly rated translation's right twin is its reference.
    segments = mtgauge.read(ROOT / "examples/ferry.tsv", pair="en-de")
    sources, references = zip(*((s.source, s.references[0]) for s in segments), strict=True)
    rights = mtgauge.score(sources, references, pair="en-de", metrics=evaluator)
    for result, right in zip(mtgauge.score(segments, metrics=evaluator), rights, strict=True):
        is_good = int(result.segment.fields["rating"]) >= 70
        yield ("ferry.tsv", result, None) if is_good else ("ferry.tsv", right, result)


def passes(right, wrong):
    is_apart = wrong is None or wrong.flags or wrong.score <= right.score - 10
    return bool(right.score >= 70 and is_apart)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="gauge")
    found = list(twins(mtgauge.Evaluator(parser.parse_args().model)))
    for name, *results in found:
        if not passes(*results):
            print(
                name, *(f"{r.score:.0f} {r.segment.translation}" for r in results if r), sep=" | "
            )
    print(f"{sum(passes(*results) for _, *results in found)} of {len(found)} right rows pass.")


if __name__ == "__main__":
    main()
