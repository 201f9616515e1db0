"""Reproduces the chrF, BLEU and Doc-BLEU cells of Tables 2-6 of Hendy et al. (2023).

    python -m recipes.hendy_tables [DATA] [--sacrebleu]

DATA holds a clone of microsoft/gpt-MT, with the authors' outputs. A cell that differs from the
print is listed with sacreBLEU's own score. --sacrebleu checks every cell against sacreBLEU.
"""

import argparse
import sys
from functools import cache
from itertools import groupby
from pathlib import Path

from sacrebleu.metrics import BLEU, CHRF

import mtgauge
from recipes.datasets import DATA, lines

METRICS = ("chrf", "bleu", "doc-bleu")
BEST, MS, GPT, DOC = "wmt-best", "MS-Translator", "text-davinci-003", "text-davinci-003-doc-level"
ZERO = f"{GPT}/zeroshot"
# By table and system: each direction's printed chrF, BLEU and, in Tables 5 and 6, Doc-BLEU.
PRINTED = {
    2: {
        BEST: "de-en 58.5 33.4, en-de 64.6 38.4, en-zh 41.1 44.8",
        "text-davinci-002/zeroshot": "de-en 46.1 23.3, en-de 56.0 28.6",
        ZERO: "de-en 56.8 30.9, en-de 60.2 31.8, en-zh 34.6 38.3",
        "ChatGPT/zeroshot": "de-en 58.3 33.4, en-de 59.6 30.9",
    },
    3: {
        BEST: "de-en 58.5 33.4, en-de 64.6 38.4, en-ja 36.8 27.6, en-zh 41.1 44.8",
        MS: "de-en 58.5 33.5, en-de 64.2 37.3, en-ja 34.9 25.1, en-zh 43.1 48.1",
        ZERO: "de-en 56.8 30.9, en-de 60.2 31.8, en-ja 31.2 21.2, en-zh 34.6 38.3",
        f"{GPT}/RR/1-shot": "de-en 56.1 30.4, en-de 60.7 31.9",
        f"{GPT}/QR/1-shot": "de-en 56.7 31.1, en-de 60.7 32.4",
        f"{GPT}/RR/5-shot": "de-en 56.5 31.2, en-de 61.0 32.4",
        f"{GPT}/QR/5-shot": "de-en 57.7 32.4, en-de 61.3 33.2",
        f"{GPT}/QS/5-shot": "de-en 57.8 32.5, en-de 60.8 32.7",
    },
    4: {BEST: "is-en 62.3 41.7", MS: "is-en 62.8 40.5", ZERO: "is-en 55.6 31.9"},
    5: {
        BEST: "de-en 58.5 33.4 35.2, en-de 64.6 38.4 40.0",
        MS: "de-en 58.5 33.5 35.2, en-de 64.2 37.3 38.8",
        ZERO: "de-en 56.8 30.9 32.3, en-de 60.2 31.8 33.1",
        f"{DOC}/Doc-W2/zeroshot": "de-en 57.8 32.6 34.4, en-de 60.9 32.8 34.4",
        f"{DOC}/Doc-W4/zeroshot": "de-en 57.9 32.8 34.5, en-de 61.3 33.6 35.2",
        f"{DOC}/Doc-W8/zeroshot": "de-en 57.9 33.0 34.7, en-de 60.9 33.4 35.2",
        f"{DOC}/Doc-W16/zeroshot": "de-en 58.0 33.1 34.8, en-de 61.3 34.2 36.1",
        f"{DOC}/Doc-W32/zeroshot": "de-en 57.9 33.1 34.8, en-de 61.3 34.1 36.1",
    },
    6: {
        BEST: "de-en 58.5 33.4 35.2, en-de 64.6 38.4 40.0",
        MS: "de-en 58.5 33.5 35.2, en-de 64.2 37.3 38.2",
        f"{GPT}/QR/5-shot": "de-en 57.7 32.4 34.0, en-de 61.3 33.2 34.8",
        f"{DOC}/Sent-DR/5-shot": "de-en 55.3 29.6 31.3, en-de 61.2 32.8 34.3",
        f"{DOC}/Doc-QR/5-shot": "de-en 58.1 33.3 35.0, en-de 61.6 34.0 35.7",
        f"{DOC}/Doc-DR/5-shot": "de-en 57.6 32.7 34.3, en-de 61.9 34.4 36.1",
        f"{DOC}/Doc-DF/5-shot": "de-en 57.3 32.6 34.1, en-de 62.0 34.5 36.2",
        f"{DOC}/Doc-DH/5-shot": "de-en 58.2 33.5 35.1, en-de 61.7 33.9 35.7",
    },
}


def cells():
    for table, systems in PRINTED.items():
        for system, directions in systems.items():
            for pair, *values in map(str.split, directions.split(",")):
                for metric, value in zip(METRICS, values, strict=False):
                    yield table, pair, system, metric, value


@cache
def sacrebleu_score(root, pair, system, metric):
    """From the files, with no code of mtgauge's."""
    stem, target = f"{pair.replace('-', '')}/test.{pair}", pair[3:]
    folders = (f"system-outputs/{system}", "testset/wmt-testset")
    sides = [lines(root / folder / f"{stem}.{target}") for folder in folders]
    if metric == "doc-bleu":
        ids = lines(root / f"testset/wmt-testset-docids/{stem}.docids")
        runs = [list(run) for _, run in groupby(range(len(ids)), ids.__getitem__)]
        sides = [[" ".join(side[i].strip() for i in run) for run in runs] for side in sides]
    peer = CHRF() if metric == "chrf" else BLEU(trg_lang=target)
    return peer.corpus_score(sides[0], sides[1:]).score


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=DATA)
    parser.add_argument("--sacrebleu", action="store_true")
    arguments = parser.parse_args()
    root = arguments.data / "gpt-MT/evaluation"
    found = {(r["pair"], r["system"]): r for r in mtgauge.compare(root, metrics=METRICS)}
    agreed, gap, printed = 0, 0.0, list(cells())
    for table, pair, system, metric, value in printed:
        score = found[pair, system][metric]["score"]
        agreed += (agrees := f"{score:.1f}" == value)
        if arguments.sacrebleu or not agrees:
            theirs = sacrebleu_score(root, pair, system, metric)
            gap = max(gap, abs(score - theirs))
        if not agrees:
            print(
                f"Table {table}, {pair}, {system}, {metric}: printed {value}, "
                f"mtgauge {score:.3f}, sacreBLEU {theirs:.3f}"
            )
    print(f"{agreed} of {len(printed)} cells agree with the print.")
    print(f"The largest difference from sacreBLEU in the cells checked is {gap:.1e}.")
    return int(gap > 1e-9)


if __name__ == "__main__":
    sys.exit(main())
