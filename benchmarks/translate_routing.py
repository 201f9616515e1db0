"""Routing between two of Hendy et al.'s released systems, judged by chrF and BLEU.

python -m benchmarks.translate_routing [--metric gauge]
"""

import argparse
import random
from statistics import fmean, stdev

from sacrebleu.metrics import BLEU, CHRF

import mtgauge
from recipes.datasets import lines
from recipes.hendy.data import released, wmt

FIRST, SECOND = "MS-Translator", "text-davinci-003/QR/5-shot"
TOSSES = 200


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--metric", default="gauge")
    metric = parser.parse_args().metric
    for pair in ("de-en", "en-de"):
        test, first, second = wmt(pair), released(FIRST, pair), released(SECOND, pair)
        systems, shares = {FIRST: lines(first), "GPT 5-shot QR": lines(second)}, {}
        for route, theirs in (("best", "max-routing"), ("threshold", "threshold")):
            engines = {"engine": f"file:{first}", "fallback": f"file:{second}"}
            done = mtgauge.translate(test.sources, pair=pair, route=route, metric=metric, **engines)
            systems[f"--route {route}"] = [text or "" for text in done.texts]
            shares[f"--route {route}"] = done.engines.count(engines["fallback"]) / len(done)
            systems[f"Released {theirs}"] = lines(
                released(f"hybrid-text-davinci-003/{theirs}", pair)
            )
        chrf, bleu = CHRF(references=[test.references]), BLEU(references=[test.references])
        for name, texts in systems.items():
            scores = (f"{one.corpus_score(texts, None).score:.2f}" for one in (chrf, bleu))
            share = f", {shares[name]:.0%} from GPT" if name in shares else ""
            print(f"{pair} {name}: chrF, BLEU {', '.join(scores)}{share}")

        counts = [chrf._extract_corpus_statistics(lines(path), None) for path in (first, second)]
        chance = random.Random(0)
        for name, share in {"a fair coin": 0.5, **shares}.items():
            tosses = (
                [sides[chance.random() < share] for sides in zip(*counts, strict=True)]
                for _ in range(TOSSES)
            )
            values = [chrf._aggregate_and_compute(toss).score for toss in tosses]
            print(f"{pair} at random, as often as {name}: chrF {fmean(values):.2f}", end=" ")
            print(f"(standard deviation {stdev(values):.2f})")


if __name__ == "__main__":
    main()
