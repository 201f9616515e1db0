"""How well a model chooses among the translations of one source. Prints the model card's tables.

python -m benchmarks.ranking [--model gauge] [--split test] [--sources N] [--systems N]
"""

import argparse

import numpy as np

import mtgauge
from mtgauge.stats.agreement import acc_eq, pair_counts, spa
from recipes import campaigns
from recipes.campaigns import CHAT, ESA, as_grid, is_held_out, sample, span_f1, standardise
from recipes.datasets import DATA, WMT23_MQM

PEER = "CometKiwi"


def scored(evaluator, rows, pair):
    sources, translations = [r.source for r in rows], [r.translation for r in rows]
    return mtgauge.score(sources, translations, pair=pair, metrics=evaluator)


def accuracy(counts):
    """The mean over pairs, with a 95% interval from resampling each pair's sources."""
    generator = np.random.default_rng(0)

    def mean(tables):
        return np.mean([table[:, 0].sum() / table[:, 1].sum() for table in tables])

    draws = [mean([generator.choice(table, len(table)) for table in counts]) for _ in range(1000)]
    low, high = np.quantile(draws, [0.025, 0.975])
    each = ", ".join(f"{mean([table]):.3f}" for table in counts)
    return f"{mean(counts):.4f} [{low:.3f}, {high:.3f}] | {each}"


def wmt23(evaluator, arguments):
    grids = {arguments.model: [], PEER: []}
    for pair in WMT23_MQM:
        rows = campaigns.wmt23_mqm(DATA, pair, arguments.split)
        rows = sample(rows, arguments.sources, arguments.systems)
        results = scored(evaluator, rows, pair)
        published = campaigns.wmt23_scores(DATA, pair, f"{PEER}-src")
        human = as_grid(rows, [row.mean for row in rows])
        grids[arguments.model].append((human, as_grid(rows, results.scores)))
        grids[PEER].append((human, as_grid(rows, [published[r.system][r.line] for r in rows])))
        if pair == "en-de":
            spans = span_f1(rows, [next(iter(r.scores.values())).spans for r in results])
    print(f"| WMT23 MQM | Pair accuracy | {', '.join(WMT23_MQM)} | acc_eq | SPA |")
    for name, pairs in grids.items():
        means = (f"{np.mean([measure(*two) for two in pairs]):.3f}" for measure in (acc_eq, spa))
        print(
            f"| {name} | {accuracy([pair_counts(*two) for two in pairs])} | {' | '.join(means)} |"
        )
    print("Span F1 on en-de: {:.3f}; of marking everything: {:.3f}".format(*spans), flush=True)


def held_out(evaluator, name, sets, arguments):
    """People's scores are standardised by rater, since each output has another rater."""
    counts = []
    for pair, rows in sets.items():
        for row, z in zip(rows, standardise(rows, (row.mean for row in rows)), strict=True):
            row.z = z
        rows = [row for row in rows if is_held_out(row.document)]
        rows = sample(rows, arguments.sources, arguments.systems)
        scores = scored(evaluator, rows, [row.pair or pair for row in rows]).scores
        counts.append(pair_counts(as_grid(rows, [row.z for row in rows]), as_grid(rows, scores)))
    print(f"| {name}, held-out documents: {', '.join(sets)} | {accuracy(counts)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="gauge")
    parser.add_argument("--split", choices=("dev", "test"), default="test", help="of WMT23")
    parser.add_argument("--sources", type=int, help="only so many a pair")
    parser.add_argument("--systems", type=int, help="only so many outputs a source")
    parser.add_argument("--sets", nargs="+", default=("wmt23", "wmt24", "chat"))
    arguments = parser.parse_args()
    evaluator = mtgauge.Evaluator(arguments.model)
    if "wmt23" in arguments.sets:
        wmt23(evaluator, arguments)
    if "wmt24" in arguments.sets:
        held_out(evaluator, "WMT24 ESA", {p: campaigns.wmt24(DATA, p) for p in ESA}, arguments)
    if "chat" in arguments.sets:
        held_out(evaluator, "Chat", {code: campaigns.chat(DATA, code) for code in CHAT}, arguments)
    print(evaluator.signatures)


if __name__ == "__main__":
    main()
