"""Tables 2 and 3 of Sato et al. (2024), and the distribution of replies, for any LLM.

    python -m recipes.sato --llm openai:MODEL --work build/sato

Prints Markdown, and writes replies.png. Replies are stored and training resumes, so running it
again goes on from where it stopped.
"""

import argparse
import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

import mtgauge
from mtgauge.core.cache import Store, key_of
from mtgauge.core.errors import InputError
from mtgauge.scoring.judge.scorer import bare_judge
from mtgauge.scoring.options import MetricOptions
from mtgauge.stats.correlation import correlations
from recipes import datasets
from recipes.sato.data import write_tables
from recipes.sato.plot import plot, shares

METHODS = ("single", "mean", "prob", "exact")
SETTINGS = ("zero-shot", "three-shot", "three-similar", "autocot", "tuned-token", "tuned-expected")
log = logging.getLogger("mtgauge.sato")


def arguments(given=None):
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--llm", required=True, help="openai:MODEL or hf:REPO_OR_FOLDER")
    parser.add_argument("--tuned", help="for a service, the SPEC of a model tuned on train.jsonl")
    parser.add_argument("--work", type=Path, default=Path("build/sato"))
    parser.add_argument("--data", type=Path, default=datasets.DATA)
    parser.add_argument("--pairs", nargs="+", default=datasets.INDIC)
    parser.add_argument("--settings", nargs="+", default=SETTINGS, choices=SETTINGS)
    parser.add_argument("--epochs", type=int, default=1)
    for name in ("train-rows", "dev-rows", "threads", "concurrency", "token-budget"):
        parser.add_argument(f"--{name}", type=int)
    for name in ("base-url", "api-key-env", "reasoning-effort", "device", "prompt"):
        parser.add_argument(f"--{name}")
    return parser.parse_args(given)


def settings(args, usual, train):
    """Each setting's name and options. A local model is tuned when its turn comes."""
    changes = {
        "zero-shot": {},
        "three-shot": {"judge_examples": str(train)},
        "three-similar": {"judge_examples": str(train), "judge_pick": "similar"},
        "autocot": {"auto_cot": True},
    }
    for name in args.settings:
        if name in changes:
            yield name, usual | changes[name]
        elif args.llm.startswith("hf:"):
            run = key_of(args.llm, args.prompt, args.epochs, train.read_text()).hex()[:8]
            folder = args.work / f"{name}-{run}"
            if not (folder / "judge.json").exists():
                how = {"loss": name.removeprefix("tuned-"), "epochs": args.epochs, "holdout": 0}
                log.info("Training %s.", folder)
                mtgauge.train(mtgauge.read(train), human="mean", output=folder, **how, **usual)
            yield name, usual | {"llm": f"hf:{folder}"}
    if args.tuned:
        yield "tuned", usual | {"llm": args.tuned}


def cells(segments, values, pairs):
    """Each pair's three correlations with `z_mean`, and how many segments have no score."""
    table = np.array([[segment.fields["z_mean"] for segment in segments], values], float)
    scored, found = ~np.isnan(table[1]), []
    for pair in pairs:
        own = table[:, scored & np.array([segment.fields["lp"] == pair for segment in segments])]
        found += [*correlations(own[0], own[1:])[0]] if own.shape[1] >= 3 else [np.nan] * 3
    return [*(f"{value:.3f}" for value in found), str((~scored).sum())]


def show(title, header, rows):
    print(f"{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |")
    print()


def main(given=None):
    args = arguments(given)
    names = MetricOptions.__dataclass_fields__
    usual = {k: v for k, v in vars(args).items() if k in names and v is not None}
    train, dev = write_tables(args.data, args.pairs, args.work, args.train_rows, args.dev_rows)
    segments, store, grid = list(mtgauge.read(dev)), Store(), {}
    distributions = {"People's means": shares([{s.fields["mean"]: 1} for s in segments])}
    for name, options in settings(args, usual, train):
        options = MetricOptions(**options)
        for method in METHODS:
            # The model alone, as in the paper: no rule lowers a score.
            judge = bare_judge(replace(options, method=method), store)
            try:
                readings = judge.distributions(segments)
            except InputError as error:
                log.warning("No %s for %s. %s", method, name, error)
                continue
            log.info("%s, %s: %s", name, method, judge.usage)
            values = [reading.score(options.least_share).value for reading in readings]
            grid[method, name] = cells(segments, values, args.pairs)
            if method == "mean" and (name == "zero-shot" or name.startswith("tuned")):
                distributions[name] = shares([reading.weights for reading in readings])

    columns = [f"{pair} {kind}" for pair in args.pairs for kind in ("ρ", "r", "τ")]
    ordered = sorted(grid, key=lambda key: METHODS.index(key[0]))
    rows = [[*key, *grid[key]] for key in ordered]
    show("Table 2: scores by settings", ["Score", "Setting", *columns, "Missing"], rows)
    rows = [[*key, *grid[key][:-1:3]] for key in ordered if key[1] in ("zero-shot", "autocot")]
    show("Table 3: Spearman with and without AutoCoT", ["Score", "Prompt", *args.pairs], rows)
    plot(distributions, args.work / "replies.png")


if __name__ == "__main__":
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("mtgauge").setLevel(logging.INFO)
    main()
