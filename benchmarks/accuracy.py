"""How well a model agrees with people on the public sets. Prints the model card's tables.

python -m benchmarks.accuracy [--model gauge] [--float32]
"""

import argparse
from functools import partial

import numpy as np
from scipy.stats import mannwhitneyu

import mtgauge
from mtgauge.stats.correlation import KINDS, bootstrap
from mtgauge.stats.resampling import mean_of
from recipes import datasets
from recipes.datasets import DATA, INDIC, MLQE, MLQE_UNSEEN, WMT23_MQM

UNSEEN = [pair for pair in MLQE_UNSEEN if pair != "ps-en"]  # LaBSE lacks Pashto.
SETS = {
    "WMT23 dev": (partial(datasets.indic, split="dev"), INDIC, "spearman"),
    "WMT23 test": (datasets.wmt23_test, INDIC, "spearman"),
    "WMT23 test, MQM": (datasets.wmt23_test, WMT23_MQM, "spearman"),
    "MLQE-PE 2020 test": (partial(datasets.mlqe, split="test"), MLQE, "pearson"),
    "WMT23 test, no rated training data": (datasets.wmt23_test, ("en-mr",), "spearman"),
    "MLQE-PE test21, no rated training data": (datasets.mlqe_test21, UNSEEN, "spearman"),
}


def scored(evaluator, rows, pair):
    sources, translations = [r.source for r in rows], [r.translation for r in rows]
    return mtgauge.score(sources, translations, pair=pair, metrics=evaluator)


def agreement(evaluator, name):
    read, pairs, kind = SETS[name]
    found = {}
    for pair in pairs:
        rows = [row for row in read(DATA, pair) if row.z is not None]
        scores = np.array([scored(evaluator, rows, pair).scores])
        found[pair] = bootstrap(np.array([row.z for row in rows]), scores, 1000)
    at, mean = KINDS.index(kind), mean_of(list(found.values()))
    low, high = mean.interval(0)[at]
    each = ", ".join(f"{pair} {one.observed[0, at]:.3f}" for pair, one in found.items())
    figure = f"{mean.observed[0, at]:.4f} [{low:.3f}, {high:.3f}]"
    print(f"| {name} | {kind.title()} | {figure} | {each} |", flush=True)


def hallucinations(evaluator):
    """The chance that a hallucination scores below another row, over all pairs together."""
    wild, sound = [], []
    for pair in (*INDIC, "en-mr", *WMT23_MQM):
        rows = datasets.wmt23_test(DATA, pair)
        for row, score in zip(rows, scored(evaluator, rows, pair).scores, strict=True):
            (wild if row.z is None else sound).append(score)

    def area(first, second):
        return mannwhitneyu(first, second).statistic / len(first) / len(second)

    chance = np.random.default_rng(0)
    draws = [area(*(chance.choice(s, len(s)) for s in (sound, wild))) for _ in range(1000)]
    low, high = np.quantile(draws, [0.025, 0.975])
    figure = f"{area(sound, wild):.4f} [{low:.3f}, {high:.3f}]"
    print(f"| WMT23 hallucinations | AUROC | {figure} | {len(wild)} among {len(sound):,} others |")


def counts(evaluator, rows, pair, units):
    """For each row, its units by (marked by people, marked by the model): [rows, 2, 2]."""
    table = np.zeros((len(rows), 2, 2))
    for index, (row, result) in enumerate(zip(rows, scored(evaluator, rows, pair), strict=True)):
        sides = row.spans or (), next(iter(result.scores.values())).spans
        for start, end in units(row):
            gold, found = (int(any(s.start < end and s.end > start for s in one)) for one in sides)
            table[index, gold, found] += 1
    return table


def matthews(table):
    agreeing = table[0, 0] * table[1, 1] - table[0, 1] * table[1, 0]
    return agreeing / np.sqrt(table.sum(0).prod() * table.sum(1).prod())


def f1(table):
    return 2 * table[1, 1] / (table[1].sum() + table[:, 1].sum())


def spans(evaluator, name, read, pairs, units, measure):
    tables = {pair: counts(evaluator, read(DATA, pair), pair, units) for pair in pairs}
    chance = np.random.default_rng(0)
    draws = [
        np.mean([measure(chance.choice(table, len(table)).sum(0)) for table in tables.values()])
        for _ in range(1000)
    ]
    found = {pair: measure(table.sum(0)) for pair, table in tables.items()}
    low, high = np.quantile(draws, [0.025, 0.975])
    each = ", ".join(f"{pair} {value:.3f}" for pair, value in found.items())
    print(
        f"| {name} | {np.mean([*found.values()]):.4f} [{low:.3f}, {high:.3f}] | {each} |",
        flush=True,
    )


def characters(row):
    return [(index, index + 1) for index in range(len(row.translation))]


def bands(evaluator):
    """What raters gave the dev rows that the model puts in each band."""
    sets = [(datasets.indic(DATA, pair, "dev"), pair) for pair in INDIC]
    sets += [(datasets.mlqe(DATA, pair, "test"), pair) for pair in MLQE]
    scores = np.concatenate([scored(evaluator, rows, pair).scores for rows, pair in sets])
    human = np.array([row.mean for rows, _ in sets for row in rows])
    print("\n| Score | Segments | Raters' mean | Rated below 70 |\n|---|---|---|---|")
    for low, high in ((90, 101), (80, 90), (70, 80), (50, 70), (30, 50), (0, 30)):
        rated = human[(scores >= low) & (scores < high)]
        figures = f"{len(rated):,} | {rated.mean():.0f} | {(rated < 70).mean():.0%}"
        print(f"| {low}-{min(high, 100)} | {figures} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="gauge")
    parser.add_argument("--float32", action="store_true", help="only WMT23 dev, in float32")
    arguments = parser.parse_args()
    print("| Set | Measure | Mean | By pair |\n|---|---|---|---|")
    if arguments.float32:
        agreement(mtgauge.Evaluator(arguments.model, precision="float32"), "WMT23 dev")
        return
    evaluator = mtgauge.Evaluator(arguments.model)
    for name in SETS:
        agreement(evaluator, name)
    hallucinations(evaluator)
    words = "MLQE-PE test21, words | MCC", datasets.mlqe_test21, MLQE
    spans(evaluator, *words, lambda row: row.words, matthews)
    spans(evaluator, "WMT23 test, characters | F1", datasets.wmt23_spans, WMT23_MQM, characters, f1)
    bands(evaluator)
    print(f"\n{evaluator.signatures}")


if __name__ == "__main__":
    main()
